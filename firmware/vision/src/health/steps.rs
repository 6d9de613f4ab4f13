//! The steps in brightness from pixel to pixel, along a few rows or columns of one eye.

use std::hash::{DefaultHasher, Hasher};

use crate::{geometry::Size, image::Plane, simd::widest};

/// Video's black.
pub const BLACK: f32 = 16.0;
/// The lines that are looked at lie in this many bands.
const BANDS: usize = 4;
pub const LINES: usize = 12 * BANDS;

/// The way in which the lines run.
#[derive(Clone, Copy)]
pub enum Direction {
    Sideways,
    Downwards,
}

/// What the lines of one eye show.
pub struct Look {
    pub brightness: f32,
    /// The mean step between neighbouring pixels.
    pub roughness: f32,
    pub fingerprint: u64,
}

pub struct Steps {
    direction: Direction,
    /// For each band and each place along its lines, the summed step to the next place.
    pub bands: [Vec<u16>; BANDS],
}

/// Where a line lies, among `count` rows or columns.
fn line_at(line: usize, count: usize) -> usize {
    (2 * line + 1) * count / (2 * LINES)
}

pub fn rows<'a>(plane: &Plane<'a>) -> impl Iterator<Item = &'a [u8]> {
    (0..LINES).map(|line| plane.row(line_at(line, plane.size.height)))
}

impl Steps {
    pub fn new(size: Size, direction: Direction) -> Self {
        let length = match direction {
            Direction::Sideways => size.width,
            Direction::Downwards => size.height,
        };
        Self { direction, bands: [(); BANDS].map(|()| vec![0; length.saturating_sub(2)]) }
    }

    pub fn places(&self) -> usize {
        self.bands[0].len()
    }

    /// Each line's brightness at one place along it.
    pub fn pixels_at(&self, plane: &Plane, place: usize) -> impl Iterator<Item = f32> {
        (0..LINES).map(move |line| match self.direction {
            Direction::Sideways => plane.at(place, line_at(line, plane.size.height)),
            Direction::Downwards => plane.at(line_at(line, plane.size.width), place),
        })
    }

    /// Takes the steps of a new picture.
    pub fn look(&mut self, plane: &Plane) -> Look {
        let mut hasher = DefaultHasher::new();
        let light = match self.direction {
            Direction::Sideways => self.step_along_rows(plane, &mut hasher),
            Direction::Downwards => self.step_down_columns(plane),
        };
        let rough = self.bands.iter().flatten().map(|&step| u32::from(step)).sum::<u32>();
        hasher.write_u32(rough);
        let count = (LINES * self.places()) as f32;
        Look { brightness: light as f32 / count, roughness: rough as f32 / count, fingerprint: hasher.finish() }
    }

    /// Gives the summed brightness.
    fn step_along_rows(&mut self, plane: &Plane, hasher: &mut DefaultHasher) -> u32 {
        let mut light = 0;
        self.bands.iter_mut().for_each(|band| band.fill(0));
        for (index, row) in rows(plane).enumerate() {
            let band = &mut self.bands[index * BANDS / LINES];
            let row_light = match plane.step {
                1 => add_steps::<1>(row, band),
                2 => add_steps::<2>(row, band),
                _ => add_steps::<3>(row, band),
            };
            hasher.write_u32(row_light);
            light += row_light;
        }
        light
    }

    /// Gives the summed brightness. It goes row by row, as the picture lies in memory.
    fn step_down_columns(&mut self, plane: &Plane) -> u32 {
        let columns: [usize; LINES] = std::array::from_fn(|line| line_at(line, plane.size.width) * plane.step);
        let mut light = 0;
        for y in 0..self.places() {
            let [here, below] = [y, y + 1].map(|y| plane.row(y));
            for (band, columns) in self.bands.iter_mut().zip(columns.chunks(LINES / BANDS)) {
                band[y] = columns.iter().map(|&x| u16::from(here[x].abs_diff(below[x]))).sum();
                light += columns.iter().map(|&x| u32::from(here[x])).sum::<u32>();
            }
        }
        light
    }
}

/// Gives the row's summed brightness.
fn add_steps<const STEP: usize>(row: &[u8], steps: &mut [u16]) -> u32 {
    let (here, next) = (row.as_chunks::<STEP>().0, row.get(STEP..).unwrap_or_default().as_chunks::<STEP>().0);
    widest!({
        for ((step, here), next) in steps.iter_mut().zip(here).zip(next) {
            *step += u16::from(here[0].abs_diff(next[0]));
        }
        here.iter().fold(0, |light, pixel| light + u32::from(pixel[0]))
    })
}
