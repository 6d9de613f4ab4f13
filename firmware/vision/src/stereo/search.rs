//! Finds the trunk in the right eye to the nearest two samples, over the whole range of depth.

use super::{
    limits::MOST_SHIFTS,
    patch::Patch,
    strip::{PerStation, STATIONS, Strip},
};
use crate::simd::{LANES, add, lanes, widest};

const SHIFTS: usize = MOST_SHIFTS / 2;
/// The correlation that a path gives up to move by one shift between stations.
const JUMP_COST: f32 = 0.12;
/// Shifts this near the best path belong to the same match.
const PEAK_WIDTH: usize = 2;

pub struct Path {
    pub disparities: PerStation<f64>,
    pub correlations: PerStation<f64>,
    /// The mean correlation along the path, less the cost of its jumps.
    pub score: f64,
    /// The same for the best path elsewhere.
    pub rival: f64,
}

pub struct Search {
    correlations: Box<PerStation<[f32; SHIFTS]>>,
    totals: Box<PerStation<[f32; SHIFTS]>>,
}

impl Search {
    pub fn new() -> Self {
        Self { correlations: Box::new([[0.0; SHIFTS]; STATIONS]), totals: Box::new([[0.0; SHIFTS]; STATIONS]) }
    }

    /// The patches are halved slopes of the strip's two windows.
    pub fn best_path(&mut self, strip: &Strip, left: &Patch, right: &Patch) -> Path {
        let shifts = (right.size().width - left.size().width + 1).min(SHIFTS);
        let reach = (0.4 * strip.radius).round().clamp(5.0, 7.0) as usize;
        for station in strip.body() {
            let centre = strip.stations[station].map(|axis| (axis / 2.0) as usize);
            let span = |centre: usize, side: usize| centre.saturating_sub(reach)..side.min(centre + reach + 1);
            let window = [span(centre.x, left.size().width), span(centre.y, left.size().height)];
            let start = [window[0].start, window[1].start];
            correlate(left, window, right, start, &mut self.correlations[station][..shifts]);
        }
        let (score, path) = self.trace(strip, shifts);
        let correlations = std::array::from_fn(|station| f64::from(self.correlations[station][path[station]]));
        for station in strip.body() {
            remove_peak(&mut self.correlations[station][..shifts], path[station]);
        }
        let disparities = path.map(|shift| strip.largest_disparity - 2.0 * shift as f64);
        Path { disparities, correlations, score, rival: self.trace(strip, shifts).0 }
    }

    /// The best path through the body's stations, by dynamic programming.
    fn trace(&mut self, strip: &Strip, shifts: usize) -> (f64, PerStation<usize>) {
        let mut carried = [0.0; SHIFTS];
        for station in strip.body() {
            for (total, correlation) in carried.iter_mut().zip(&self.correlations[station][..shifts]) {
                *total += correlation;
            }
            self.totals[station][..shifts].copy_from_slice(&carried[..shifts]);
            for shift in 1..shifts {
                carried[shift] = carried[shift].max(carried[shift - 1] - JUMP_COST);
            }
            for shift in (1..shifts).rev() {
                carried[shift - 1] = carried[shift - 1].max(carried[shift] - JUMP_COST);
            }
        }
        let (mut path, mut next) = ([0; STATIONS], None);
        for station in strip.body().rev() {
            let worth = |shift: usize| {
                self.totals[station][shift] - next.map_or(0.0, |next| JUMP_COST * shift.abs_diff(next) as f32)
            };
            next = (0..shifts).max_by(|&a, &b| worth(a).total_cmp(&worth(b)));
            path[station] = next.unwrap_or_default();
        }
        let last = strip.body().end - 1;
        (f64::from(self.totals[last][path[last]]) / strip.body().len() as f64, path)
    }
}

/// Takes out the peak at `shift` with its flanks, which on blurred texture are wide and are no rival.
pub fn remove_peak(correlations: &mut [f32], shift: usize) {
    let (mut first, mut last) = (shift.saturating_sub(PEAK_WIDTH), (shift + PEAK_WIDTH).min(correlations.len() - 1));
    while first > 0 && correlations[first - 1] < correlations[first] {
        first -= 1;
    }
    while last + 1 < correlations.len() && correlations[last + 1] < correlations[last] {
        last += 1;
    }
    correlations[first..=last].iter_mut().for_each(|correlation| *correlation = correlation.min(0.0));
}

/// The normalised correlation of one window of the left patch at each shift from `start` in the right one.
pub fn correlate(
    left: &Patch,
    [columns, rows]: [std::ops::Range<usize>; 2],
    right: &Patch,
    start: [usize; 2],
    out: &mut [f32],
) {
    /// Keeps a blank window from correlating with anything.
    const FAINT: f32 = 0.3;
    let floor = FAINT * (columns.len() * rows.len()) as f32;
    let (width, mut left_energy) = (right.size().width, floor);
    for y in rows.clone() {
        left_energy += left.row(y)[columns.clone()].iter().map(|value| value * value).sum::<f32>();
    }
    widest!(for (out, first) in out.chunks_mut(LANES).zip((start[0]..).step_by(LANES)) {
        let (mut products, mut energies) = ([0.0; LANES], [floor; LANES]);
        for (y, right_y) in rows.clone().zip(start[1]..) {
            // Lanes past the last shift run on into the next row, and are thrown away.
            let strip = &right.values()[right_y * width + first..][..columns.len() + LANES - 1];
            let (mut row_products, mut row_energies) = ([0.0; LANES], [0.0; LANES]);
            for (value, others) in left.row(y)[columns.clone()].iter().zip(strip.windows(LANES)) {
                add(&mut row_products, |lane| value * others[lane]);
                add(&mut row_energies, |lane| others[lane] * others[lane]);
            }
            add(&mut products, |lane| row_products[lane]);
            add(&mut energies, |lane| row_energies[lane]);
        }
        let correlations = lanes(|lane| products[lane] / (left_energy * energies[lane]).sqrt());
        out.copy_from_slice(&correlations[..out.len()]);
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn correlation_agrees_with_a_plain_reference_up_to_the_last_sample() {
        let (mut rng, size) = (fastrand::Rng::with_seed(2), Size::new(60, 9));
        let [left, right] = [(); 2].map(|()| {
            let mut patch = Patch::with_room_for(size);
            patch.reshape(size);
            (0..size.height).for_each(|y| patch.row_mut(y).fill_with(|| 20.0 * rng.f32() - 10.0));
            patch
        });
        let mut found = [0.0; 50];
        correlate(&left, [3..14, 2..9], &right, [0, 2], &mut found);
        for (shift, found) in found.into_iter().enumerate() {
            let pairs = || (2..9).flat_map(|y| left.row(y)[3..14].iter().zip(&right.row(y)[shift..]));
            let sum = |term: fn((&f32, &f32)) -> f32| pairs().map(term).sum::<f32>();
            let expected = sum(|(a, b)| a * b) / ((sum(|(a, _)| a * a) + 23.1) * (sum(|(_, b)| b * b) + 23.1)).sqrt();
            assert!((found - expected).abs() < 1e-5, "shift {shift}");
        }
    }
}
