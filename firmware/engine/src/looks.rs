//! Decides which tracks the second look sees, and when.
//!
//! A new track is looked at in its first frame, and then a few times more as the view of it changes.

use trepang_vision::{MAX_ANIMALS, geometry::Bounds, image::Picture};

use crate::{
    edge,
    host::{Host, NetworkFailed},
    track::Track,
};

/// The mean of more clear views than this is no steadier. By judgement.
const ENOUGH_LOOKS: f32 = 3.0;
/// At survey speed, the view has changed after this long. By judgement.
const INTERVAL_S: f64 = 0.3;
/// Most tracks are corals and stones, and waiting longer for those saves most of the looks. By judgement.
const DOUBTED_INTERVAL_S: f64 = 0.9;
/// Bounds the delay that looks add to a frame. Tracks come best first, and the rest wait for the next frame.
/// By judgement: a look takes about 12 ms on a CPU, so this is a third of one core.
const MOST_LOOKS_PER_S: f64 = 25.0;

pub struct Looks {
    time_s: f64,
    left_in_frame: u32,
}

impl Looks {
    pub fn new() -> Self {
        Self { time_s: f64::NEG_INFINITY, left_in_frame: 0 }
    }

    pub fn begin_frame(&mut self, time_s: f64) {
        let allowed = ((time_s - self.time_s) * MOST_LOOKS_PER_S).ceil() as u32;
        self.left_in_frame = allowed.clamp(1, MAX_ANIMALS as u32);
        self.time_s = time_s;
    }

    /// Looks at a track's box if its turn has come, and adds what was seen to its evidence.
    pub fn consider(
        &mut self,
        track: &mut Track,
        picture: &Picture,
        bounds: &Bounds,
        host: &mut dyn Host,
    ) -> Result<(), NetworkFailed> {
        if self.left_in_frame == 0 || !self.is_due(track) {
            return Ok(());
        }
        let log_odds = host.look(picture, bounds)?;
        self.left_in_frame -= 1;
        track.evidence.add_look(log_odds, edge::may_cut_look(bounds, &picture.size().bounds()));
        track.looked_s = Some(self.time_s);
        Ok(())
    }

    fn is_due(&self, track: &Track) -> bool {
        let evidence = &track.evidence;
        let Some(looked_s) = track.looked_s else { return true };
        // A doubt that rests on a cut view alone must not hide an animal that is just coming into the picture.
        let is_settled_doubt = evidence.is_doubted() && evidence.looks() >= 1.0;
        let interval_s = if is_settled_doubt { DOUBTED_INTERVAL_S } else { INTERVAL_S };
        !evidence.is_ruled_out() && evidence.looks() < ENOUGH_LOOKS && self.time_s - looked_s >= interval_s
    }
}
