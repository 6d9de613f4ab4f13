//! A virtual pair of ideal cameras in which a point lies on the same row in both eyes.
//!
//! Its rows run along the baseline, whichever way that lies in the pictures, so no other code has to know.
//! Only small patches are ever warped into it. Behind a flat port no such pair exists exactly; the
//! fraction of a row that is left is found with the calibration's own error, and points in space come
//! from the true rays.

use std::ops::Range;

use nalgebra::Rotation3;

use super::{limits::LARGEST_WINDOW, patch::Patch};
use crate::{
    camera::{Camera, Rig},
    geometry::{Pixel, Point, Size},
    image::{FRACTION_BITS, Plane},
    simd::{LANES, Lanes, add, lanes, widest},
};

const NOMINAL_DEPTH_MM: f64 = 1000.0;
const MOST_KNOTS: usize = LARGEST_WINDOW.width.div_ceil(LANES) + 1;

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
        let along = rig.baseline_direction();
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

    /// Warps a window of the raw picture into `patch`. Outside the columns `wanted` for each band of rows it is 0.
    pub fn resample(
        &self,
        plane: &Plane,
        window: &Window,
        wanted: impl Fn(Range<usize>) -> Range<usize>,
        patch: &mut Patch,
    ) {
        let Size { width, height } = window.size;
        patch.reshape(window.size);
        // Samples far apart take the mean of four, or fine texture would alias differently in each eye.
        let spread = (window.step > 2.0).then_some(fixed(window.step / 4.0));
        // Only every sixteenth sample is projected exactly. The warp is smooth enough to interpolate between.
        let knot = |x: usize, y: usize| {
            let flat = window.origin + Pixel::new(x as f64, y as f64) * window.step;
            <[i32; 2]>::from(self.pixel(flat).unwrap_or(flat * 1e3).map(fixed))
        };
        for top in (0..height).step_by(LANES) {
            let rows = top..height.min(top + LANES);
            let columns = wanted(rows.clone());
            let (first, end) = (columns.start.min(width), columns.end.min(width));
            let lefts = (first..if first < end { end + LANES } else { first }).step_by(LANES);
            let knots: heapless::Vec<_, MOST_KNOTS> =
                lefts.take(MOST_KNOTS).map(|left| [knot(left, top), knot(left, top + LANES)]).collect();
            for ends in knots.windows(2) {
                plane.fetch(ends.as_flattened());
            }
            for y in rows {
                let row = patch.row_mut(y);
                row.fill(0.0);
                widest!(for (out, ends) in row[first..].chunks_mut(LANES).zip(knots.windows(2)) {
                    let between = |from: i32, to: i32, step: usize| from + ((to - from) >> LANES.ilog2()) * step as i32;
                    let at = |end: usize, axis: usize| between(ends[end][0][axis], ends[end][1][axis], y - top);
                    let xs = lanes(|lane| between(at(0, 0), at(1, 0), lane));
                    let ys = lanes(|lane| between(at(0, 1), at(1, 1), lane));
                    let samples = sample(plane, xs, ys, spread);
                    match out.first_chunk_mut() {
                        Some(out) => *out = samples,
                        None => out.copy_from_slice(&samples[..out.len()]),
                    }
                });
            }
        }
    }
}

#[inline(always)]
fn sample(plane: &Plane, xs: Lanes<i32>, ys: Lanes<i32>, spread: Option<i32>) -> Lanes {
    let Some(by) = spread else { return plane.sample(xs, ys) };
    let mut sums = [0.0; LANES];
    for (x, y) in [(-by, -by), (by, -by), (-by, by), (by, by)] {
        let corner = plane.sample(lanes(|lane| xs[lane] + x), lanes(|lane| ys[lane] + y));
        add(&mut sums, |lane| corner[lane] / 4.0);
    }
    sums
}

fn fixed(pixels: f64) -> i32 {
    (pixels.clamp(-3e4, 3e4) * f64::from(1 << FRACTION_BITS)) as i32
}
