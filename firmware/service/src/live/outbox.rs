//! The way from measuring to the link. Neither end waits for the other, or allocates.
//!
//! It holds the sightings of 16 frames and 4096 animals. It fills only if a driver holds up the link's thread, since
//! the link has queues of its own for a slow line. What comes then is dropped, and counted in `packets_dropped`.

use std::{
    sync::{Condvar, Mutex, PoisonError},
    time::Duration,
};

use anyhow::Result;
use trepang_engine::report::{Animal, Report};
use trepang_wire::Faults;

use crate::{
    event::{Event, Sink},
    lock::lock,
};

const REPORTS: usize = 16;
const ANIMALS: usize = 4096;

/// Everything that has come since the link last looked.
pub struct Batch {
    reports: Vec<Report>,
    reports_in_use: usize,
    pub animals: Vec<Animal>,
    pub frames_dropped: u32,
    pub packets_dropped: u32,
    pub faults: Faults,
    pub is_last: bool,
}

impl Batch {
    pub fn new() -> Self {
        Self {
            reports: std::iter::repeat_with(Report::new).take(REPORTS).collect(),
            reports_in_use: 0,
            animals: Vec::with_capacity(ANIMALS),
            frames_dropped: 0,
            packets_dropped: 0,
            faults: Faults::empty(),
            is_last: false,
        }
    }

    /// One for each frame.
    pub fn reports(&self) -> &[Report] {
        &self.reports[..self.reports_in_use]
    }

    fn add_report(&mut self, report: &Report) {
        match self.reports.get_mut(self.reports_in_use) {
            Some(spare) => {
                spare.copy_from(report);
                self.reports_in_use += 1;
            }
            None => self.drop_packets(report.sightings.len()),
        }
    }

    fn add_animals(&mut self, animals: &[Animal]) {
        let room = ANIMALS - self.animals.len();
        let (kept, dropped) = animals.split_at(room.min(animals.len()));
        self.animals.extend_from_slice(kept);
        self.drop_packets(dropped.len());
    }

    fn drop_packets(&mut self, packets: usize) {
        self.packets_dropped = self.packets_dropped.saturating_add(packets as u32);
    }

    fn is_urgent(&self) -> bool {
        self.reports_in_use > 0 || !self.animals.is_empty() || self.is_last
    }

    fn clear(&mut self) {
        self.reports_in_use = 0;
        self.animals.clear();
        self.frames_dropped = 0;
        self.packets_dropped = 0;
        self.faults = Faults::empty();
    }
}

pub struct Outbox {
    batch: Mutex<Batch>,
    filled: Condvar,
}

impl Outbox {
    pub fn new() -> Self {
        Self { batch: Mutex::new(Batch::new()), filled: Condvar::new() }
    }

    /// For the next status.
    pub fn report(&self, faults: Faults) {
        lock(&self.batch).faults |= faults;
    }

    /// Counts frames that were lost before they could be measured.
    pub fn drop_frames(&self, frames: u32, faults: Faults) {
        let mut batch = lock(&self.batch);
        batch.frames_dropped = batch.frames_dropped.saturating_add(frames);
        batch.faults |= faults;
    }

    pub fn close(&self) {
        lock(&self.batch).is_last = true;
        self.filled.notify_one();
    }

    /// Exchanges `used` for what has come, after waiting up to `patience` for something to send.
    pub fn collect(&self, used: &mut Batch, patience: Duration) {
        used.clear();
        let waited = self.filled.wait_timeout_while(lock(&self.batch), patience, |batch| !batch.is_urgent());
        let (mut batch, _) = waited.unwrap_or_else(PoisonError::into_inner);
        std::mem::swap(&mut *batch, used);
    }
}

impl Sink for &Outbox {
    fn accept(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Frame { report, .. } => lock(&self.batch).add_report(report),
            Event::Skipped(_) => self.drop_frames(1, Faults::BAD_FRAME),
            Event::Interruption(_) | Event::End { .. } => {}
        }
        lock(&self.batch).add_animals(event.animals());
        self.filled.notify_one();
        Ok(())
    }
}
