//! A frame that slipped and wrapped round has a cut right across it, one pixel sharp, where its edges now meet.

use super::steps::{BLACK, Direction, LINES, Look, Steps};
use crate::{camera::Rig, image::Plane};

/// How many times its neighbours a step must be to pass for a cut: in one eye, in both at the same place, and where
/// the last frame had one.
const SHARP: f32 = 3.0;
const SHARP_IN_BOTH: f32 = 1.5;
const SHARP_AGAIN: f32 = 1.2;
/// With this share of the baseline in the slip's direction, nothing real is at the same place in both eyes.
const LEAST_PARALLAX: f64 = 0.25;

/// Looks for a slip in one direction.
pub struct Seam {
    steps: [Steps; 2],
    has_parallax: bool,
    /// The place of the last frame's cut.
    cut: Option<usize>,
}

impl Seam {
    pub fn new(rig: &Rig, direction: Direction) -> Self {
        let parallax = match direction {
            Direction::Sideways => rig.baseline_direction().x,
            Direction::Downwards => rig.baseline_direction().y,
        };
        let steps = [(); 2].map(|()| Steps::new(rig.size, direction));
        Self { steps, has_parallax: parallax.abs() > LEAST_PARALLAX, cut: None }
    }

    /// Takes in a new frame.
    pub fn look(&mut self, eyes: &[Plane; 2]) -> [Look; 2] {
        [0, 1].map(|eye| self.steps[eye].look(&eyes[eye]))
    }

    /// Whether the frame that was last looked at has a cut.
    pub fn find(&mut self, eyes: &[Plane; 2]) -> bool {
        let places = 3..self.steps[0].places().saturating_sub(2);
        let mut suspects = places.filter(|&place| self.steps.iter().any(|steps| stands_out(steps, place)));
        self.cut = suspects.find(|&place| self.is_cut(eyes, place));
        self.cut.is_some()
    }

    fn is_cut(&self, eyes: &[Plane; 2], place: usize) -> bool {
        let [left, right] = [0, 1].map(|eye| {
            let steps = &self.steps[eye];
            if is_border(steps, &eyes[eye], place) { 0.0 } else { sharpness(steps, place) }
        });
        let sharp = if self.cut == Some(place) { SHARP_AGAIN } else { SHARP };
        left.max(right) > sharp || self.has_parallax && left.min(right) > SHARP_IN_BOTH
    }
}

/// A quick test that nearly every place fails.
fn stands_out(steps: &Steps, place: usize) -> bool {
    let total = |place: usize| steps.bands.iter().map(|band| u32::from(band[place])).sum::<u32>();
    2 * total(place) > 3 * total(place - 1).max(total(place + 1))
}

/// The step over its neighbours, as all bands but one reach it.
fn sharpness(steps: &Steps, place: usize) -> f32 {
    // Eight places away too, or the edges of a JPEG's blocks would count.
    let others = [place.wrapping_sub(8), place.wrapping_sub(1), place + 1, place + 8];
    let mut ratios = steps.bands.each_ref().map(|band| {
        let neighbours = others.iter().filter_map(|&other| band.get(other).copied()).fold(0, u16::max);
        f32::from(band[place]) / (f32::from(neighbours) + 6.0)
    });
    ratios.sort_unstable_by(f32::total_cmp);
    ratios[1]
}

/// The black border of a rectified picture is as sharp as a cut, and is no fault.
fn is_border(steps: &Steps, plane: &Plane, place: usize) -> bool {
    let black_pixels = |place| steps.pixels_at(plane, place).filter(|&pixel| pixel <= BLACK + 4.0).count();
    black_pixels(place).max(black_pixels(place + 1)) > LINES / 2
}
