//! When each frame of a video was taken.

use crate::stamp::FrameTime;

/// Matroska keeps times to the millisecond. A video is evenly spaced if no frame is further off than this rounding.
const ROUNDING_S: f64 = 0.0011;
/// A longer wait for a frame is a pause, in which nothing was seen, and not a few dropped frames.
const LEAST_PAUSE_S: f64 = 1.0;
const LEAST_PAUSE_STEPS: f64 = 4.0;
/// Frames that share a timestamp are put this far apart, since time must advance.
const LEAST_STEP_S: f64 = 1e-4;

#[derive(Default)]
pub struct Timeline {
    /// The usual rate, which a pause does not lower.
    pub frames_per_second: Option<f64>,
    /// Empty if the frames are evenly spaced.
    times: Vec<FrameTime>,
}

impl Timeline {
    /// `stamps_s` may be in the order of decoding. `None` if they span no time.
    pub fn new(mut stamps_s: Vec<f64>) -> Option<Self> {
        stamps_s.sort_by(f64::total_cmp);
        let start_s = *stamps_s.first()?;
        let mean_rate = (stamps_s.len() - 1) as f64 / (stamps_s.last()? - start_s);
        if !mean_rate.is_normal() {
            return None;
        }
        let is_on_time =
            |(index, stamp_s): (usize, &f64)| (stamp_s - start_s - index as f64 / mean_rate).abs() <= ROUNDING_S;
        if stamps_s.iter().enumerate().all(is_on_time) {
            return Some(Self { frames_per_second: Some(mean_rate), times: Vec::new() });
        }
        let usual_step_s = usual_step_s(&stamps_s)?;
        let least_pause_s = LEAST_PAUSE_S.max(LEAST_PAUSE_STEPS * usual_step_s);
        let mut latest = FrameTime::default();
        let mut times = vec![latest];
        for stamp_s in &stamps_s[1..] {
            let time_s = (stamp_s - start_s).max(latest.time_s + LEAST_STEP_S);
            let step_s = time_s - latest.time_s;
            if step_s > least_pause_s {
                latest.frameless_s += step_s - usual_step_s;
            }
            latest.time_s = time_s;
            times.push(latest);
        }
        Some(Self { frames_per_second: Some(1.0 / usual_step_s), times })
    }

    pub fn time_s(&self, index: usize) -> Option<f64> {
        let evenly_spaced_s = index as f64 / self.frames_per_second?;
        Some(self.time_of(index).map_or(evenly_spaced_s, |time| time.time_s))
    }

    /// `None` if the frames are evenly spaced.
    pub fn time_of(&self, index: usize) -> Option<FrameTime> {
        self.times.get(index).copied()
    }
}

/// The median, or the shorter of the two middle steps.
fn usual_step_s(stamps_s: &[f64]) -> Option<f64> {
    let mut steps_s: Vec<_> = stamps_s.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0).collect();
    steps_s.sort_by(f64::total_cmp);
    steps_s.get(steps_s.len().checked_sub(1)? / 2).copied()
}
