//! When and where a frame was taken.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A longer wait for a frame that should have come is a gap. A track that goes unseen is given up after as long.
pub const GAP_S: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stamp {
    pub time_s: f64,
    pub utc: Option<Timestamp>,
    /// Zero until the controller names one.
    pub transect: u16,
    pub vehicle: Option<Fix>,
    /// How much of `time_s` was spent loading or stopped, and so not expected to see.
    pub stopped_s: f64,
    /// How much of it was spent waiting for frames that did not come.
    pub frameless_s: f64,
    /// The stops and gaps so far. No track lasts through one.
    #[serde(skip_serializing_if = "is_zero")]
    pub interruptions: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// When a frame was taken, by a source that knows no more than that.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FrameTime {
    pub time_s: f64,
    /// How much of `time_s` went by in pauses.
    pub frameless_s: f64,
}

/// Where the vehicle says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    pub latitude_deg: Option<f64>,
    pub longitude_deg: Option<f64>,
    pub depth_m: f64,
}

/// To the millisecond.
pub fn later(utc: Timestamp, seconds: f64) -> Option<Timestamp> {
    Timestamp::from_millisecond(utc.as_millisecond().checked_add((seconds * 1e3).round() as i64)?).ok()
}
