//! First guesses for the fit, from a lens without distortion.

use nalgebra::{DMatrix, DVector, Isometry3, Matrix3, Rotation3, UnitQuaternion, Vector6};
use trepang_vision::geometry::{Pixel, Point};

/// A rotation vector, then a translation.
pub type Pose = Vector6<f64>;

pub fn motion(pose: &[f64]) -> Isometry3<f64> {
    Isometry3::new(Point::from_column_slice(&pose[3..6]), Point::from_column_slice(&pose[..3]))
}

pub fn pose(motion: &Isometry3<f64>) -> Pose {
    Pose::from_iterator(motion.rotation.scaled_axis().iter().chain(&motion.translation.vector).copied())
}

/// Where a board lies, from the homography between its `points` and the `tangents` at which they are seen.
pub fn board_motion(points: &[Point], tangents: impl Iterator<Item = Pixel>) -> Option<Isometry3<f64>> {
    let (size, mut terms, mut seen) = (points.first()?.norm(), Vec::new(), Vec::new());
    for (point, at) in points.iter().zip(tangents) {
        let (x, y) = (point.x / size, point.y / size);
        terms.extend([x, y, 1.0, 0.0, 0.0, 0.0, -at.x * x, -at.x * y]);
        terms.extend([0.0, 0.0, 0.0, x, y, 1.0, -at.y * x, -at.y * y]);
        seen.extend([at.x, at.y]);
    }
    let terms = DMatrix::from_row_slice(seen.len(), 8, &terms);
    let entries = terms.tr_mul(&terms).cholesky()?.solve(&terms.tr_mul(&DVector::from_vec(seen)));
    let homography = Matrix3::from_row_iterator(entries.iter().copied().chain([1.0]));
    let [across, down, middle] = [0, 1, 2].map(|column| homography.column(column).into_owned());
    let (x, z) = (across.try_normalize(0.0)?, across.cross(&down).try_normalize(0.0)?);
    let rotation = UnitQuaternion::from_rotation_matrix(&Rotation3::from_basis_unchecked(&[x, z.cross(&x), z]));
    Some(Isometry3::from_parts((middle * size / across.norm().max(down.norm())).into(), rotation))
}
