//! Where a dive's time went: an empty seabed must differ from a blind camera.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trepang_service::stamp::Stamp;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Watch {
    pub seeing_s: f64,
    pub blind_s: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Time {
    pub started: Option<Timestamp>,
    pub frames: u64,
    pub stopped_s: f64,
    pub transects: BTreeMap<u16, Watch>,
    /// By cause.
    pub blind_s: BTreeMap<String, f64>,
    #[serde(skip)]
    latest: Option<Stamp>,
    /// The latest frame's, which hold until the next.
    #[serde(skip)]
    faults: String,
}

impl Time {
    pub fn add_frame(&mut self, stamp: Stamp, faults: &[String]) {
        self.advance(stamp);
        (self.frames, self.faults) = (self.frames + 1, faults.join(" "));
    }

    pub fn advance(&mut self, now: Stamp) {
        self.started = self.started.or(now.utc);
        let before = *self.latest.get_or_insert(now);
        // A frame is stamped when it is taken, which may be before the last status.
        if now.time_s <= before.time_s {
            return;
        }
        let elapsed_s = now.time_s - before.time_s;
        let stopped_s = (now.stopped_s - before.stopped_s).max(0.0).min(elapsed_s);
        let frameless_s = (now.frameless_s - before.frameless_s).max(0.0).min(elapsed_s - stopped_s);
        let filmed_s = elapsed_s - stopped_s - frameless_s;
        let faulty_s = if self.faults.is_empty() { 0.0 } else { filmed_s };
        for (cause, seconds) in [("no_frames", frameless_s), (&self.faults, faulty_s)] {
            if seconds > 0.0 {
                *self.blind_s.entry(cause.into()).or_default() += seconds;
            }
        }
        let watch = self.transects.entry(before.transect).or_default();
        watch.seeing_s += filmed_s - faulty_s;
        watch.blind_s += frameless_s + faulty_s;
        self.stopped_s += stopped_s;
        self.latest = Some(now);
    }

    pub fn total(&self) -> Watch {
        self.transects.values().fold(Watch::default(), |all, one| Watch {
            seeing_s: all.seeing_s + one.seeing_s,
            blind_s: all.blind_s + one.blind_s,
        })
    }
}
