//! All that is known of one animal while it is followed.

use trepang_vision::{
    geometry::{Bounds, Pixel},
    stereo::Disparities,
};
use trepang_wire::Flags;

use crate::{
    counting::Evidence,
    cover::{Cover, Lengths},
    fusion::{Estimate, Observation},
    refining::Refinement,
};

/// A track ends once it has been missed for both this long and this many frames. Both by judgement.
pub const PATIENCE_S: f64 = 1.5;
const PATIENCE_FRAMES: u32 = 2;
/// A box with less IoU than this does not continue a track. By judgement.
pub(crate) const MIN_IOU: f64 = 0.2;
/// Both boxes first grow by this share of the track's longer side, so that a thin box survives a slide of its own
/// width. By judgement.
const IOU_MARGIN: f64 = 0.1;
/// Under a tilted camera the far bed slides slower than the picture's middle, and the near bed faster. So a track is
/// also looked for at these shares of the slide from its place. The simulator's far edge moves half as fast.
const SLIDE_ERRORS: [f64; 3] = [-0.5, -0.25, 0.25];
/// Such a fit counts for this much, so that a track that is where it should be has first claim. By judgement.
const SLIDE_ERROR_WEIGHT: f64 = 0.7;
/// A box with this share inside another is on the same animal, or on a part of it. By judgement.
const CONTAINED_SHARE: f64 = 0.75;
/// No change of view shrinks a box to this share of its area from one frame to the next. By judgement.
const SMALL_PART: f64 = 0.4;
/// The share of each surprise in a box's place that goes into its track's own movement. By judgement.
const PARALLAX_GAIN: f64 = 0.3;
/// Frames between searches of every depth, which alone can show that a match has a rival. By judgement.
const FULL_SEARCH_FRAMES: u32 = 8;

/// The frame that the tracks have been moved to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    pub time_s: f64,
    /// Counts from 1.
    pub frame: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    /// The user says where it is in each frame.
    Drawn,
    Expected {
        bounds: Bounds,
        /// Its movement in a frame beyond the whole picture's: nearer things slide faster.
        parallax: Pixel,
    },
}

/// Where stereo last found a track.
#[derive(Clone, Copy, Debug)]
struct Depth {
    disparities: Disparities,
    full_search_frame: u32,
}

/// What may be reported of a track after one more frame.
#[derive(Clone, Copy)]
pub struct Reportable {
    pub this_frame: Result<Observation, Flags>,
    pub so_far: Option<Estimate>,
    pub is_first_length: bool,
}

#[derive(Debug)]
pub struct Track {
    pub id: u32,
    /// Whether it is an animal.
    pub evidence: Evidence,
    /// Whether it is covered, and its lengths.
    pub lengths: Lengths,
    /// How its trunk is to be corrected.
    pub refinement: Refinement,
    /// When the second look last saw it.
    pub looked_s: Option<f64>,
    pub first_seen_s: f64,
    last_seen_s: f64,
    /// Frames since it was last seen. The current one counts until it is seen in it.
    pub(crate) missed_frames: u32,
    now: Moment,
    place: Place,
    depth: Option<Depth>,
    has_reported_length: bool,
}

impl Track {
    pub(crate) fn new(id: u32, place: Place, cover: Cover, now: Moment) -> Self {
        Self {
            id,
            evidence: Evidence::default(),
            lengths: Lengths::new(cover),
            refinement: Refinement::default(),
            looked_s: None,
            first_seen_s: now.time_s,
            last_seen_s: now.time_s,
            missed_frames: 0,
            now,
            place,
            depth: None,
            has_reported_length: false,
        }
    }

    /// Where it should be now. `None` if it is drawn.
    pub fn expected(&self) -> Option<Bounds> {
        match self.place {
            Place::Drawn => None,
            Place::Expected { bounds, .. } => Some(bounds),
        }
    }

    pub fn is_drawn(&self) -> bool {
        matches!(self.place, Place::Drawn)
    }

    pub(crate) fn is_gone(&self, time_s: f64) -> bool {
        !self.is_drawn() && self.missed_frames >= PATIENCE_FRAMES && time_s - self.last_seen_s > PATIENCE_S
    }

    pub(crate) fn is_animal(&self, is_only_frame: bool) -> bool {
        self.is_drawn() || self.evidence.is_animal(self.refinement.shows_relief(), is_only_frame)
    }

    /// Moves with the picture into a new frame.
    pub(crate) fn advance(&mut self, now: Moment, slide: Pixel) {
        self.now = now;
        self.missed_frames = self.missed_frames.saturating_add(1);
        if let Place::Expected { bounds, parallax } = &mut self.place {
            *bounds = bounds.shifted(slide + *parallax);
        }
    }

    /// The IoU of a box with where this track should be, after a frame in which the picture moved by `slide`.
    ///
    /// A box on a part of its animal just fits.
    pub(crate) fn fit(&self, seen: &Bounds, slide: Pixel, picture: &Bounds) -> f64 {
        let Some(expected) = self.expected() else { return 0.0 };
        let margin = IOU_MARGIN * expected.extent().max();
        let iou_at = |shift: Pixel| expected.shifted(shift).clipped(picture).grown(margin).overlap(&seen.grown(margin));
        let elsewhere = SLIDE_ERRORS.map(|share| SLIDE_ERROR_WEIGHT * iou_at(slide * share));
        let iou = elsewhere.into_iter().fold(iou_at(Pixel::zeros()), f64::max);
        if self.holds(seen) { iou.max(MIN_IOU) } else { iou }
    }

    /// Whether a box lies on this track's animal.
    pub(crate) fn holds(&self, part: &Bounds) -> bool {
        !self.evidence.is_doubted() && self.expected().is_some_and(|whole| part.share_within(&whole) >= CONTAINED_SHARE)
    }

    /// Moves to this frame's box. A box on a small part of the animal says nothing of where the whole is.
    pub(crate) fn follow(&mut self, seen: &Bounds, picture: &Bounds) {
        let is_inside = self.holds(seen);
        if let Place::Expected { bounds, parallax } = &mut self.place {
            let shown = bounds.clipped(picture);
            let is_small_part = is_inside && seen.area() < SMALL_PART * shown.area();
            if !is_small_part {
                *parallax += (seen.centre() - shown.centre()) * (PARALLAX_GAIN / f64::from(self.missed_frames));
                *bounds = *seen;
            }
        }
        self.mark_seen();
    }

    /// Moves to O2RNet's box, if the trunk model has lost the animal. That box is old, so it teaches no parallax.
    pub(crate) fn follow_untraced(&mut self, seen: &Bounds) {
        if self.missed_frames > 0
            && !self.holds(seen)
            && let Place::Expected { bounds, .. } = &mut self.place
        {
            *bounds = *seen;
        }
    }

    fn mark_seen(&mut self) {
        self.last_seen_s = self.now.time_s;
        self.missed_frames = 0;
    }

    /// Takes this frame's length, or the reason that there is none.
    pub fn observe(&mut self, result: Result<Observation, Flags>) -> Reportable {
        self.mark_seen();
        let this_frame = self.lengths.add(result);
        let is_first_length = this_frame.is_ok() && !self.has_reported_length;
        self.has_reported_length |= is_first_length;
        Reportable { this_frame, so_far: self.lengths.estimate().ok(), is_first_length }
    }

    /// Where to look for it in the right eye. `None` means everywhere.
    pub(crate) fn depth_hint(&self) -> Option<Disparities> {
        let depth = self.depth?;
        // Tracks take turns, so that no one frame pays for all of them.
        let has_turn = self.now.frame.wrapping_add(self.id).is_multiple_of(FULL_SEARCH_FRAMES);
        let is_overdue = self.now.frame - depth.full_search_frame >= FULL_SEARCH_FRAMES;
        if has_turn || is_overdue { None } else { Some(depth.disparities) }
    }

    pub(crate) fn note_near_search(&mut self, found: Disparities) {
        if let Some(depth) = &mut self.depth {
            depth.disparities = found;
        }
    }

    pub(crate) fn note_full_search(&mut self, found: Option<Disparities>) {
        self.depth = found.map(|disparities| Depth { disparities, full_search_frame: self.now.frame });
    }
}
