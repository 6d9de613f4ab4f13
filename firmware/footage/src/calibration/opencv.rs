//! What `cv::stereoCalibrate` gives: two lenses and a pose, in one file or spread over several.
//!
//! Trepang's own files are these, with more keys.

use std::str::FromStr;

use nalgebra::{Matrix3, Rotation3};
use trepang_vision::{
    camera::{Camera, Rig},
    geometry::{Point, Size},
};

use super::{
    Calibration, CalibrationError, Side, Storage, Unit,
    lenses::{self, Spelling},
    matrices,
};

const ROTATION: [&str; 5] = ["R", "rot", "rotation", "rotationMatrix", "rotMat"];
/// Bouguet's toolbox saves a rotation vector, with or without the matrix.
const BOUGUET_ROTATION: [&str; 2] = ["om", "Cal/om"];
const TRANSLATION: [&str; 6] = ["T", "trans", "translation", "translationVector", "transVec", "Cal/T"];
const VERSION: [&str; 1] = ["trepang_calibration"];
const WIDTH: [&str; 5] = ["image_width", "width", "imageSize/width", "nx", "Cal/nx"];
const HEIGHT: [&str; 5] = ["image_height", "height", "imageSize/height", "ny", "Cal/ny"];
/// A copy in single precision, or rounded to six figures, is still the same calibration.
const ROUNDING: f64 = 1e-5;

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub name: &'a str,
    /// The side that its name gives.
    pub side: Option<Side>,
    pub values: &'a Storage,
}

/// Something that was read, and the first of the files that hold it.
struct Found<'a, T> {
    value: T,
    file: File<'a>,
}

struct Pose {
    rotation: Rotation3<f64>,
    /// In the file's own unit.
    offset: Point,
}

pub fn has_sided_lens(file: &Storage) -> bool {
    Spelling::of(file, Side::Left).or(Spelling::of(file, Side::Right)).is_some()
}

pub fn has_pose(file: &Storage) -> bool {
    (file.has(&ROTATION) || file.has(&BOUGUET_ROTATION)) && file.has(&TRANSLATION)
}

pub fn calibration(files: &[File], given_unit: Option<Unit>) -> Result<Calibration, CalibrationError> {
    let with_pose: Vec<_> = files.iter().copied().filter(|file| has_pose(file.values)).collect();
    let pose = agreed(&with_pose, "R or T", |file| read_pose(file.values), pose_numbers)?;
    let (left, right, pose) = match (lens(files, Side::Left)?, lens(files, Side::Right)?, pose) {
        (Some(left), Some(right), Some(pose)) => (left, right, pose),
        (left, right, pose) => return Err(what_is_missing(files, [left.is_some(), right.is_some()], pose.is_some())),
    };
    let pose_file = pose.file.values;
    let is_ours = match pose_file.find(&VERSION)? {
        Some(version) if version.numbers()? != [1.0] => return Err(version.bad("is not 1: a later Trepang wrote this")),
        version => version.is_some(),
    };
    // Two copies may agree in their numbers and differ in their optics.
    if with_pose.len() > 1 && with_pose.iter().any(|file| file.values.has(&VERSION)) {
        return Err(CalibrationError::Several);
    }
    let optics = is_ours.then(|| word(pose_file, "optics")).transpose()?;
    let unit = if is_ours { Some(word(pose_file, "unit")?) } else { given_unit };
    let Pose { rotation, offset } = pose.value;
    let unit: Unit = unit.ok_or(CalibrationError::NoUnit { baseline: offset.norm() })?;
    let stated_size = match (size(left.file.values)?, size(right.file.values)?) {
        (Some(one), Some(other)) if one != other => return Err(CalibrationError::eyes_differ(one, other)),
        (one, other) => one.or(other).or(size(pose_file)?),
    };
    let about_centre = (left.value.centre + right.value.centre).map(|side| side.clamp(0.0, 16_384.0) as usize + 1);
    let size = stated_size.unwrap_or(Size::new(about_centre.x, about_centre.y));
    let rig = Rig { left: left.value, right: right.value, rotation, translation: offset * unit.millimetres(), size };
    let dialect = if is_ours { "Trepang" } else { spelling(left.file, Side::Left).dialect() };
    Ok(Calibration { optics, states_size: stated_size.is_some(), ..Calibration::new(dialect, unit, vec![rig]) })
}

fn what_is_missing(files: &[File], has_lens: [bool; 2], has_pose: bool) -> CalibrationError {
    let singles = files.iter().filter(|file| lenses::is_single(file.values)).count();
    match has_lens {
        [true, true] => CalibrationError::Half("OpenCV's camera matrices but not R and T"),
        _ if singles >= 2 && has_pose => CalibrationError::NoSides,
        _ if singles >= 2 => CalibrationError::Half("single cameras but not R and T"),
        [true, false] => CalibrationError::Half("the left camera's matrix but not the right one's"),
        [false, true] => CalibrationError::Half("the right camera's matrix but not the left one's"),
        [false, false] if singles == 1 => CalibrationError::Half("the matrix of only one camera"),
        [false, false] => CalibrationError::Half("OpenCV's R and T but no camera matrices"),
    }
}

fn spelling(file: File, side: Side) -> Spelling {
    Spelling::of(file.values, side).unwrap_or(Spelling::Single)
}

/// A single camera's file is used only where no key names the side, for a stereo calibration refines such a lens.
fn lens<'a>(files: &[File<'a>], side: Side) -> Result<Option<Found<'a, Camera>>, CalibrationError> {
    let mut holders: Vec<_> = files.iter().copied().filter(|file| Spelling::of(file.values, side).is_some()).collect();
    if holders.is_empty() {
        holders.extend(files.iter().filter(|file| file.side == Some(side) && lenses::is_single(file.values)));
    }
    let what = match side {
        Side::Left => "the left camera",
        Side::Right => "the right camera",
    };
    agreed(&holders, what, |file| spelling(file, side).read(file.values, side), lens_numbers)
}

/// Reads the same thing from each of `files`, which must all give the same numbers.
fn agreed<'a, T>(
    files: &[File<'a>],
    what: &'static str,
    read: impl Fn(File) -> Result<T, CalibrationError>,
    numbers: fn(&T) -> Vec<f64>,
) -> Result<Option<Found<'a, T>>, CalibrationError> {
    let read = |file: File| match read(file) {
        Err(cause) if !file.name.is_empty() => {
            Err(CalibrationError::InFile { file: file.name.to_owned(), cause: cause.into() })
        }
        outcome => outcome,
    };
    let Some((&first, others)) = files.split_first() else { return Ok(None) };
    let value = read(first)?;
    for &other in others {
        if !are_alike(&numbers(&value), &numbers(&read(other)?)) {
            return Err(CalibrationError::Contradiction { one: first.name.into(), other: other.name.into(), what });
        }
    }
    Ok(Some(Found { value, file: first }))
}

fn are_alike(one: &[f64], other: &[f64]) -> bool {
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= ROUNDING * a.abs().max(1.0);
    one.len() == other.len() && one.iter().zip(other).all(is_near)
}

fn lens_numbers(camera: &Camera) -> Vec<f64> {
    [camera.focal.as_slice(), camera.centre.as_slice(), &camera.distortion().terms()].concat()
}

fn pose_numbers(pose: &Pose) -> Vec<f64> {
    [pose.rotation.matrix().as_slice(), pose.offset.as_slice()].concat()
}

fn read_pose(file: &Storage) -> Result<Pose, CalibrationError> {
    let turn = if file.has(&ROTATION) { file.get(&ROTATION)? } else { file.get(&BOUGUET_ROTATION)? };
    let rotation = match turn.list()?[..] {
        [x, y, z] => Rotation3::new(Point::new(x, y, z)),
        _ => matrices::rotation(Matrix3::from_row_slice(&turn.numbers::<9>()?), turn)?,
    };
    Ok(Pose { rotation, offset: Point::from(file.get(&TRANSLATION)?.numbers()?) })
}

fn word<T: FromStr<Err: Into<String>>>(file: &Storage, key: &str) -> Result<T, CalibrationError> {
    let value = file.get(&[key])?;
    value.text.parse().map_err(|problem: T::Err| value.bad(format!("is wrong: {}", problem.into())))
}

fn size(file: &Storage) -> Result<Option<Size>, CalibrationError> {
    if let Some(width) = file.find(&WIDTH)? {
        return matrices::size_of_sides(width, file.get(&HEIGHT)?).map(Some);
    }
    let both = file.find(&["imageSize", "imgSize", "size", "resolution"])?;
    both.map(|both| matrices::size(both.numbers()?, both)).transpose()
}
