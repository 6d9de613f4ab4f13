//! The first two cameras of Kalibr's `camchain*.yaml`.

use nalgebra::{Matrix4, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Size},
};

use super::{Calibration, CalibrationError, Storage, Unit, matrices};

pub fn is_chain(file: &Storage) -> bool {
    file.has(&["cam0/intrinsics"])
}

pub fn calibration(file: &Storage) -> Result<Calibration, CalibrationError> {
    let ((left, size), (right, right_size)) = (camera(file, "cam0")?, camera(file, "cam1")?);
    let source = file.get(&["cam1/T_cn_cnm1"])?;
    let pose = Matrix4::from_row_slice(&source.numbers::<16>()?);
    if pose.row(3) != Matrix4::identity().row(3) {
        return Err(source.bad("should end in the row 0 0 0 1"));
    }
    let rotation = matrices::rotation(pose.fixed_view::<3, 3>(0, 0).into(), source)?;
    let translation = pose.column(3).xyz() * Unit::METRE.millimetres();
    Calibration::of_either_order("Kalibr", Unit::METRE, Rig { left, right, rotation, translation, size }, right_size)
}

fn camera(file: &Storage, name: &str) -> Result<(Camera, Size), CalibrationError> {
    let get = |key: &str| file.get(&[format!("{name}/{key}")]);
    let (projection, lens, resolution) = (get("camera_model")?, get("distortion_model")?, get("resolution")?);
    if !projection.text.eq_ignore_ascii_case("pinhole") {
        return Err(
            projection.bad(format!("is {:.40}; calibrate with pinhole-radtan or pinhole-equi", projection.text))
        );
    }
    let [fx, fy, cx, cy] = get("intrinsics")?.numbers()?;
    let distortion = match lens.text.eq_ignore_ascii_case("none") {
        true => Distortion::NONE,
        false => matrices::distortion(get("distortion_coeffs")?, Some(lens))?,
    };
    let camera = Camera::new(Vector2::new(fx, fy), Pixel::new(cx, cy), distortion);
    Ok((camera, matrices::size(resolution.numbers()?, resolution)?))
}
