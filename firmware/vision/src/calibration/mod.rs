//! Calibration files, in the dialects that people have them in.

mod entries;
mod middlebury;
mod zed;

use entries::Entries;
pub use zed::MODES as ZED_MODES;

use crate::{camera::Rig, geometry::Size};

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum CalibrationError {
    #[error("it is neither a ZED SN*.conf nor a Middlebury calib.txt")]
    UnknownDialect,
    #[error("{0} is missing")]
    Missing(String),
    #[error("line {line}: {key} {problem}")]
    BadEntry { line: usize, key: String, problem: String },
    #[error("it is for eyes of {available}, but these are {wanted}")]
    OtherSize { wanted: Size, available: String },
    #[error("{0}")]
    Implausible(String),
}

/// What a file holds: a rig for each picture size that it covers.
#[derive(Debug, PartialEq)]
pub struct Calibration {
    rigs: Vec<Rig>,
}

impl Calibration {
    pub fn parse(text: &str) -> Result<Self, CalibrationError> {
        let entries = Entries::parse(text);
        let rigs = if entries.has("", "cam0") { vec![middlebury::rig(&entries)?] } else { zed::rigs(&entries)? };
        if rigs.is_empty() { Err(CalibrationError::UnknownDialect) } else { Ok(Self { rigs }) }
    }

    pub fn sizes(&self) -> impl Iterator<Item = Size> {
        self.rigs.iter().map(|rig| rig.size)
    }

    /// A calibration is never rescaled: a picture of another size may be a crop, and its lengths would be wrong.
    pub fn rig(&self, eye: Size) -> Result<Rig, CalibrationError> {
        let rig = self.rigs.iter().find(|rig| rig.size == eye).ok_or_else(|| {
            let sizes: Vec<_> = self.sizes().map(|size| size.to_string()).collect();
            CalibrationError::OtherSize { wanted: eye, available: sizes.join(" or ") }
        })?;
        check(rig).map_err(CalibrationError::Implausible)?;
        Ok(*rig)
    }
}

fn check(rig: &Rig) -> Result<(), String> {
    let (frame, baseline) = (rig.size.bounds(), rig.baseline());
    for (side, camera) in [("left", &rig.left), ("right", &rig.right)] {
        let (focal, centre) = (camera.focal, camera.centre);
        if !(0.1..50.0).contains(&(focal.x / frame.extent().x)) || !(0.5..2.0).contains(&(focal.y / focal.x)) {
            return Err(format!(
                "the {side} focal length, {} by {}, is not in pixels of {}",
                focal.x, focal.y, rig.size
            ));
        }
        if (centre - frame.centre()).component_div(&frame.extent()).amax() > 0.2 {
            return Err(format!(
                "the {side} centre, ({}, {}), is far from the middle of {}",
                centre.x, centre.y, rig.size
            ));
        }
    }
    if !(5.0..=5000.0).contains(&baseline) {
        return Err(format!("the baseline is {baseline:.4} mm; it must be in millimetres, from 5 to 5000"));
    }
    if rig.translation.x > -0.8 * baseline {
        return Err("the right camera must lie to the right of the left one: check the baseline's sign".into());
    }
    if rig.rotation.angle() > 0.5 {
        return Err("the cameras are turned over 0.5 rad apart; the angles must be in radians".into());
    }
    Ok(())
}
