//! A small floating-point picture in memory that is reserved once.

use super::limits::LARGEST_WINDOW;
use crate::{
    geometry::Size,
    simd::{LANES, widest},
};

pub struct Patch {
    values: Vec<f32>,
    size: Size,
}

impl Patch {
    pub fn with_room_for(largest: Size) -> Self {
        Self { values: Vec::with_capacity(largest.area() + LANES), size: Size::default() }
    }

    pub fn reshape(&mut self, size: Size) {
        self.size = size;
        self.values.resize(size.area() + LANES, 0.0);
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Row after row, and then one vector to spare.
    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.size.width..][..self.size.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.values[y * self.size.width..][..self.size.width]
    }

    /// A 1-2-1 filter each way, which takes out most sensor noise and little texture.
    pub fn smooth(&mut self, scratch: &mut Self) {
        let blend = |out: &mut [f32], [before, here, after]: [&[f32]; 3]| {
            widest!(for (((out, before), here), after) in out.iter_mut().zip(before).zip(here).zip(after) {
                *out = 0.5 * here + 0.25 * (before + after);
            })
        };
        scratch.reshape(self.size);
        let last = self.size.height - 1;
        for y in 0..=last {
            blend(scratch.row_mut(y), [y.saturating_sub(1), y, last.min(y + 1)].map(|y| self.row(y)));
        }
        for y in 0..=last {
            let row = scratch.row(y);
            blend(&mut self.row_mut(y)[1..], [row, &row[1..], &row[2..]]);
        }
    }

    /// The horizontal slope of `source` at half its resolution, softly limited.
    ///
    /// Only change along a row tells disparity, and the limit stops a speck of marine snow outvoting the body.
    pub fn halved_slope_of(&mut self, source: &Self) {
        const LIMIT: f32 = 16.0;
        self.reshape(Size::new(source.size.width / 2, source.size.height / 2));
        let mut cells = [0.0; LARGEST_WINDOW.width / 2];
        widest!(for y in 0..self.size.height {
            let [upper, lower] = [2 * y, 2 * y + 1].map(|y| source.row(y).as_chunks::<2>().0);
            for ((cell, upper), lower) in cells.iter_mut().zip(upper).zip(lower) {
                *cell = (upper[0] + lower[0]) + (upper[1] + lower[1]);
            }
            let (out, cells) = (self.row_mut(y), &cells[..upper.len()]);
            out.fill(0.0);
            for ((out, before), after) in out[1..].iter_mut().zip(cells).zip(&cells[2..]) {
                *out = (after - before) / (1.0 + (after - before).abs() / LIMIT);
            }
        })
    }
}
