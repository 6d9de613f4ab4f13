//! The refiner's input: the left eye straightened along a trunk, and the right eye laid on it at several heights.
//!
//! Each part of the strip matches at its own height, which shows where the body stands off the bed.

use std::ops::Range;

use super::{Measurement, Stereo, limits::LARGEST_WINDOW, patch::Patch, rectify::Window};
use crate::{
    correction::{Course, extended},
    geometry::{Bounds, Pixel, Size},
    image::{Plane, mix, taps},
    trunk::{Trunk, path_length},
};

const COLUMNS: usize = 128;
const ROWS: usize = 48;
/// The columns from tip to tip.
const SPAN: f64 = 80.0;
/// Above the ridge, in lengths of the trunk.
const LEVELS: [f32; 8] = [0.14, 0.07, 0.0, -0.07, -0.14, -0.21, -0.31, -0.45];
pub const RELIEF_SHAPE: [usize; 4] = [1, 1 + LEVELS.len(), ROWS, COLUMNS];
/// The trunk's length in the rectified patches, which are a little finer than the strips.
const PATCH_LENGTH: f64 = 110.0;
const MARGIN: f64 = 3.0;

/// Each column's first and last sample.
type Columns = [[Pixel; 2]; COLUMNS];

fn along(column: usize) -> f64 {
    (column as f64 - (COLUMNS - 1) as f64 / 2.0) / SPAN + 0.5
}

impl Stereo {
    /// Fills `out`, of [`RELIEF_SHAPE`], for a trunk that has been measured. `None` if the lens model ends too soon.
    pub fn relief(&mut self, eyes: &[Plane; 2], trunk: &Trunk, measured: &Measurement, out: &mut [f32]) -> Option<()> {
        let (course, half) = (Course::of(trunk), (ROWS - 1) as f64 / 2.0 / SPAN);
        let mut left: Columns = [[Pixel::zeros(); 2]; COLUMNS];
        for (column, ends) in left.iter_mut().enumerate() {
            let end = |across| self.eyes[0].flatten(course.pixel(Pixel::new(along(column), across)));
            *ends = [end(-half)?, end(half)?];
        }
        let length = path_length(&left.map(|[first, last]| (first + last) / 2.0)) * SPAN / (COLUMNS - 1) as f64;
        let level = length * extended(&measured.ridge, 0.5) / self.eyes[0].focal();
        let right: Columns = std::array::from_fn(|column| {
            left[column].map(|end| end + Pixel::new(-extended(&measured.ridge, along(column)), measured.row_error))
        });
        let room = LARGEST_WINDOW.height as f64 - 2.0 * MARGIN - 2.0;
        let step = (length / PATCH_LENGTH).max(Bounds::around(left.into_iter().flatten()).extent().max() / room);
        let (left_out, right_out) = out.split_at_mut_checked(ROWS * COLUMNS)?;
        self.straighten(0, &eyes[0], left, step, [0.0], left_out)?;
        self.straighten(1, &eyes[1], right, step, LEVELS.map(|height| -height * (level / step) as f32), right_out)
    }

    /// One strip for each shift along the rows.
    fn straighten<const STRIPS: usize>(
        &mut self,
        eye: usize,
        plane: &Plane,
        flat: Columns,
        step: f64,
        shifts: [f32; STRIPS],
        out: &mut [f32],
    ) -> Option<()> {
        let [before, after] = [-shifts[0], shifts[STRIPS - 1]].map(|shift| f64::from(shift) + MARGIN);
        let bounds = Bounds::around(flat.into_iter().flatten());
        let (origin, extent) = (bounds.min - Pixel::new(before, MARGIN) * step, bounds.extent() / step);
        let size = Size::new((extent.x + before + after) as usize + 1, (extent.y + 2.0 * MARGIN) as usize + 1);
        if !(4..=LARGEST_WINDOW.width).contains(&size.width) || !(4..=LARGEST_WINDOW.height).contains(&size.height) {
            return None;
        }
        let columns = flat.map(|ends| ends.map(|end| (end - origin) / step));
        let wanted = |rows: Range<usize>| {
            let crosses = |[a, b]: &[Pixel; 2]| {
                a.y.max(b.y) + MARGIN >= rows.start as f64 && a.y.min(b.y) - MARGIN < rows.end as f64
            };
            let Bounds { min, max } = Bounds::around(columns.into_iter().filter(crosses).flatten());
            (min.x - before) as usize..(max.x + after + 1.0) as usize
        };
        self.eyes[eye].resample(plane, &Window { origin, step, size }, wanted, &mut self.patches[eye]);
        self.patches[eye].smooth(&mut self.slopes[eye]);
        sample_strips(&self.patches[eye], &columns, shifts, out);
        Some(())
    }
}

fn sample_strips<const STRIPS: usize>(patch: &Patch, columns: &Columns, shifts: [f32; STRIPS], out: &mut [f32]) {
    let Size { width, height } = patch.size();
    let columns = columns.map(|ends| ends.map(|end| end.cast::<f32>()));
    for row in 0..ROWS {
        for (column, [first, last]) in columns.iter().enumerate() {
            let at = first.lerp(last, row as f32 / (ROWS - 1) as f32);
            let (top, bottom, down) = taps(at.y, height);
            let (upper, lower) = (patch.row(top), patch.row(bottom));
            for (strip, shift) in out.as_chunks_mut::<{ ROWS * COLUMNS }>().0.iter_mut().zip(shifts) {
                let (left, right, across) = taps(at.x + shift, width);
                let value = mix(mix(upper[left], upper[right], across), mix(lower[left], lower[right], across), down);
                strip[row * COLUMNS + column] = value * (1.0 / 255.0);
            }
        }
    }
}
