//! What lies between a calibrated lens and the water.

use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Optics {
    /// Calibrated in water, behind a dome, or used in air.
    AsCalibrated,
    /// Calibrated in air and used behind a flat window square to each lens.
    FlatPort(FlatPort),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlatPort {
    /// From the lens's centre of projection to the glass.
    pub gap_mm: f64,
    pub glass_mm: f64,
    pub water_index: f64,
    pub glass_index: f64,
}

impl FlatPort {
    pub const THIN: Self = Self { gap_mm: 0.0, glass_mm: 0.0, water_index: 1.34, glass_index: 1.49 };

    /// For a ray that leaves the lens with this squared tangent, `(offset, slope)` such that in the
    /// water it passes through `in_air * (offset + slope * z)`, where `in_air` is its x/z and y/z in air.
    pub(crate) fn refract(&self, tangent_squared: f64) -> (f64, f64) {
        let slope_in = |index: f64| 1.0 / (index * index * (1.0 + tangent_squared) - tangent_squared).sqrt();
        let water = slope_in(self.water_index);
        (self.gap_mm * (1.0 - water) + self.glass_mm * (slope_in(self.glass_index) - water), water)
    }

    /// The tangent in air of the ray that reaches `radius` from the axis at `depth`, if light gets there.
    pub(crate) fn aim(&self, radius: f64, depth: f64) -> Option<f64> {
        let reach = |tangent: f64| {
            let (offset, slope) = self.refract(tangent * tangent);
            tangent * (offset + slope * depth)
        };
        // A thin port has a closed form. Using it twice, less the first answer's offset, comes very near.
        let thin = |radius: f64| {
            let (slope, index) = (radius / depth, self.water_index);
            index * slope / (1.0 - (index * index - 1.0) * slope * slope).sqrt()
        };
        let first = thin(radius);
        let near = thin(radius - first * self.refract(first * first).0);
        // `reach` is concave, so Newton's method climbs to the root from below without overshooting.
        let mut tangent = if (0.0..2.0).contains(&near) { near } else { radius / depth };
        for _ in 0..30 {
            let reached = reach(tangent);
            if (radius - reached).abs() < 1e-9 * depth {
                return Some(tangent);
            }
            tangent += (radius - reached) * 1e-6 / (reach(tangent + 1e-6) - reached);
        }
        None
    }
}

impl fmt::Display for Optics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::AsCalibrated => out.write_str("as-calibrated"),
            Self::FlatPort(FlatPort::THIN) => out.write_str("flat-port"),
            Self::FlatPort(FlatPort { gap_mm, glass_mm, water_index, glass_index }) => {
                write!(out, "flat-port:{gap_mm},{glass_mm},{water_index},{glass_index}")
            }
        }
    }
}

impl FromStr for Optics {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage = || "expected as-calibrated or flat-port[:GAP_MM,GLASS_MM[,WATER_INDEX[,GLASS_INDEX]]]".to_owned();
        let text = text.trim().to_ascii_lowercase();
        let numbers = match text.split_once(':') {
            None if text == "as-calibrated" => return Ok(Self::AsCalibrated),
            None if text == "flat-port" => return Ok(Self::FlatPort(FlatPort::THIN)),
            Some(("flat-port", numbers)) => numbers.split(',').map(|number| number.trim().parse()),
            _ => return Err(usage()),
        };
        let numbers: Vec<f64> = numbers.collect::<Result<_, _>>().map_err(|_| usage())?;
        let (&[gap_mm, glass_mm], indices @ ([] | [_] | [_, _])) = numbers.split_first_chunk().ok_or_else(usage)?
        else {
            return Err(usage());
        };
        let water_index = *indices.first().unwrap_or(&FlatPort::THIN.water_index);
        let glass_index = *indices.get(1).unwrap_or(&FlatPort::THIN.glass_index);
        if ![gap_mm, glass_mm].iter().all(|length| (0.0..=100.0).contains(length)) {
            return Err("the gap and the glass must each be from 0 to 100 mm".into());
        }
        if ![water_index, glass_index].iter().all(|index| (1.0..=2.0).contains(index)) {
            return Err("a refractive index must be from 1 to 2, with a decimal point (sea water is 1.34)".into());
        }
        Ok(Self::FlatPort(FlatPort { gap_mm, glass_mm, water_index, glass_index }))
    }
}
