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

/// Samples along the picture's longer side. Matching is at half of this, in cells.
const WIDTH: usize = 640;
const CELLS: usize = WIDTH / 2;
/// The fewest samples along a band that leave room for its probes.
const SHORTEST_BAND: usize = 160;
const PROBE: Size = Size::new(16, 10);
/// Where the bands and their probes lie, as shares of the picture across the baseline and along it.
/// The upper part is often open water.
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
    /// Samples along a band.
    band_length: usize,
    /// The picture's pixels across the baseline, negative if the rectified pair is upside down.
    breadth: f64,
    samples: Patch,
    slopes: [Patch; 2],
}

impl Probes {
    pub fn new(rig: &Rig) -> Self {
        let patch = || Patch::with_room_for(Size::new(WIDTH, 2 * (PROBE.height + 2 * ROW_ERRORS.end())));
        let step = rig.size.width.max(rig.size.height) as f64 / WIDTH as f64;
        let along = rig.baseline_direction().xy().try_normalize(0.0).unwrap_or(Pixel::x());
        let across = Pixel::new(-along.y, along.x);
        let band_length = (diameter(rig.size, along) / step).round() as usize;
        Self {
            eyes: FlatEye::pair(rig),
            step,
            band_length: band_length.clamp(SHORTEST_BAND, WIDTH),
            breadth: diameter(rig.size, across).copysign(across.y),
            samples: patch(),
            slopes: [patch(), patch()],
        }
    }

    /// Whether the eyes match where the calibration says that they should.
    pub fn agree(&mut self, eyes: [&Plane; 2]) -> bool {
        self.expected_matches(eyes) >= ENOUGH
    }

    /// Stops counting once there are enough.
    fn expected_matches(&mut self, eyes: [&Plane; 2]) -> usize {
        let mut found = 0;
        for band in BANDS {
            self.load(band, eyes, 0);
            found += self.matches(0);
            if found >= ENOUGH {
                break;
            }
        }
        found
    }

    /// A scene with nothing to match has no fault.
    pub fn check(&mut self, [left, right]: [&Plane; 2]) -> Faults {
        let expected = self.expected_matches([left, right]);
        if expected >= ENOUGH {
            return Faults::empty();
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
            let size = Size::new(self.band_length, 2 * (PROBE.height + 2 * extra));
            let origin = Pixel::new(
                -(size.width as f64) * self.step / 2.0,
                (band - 0.5) * self.breadth - size.height as f64 * self.step / 2.0,
            );
            self.eyes[eye].resample(
                planes[eye],
                &Window { origin, step: self.step, size },
                |_| 0..size.width,
                &mut self.samples,
            );
            self.samples.smooth(&mut self.slopes[eye]);
            self.slopes[eye].halved_slope_of(&self.samples);
        }
    }

    /// How many of the band's probes have one clear match, to their left, starting at this row of the right band.
    fn matches(&self, row: usize) -> usize {
        let is_found = |column: &&f64| {
            let first = (**column * (self.band_length / 2) as f64) as usize - PROBE.width / 2;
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

/// Of the ellipse that fills the picture, in a direction. Probes within it stay inside the picture.
fn diameter(size: Size, direction: Pixel) -> f64 {
    1.0 / direction.component_div(&size.bounds().extent()).norm()
}
