//! A picture's coarse pattern, small enough to be compared with another at every slide.

use crate::{
    geometry::Pixel,
    image::{Plane, mix, taps},
    simd::{LANES, add, total, widest},
};

pub const WIDTH: usize = 64;
pub const HEIGHT: usize = 48;
/// A cell is compared with those this far away, so this many around the edge are blank.
const SURROUND: usize = 2;
/// A difference of two grey levels, summed over a cell's samples. Stronger ones count for little more.
const SOFT_LIMIT: f32 = 32.0;
/// The largest slide along a row that can be compared, in cells.
const PADDING: usize = 3 * WIDTH / 4;
/// A smaller share of the picture in common earns no more allowance, or chance would pass for a match.
const LEAST_OVERLAP: f32 = 0.25;

/// Cells of unit power.
#[derive(Clone)]
pub struct Thumbnail<const COLUMNS: usize = WIDTH, const ROWS: usize = HEIGHT>([[f32; COLUMNS]; ROWS]);
pub type Halved = Thumbnail<{ WIDTH / 2 }, { HEIGHT / 2 }>;

/// A thumbnail with zeros on each side, so that every slide reads whole rows.
pub struct Padded<const ROWS: usize>([[f32; WIDTH + 2 * PADDING]; ROWS]);

impl Thumbnail {
    /// Takes out the pool of lamp light, which moves with the vehicle.
    pub fn of(picture: &Plane) -> Self {
        let cells = shrink(picture);
        let mut detail = [[0.0; WIDTH]; HEIGHT];
        for y in SURROUND..HEIGHT - SURROUND {
            for x in SURROUND..WIDTH - SURROUND {
                let around =
                    cells[y - SURROUND][x] + cells[y + SURROUND][x] + cells[y][x - SURROUND] + cells[y][x + SURROUND];
                let peak = cells[y][x] - around / 4.0;
                detail[y][x] = peak / (peak.abs() + SOFT_LIMIT);
            }
        }
        Self::with_unit_power(detail)
    }

    /// Turned clockwise about its middle by a small angle. `cell` is one cell's size in pixels.
    pub fn turned(&self, radians: f64, cell: Pixel) -> Self {
        let columns_per_row = (radians * cell.y / cell.x) as f32;
        let rows_per_column = (radians * cell.x / cell.y) as f32;
        let from_middle = |index: usize, count: usize| index as f32 - (count - 1) as f32 / 2.0;
        let cell_at = |x: usize, y: usize| {
            let (left, right, across) = taps(x as f32 + columns_per_row * from_middle(y, HEIGHT), WIDTH);
            let (top, bottom, down) = taps(y as f32 - rows_per_column * from_middle(x, WIDTH), HEIGHT);
            let along = |row: usize| mix(self.0[row][left], self.0[row][right], across);
            mix(along(top), along(bottom), down)
        };
        Self::with_unit_power(std::array::from_fn(|y| std::array::from_fn(|x| cell_at(x, y))))
    }

    /// Blurred first, or a slide of an odd number of cells would not show.
    pub fn halved(&self) -> Halved {
        let blend = |[before, first, second, after]: [f32; 4]| before + 3.0 * (first + second) + after;
        let mut cells = [[0.0; WIDTH / 2]; HEIGHT / 2];
        for (out, rows) in cells[1..].iter_mut().zip(self.0[1..].windows(4).step_by(2)) {
            let row: [f32; WIDTH] = std::array::from_fn(|x| blend([rows[0][x], rows[1][x], rows[2][x], rows[3][x]]));
            for (cell, four) in out[1..].iter_mut().zip(row[1..].windows(4).step_by(2)) {
                *cell = blend([four[0], four[1], four[2], four[3]]);
            }
        }
        Halved::with_unit_power(cells)
    }
}

impl<const COLUMNS: usize, const ROWS: usize> Thumbnail<COLUMNS, ROWS> {
    fn with_unit_power(mut cells: [[f32; COLUMNS]; ROWS]) -> Self {
        let mut squares = [0.0; LANES];
        for values in cells.as_flattened().as_chunks::<LANES>().0 {
            add(&mut squares, |lane| values[lane] * values[lane]);
        }
        let scale = 1.0 / total(squares).sqrt().max(1e-3);
        cells.as_flattened_mut().iter_mut().for_each(|value| *value *= scale);
        Self(cells)
    }

    pub fn padded(&self) -> Padded<ROWS> {
        let mut padded = [[0.0; _]; _];
        for (out, row) in padded.iter_mut().zip(&self.0) {
            out[PADDING..][..COLUMNS].copy_from_slice(row);
        }
        Padded(padded)
    }

    /// The correlation with a later picture at one slide, scaled so that chance gives as much at any overlap.
    pub fn agreement(&self, later: &Padded<ROWS>, [x, y]: [isize; 2]) -> f32 {
        let skip = |shift: isize| shift.max(0) as usize;
        let correlation = widest!({
            let mut sums = [[0.0; LANES]; 2];
            for (before, now) in self.0[skip(-y)..].iter().zip(&later.0[skip(y)..]) {
                let now = now[PADDING.saturating_add_signed(x)..][..COLUMNS].as_chunks::<LANES>().0;
                for (index, (before, now)) in before.as_chunks::<LANES>().0.iter().zip(now).enumerate() {
                    add(&mut sums[index % 2], |lane| before[lane] * now[lane]);
                }
            }
            total(sums[0]) + total(sums[1])
        });
        let overlap = (1.0 - x.abs() as f32 / COLUMNS as f32) * (1.0 - y.abs() as f32 / ROWS as f32);
        correlation / overlap.max(LEAST_OVERLAP).sqrt()
    }
}

/// Sums sixteen pixels of each cell.
fn shrink(picture: &Plane) -> [[f32; WIDTH]; HEIGHT] {
    let mut cells = [[0.0; WIDTH]; HEIGHT];
    let columns: [usize; 4 * WIDTH] = std::array::from_fn(|x| x * picture.size.width / (4 * WIDTH) * picture.step);
    for y in 0..4 * HEIGHT {
        let row = picture.row(y * picture.size.height / (4 * HEIGHT));
        for (cell, columns) in cells[y / 4].iter_mut().zip(columns.as_chunks::<4>().0) {
            *cell += f32::from(columns.iter().map(|&x| u16::from(row[x])).sum::<u16>());
        }
    }
    cells
}
