//! Middlebury's `calib.txt`: an already rectified pair.

use nalgebra::{Rotation3, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Point},
};

use super::{CalibrationError, Entries};

pub fn rig(entries: &Entries) -> Result<Rig, CalibrationError> {
    let camera = |key| {
        let [fx, _, cx, _, fy, cy, _, _, _] = entries.numbers("", key)?;
        Ok(Camera::new(Vector2::new(fx, fy), Pixel::new(cx, cy), Distortion::NONE))
    };
    let size = format!("{}x{}", entries.number("", "width")?, entries.number("", "height")?).parse();
    Ok(Rig {
        left: camera("cam0")?,
        right: camera("cam1")?,
        rotation: Rotation3::identity(),
        translation: Point::new(-entries.number("", "baseline")?, 0.0, 0.0),
        size: size.map_err(|problem: &str| CalibrationError::Implausible(problem.into()))?,
    })
}
