//! What is known of one animal while it is followed.

use crate::{
    correction::Corrections,
    geometry::{Bounds, Pixel},
    stereo::Disparities,
    views::Views,
};

const MOST_SURE_WANTED: u32 = 4;

#[derive(Debug, Default)]
pub struct Track {
    pub id: u32,
    /// Where it should be now. `None` if the user names it in each frame.
    pub expected: Option<Bounds>,
    /// Its movement in a frame beyond the whole picture's: nearer things slide faster.
    pub parallax: Pixel,
    pub first_seen_s: f64,
    pub last_seen_s: f64,
    pub sightings: u32,
    /// Sightings with a score that the model is sure of.
    pub sure: u32,
    pub had_length: bool,
    /// How often the occlusion network has looked, and whether it ever saw an animal here.
    pub opinions: u32,
    pub was_seen: bool,
    pub missed: u32,
    /// Checks that found it to be a part of another track's animal, less those that did not.
    pub fragment_votes: i32,
    pub views: Views,
    pub corrections: Corrections,
    /// Where stereo last found it, and in which frame it last searched every depth.
    pub depth: Option<(Disparities, u32)>,
}

impl Track {
    pub fn is_animal(&self, least_sightings: u32) -> bool {
        let is_disputed = self.fragment_votes > 0 || self.opinions >= 2 && !self.was_seen;
        self.expected.is_none() || self.sure >= self.sure_wanted() && self.sightings >= least_sightings && !is_disputed
    }

    /// Weed that is seen often enough will score well once. Less is asked of what stands clearly off the bed.
    fn sure_wanted(&self) -> u32 {
        if self.corrections.show_a_body() { 1 } else { self.sightings.div_ceil(3).clamp(1, MOST_SURE_WANTED) }
    }

    pub fn add_sure(&mut self, is_sure: bool, worth: u32) {
        self.sure = self.sure.saturating_add(worth * u32::from(is_sure));
    }

    pub fn overlap(&self, seen: &Bounds, frame: &Bounds) -> f64 {
        self.expected.map_or(0.0, |expected| {
            // A margin lets a thin box survive a slide of its own width.
            let margin = 0.1 * expected.extent().max();
            expected.clipped(frame).grown(margin).overlap(&seen.grown(margin))
        })
    }
}
