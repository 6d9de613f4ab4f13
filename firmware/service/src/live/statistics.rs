//! How the hot loop did, in fixed memory.

use std::fmt;

use anyhow::Result;

use crate::{
    allocations,
    event::{Event, Sink},
};

const WARM_UP_FRAMES: usize = 5;
const BIN_MS: f64 = 0.1;
const BINS: usize = 50_000;

/// Frames by their time from capture to the serial write. The last bin takes all that are slower.
pub struct Latencies {
    bins: Vec<u32>,
}

impl Default for Latencies {
    fn default() -> Self {
        Self { bins: vec![0; BINS] }
    }
}

impl Latencies {
    pub fn add(&mut self, latency_s: f64) {
        let bin = &mut self.bins[((latency_s * 1e3 / BIN_MS) as usize).min(BINS - 1)];
        *bin = bin.saturating_add(1);
    }
}

/// A sink that counts frames, and the allocations that the watched threads make meanwhile.
#[derive(Default)]
pub struct FrameCount {
    frames: usize,
    allocations_when_warm: usize,
    allocations: usize,
}

impl Sink for FrameCount {
    fn accept(&mut self, event: Event) -> Result<()> {
        if let Event::Frame { .. } = event {
            self.frames += 1;
            self.allocations = allocations::count_watched();
            if self.frames <= WARM_UP_FRAMES {
                self.allocations_when_warm = self.allocations;
            }
        }
        Ok(())
    }
}

pub struct Statistics {
    pub frames: usize,
    /// After warm-up, by every thread from camera to wire. Only faults cause any, in wording a log line or opening a
    /// device again.
    pub allocations: usize,
    latencies: Latencies,
}

impl Statistics {
    pub(super) fn new(count: FrameCount, latencies: Latencies) -> Self {
        Self { frames: count.frames, allocations: count.allocations - count.allocations_when_warm, latencies }
    }

    /// The latency that `share` of the frames were within.
    pub fn latency_ms(&self, share: f64) -> f64 {
        let bins = self.latencies.bins.iter().copied().map(f64::from);
        let wanted = share * bins.clone().sum::<f64>();
        let mut within = 0.0;
        let quicker = bins.take_while(|frames| {
            within += frames;
            within < wanted
        });
        (quicker.count() + 1) as f64 * BIN_MS
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { frames, allocations, .. } = *self;
        if frames == 0 {
            return out.write_str("no frames were measured");
        }
        let [usual, slow] = [0.5, 0.99].map(|share| self.latency_ms(share));
        write!(out, "{frames} frames; capture to wire {usual:.1} ms at p50, {slow:.1} ms at p99; ")?;
        write!(out, "{allocations} allocations after warm-up on {} threads", allocations::watched_threads())
    }
}
