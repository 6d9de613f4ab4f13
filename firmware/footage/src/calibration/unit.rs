//! The length that 1 stands for in a calibration file.

use std::{fmt, str::FromStr};

const NAMED: [(&str, f64); 4] = [("mm", 1.0), ("cm", 10.0), ("m", 1000.0), ("in", 25.4)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit(f64);

impl Unit {
    pub const MILLIMETRE: Self = Self(1.0);
    pub const CENTIMETRE: Self = Self(10.0);
    pub const METRE: Self = Self(1000.0);

    pub fn millimetres(self) -> f64 {
        self.0
    }
}

impl FromStr for Unit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let length = NAMED.iter().find_map(|(name, millimetres)| match text.strip_suffix(name)?.trim() {
            "" => Some(*millimetres),
            count => Some(count.parse::<f64>().ok()? * millimetres),
        });
        let length = length.filter(|length| length.is_finite() && *length > 0.0);
        length.map(Self).ok_or("expected mm, cm, m, in, or the side of a chessboard square, as in 24.5mm")
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match NAMED.iter().find(|(_, millimetres)| *millimetres == self.0) {
            Some((name, _)) => out.write_str(name),
            None => write!(out, "{}mm", self.0),
        }
    }
}
