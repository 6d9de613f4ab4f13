//! Tests whether the two pictures fit the calibration at all, by matching a few windows of seabed.

use trepang_wire::Faults;

use super::{
    patch::Patch,
    rectify::{FlatEye, Window},
    search::{correlate, remove_peak},
};
use crate::{
    camera::Rig,
    geometry::{Pixel, Size},
    image::Plane,
};

/// Samples across the picture. Matching is at half of this, in cells.
const WIDTH: usize = 640;
const CELLS: usize = WIDTH / 2;
const PROBE: Size = Size::new(16, 10);
/// Where the bands and their probes lie, as shares of the picture. The upper part is often open water.
const BANDS: [f64; 3] = [0.58, 0.8, 0.36];
const COLUMNS: [f64; 4] = [0.4, 0.56, 0.72, 0.88];
/// Row errors that are looked for, in cells: from 8 to 56 pixels at HD720.
const ROW_ERRORS: std::ops::RangeInclusive<usize> = 2..=14;
const LEAST_CORRELATION: f32 = 0.6;
const LEAST_LEAD: f32 = 0.15;
/// This many matches show the rig to be sound, or, with none to speak of where expected, to be faulty.
const ENOUGH: usize = 3;

pub struct Probes {
    eyes: [FlatEye; 2],
    /// Flat pixels for each sample.
    step: f64,
    size: Size,
    samples: Patch,
    slopes: [Patch; 2],
}

impl Probes {
    pub fn new(rig: &Rig) -> Self {
        let patch = || Patch::with_room_for(Size::new(WIDTH, 2 * (PROBE.height + 2 * ROW_ERRORS.end())));
        let step = rig.size.width as f64 / WIDTH as f64;
        Self { eyes: FlatEye::pair(rig), step, size: rig.size, samples: patch(), slopes: [patch(), patch()] }
    }

    /// A scene with nothing to match has no fault.
    pub fn check(&mut self, [left, right]: [&Plane; 2]) -> Faults {
        let mut expected = 0;
        for band in BANDS {
            self.load(band, [left, right], 0);
            expected += self.matches(0);
            if expected >= ENOUGH {
                return Faults::empty();
            }
        }
        const REACH: usize = *ROW_ERRORS.end();
        let (mut exchanged, mut by_row) = (0, [0; 2 * REACH + 1]);
        for band in BANDS {
            self.load(band, [right, left], REACH);
            // Each eye is now seen through the other's calibration, which moves its rows too.
            exchanged += (0..=2 * REACH).map(|row| self.matches(row)).max().unwrap_or_default();
            self.load(band, [left, right], REACH);
            for row in (0..=2 * REACH).filter(|row| ROW_ERRORS.contains(&row.abs_diff(REACH))) {
                by_row[row] += self.matches(row);
            }
        }
        let shifted = by_row.into_iter().max().unwrap_or_default();
        match shifted.max(exchanged) {
            best if best <= 2 * expected + ENOUGH => Faults::empty(),
            best if best == shifted => Faults::MISCALIBRATED,
            _ => Faults::EYES_EXCHANGED,
        }
    }

    /// Rectifies one band of each eye, the right one with `reach` more cells above and below.
    fn load(&mut self, band: f64, planes: [&Plane; 2], reach: usize) {
        for (eye, extra) in [0, reach].into_iter().enumerate() {
            let size = Size::new(WIDTH, 2 * (PROBE.height + 2 * extra));
            let origin = Pixel::new(
                -(WIDTH as f64) * self.step / 2.0,
                (band - 0.5) * self.size.height as f64 - size.height as f64 * self.step / 2.0,
            );
            self.eyes[eye].resample(
                planes[eye],
                &Window { origin, step: self.step, size },
                |_| 0..WIDTH,
                &mut self.samples,
            );
            self.samples.smooth(&mut self.slopes[eye]);
            self.slopes[eye].halved_slope_of(&self.samples);
        }
    }

    /// How many of the band's probes have one clear match, to their left, starting at this row of the right band.
    fn matches(&self, row: usize) -> usize {
        let is_found = |column: &&f64| {
            let first = (**column * CELLS as f64) as usize - PROBE.width / 2;
            let (shifts, mut correlations) = (first.min(CELLS / 2), [0.0; CELLS / 2]);
            let (window, correlations) = ([first..first + PROBE.width, 0..PROBE.height], &mut correlations[..shifts]);
            correlate(&self.slopes[0], window, &self.slopes[1], [first + 1 - shifts, row], correlations);
            let best = |correlations: &[f32]| {
                correlations.iter().copied().zip(0..).fold((-1.0, 0), |a, b| if b.0 > a.0 { b } else { a })
            };
            let (peak, shift) = best(correlations);
            remove_peak(correlations, shift);
            peak >= LEAST_CORRELATION && peak - best(correlations).0 >= LEAST_LEAD
        };
        COLUMNS.iter().filter(is_found).count()
    }
}
