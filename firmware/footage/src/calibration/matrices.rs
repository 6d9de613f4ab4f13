//! The matrices and lens models that OpenCV, ROS and Kalibr share.

use nalgebra::{Matrix3, Rotation3, UnitQuaternion, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion},
    geometry::{Pixel, Size},
};

use super::{CalibrationError, storage::Value};

/// In pixels. A skew this small moves no point by a tenth of a pixel.
const NEGLIGIBLE_SKEW: f64 = 0.1;
/// OpenCV's longest list: k1, k2, p1, p2, k3 to k6, four for a thin prism, and two for the sensor's tilt.
const MOST_TERMS: usize = 14;

pub fn camera(matrix: &Value, terms: &Value, model: Option<&Value>) -> Result<Camera, CalibrationError> {
    let (focal, centre) = pinhole(matrix)?;
    Ok(Camera::new(focal, centre, distortion(terms, model)?))
}

/// The focal lengths and the centre.
pub fn pinhole(matrix: &Value) -> Result<(Vector2<f64>, Pixel), CalibrationError> {
    let [fx, skew, cx, 0.0, fy, cy, 0.0, 0.0, 1.0] = matrix.numbers()? else {
        return Err(matrix.bad("should read fx 0 cx, 0 fy cy, 0 0 1; MATLAB's must be transposed"));
    };
    refuse_skew(skew, matrix)?;
    Ok((Vector2::new(fx, fy), Pixel::new(cx, cy)))
}

pub fn refuse_skew(skew_px: f64, source: &Value) -> Result<(), CalibrationError> {
    if skew_px.abs() > NEGLIGIBLE_SKEW {
        return Err(source.bad("has a skew, which is not modelled; calibrate without one"));
    }
    Ok(())
}

pub fn distortion(terms: &Value, model: Option<&Value>) -> Result<Distortion, CalibrationError> {
    let list = terms.list()?;
    match model.map(|model| (model, model.text.to_lowercase())).as_ref().map(|(model, name)| (model, name.as_str())) {
        Some((_, "fisheye" | "equidistant" | "equi")) => return Ok(Distortion::Fisheye { k: terms.numbers()? }),
        Some((_, "plumb_bob" | "rational_polynomial" | "radtan" | "radial-tangential")) => {}
        Some((model, name)) => {
            return Err(model.bad(format!("is {name:.40}, not plumb_bob, rational_polynomial, radtan or equidistant")));
        }
        // Four zeros are how people write an undistorted camera; no fisheye fit gives them.
        None if list.len() == 4 && list != [0.0; 4] => {
            return Err(terms.bad(
                "has four terms, which both of OpenCV's lens models may have: \
                 add distortion_model to the file, as fisheye or plumb_bob",
            ));
        }
        None => {}
    }
    if ![4, 5, 8, 12, 14].contains(&list.len()) {
        return Err(terms.bad(format!("has {} numbers, not 4, 5, 8, 12 or 14", list.len())));
    }
    Ok(rational(&list))
}

/// `terms` are in OpenCV's order, and those that are left off the end are zero.
pub fn rational(terms: &[f64]) -> Distortion {
    let all: [f64; MOST_TERMS] = std::array::from_fn(|index| terms.get(index).copied().unwrap_or_default());
    let [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tilt_x, tilt_y] = all;
    let k = [k1, k2, k3, k4, k5, k6];
    let prism = [s1, s2, s3, s4];
    let tilt_rad = [tilt_x, tilt_y];
    if prism == [0.0; 4] && tilt_rad == [0.0; 2] {
        return Distortion::Rational { k, p: [p1, p2] };
    }
    Distortion::Tilted { k, p: [p1, p2], prism, tilt_rad }
}

/// Files round their numbers, so `matrix` is only nearly a rotation.
pub fn rotation(matrix: Matrix3<f64>, source: &Value) -> Result<Rotation3<f64>, CalibrationError> {
    if !(matrix.is_orthogonal(2e-3) && matrix.determinant() > 0.0) {
        return Err(source.bad("is not a rotation"));
    }
    let nearly = UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(matrix));
    Ok(UnitQuaternion::new_normalize(*nearly).to_rotation_matrix())
}

pub fn size([width, height]: [f64; 2], source: &Value) -> Result<Size, CalibrationError> {
    format!("{width}x{height}").parse().map_err(|problem| source.bad(format!("is not a picture's size: {problem}")))
}

pub fn size_of_sides(width: &Value, height: &Value) -> Result<Size, CalibrationError> {
    size([width.numbers::<1>()?[0], height.numbers::<1>()?[0]], width)
}
