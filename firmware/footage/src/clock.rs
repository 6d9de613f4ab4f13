//! When each frame of stored footage was taken.

use crate::{
    source::StereoImage,
    stamp::{FrameTime, GAP_S, Stamp},
};

/// Footage that does not know its rate is taken to have this one, which is also the vehicle's default.
pub const USUAL_FRAMES_PER_SECOND: f64 = 15.0;

/// Stamps frames, which must come in order.
pub struct FootageClock {
    frames_per_second: f64,
    previous: Stamp,
}

impl FootageClock {
    pub fn new(frames_per_second: f64) -> Self {
        Self { frames_per_second, previous: Stamp::default() }
    }

    pub fn stamp(&mut self, index: usize, image: &StereoImage) -> Stamp {
        if let Some(recorded) = image.stamp {
            return recorded;
        }
        let evenly_spaced = FrameTime { time_s: index as f64 / self.frames_per_second, frameless_s: 0.0 };
        let FrameTime { time_s, frameless_s } = image.time.unwrap_or(evenly_spaced);
        // A long step alone is no gap, or footage with a low frame rate would be all gaps.
        let follows_gap = frameless_s > self.previous.frameless_s && time_s - self.previous.time_s > GAP_S;
        let interruptions = self.previous.interruptions.saturating_add(follows_gap.into());
        self.previous = Stamp { time_s, frameless_s, interruptions, ..Stamp::default() };
        self.previous
    }
}
