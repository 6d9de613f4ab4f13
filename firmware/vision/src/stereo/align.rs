//! Sub-sample alignment of the body's pixels, and of the rows that the calibration left apart.

use super::{
    patch::Patch,
    profile::{Evidence, UNKNOWN},
    strip::{PerStation, STATIONS, Strip},
};
use crate::{geometry::Pixel, image::mix};

const MOST_SAMPLES: usize = 1024;
/// Smoothing makes about this many neighbouring samples share their noise.
const SAMPLES_PER_MEASUREMENT: f64 = 8.0;
/// How far papillae and an uneven girth move the ridge, as a share of the radius.
const ROUGHNESS: f64 = 0.08;
const LARGEST_ROW_ERROR: f64 = 4.0;

#[derive(Clone, Copy)]
struct Sample {
    left: f32,
    right: f32,
    left_slope: f32,
    right_slope: f32,
    vertical_slope: f32,
    across: f32,
}

/// One station's weighted sums. x and y are slopes, and e is the difference between the eyes.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    xx: f64,
    xy: f64,
    yy: f64,
    xe: f64,
    ye: f64,
    ee: f64,
    /// Where across the body the texture lies, times `xx`.
    across: f64,
    left_energy: f64,
    right_energy: f64,
}

/// What differs between the eyes over the whole animal.
#[derive(Clone, Copy)]
pub struct Mismatch {
    row_error: f64,
    gain: f64,
}

impl Mismatch {
    pub const NONE: Self = Self { row_error: 0.0, gain: 1.0 };

    /// The rows may be farther apart than was corrected, and then a slanting edge gives a false disparity.
    pub fn is_beyond_reach(&self) -> bool {
        self.row_error.abs() > 0.8 * LARGEST_ROW_ERROR
    }
}

pub struct Aligner {
    samples: Vec<Sample>,
}

impl Aligner {
    pub fn new() -> Self {
        Self { samples: Vec::with_capacity(MOST_SAMPLES) }
    }

    /// One Gauss-Newton step from `ridge`: improves `mismatch`, and says where each station would rather be.
    pub fn step(
        &mut self,
        strip: &Strip,
        patches: &[Patch; 2],
        ridge: &PerStation<f64>,
        mismatch: &mut Mismatch,
    ) -> PerStation<Evidence> {
        let mut stations = [Sums::default(); STATIONS];
        for station in strip.body() {
            self.gather(strip, patches, ridge, station, mismatch.row_error);
            stations[station] = self.sum(mismatch.gain as f32);
        }
        let textured = || stations.iter().filter(|sums| sums.xx > 0.0);
        let total = |term: fn(&Sums) -> f64| textured().map(|sums| term(sums) / sums.noise()).sum::<f64>();
        // Each station's disparity is free, so only what it cannot explain speaks for the row.
        let pull = total(|sums| sums.ye - sums.xy * sums.xe / sums.xx);
        let stiffness = total(|sums| (sums.yy - sums.xy * sums.xy / sums.xx).max(0.2 * sums.yy)) + 0.5;
        let row_step = (-(pull + 0.5 * mismatch.row_error) / stiffness).clamp(-1.0, 1.0);
        mismatch.row_error = (mismatch.row_error + row_step).clamp(-LARGEST_ROW_ERROR, LARGEST_ROW_ERROR);
        let energies = [total(|sums| sums.left_energy), total(|sums| sums.right_energy)].map(|energy| energy + 1e-6);
        mismatch.gain = (energies[0] / energies[1]).sqrt().clamp(0.25, 4.0);
        std::array::from_fn(|station| {
            let (sums, relief) = (stations[station], ridge[station] / strip.focal);
            if sums.xx <= 0.0 {
                return Evidence { disparity: ridge[station], variance: UNKNOWN };
            }
            // Texture to one side of the midline gives the depth there, which may not be the midline's.
            let shape = relief * (ROUGHNESS * strip.radius).hypot(0.3 * sums.across / sums.xx);
            Evidence {
                disparity: ridge[station] + ((sums.xe + sums.xy * row_step) / sums.xx).clamp(-1.5, 1.5),
                variance: (sums.noise() / sums.xx + shape * shape + 0.003).min(UNKNOWN),
            }
        })
    }

    /// Pairs the pixels around a station with where a round body of this profile would show them on the right.
    fn gather(
        &mut self,
        strip: &Strip,
        [left, right]: &[Patch; 2],
        ridge: &PerStation<f64>,
        station: usize,
        rows: f64,
    ) {
        let (centre, radius) = (strip.stations[station], strip.radius);
        let along = Strip::slope_at(&strip.stations, station).try_normalize(1e-9).unwrap_or(Pixel::x());
        let (slope, relief) = (Strip::slope_at(ridge, station) / strip.spacing, ridge[station] / strip.focal);
        // Only the top of the body: its flanks are steep, and each eye sees them differently.
        let half = Pixel::new((0.5 * strip.spacing).max(4.0), (0.4 * radius).max(2.5));
        let reach = along.abs() * half.x + along.yx().abs() * half.y;
        let span = |axis: usize, side: usize| {
            (centre[axis] - reach[axis]).max(4.0) as usize..((centre[axis] + reach[axis]) as usize + 1).min(side - 6)
        };
        let (first_row, down) = (rows.floor() as isize, (rows - rows.floor()) as f32);
        self.samples.clear();
        for y in span(1, left.size().height) {
            let [above, here, below] = [y - 1, y, y + 1].map(|y| left.row(y));
            let [upper, lower] = [first_row, first_row + 1].map(|rows| right.row(y.saturating_add_signed(rows)));
            for x in span(0, left.size().width) {
                let offset = Pixel::new(x as f64, y as f64) - centre;
                let (ahead, across) = (offset.dot(&along), along.perp(&offset));
                if ahead.abs() > half.x || across.abs() > half.y || self.samples.len() == MOST_SAMPLES {
                    continue;
                }
                let drop = strip.drop_at(station as f64 * strip.spacing + ahead, across);
                let at = x as f64 + strip.largest_disparity - (ridge[station] + slope * ahead - relief * drop);
                let first = (at as usize).wrapping_sub(1);
                let taps = |row: &[f32]| row.get(first..)?.first_chunk::<4>().copied();
                let (Some(upper), Some(lower)) = (taps(upper), taps(lower)) else { continue };
                let column: [f32; 4] = std::array::from_fn(|tap| mix(upper[tap], lower[tap], down));
                let share = (at - (first + 1) as f64) as f32;
                self.samples.push(Sample {
                    left: here[x],
                    right: mix(column[1], column[2], share),
                    left_slope: (here[x + 1] - here[x - 1]) / 2.0,
                    right_slope: mix(column[2] - column[0], column[3] - column[1], share) / 2.0,
                    vertical_slope: (below[x] - above[x]) / 2.0,
                    across: across as f32,
                });
            }
        }
    }

    /// Takes out each window's own brightness, and weighs down pixels that differ far more than the rest.
    fn sum(&self, gain: f32) -> Sums {
        let count = self.samples.len().max(1) as f32;
        let mean = |of: &dyn Fn(&Sample) -> f32| self.samples.iter().map(of).sum::<f32>() / count;
        let (left_mean, right_mean) = (mean(&|sample| sample.left), mean(&|sample| sample.right));
        let (left_ramp, right_ramp) = (mean(&|sample| sample.left_slope), mean(&|sample| sample.right_slope));
        let vertical_ramp = mean(&|sample| sample.vertical_slope);
        let difference = |sample: &Sample| gain * (sample.right - right_mean) - (sample.left - left_mean);
        let usual = 3.0 * mean(&|sample| difference(sample).abs()) + 0.1;
        let mut sums = Sums::default();
        for sample in &self.samples {
            let error = difference(sample);
            let weight = 1.0 / (1.0 + (error / usual).powi(2));
            let (left, right) = (sample.left_slope - left_ramp, gain * (sample.right_slope - right_ramp));
            let (x, y) = ((left + right) / 2.0, sample.vertical_slope - vertical_ramp);
            let add = |sum: &mut f64, term: f32| *sum += f64::from(weight * term);
            add(&mut sums.count, 1.0);
            // The eyes' noise is independent, so their product counts only the texture that both see.
            add(&mut sums.xx, left * right);
            add(&mut sums.across, left * right * sample.across);
            add(&mut sums.xy, right * y);
            add(&mut sums.yy, y * y);
            add(&mut sums.xe, x * error);
            add(&mut sums.ye, y * error);
            add(&mut sums.ee, error * error);
            add(&mut sums.left_energy, (sample.left - left_mean).powi(2));
            add(&mut sums.right_energy, (sample.right - right_mean).powi(2));
        }
        sums
    }
}

impl Sums {
    fn noise(&self) -> f64 {
        SAMPLES_PER_MEASUREMENT * (self.ee / self.count.max(1.0) + 0.02)
    }
}
