//! Whose trunk the refiner corrects, what is carried between its runs, and how far a corrected trunk is trusted.
//!
//! A new track is refined at once. After that, tracks take turns, one a frame, and between its turns a track's
//! trunk gets the mean of its latest corrections.

use std::ops::Range;

use trepang_vision::{
    correction::Correction,
    geometry::{Bounds, Pixel},
    trunk::Trunk,
};

use crate::{
    detection::{Detection, Origin},
    edge,
};

/// The most new tracks that are refined in one frame, which bounds its delay. By judgement.
const MAX_NEW_PER_FRAME: u32 = 8;
/// A second pass, centred on the first one's answer, takes out much of what that left. By judgement.
const NEW_TRACK_PASSES: usize = 2;
/// After this many corrections, a track's turn comes only every `SETTLED_GAP_FRAMES`. Both by judgement.
const SETTLED_CORRECTIONS: u32 = 4;
const SETTLED_GAP_FRAMES: u32 = 8;
/// The mean is over about this many corrections. Older ones fade, because the view changes. By judgement.
const REMEMBERED_CORRECTIONS: u32 = 3;
/// No detector's length is wrong by a factor outside this, so the correction is the likelier fault. By judgement.
const PLAUSIBLE_STRETCH: Range<f64> = 0.5..1.7;
/// Scales the refiner's own sigma, which it learned on made-up relief and which is too small in whole dives. By
/// judgement. `docs/accuracy.md` has the share of lengths that then lie within two sigma.
const REFINER_SIGMA_SCALE: f64 = 1.2;
/// The relative sigma that no correction takes away. By judgement.
const MIN_RELATIVE_SIGMA: f64 = 0.01;
/// About the relative sigma of the trunks that the refiner learned from. A worse detector also finds only parts of
/// animals, so its sigma beyond this stays. By judgement: it is just above the built-in detector's.
const TRAINED_RELATIVE_SIGMA: f64 = 0.125;
/// How much a detector's trunk changes from frame to frame, as a share of its length. By judgement.
const DETECTOR_JITTER: f64 = 0.025;
/// The share of a carried length's distance from the refined one that goes into its sigma. By judgement.
const JUMP_SHARE: f64 = 0.5;

/// What the refiner has done for one track. The detector errs in much the same way in every frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Refinement {
    /// The running mean, with the chord of the trunk that it was last told on: a detector may give either tip first.
    mean: Option<(Correction, Pixel)>,
    corrections: u32,
    /// The frame of the track's latest turn. `None` while it is new.
    last_turn: Option<u32>,
    /// The length that the latest fresh correction gave.
    pub length: Option<f64>,
}

impl Refinement {
    /// Whether the refiner has found a body that stands off the bed.
    pub fn shows_relief(&self) -> bool {
        self.mean.is_some_and(|(mean, _)| mean.shows_tips())
    }

    pub fn mean_for(&self, detected: &Trunk) -> Option<Correction> {
        let (mean, chord) = self.mean?;
        let runs_the_other_way = chord.dot(&detected.chord()) < 0.0;
        Some(if runs_the_other_way { mean.reversed() } else { mean })
    }

    /// Where a turn starts. From the whole mean, turn after turn would creep along a stone or a shadow without limit.
    pub fn start_of_turn(&self, detected: &Trunk) -> Option<Correction> {
        Some(self.mean_for(detected)?.halved())
    }

    pub fn add(&mut self, new: Correction, detected: &Trunk) {
        self.corrections = self.corrections.saturating_add(1);
        let old = self.mean_for(detected).unwrap_or(new);
        let share = 1.0 / f64::from(self.corrections.min(REMEMBERED_CORRECTIONS));
        let mean = Correction {
            points: std::array::from_fn(|index| old.points[index].lerp(&new.points[index], share)),
            breadth: old.breadth + (new.breadth - old.breadth) * share,
            sigma: old.sigma + (new.sigma - old.sigma) * share,
        };
        self.mean = Some((mean, detected.chord()));
    }

    /// The relative sigma that carrying a correction adds to a frame's length.
    ///
    /// A carried correction does not follow the detector's jumps, and a length unlike the refined one shows one.
    pub fn carried_sigma(&self, length: f64) -> f64 {
        let jump = self.length.map_or(0.0, |refined| (refined / length - 1.0).abs());
        DETECTOR_JITTER.hypot(JUMP_SHARE * jump)
    }

    /// The frames by which its turn is late. `None` if it is new, or its turn has not come.
    fn frames_overdue(&self, frame: u32) -> Option<u32> {
        let gap = if self.corrections < SETTLED_CORRECTIONS { 1 } else { SETTLED_GAP_FRAMES };
        frame.wrapping_sub(self.last_turn?).checked_sub(gap)
    }
}

/// Shares the refiner out among the tracks of one frame.
pub struct Turns {
    frame: u32,
    most_overdue: Option<u32>,
    room_for_new: u32,
}

impl Turns {
    pub fn new<'a>(frame: u32, tracks: impl Iterator<Item = (u32, &'a Refinement)>) -> Self {
        let waiting = tracks.filter_map(|(id, refinement)| Some((refinement.frames_overdue(frame)?, id)));
        Self { frame, most_overdue: waiting.max().map(|(_, id)| id), room_for_new: MAX_NEW_PER_FRAME }
    }

    /// How many times the refiner may run for this track.
    pub fn passes(&self, id: u32, refinement: &Refinement) -> usize {
        match refinement.last_turn {
            None if self.room_for_new > 0 => NEW_TRACK_PASSES,
            Some(_) if self.most_overdue == Some(id) => 1,
            _ => 0,
        }
    }

    /// Notes that a track had its turn. The refiner needs a depth, so a new track stays new until it has one.
    pub fn take(&mut self, refinement: &mut Refinement, had_depth: bool) {
        if refinement.last_turn.is_none() {
            if !had_depth {
                return;
            }
            self.room_for_new = self.room_for_new.saturating_sub(1);
        }
        refinement.last_turn = Some(self.frame);
    }
}

/// The detection with a corrected trunk. `None` if the correction is not to be believed.
pub fn corrected(detection: &Detection, correction: &Correction, picture: &Bounds) -> Option<Detection> {
    let (trunk, breadth_px) = correction.applied_to(&detection.trunk)?;
    let stretch = trunk.length() / detection.trunk.length();
    if !PLAUSIBLE_STRETCH.contains(&stretch) {
        return None;
    }
    let lasting_sigma = match detection.origin {
        Origin::Drawn { .. } => 0.0,
        Origin::Network { relative_sigma } => MIN_RELATIVE_SIGMA.max(relative_sigma - TRAINED_RELATIVE_SIGMA),
    };
    Some(Detection {
        trunk,
        breadth_px: Some(breadth_px),
        relative_sigma: (REFINER_SIGMA_SCALE * correction.sigma / stretch).hypot(lasting_sigma),
        is_cut_off: edge::cuts_corrected(&trunk, breadth_px, picture),
        ..*detection
    })
}
