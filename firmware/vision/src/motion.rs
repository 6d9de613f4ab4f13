//! How far the whole picture slid since the last frame, from a pair of thumbnails.

use crate::{
    geometry::Pixel,
    image::Plane,
    simd::{LANES, add, total, widest},
};

const WIDTH: usize = 64;
const HEIGHT: usize = 36;
/// The largest slide that is looked for, in cells: a quarter of the width and a third of the height.
const REACH: [isize; 2] = [16, 12];
const LEAST_CORRELATION: f32 = 0.25;

type Thumbnail = [[f32; WIDTH]; HEIGHT];
/// With zeros on each side, so that every slide reads whole rows.
type Padded = [[f32; WIDTH + 2 * PADDING]; HEIGHT];
const PADDING: usize = REACH[0] as usize + 1;

#[derive(Default)]
pub struct Motion {
    previous: Option<Thumbnail>,
}

impl Motion {
    /// In pixels. `None` on the first frame, and where the bed is too plain to tell.
    pub fn follow(&mut self, picture: &Plane) -> Option<Pixel> {
        let current = detail(&shrink(picture));
        let previous = self.previous.replace(current)?;
        let mut padded: Padded = [[0.0; _]; _];
        padded.iter_mut().zip(&current).for_each(|(out, row)| out[PADDING..][..WIDTH].copy_from_slice(row));
        let score = |x, y| agreement(&previous, &padded, x, y);
        let shifts = (-REACH[1]..=REACH[1]).flat_map(|y| (-REACH[0]..=REACH[0]).map(move |x| (x, y)));
        let (best, x, y) = shifts.map(|(x, y)| (score(x, y), x, y)).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let peak =
            |before: f32, after: f32| f64::from(0.5 * (after - before) / (2.0 * best - before - after).max(1e-3));
        let fraction = Pixel::new(peak(score(x - 1, y), score(x + 1, y)), peak(score(x, y - 1), score(x, y + 1)));
        let cells = Pixel::new(x as f64, y as f64) + fraction.map(|part| part.clamp(-0.5, 0.5));
        let cell = Pixel::new(picture.size.width as f64 / WIDTH as f64, picture.size.height as f64 / HEIGHT as f64);
        (best >= LEAST_CORRELATION).then(|| cells.component_mul(&cell))
    }
}

/// Sums sixteen pixels of each cell.
fn shrink(picture: &Plane) -> Thumbnail {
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

/// Takes out the pool of lamp light, which moves with the vehicle, and scales what is left to unit power.
fn detail(cells: &Thumbnail) -> Thumbnail {
    let mut detail = [[0.0; WIDTH]; HEIGHT];
    for y in 2..HEIGHT - 2 {
        for x in 2..WIDTH - 2 {
            let peak = cells[y][x] - (cells[y - 2][x] + cells[y + 2][x] + cells[y][x - 2] + cells[y][x + 2]) / 4.0;
            detail[y][x] = peak / (peak.abs() + 32.0);
        }
    }
    let power = detail.as_flattened().iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-3);
    detail.as_flattened_mut().iter_mut().for_each(|value| *value /= power);
    detail
}

/// The correlation at one slide. Less of the picture overlaps at a large one, which rightly counts against it.
fn agreement(previous: &Thumbnail, current: &Padded, x: isize, y: isize) -> f32 {
    let skip = |shift: isize| shift.max(0) as usize;
    widest!({
        let mut sums = [[0.0; LANES]; WIDTH / LANES];
        for (before, now) in previous[skip(-y)..].iter().zip(&current[skip(y)..]) {
            let now = now[PADDING.saturating_add_signed(x)..][..WIDTH].as_chunks::<LANES>().0;
            for ((sum, before), now) in sums.iter_mut().zip(before.as_chunks::<LANES>().0).zip(now) {
                add(sum, |lane| before[lane] * now[lane]);
            }
        }
        sums.map(total).iter().sum()
    })
}
