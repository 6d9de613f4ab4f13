//! Fixed-width quantities. Zero means "not measured", and a value that does not fit is sent as that, never clipped.

use postcard::fixint::le;
use serde::{Deserialize, Serialize};

/// Tenths of a unit, from 0.1 to 6553.5.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tenths(#[serde(with = "le")] pub u16);

impl Tenths {
    pub fn new(value: Option<f64>) -> Self {
        Self(value.filter(|value| (0.0..=6553.5).contains(value)).map_or(0, |value| (value * 10.0 + 0.5) as u16))
    }

    pub fn get(self) -> Option<f64> {
        (self.0 != 0).then(|| f64::from(self.0) / 10.0)
    }
}

/// Whole millimetres.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    #[serde(with = "le")]
    pub x: i16,
    #[serde(with = "le")]
    pub y: i16,
    #[serde(with = "le")]
    pub z: i16,
}

impl Position {
    pub fn new(millimetres: Option<[f64; 3]>) -> Self {
        let fitting = millimetres.filter(|point| point.iter().all(|axis| axis.abs() <= f64::from(i16::MAX)));
        let [x, y, z] = fitting.unwrap_or_default().map(|axis| (axis + 0.5_f64.copysign(axis)) as i16);
        Self { x, y, z }
    }

    pub fn get(self) -> Option<[i16; 3]> {
        (self != Self::default()).then_some([self.x, self.y, self.z])
    }
}
