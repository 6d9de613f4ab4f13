//! ROS's `left.yaml` and `right.yaml`, or two printed `CameraInfo` messages.

use nalgebra::{Matrix3, Rotation3};
use trepang_vision::{
    camera::{Camera, Rig},
    geometry::{Point, Size},
};

use super::{Calibration, CalibrationError, Storage, Unit, matrices};

const PROJECTION: [&str; 2] = ["projection_matrix", "P"];

pub fn is_eye(file: &Storage) -> bool {
    file.has(&PROJECTION)
}

/// Only the second eye of a pair has one.
pub fn has_offset(file: &Storage) -> bool {
    Eye::read(file).is_ok_and(|eye| eye.offset != Point::zeros())
}

struct Eye {
    camera: Camera,
    to_rectified: Rotation3<f64>,
    /// Of the first camera from this one, in the rectified frame.
    offset: Point,
    size: Size,
}

impl Eye {
    fn read(file: &Storage) -> Result<Self, CalibrationError> {
        let (matrix, terms) = (file.get(&["camera_matrix", "K"])?, file.get(&["distortion_coefficients", "D"])?);
        let turn = file.get(&["rectification_matrix", "R"])?;
        let [fx, _, _, tx, _, fy, _, ty, ..] = file.get(&PROJECTION)?.numbers::<12>()?;
        Ok(Self {
            camera: matrices::camera(matrix, terms, file.find(&["distortion_model"])?)?,
            to_rectified: matrices::rotation(Matrix3::from_row_slice(&turn.numbers::<9>()?), turn)?,
            offset: Point::new(tx / fx, ty / fy, 0.0) * Unit::METRE.millimetres(),
            size: matrices::size_of_sides(
                file.get(&["image_width", "width"])?,
                file.get(&["image_height", "height"])?,
            )?,
        })
    }
}

/// The files may come in either order and have any names: the first camera is the one with no offset.
pub fn calibration(one: &Storage, other: &Storage) -> Result<Calibration, CalibrationError> {
    let mut eyes = [Eye::read(one)?, Eye::read(other)?];
    eyes.sort_by_key(|eye| eye.offset != Point::zeros());
    let [first, second] = eyes;
    if first.offset != Point::zeros() || second.offset == Point::zeros() {
        let problem = "just one projection_matrix must have a Tx; these cameras were not calibrated as a pair";
        return Err(CalibrationError::Implausible(problem.into()));
    }
    let back = second.to_rectified.inverse();
    let (rotation, translation) = (back * first.to_rectified, back * second.offset);
    let rig = Rig { left: first.camera, right: second.camera, rotation, translation, size: first.size };
    Calibration::of_either_order("ROS", Unit::METRE, rig, second.size)
}
