//! Finds what is wrong with a stereo frame before any length is taken from it.

use std::hash::{DefaultHasher, Hasher};

use trepang_wire::Faults;

use crate::{camera::Rig, image::Plane, simd::widest, stereo::Probes};

/// Rows that are looked at, in four bands from top to bottom.
const BANDS: usize = 4;
const ROWS: usize = 12 * BANDS;
/// Video's black.
const BLACK: f32 = 16.0;

/// What the sampled rows of one eye show.
struct Look {
    brightness: f32,
    /// The mean step between neighbouring pixels.
    roughness: f32,
    fingerprint: u64,
}

pub struct Health {
    probes: Probes,
    /// For each eye, band and column, the summed step to the next column.
    steps: [[Vec<u16>; BANDS]; 2],
    previous: [u64; 2],
    repeats: u32,
    /// The column of the last frame's cut.
    seam: Option<usize>,
}

fn rows<'a>(plane: &Plane<'a>) -> impl Iterator<Item = &'a [u8]> {
    (0..ROWS).map(|row| plane.row((2 * row + 1) * plane.size.height / (2 * ROWS)))
}

impl Health {
    pub fn new(rig: &Rig) -> Self {
        let steps = [(); 2].map(|()| [(); BANDS].map(|()| vec![0; rig.size.width.saturating_sub(2)]));
        Self { probes: Probes::new(rig), steps, previous: [0; 2], repeats: 0, seam: None }
    }

    /// Gives the first fault that explains the frame.
    pub fn check(&mut self, eyes: &[Plane; 2]) -> Faults {
        let looks = [0, 1].map(|eye| look(&eyes[eye], &mut self.steps[eye]));
        let repeated = [0, 1]
            .map(|eye| std::mem::replace(&mut self.previous[eye], looks[eye].fingerprint) == looks[eye].fingerprint);
        self.repeats = if repeated == [true; 2] { self.repeats.saturating_add(1) } else { 0 };
        self.seam = self.find_seam(eyes);
        let [left, right] = looks.each_ref().map(|look| look.brightness - BLACK);
        if left.min(right) < 0.2 * left.max(right) && left.max(right) > 15.0
            || left.max(right) < 0.5 && looks[0].roughness < 2.0
        {
            Faults::EYE_DARK
        // A sensor never gives the same noise twice. Video may repeat a whole frame once to keep its rate.
        } else if repeated[0] != repeated[1] || self.repeats >= 2 {
            Faults::FROZEN
        } else if difference(eyes) < 0.5 * looks[0].roughness {
            Faults::SAME_EYE_TWICE
        } else if self.seam.is_some() {
            Faults::ROLLED
        } else {
            self.probes.check(eyes.each_ref())
        }
    }

    /// A frame that slipped sideways has a cut from top to bottom, one pixel sharp, where its edges now meet.
    fn find_seam(&self, eyes: &[Plane; 2]) -> Option<usize> {
        let sharpness = |eye: usize, x: usize| {
            // Eight columns away too, or the edges of a JPEG's blocks would count.
            let others = [x.wrapping_sub(8), x.wrapping_sub(1), x + 1, x + 8];
            let mut ratios = self.steps[eye].each_ref().map(|band| {
                f32::from(band[x])
                    / (f32::from(others.iter().filter_map(|&x| band.get(x).copied()).fold(0, u16::max)) + 6.0)
            });
            ratios.sort_unstable_by(f32::total_cmp);
            ratios[1]
        };
        // The black border of a rectified picture is as sharp, and is no fault.
        let is_border = |eye: usize, x: usize| {
            [x, x + 1].iter().any(|x| {
                rows(&eyes[eye]).filter(|row| f32::from(row[x * eyes[eye].step]) <= BLACK + 4.0).count() > ROWS / 2
            })
        };
        let stands_out = |eye: usize, x: usize| {
            let total = |x: usize| self.steps[eye].iter().map(|band| u32::from(band[x])).sum::<u32>();
            2 * total(x) > 3 * total(x - 1).max(total(x + 1))
        };
        // Nothing real is at the same column in both eyes, so there a fainter cut is enough, as it is where one just was.
        (3..self.steps[0][0].len().saturating_sub(2)).filter(|&x| stands_out(0, x) || stands_out(1, x)).find(|&x| {
            let [left, right] = [0, 1].map(|eye| if is_border(eye, x) { 0.0 } else { sharpness(eye, x) });
            left.min(right) > 1.5 || left.max(right) > if self.seam == Some(x) { 1.2 } else { 3.0 }
        })
    }
}

fn look(plane: &Plane, steps: &mut [Vec<u16>; BANDS]) -> Look {
    let (mut hasher, mut light) = (DefaultHasher::new(), 0);
    steps.iter_mut().for_each(|band| band.fill(0));
    for (index, row) in rows(plane).enumerate() {
        let band = &mut steps[index * BANDS / ROWS];
        let row_light = match plane.step {
            1 => add_steps::<1>(row, band),
            2 => add_steps::<2>(row, band),
            _ => add_steps::<3>(row, band),
        };
        hasher.write_u32(row_light);
        light += row_light;
    }
    let rough = steps.iter().flatten().map(|&step| u32::from(step)).sum::<u32>();
    hasher.write_u32(rough);
    let count = (ROWS * steps[0].len()) as f32;
    Look { brightness: light as f32 / count, roughness: rough as f32 / count, fingerprint: hasher.finish() }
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

/// The mean difference between the eyes at the same pixel.
fn difference([left, right]: &[Plane; 2]) -> f32 {
    let pairs = rows(left)
        .zip(rows(right))
        .flat_map(|(a, b)| a.iter().step_by(4 * left.step).zip(b.iter().step_by(4 * right.step)));
    pairs.map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>() as f32 / (ROWS * left.size.width.div_ceil(4)) as f32
}
