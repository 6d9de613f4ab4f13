//! Finds what is wrong with a stereo frame before any length is taken from it.

mod seam;
mod steps;

use seam::Seam;
use steps::{BLACK, Direction, LINES, Look, rows};
use trepang_wire::Faults;

use crate::{camera::Rig, image::Plane, stereo::Probes};

/// An eye with less than this share of the other's light is dark.
const LEAST_LIGHT: f32 = 0.2;
/// A baseline with more than this share of its length up or down the picture makes a slip that way change lengths.
const UPRIGHT: f64 = 0.25;

pub struct Health {
    probes: Probes,
    sideways: Seam,
    /// Only for a rig with one eye above the other.
    downwards: Option<Seam>,
    previous: [u64; 2],
    repeats: u32,
}

impl Health {
    pub fn new(rig: &Rig) -> Self {
        let is_upright = rig.baseline_direction().y.abs() > UPRIGHT;
        Self {
            probes: Probes::new(rig),
            sideways: Seam::new(rig, Direction::Sideways),
            downwards: is_upright.then(|| Seam::new(rig, Direction::Downwards)),
            previous: [0; 2],
            repeats: 0,
        }
    }

    /// Gives the first fault that explains the frame.
    pub fn check(&mut self, eyes: &[Plane; 2]) -> Faults {
        let looks = self.sideways.look(eyes);
        let is_frozen = self.is_frozen(&looks);
        let mut is_rolled = self.sideways.find(eyes);
        if let Some(downwards) = &mut self.downwards {
            downwards.look(eyes);
            is_rolled |= downwards.find(eyes);
        }
        if self.is_dark(eyes, &looks) {
            Faults::EYE_DARK
        } else if is_frozen {
            Faults::FROZEN
        } else if difference(eyes) < 0.5 * looks[0].roughness {
            Faults::SAME_EYE_TWICE
        } else if is_rolled {
            Faults::ROLLED
        } else {
            self.probes.check(eyes.each_ref())
        }
    }

    /// A sensor never gives the same noise twice. Video may repeat a whole frame once to keep its rate.
    fn is_frozen(&mut self, looks: &[Look; 2]) -> bool {
        let repeated = [0, 1].map(|eye| self.previous[eye] == looks[eye].fingerprint);
        self.previous = looks.each_ref().map(|look| look.fingerprint);
        self.repeats = if repeated == [true; 2] { self.repeats.saturating_add(1) } else { 0 };
        repeated[0] != repeated[1] || self.repeats >= 2
    }

    fn is_dark(&mut self, eyes: &[Plane; 2], [left, right]: &[Look; 2]) -> bool {
        let dimmer = left.brightness.min(right.brightness);
        let brighter = left.brightness.max(right.brightness);
        if brighter < BLACK + 0.5 && left.roughness < 2.0 {
            return true;
        }
        if brighter <= BLACK + 15.0 || dimmer - BLACK >= LEAST_LIGHT * (brighter - BLACK) {
            return false;
        }
        // A colour sensor gathers far less light than a grey one, and outside video its black is 0. Such an eye is
        // dim, but it still matches the other.
        dimmer < LEAST_LIGHT * brighter || !self.probes.agree(eyes.each_ref())
    }
}

/// The mean difference between the eyes at the same pixel.
fn difference([left, right]: &[Plane; 2]) -> f32 {
    let pairs = rows(left)
        .zip(rows(right))
        .flat_map(|(a, b)| a.iter().step_by(4 * left.step).zip(b.iter().step_by(4 * right.step)));
    pairs.map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>() as f32 / (LINES * left.size.width.div_ceil(4)) as f32
}
