//! A virtual pair of ideal cameras in which a point lies on the same row in both eyes.
//!
//! Only small patches are ever warped into it. Behind a flat port no such pair exists exactly; the
//! fraction of a row that is left is found with the calibration's own error, and points in space come
//! from the true rays.

use nalgebra::Rotation3;

use super::patch::Patch;
use crate::{
    camera::{Camera, Rig},
    geometry::{Pixel, Point, Size},
    image::Plane,
};

const NOMINAL_DEPTH_MM: f64 = 1000.0;
/// Samples between exact projections. The warp is smooth enough to interpolate over this.
const KNOT_SPACING: usize = 16;

/// One eye of the virtual pair. Its "flat" coordinates are pixels from the optical axis.
pub struct FlatEye {
    camera: Camera,
    to_camera: Rotation3<f64>,
    focal: f64,
}

/// Maps a patch's samples to flat coordinates.
#[derive(Clone, Copy)]
pub struct Window {
    pub origin: Pixel,
    pub step: f64,
    pub size: Size,
}

impl FlatEye {
    pub fn pair(rig: &Rig) -> [Self; 2] {
        let back = rig.rotation.inverse();
        let along = back * -rig.translation;
        let down = (Point::z() + back * Point::z()).cross(&along);
        let axes = [along, down, along.cross(&down)].map(|axis| axis.normalize());
        let (to_left, focal) = (Rotation3::from_basis_unchecked(&axes), rig.left.effective_focal());
        [(rig.left, to_left), (rig.right, rig.rotation * to_left)].map(|(camera, to_camera)| Self {
            camera,
            to_camera,
            focal,
        })
    }

    pub fn focal(&self) -> f64 {
        self.focal
    }

    pub fn flatten(&self, pixel: Pixel) -> Option<Pixel> {
        let (ray, back) = (self.camera.ray(pixel)?, self.to_camera.inverse());
        let (origin, direction) = (back * ray.origin, back * ray.direction);
        let point = origin + direction * ((NOMINAL_DEPTH_MM - origin.z) / direction.z);
        (direction.z > 0.0).then(|| point.xy() * (self.focal / NOMINAL_DEPTH_MM))
    }

    pub fn pixel(&self, flat: Pixel) -> Option<Pixel> {
        self.camera.project(self.to_camera * ((flat / self.focal).push(1.0) * NOMINAL_DEPTH_MM))
    }

    /// Warps a window of the raw picture into `patch`.
    pub fn resample(&self, plane: &Plane, window: &Window, patch: &mut Patch) {
        patch.reshape(window.size);
        // Samples far apart take the mean of four, or fine texture would alias differently in each eye.
        let spread = (window.step > 2.0).then_some(window.step as f32 / 4.0);
        let knot = |x: usize, y: usize| {
            let flat = window.origin + Pixel::new(x as f64, y as f64) * window.step;
            self.pixel(flat).unwrap_or(flat * 1e3).cast::<f32>()
        };
        for top in (0..window.size.height).step_by(KNOT_SPACING) {
            let mut start = [knot(0, top), knot(0, top + KNOT_SPACING)];
            for left in (0..window.size.width).step_by(KNOT_SPACING) {
                let end = [knot(left + KNOT_SPACING, top), knot(left + KNOT_SPACING, top + KNOT_SPACING)];
                for y in top..window.size.height.min(top + KNOT_SPACING) {
                    let down = (y - top) as f32 / KNOT_SPACING as f32;
                    let mut at = start[0].lerp(&start[1], down);
                    let advance = (end[0].lerp(&end[1], down) - at) / KNOT_SPACING as f32;
                    for out in patch.row_mut(y)[left..].iter_mut().take(KNOT_SPACING) {
                        *out = match spread {
                            None => plane.sample(at.x, at.y),
                            Some(by) => {
                                let corners = [(-by, -by), (by, -by), (-by, by), (by, by)];
                                corners.iter().map(|(x, y)| plane.sample(at.x + x, at.y + y)).sum::<f32>() / 4.0
                            }
                        };
                        at += advance;
                    }
                }
                start = end;
            }
        }
    }
}
