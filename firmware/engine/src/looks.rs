//! Decides which tracks the second look sees, and when.
//!
//! A new track is looked at in its first frame, and then a few times more as the view of it changes.

use trepang_infer::{InferError, SecondLook};
use trepang_vision::{MAX_ANIMALS, geometry::Bounds, image::Picture, tracks::Tracker};

/// The mean of more clear views than this is no steadier.
const ENOUGH_LOOKS: f32 = 3.0;
/// At survey speed, the view has changed after this long.
const INTERVAL_S: f64 = 0.3;
/// Most tracks are corals and stones, and waiting longer for those saves most of the looks.
const DOUBTED_INTERVAL_S: f64 = 0.9;
/// Bounds the delay that looks add to a frame. Tracks come best first, and the rest wait for the next frame.
const MOST_LOOKS_PER_S: f64 = 50.0;

pub struct Looks {
    network: SecondLook,
    time_s: f64,
    left_in_frame: u32,
}

impl Looks {
    pub fn new(network: SecondLook) -> Self {
        Self { network, time_s: f64::NEG_INFINITY, left_in_frame: 0 }
    }

    pub fn begin_frame(&mut self, time_s: f64) {
        let allowed = ((time_s - self.time_s) * MOST_LOOKS_PER_S).ceil() as u32;
        self.left_in_frame = allowed.clamp(1, MAX_ANIMALS as u32);
        self.time_s = time_s;
    }

    /// Looks at a track's box if its turn has come, and adds what was seen to its evidence.
    pub fn consider(
        &mut self,
        track: u32,
        picture: &Picture,
        bounds: &Bounds,
        tracker: &mut Tracker,
    ) -> Result<(), InferError> {
        if self.left_in_frame == 0 || !self.is_due(track, tracker) {
            return Ok(());
        }
        let log_odds = self.network.look(picture, bounds)?;
        self.left_in_frame -= 1;
        tracker.add_look(track, log_odds, bounds);
        Ok(())
    }

    fn is_due(&self, track: u32, tracker: &Tracker) -> bool {
        let Some(evidence) = tracker.evidence(track) else { return false };
        let Some(looked_s) = tracker.looked_s(track) else { return true };
        // A doubt that rests on a cut view alone must not hide an animal that is just coming into the picture.
        let is_settled_doubt = evidence.is_doubted() && evidence.looks() >= 1.0;
        let interval_s = if is_settled_doubt { DOUBTED_INTERVAL_S } else { INTERVAL_S };
        evidence.looks() < ENOUGH_LOOKS && self.time_s - looked_s >= interval_s
    }
}
