//! Sub-sample alignment of the body's pixels, and of the rows that the calibration left apart.

use std::ops::Range;

use super::{
    capsule::Capsule,
    patch::Patch,
    profile::{Evidence, UNKNOWN},
    strip::{PerStation, STATIONS, Strip},
};
use crate::{
    geometry::Pixel,
    image::mix,
    simd::{LANES, Lanes, add, lanes, total, widest},
};

const MOST_BLOCKS: usize = 64;
const WHOLE: f32 = 8_388_608.0;
/// Smoothing makes about this many neighbouring samples share their noise.
const SAMPLES_PER_MEASUREMENT: f64 = 8.0;
/// How far papillae and an uneven girth move the ridge, as a share of the radius.
const ROUGHNESS: f64 = 0.08;
const LARGEST_ROW_ERROR: f64 = 4.0;
/// How far to each side of a line on a surface its pixels are taken, in samples. It has no flanks to keep off.
const SURFACE_REACH: f64 = 5.0;
/// The variance of sensor noise, in grey levels squared. A window with less contrast cannot tell its own gain.
const NOISE_VARIANCE: f32 = 2.0;

/// Pixels of the left eye. `ahead` and `across` are from their station.
#[derive(Default)]
struct Block {
    /// 1, or 0 for a lane that is left over.
    used: Lanes,
    x: Lanes,
    y: Lanes<i32>,
    ahead: Lanes,
    across: Lanes,
    value: Lanes,
    slope: Lanes,
    vertical_slope: Lanes,
}

/// The same pixels in the right eye.
struct Matched {
    used: Lanes,
    value: Lanes,
    slope: Lanes,
}

/// The body at one station, as shifts from the left window to the right.
struct Surface {
    shift: f32,
    slope: f32,
    relief: f32,
    /// The station's distance from the first tip.
    along: f32,
    capsule: Capsule,
    rows: f64,
}

/// One station's weighted sums. x and y are slopes, and e is the difference between the eyes.
#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    xx: f64,
    /// Each eye's own, noise included.
    left_xx: f64,
    right_xx: f64,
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
    pub row_error: f64,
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
    /// The left eye's part, which no step changes, and which of them are each station's.
    blocks: Vec<Block>,
    spans: PerStation<Range<usize>>,
    matches: Vec<Matched>,
}

impl Aligner {
    pub fn new() -> Self {
        let (blocks, matches) = (Vec::with_capacity(STATIONS * MOST_BLOCKS), Vec::with_capacity(MOST_BLOCKS));
        Self { blocks, spans: Default::default(), matches }
    }

    /// Takes the left eye's pixels around each station.
    pub fn begin(&mut self, strip: &Strip, left: &Patch) {
        self.blocks.clear();
        for station in strip.body() {
            let first = self.blocks.len();
            self.collect(strip, left, station);
            self.spans[station] = first..self.blocks.len();
        }
    }

    fn collect(&mut self, strip: &Strip, left: &Patch, station: usize) {
        let centre = strip.stations[station];
        let along = Strip::slope_at(&strip.stations, station).try_normalize(1e-9).unwrap_or(Pixel::x());
        // Only the top of the body: its flanks are steep, and each eye sees them differently.
        let aside = if strip.is_body() { (0.3 * strip.radius).max(2.5) } else { SURFACE_REACH };
        let half = Pixel::new((0.5 * strip.spacing).max(4.0), aside);
        let reach = along.abs() * half.x + along.yx().abs() * half.y;
        let span = |axis: usize, side: usize| {
            (centre[axis] - reach[axis]).max(4.0) as usize..((centre[axis] + reach[axis]) as usize + 1).min(side - 6)
        };
        let (first, mut count) = (self.blocks.len(), 0);
        for y in span(1, left.size().height) {
            let [above, here, below] = [y - 1, y, y + 1].map(|y| left.row(y));
            for x in span(0, left.size().width) {
                let offset = Pixel::new(x as f64, y as f64) - centre;
                let (ahead, across) = (offset.dot(&along), along.perp(&offset));
                if ahead.abs() > half.x || across.abs() > half.y || count == MOST_BLOCKS * LANES {
                    continue;
                }
                if count % LANES == 0 {
                    self.blocks.push(Block::default());
                }
                let (block, lane) = (&mut self.blocks[first + count / LANES], count % LANES);
                (block.x[lane], block.y[lane], block.used[lane]) = (x as f32, y as i32, 1.0);
                (block.ahead[lane], block.across[lane], block.value[lane]) = (ahead as f32, across as f32, here[x]);
                block.slope[lane] = (here[x + 1] - here[x - 1]) / 2.0;
                block.vertical_slope[lane] = (below[x] - above[x]) / 2.0;
                count += 1;
            }
        }
    }

    /// One Gauss-Newton step from `ridge`: improves `mismatch`, and says where each station would rather be.
    pub fn step(
        &mut self,
        strip: &Strip,
        right: &Patch,
        ridge: &PerStation<f64>,
        mismatch: &mut Mismatch,
    ) -> PerStation<Evidence> {
        let mut stations = [Sums::default(); STATIONS];
        let capsule = Capsule::of(strip, ridge);
        for station in strip.body() {
            let blocks = &self.blocks[self.spans[station].clone()];
            let surface = Surface {
                shift: (strip.largest_disparity - ridge[station]) as f32,
                slope: (Strip::slope_at(ridge, station) / strip.spacing) as f32,
                relief: (ridge[station] / strip.focal) as f32,
                along: (station as f64 * strip.spacing) as f32,
                capsule,
                rows: mismatch.row_error,
            };
            self.matches.clear();
            stations[station] = widest!({
                for block in blocks {
                    self.matches.push(surface.sample(block, right));
                }
                sum(blocks, &self.matches, mismatch.gain as f32)
            });
        }
        let textured = || stations.iter().filter(|sums| sums.xx > 0.0);
        let weighed = |term: fn(&Sums) -> f64| textured().map(|sums| term(sums) / sums.noise()).sum::<f64>();
        // Each station's disparity is free, so only what it cannot explain speaks for the row.
        let pull = weighed(|sums| sums.ye - sums.xy * sums.xe / sums.xx);
        let stiffness = weighed(|sums| (sums.yy - sums.xy * sums.xy / sums.xx).max(0.2 * sums.yy)) + 0.5;
        let row_step = (-(pull + 0.5 * mismatch.row_error) / stiffness).clamp(-1.0, 1.0);
        mismatch.row_error = (mismatch.row_error + row_step).clamp(-LARGEST_ROW_ERROR, LARGEST_ROW_ERROR);
        let energies =
            [weighed(|sums| sums.left_energy), weighed(|sums| sums.right_energy)].map(|energy| energy + 1e-6);
        mismatch.gain = (energies[0] / energies[1]).sqrt().clamp(0.25, 4.0);
        std::array::from_fn(|station| {
            let (sums, relief) = (stations[station], ridge[station] / strip.focal);
            if sums.xx <= 0.0 {
                return Evidence { disparity: ridge[station], variance: UNKNOWN };
            }
            // Texture to one side of the midline gives the depth there, which may not be the midline's.
            let shape = relief * (ROUGHNESS * strip.radius).hypot(0.3 * sums.across / sums.xx);
            // On a bare patch the eyes' noise agrees a little by chance, and would pass for faint texture.
            let agreement = sums.xx / (sums.left_xx * sums.right_xx).sqrt();
            Evidence {
                disparity: ridge[station] + ((sums.xe + sums.xy * row_step) / sums.xx).clamp(-1.5, 1.5),
                variance: (sums.noise() / (sums.xx * agreement) + shape * shape + 0.003).min(UNKNOWN),
            }
        })
    }
}

impl Surface {
    /// Where a round body of this profile would show the block's pixels on the right.
    #[inline(always)]
    fn sample(&self, block: &Block, right: &Patch) -> Matched {
        let (values, width) = (right.values(), right.size().width);
        let (first_row, down) = (self.rows.floor() as i32, (self.rows - self.rows.floor()) as f32);
        let drop = lanes(|lane| self.capsule.drop_at(self.along + block.ahead[lane], block.across[lane]));
        let at = lanes(|lane| block.x[lane] + self.shift - self.slope * block.ahead[lane] + self.relief * drop[lane]);
        let used = lanes(|lane| if at[lane] >= 1.0 && at[lane] < width as f32 - 2.0 { block.used[lane] } else { 0.0 });
        // Adding 2^23 rounds to a whole number in the low bits. A cast would saturate, which no vector instruction does.
        let rounded = lanes(|lane| if used[lane] > 0.0 { at[lane] - 0.5 + WHOLE } else { WHOLE + 1.0 });
        let starts =
            lanes(|lane| (block.y[lane] + first_row) * width as i32 + (rounded[lane].to_bits() & 0xffff) as i32 - 1);
        let mut columns = [[0.0; 4]; LANES];
        for (column, start) in columns.iter_mut().zip(starts) {
            if let Some(rows) = values.get(start as u32 as usize..).and_then(|rows| rows.get(..width + 4))
                && let (Some(upper), Some(lower)) = (rows.first_chunk::<4>(), rows.last_chunk::<4>())
            {
                *column = std::array::from_fn(|tap| mix(upper[tap], lower[tap], down));
            }
        }
        let share = lanes(|lane| if used[lane] > 0.0 { at[lane] - (rounded[lane] - WHOLE) } else { 0.0 });
        let [before, first, second, after] = [0, 1, 2, 3].map(|tap| lanes(|lane| columns[lane][tap]));
        Matched {
            used,
            value: lanes(|lane| mix(first[lane], second[lane], share[lane])),
            slope: lanes(|lane| mix(second[lane] - before[lane], after[lane] - first[lane], share[lane]) / 2.0),
        }
    }
}

/// Takes out each window's own brightness and contrast, and weighs down pixels that differ far more than the rest.
#[inline(always)]
fn sum(blocks: &[Block], matches: &[Matched], usual_gain: f32) -> Sums {
    let mut means = [[0.0; LANES]; 6];
    let mut squares = [[0.0; LANES]; 2];
    for (left, right) in blocks.iter().zip(matches) {
        let terms = [&right.used, &left.value, &right.value, &left.slope, &right.slope, &left.vertical_slope];
        for (mean, term) in means.iter_mut().zip(terms) {
            add(mean, |lane| term[lane] * right.used[lane]);
        }
        for (square, value) in squares.iter_mut().zip([&left.value, &right.value]) {
            add(square, |lane| value[lane] * value[lane] * right.used[lane]);
        }
    }
    let count = total(means[0]).max(1.0);
    let [_, left_mean, right_mean, left_ramp, right_ramp, vertical_ramp] = means.map(|sums| total(sums) / count);
    // A grey eye and a colour one differ by another gain on each colour, and at each level of light.
    let left_variance = (total(squares[0]) / count - left_mean * left_mean).max(0.0) + NOISE_VARIANCE;
    let right_variance =
        (total(squares[1]) / count - right_mean * right_mean).max(0.0) + NOISE_VARIANCE / (usual_gain * usual_gain);
    let gain = (left_variance / right_variance).sqrt();
    let difference = |left: &Block, right: &Matched, lane: usize| {
        gain * (right.value[lane] - right_mean) - (left.value[lane] - left_mean)
    };
    let mut apart = [0.0; LANES];
    for (left, right) in blocks.iter().zip(matches) {
        add(&mut apart, |lane| difference(left, right, lane).abs() * right.used[lane]);
    }
    let per_usual = 1.0 / (3.0 * total(apart) / count + 0.1);
    let mut sums = [[0.0; LANES]; 12];
    for (block, matched) in blocks.iter().zip(matches) {
        let error = lanes(|lane| difference(block, matched, lane));
        let weight = lanes(|lane| matched.used[lane] / (1.0 + (error[lane] * per_usual).powi(2)));
        let left = lanes(|lane| block.slope[lane] - left_ramp);
        let right = lanes(|lane| gain * (matched.slope[lane] - right_ramp));
        let (x, y) =
            (lanes(|lane| (left[lane] + right[lane]) / 2.0), lanes(|lane| block.vertical_slope[lane] - vertical_ramp));
        let [count, xx, left_xx, right_xx, across, xy, yy, xe, ye, ee, left_energy, right_energy] = &mut sums;
        add(count, |lane| weight[lane]);
        // The eyes' noise is independent, so their product counts only the texture that both see.
        add(xx, |lane| weight[lane] * left[lane] * right[lane]);
        add(left_xx, |lane| weight[lane] * left[lane] * left[lane]);
        add(right_xx, |lane| weight[lane] * right[lane] * right[lane]);
        add(across, |lane| weight[lane] * left[lane] * right[lane] * block.across[lane]);
        add(xy, |lane| weight[lane] * right[lane] * y[lane]);
        add(yy, |lane| weight[lane] * y[lane] * y[lane]);
        add(xe, |lane| weight[lane] * x[lane] * error[lane]);
        add(ye, |lane| weight[lane] * y[lane] * error[lane]);
        add(ee, |lane| weight[lane] * error[lane] * error[lane]);
        add(left_energy, |lane| weight[lane] * (block.value[lane] - left_mean).powi(2));
        add(right_energy, |lane| weight[lane] * (matched.value[lane] - right_mean).powi(2));
    }
    let [count, xx, left_xx, right_xx, across, xy, yy, xe, ye, ee, left_energy, right_energy] =
        sums.map(|sums| f64::from(total(sums)));
    Sums { count, xx, left_xx, right_xx, xy, yy, xe, ye, ee, across, left_energy, right_energy }
}

impl Sums {
    fn noise(&self) -> f64 {
        SAMPLES_PER_MEASUREMENT * (self.ee / self.count.max(1.0) + 0.02)
    }
}
