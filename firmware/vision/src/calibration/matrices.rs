//! The matrices and lens models that OpenCV, ROS and Kalibr share.

use nalgebra::{Matrix3, Rotation3, UnitQuaternion, Vector2};

use super::{CalibrationError, storage::Value};
use crate::{
    camera::{Camera, Distortion},
    geometry::{Pixel, Size},
};

pub fn camera(matrix: &Value, terms: &Value, model: Option<&Value>) -> Result<Camera, CalibrationError> {
    let [fx, skew, cx, 0.0, fy, cy, 0.0, 0.0, 1.0] = matrix.numbers()? else {
        return Err(matrix.bad("should read fx 0 cx, 0 fy cy, 0 0 1; MATLAB's must be transposed"));
    };
    if skew.abs() > 0.1 {
        return Err(matrix.bad("has a skew, which is not modelled; calibrate without one"));
    }
    Ok(Camera::new(Vector2::new(fx, fy), Pixel::new(cx, cy), distortion(terms, model)?))
}

pub fn distortion(terms: &Value, model: Option<&Value>) -> Result<Distortion, CalibrationError> {
    let mut list = terms.list()?;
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
    list.resize(14, 0.0);
    let [k1, k2, p1, p2, k3, k4, k5, k6, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0] = list[..] else {
        return Err(terms.bad("has thin-prism or tilt terms, which are not modelled; calibrate without them"));
    };
    Ok(Distortion::Rational { k: [k1, k2, k3, k4, k5, k6], p: [p1, p2] })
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
