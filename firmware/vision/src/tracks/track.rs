//! What is known of one animal while it is followed.

use super::{LEAST_OVERLAP, evidence::Evidence};
use crate::{
    correction::Corrections,
    geometry::{Bounds, Pixel},
    stereo::Disparities,
    views::Views,
};

/// A box with this share inside another is on the same animal, or on a part of it.
const WITHIN: f64 = 0.75;
/// No change of view shrinks a box to this share of its area from one frame to the next.
const SMALL_PART: f64 = 0.4;
/// The share of each surprise in a box's place that goes into its track's own movement.
const PARALLAX_GAIN: f64 = 0.3;

#[derive(Debug, Default)]
pub struct Track {
    pub id: u32,
    /// Where it should be now. `None` if the user names it in each frame.
    pub expected: Option<Bounds>,
    /// Its movement in a frame beyond the whole picture's: nearer things slide faster.
    pub parallax: Pixel,
    pub first_seen_s: f64,
    pub last_seen_s: f64,
    /// When the second look last saw it.
    pub looked_s: Option<f64>,
    pub had_length: bool,
    pub missed: u32,
    pub evidence: Evidence,
    pub views: Views,
    pub corrections: Corrections,
    /// Where stereo last found it, and in which frame it last searched every depth.
    pub depth: Option<(Disparities, u32)>,
}

impl Track {
    pub fn is_animal(&self, is_only_frame: bool) -> bool {
        let is_named = self.expected.is_none();
        is_named || self.evidence.is_animal(self.corrections.show_a_body(), is_only_frame)
    }

    /// How well a box fits where this track should be. A box on a part of its animal just fits.
    pub fn fit(&self, seen: &Bounds, frame: &Bounds) -> f64 {
        let Some(expected) = self.expected else { return 0.0 };
        // A margin lets a thin box survive a slide of its own width.
        let margin = 0.1 * expected.extent().max();
        let overlap = expected.clipped(frame).grown(margin).overlap(&seen.grown(margin));
        if self.holds(seen) { overlap.max(LEAST_OVERLAP) } else { overlap }
    }

    /// Moves to this frame's box. A box on a small part of the animal says nothing of where the whole is.
    pub fn follow(&mut self, seen: &Bounds, frame: &Bounds) {
        let Some(expected) = self.expected else { return };
        let shown = expected.clipped(frame);
        let is_part = self.holds(seen) && seen.area() < SMALL_PART * shown.area();
        if !is_part {
            self.parallax += (seen.centre() - shown.centre()) * (PARALLAX_GAIN / f64::from(self.missed));
            self.expected = Some(*seen);
        }
        self.missed = 0;
    }

    /// Whether a box lies on this track's animal.
    pub fn holds(&self, part: &Bounds) -> bool {
        !self.evidence.is_doubted() && self.expected.is_some_and(|whole| part.share_within(&whole) >= WITHIN)
    }
}
