//! What `cv::stereoCalibrate` gives, as `cv::FileStorage` saves it. Trepang's own files are these, with more keys.

use std::str::FromStr;

use nalgebra::{Matrix3, Rotation3};

use super::{Calibration, CalibrationError, Storage, Unit, matrices};
use crate::{
    camera::Rig,
    geometry::{Point, Size},
};

const MATRIX: [&str; 8] = ["K", "M", "CM", "mtx", "cameraMatrix", "intrinsic", "intrinsics", "intrinsicMatrix"];
const TERMS: [&str; 7] =
    ["D", "dist", "distCoeff", "distCoeffs", "distortion", "distortionCoeffs", "distortionCoefficients"];
const LEFT: [&str; 3] = ["1", "L", "left"];
const RIGHT: [&str; 3] = ["2", "R", "right"];
const ROTATION: [&str; 4] = ["R", "rot", "rotation", "rotationMatrix"];
const TRANSLATION: [&str; 4] = ["T", "trans", "translation", "translationVector"];

/// No two programs agree on the keys, but nearly all join a side to one of a few words.
fn keys(words: &[&str], sides: [&str; 3]) -> Vec<String> {
    let joined = |word| sides.map(|side| [format!("{word}{side}"), format!("{side}{word}")]);
    words.iter().flat_map(joined).flatten().collect()
}

pub fn has_lenses(file: &Storage) -> bool {
    file.has(&keys(&MATRIX, LEFT))
}

pub fn has_pose(file: &Storage) -> bool {
    file.has(&ROTATION) && file.has(&TRANSLATION)
}

/// `lenses` and `pose` may be one file.
pub fn calibration(lenses: &Storage, pose: &Storage, given: Option<Unit>) -> Result<Calibration, CalibrationError> {
    let is_ours = match pose.find(&["trepang_calibration"])? {
        Some(version) if version.numbers()? != [1.0] => return Err(version.bad("is not 1: a later Trepang wrote this")),
        version => version.is_some(),
    };
    let (unit, optics) = if is_ours { (Some(word(pose, "unit")?), Some(word(pose, "optics")?)) } else { (given, None) };
    let model = lenses.find(&["distortion_model"])?;
    let camera = |side| matrices::camera(lenses.get(&keys(&MATRIX, side))?, lenses.get(&keys(&TERMS, side))?, model);
    let (left, right, turn) = (camera(LEFT)?, camera(RIGHT)?, pose.get(&ROTATION)?);
    let rotation = match turn.list()?[..] {
        [x, y, z] => Rotation3::new(Point::new(x, y, z)),
        _ => matrices::rotation(Matrix3::from_row_slice(&turn.numbers::<9>()?), turn)?,
    };
    let offset = Point::from(pose.get(&TRANSLATION)?.numbers()?);
    let unit: Unit = unit.ok_or(CalibrationError::NoUnit { baseline: offset.norm() })?;
    let stated_size = size(lenses)?.or(size(pose)?);
    let about_centre = (left.centre + right.centre).map(|side| side.clamp(0.0, 16_384.0) as usize + 1);
    let size = stated_size.unwrap_or(Size::new(about_centre.x, about_centre.y));
    let rig = Rig { left, right, rotation, translation: offset * unit.millimetres(), size };
    let calibration = Calibration::new(if is_ours { "Trepang" } else { "OpenCV" }, unit, vec![rig]);
    Ok(Calibration { optics, states_size: stated_size.is_some(), ..calibration })
}

fn word<T: FromStr<Err: Into<String>>>(file: &Storage, key: &str) -> Result<T, CalibrationError> {
    let value = file.get(&[key])?;
    value.text.parse().map_err(|problem: T::Err| value.bad(format!("is wrong: {}", problem.into())))
}

fn size(file: &Storage) -> Result<Option<Size>, CalibrationError> {
    if let Some(width) = file.find(&["image_width", "width", "imageSize/width"])? {
        return matrices::size_of_sides(width, file.get(&["image_height", "height", "imageSize/height"])?).map(Some);
    }
    let both = file.find(&["imageSize", "imgSize", "size", "resolution"])?;
    both.map(|both| matrices::size(both.numbers()?, both)).transpose()
}
