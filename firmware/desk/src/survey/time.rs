//! Where a dive's time went: an empty seabed must differ from a blind camera.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trepang_footage::stamp::Stamp;

use super::sight::{self, NO_FRAMES};

/// Anything shorter is what is left when times are subtracted, and no time at all.
const SHORTEST_S: f64 = 1e-6;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Watch {
    /// Animals could be counted, if not always measured.
    pub seeing_s: f64,
    pub blind_s: f64,
}

impl Watch {
    pub fn total_s(&self) -> f64 {
        self.seeing_s + self.blind_s
    }
}

/// What the latest frame was good for, which holds until the next.
#[derive(Default)]
enum Condition {
    #[default]
    BeforeFirstFrame,
    Sound,
    /// With the names of its faults.
    NotMeasuring(String),
    Blind(String),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Time {
    pub started: Option<Timestamp>,
    pub frames: u64,
    pub stopped_s: f64,
    pub transects: BTreeMap<u16, Watch>,
    /// By cause.
    pub blind_s: BTreeMap<String, f64>,
    /// The part of the time spent seeing that could give no lengths, by cause.
    #[serde(default)]
    pub not_measuring_s: BTreeMap<String, f64>,
    /// That of the last frame.
    #[serde(default)]
    pub last_transect: u16,
    /// Blind time is known for the dive, but not for each transect.
    #[serde(default)]
    pub is_blindness_pooled: bool,
    #[serde(skip)]
    latest: Option<Stamp>,
    #[serde(skip)]
    condition: Condition,
}

impl Time {
    pub fn add_frame(&mut self, stamp: Stamp, faults: &[String], is_blind: bool) {
        self.advance(stamp);
        self.frames += 1;
        self.last_transect = stamp.transect;
        self.condition = match faults {
            [] => Condition::Sound,
            _ if is_blind => Condition::Blind(faults.join(" ")),
            _ => Condition::NotMeasuring(faults.join(" ")),
        };
    }

    pub fn advance(&mut self, now: Stamp) {
        self.started = self.started.or(now.utc);
        if now.transect != 0 {
            self.transects.entry(now.transect).or_default();
        }
        let before = *self.latest.get_or_insert(now);
        // A frame is stamped when it is taken, which may be before the last status.
        if now.time_s <= before.time_s {
            return;
        }
        let elapsed_s = now.time_s - before.time_s;
        let stopped_s = (now.stopped_s - before.stopped_s).max(0.0).min(elapsed_s);
        let frameless_s = (now.frameless_s - before.frameless_s).max(0.0).min(elapsed_s - stopped_s);
        let filmed_s = elapsed_s - stopped_s - frameless_s;
        let watch = self.transects.entry(before.transect).or_default();
        watch.blind_s += count(&mut self.blind_s, NO_FRAMES, frameless_s);
        match &self.condition {
            Condition::BeforeFirstFrame => watch.blind_s += count(&mut self.blind_s, NO_FRAMES, filmed_s),
            Condition::Blind(faults) => watch.blind_s += count(&mut self.blind_s, faults, filmed_s),
            Condition::NotMeasuring(faults) => watch.seeing_s += count(&mut self.not_measuring_s, faults, filmed_s),
            Condition::Sound if filmed_s >= SHORTEST_S => watch.seeing_s += filmed_s,
            Condition::Sound => {}
        }
        self.stopped_s += stopped_s;
        self.latest = Some(now);
    }

    pub fn total(&self) -> Watch {
        self.transects.values().fold(Watch::default(), |all, one| Watch {
            seeing_s: all.seeing_s + one.seeing_s,
            blind_s: all.blind_s + one.blind_s,
        })
    }

    pub fn measuring_s(&self) -> f64 {
        let measuring_s = self.total().seeing_s - self.not_measuring_s.values().sum::<f64>();
        if measuring_s < SHORTEST_S { 0.0 } else { measuring_s }
    }

    /// A stored survey may list every fault as blindness. Those that never blind are moved to where they belong.
    pub fn sort_causes(&mut self) {
        let misfiled: Vec<_> = self.blind_s.extract_if(.., |cause, _| !sight::may_blind(cause)).collect();
        if misfiled.is_empty() {
            return;
        }
        let blind_s: f64 = self.blind_s.values().sum();
        let misfiled_s: f64 = misfiled.iter().map(|(_, seconds)| seconds).sum();
        let blind_share = if blind_s > 0.0 { blind_s / (blind_s + misfiled_s) } else { 0.0 };
        let affected = self.transects.values().filter(|watch| watch.blind_s > 0.0).count();
        self.is_blindness_pooled = affected > 1 && blind_s > 0.0;
        for watch in self.transects.values_mut() {
            watch.seeing_s += (1.0 - blind_share) * watch.blind_s;
            watch.blind_s *= blind_share;
        }
        self.not_measuring_s.extend(misfiled);
    }
}

/// Adds to a cause's time, and gives what it added.
fn count(by_cause: &mut BTreeMap<String, f64>, cause: &str, seconds: f64) -> f64 {
    if seconds < SHORTEST_S {
        return 0.0;
    }
    *by_cause.entry(cause.into()).or_default() += seconds;
    seconds
}
