//! How the hot loop did, in fixed memory.

use std::fmt;

use crate::allocations;

const WARM_UP_FRAMES: usize = 5;
const BIN_MS: f64 = 0.1;
const BINS: usize = 50_000;

pub struct Statistics {
    pub frames: usize,
    /// Frames by their time from capture to the serial write. The last bin takes all that are slower.
    latencies: Vec<u32>,
    /// The count of allocations after warm-up, and at the latest frame.
    allocations: [usize; 2],
}

impl Statistics {
    pub(super) fn new() -> Self {
        Self { frames: 0, latencies: vec![0; BINS], allocations: [0; 2] }
    }

    pub(super) fn add_frame(&mut self, latency_s: f64) {
        self.frames += 1;
        let bin = &mut self.latencies[((latency_s * 1e3 / BIN_MS) as usize).min(BINS - 1)];
        *bin = bin.saturating_add(1);
        let count = allocations::count_watched();
        self.allocations = [if self.frames <= WARM_UP_FRAMES { count } else { self.allocations[0] }, count];
    }

    /// The latency that `share` of the frames were within.
    pub fn latency_ms(&self, share: f64) -> f64 {
        let mut within = 0.0;
        let bins = self.latencies.iter().take_while(|&&frames| {
            within += f64::from(frames);
            within < share * self.frames as f64
        });
        (bins.count() + 1) as f64 * BIN_MS
    }

    /// By every thread from camera to wire. Only faults cause any, in wording a log line or opening a device again.
    pub fn allocations(&self) -> usize {
        self.allocations[1] - self.allocations[0]
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.frames == 0 {
            return out.write_str("no frames were measured");
        }
        let (frames, allocations, [usual, slow]) =
            (self.frames, self.allocations(), [0.5, 0.99].map(|share| self.latency_ms(share)));
        write!(
            out,
            "{frames} frames; capture to wire {usual:.1} ms at p50, {slow:.1} ms at p99; {allocations} allocations after warm-up"
        )
    }
}
