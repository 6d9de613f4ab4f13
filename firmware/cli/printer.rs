//! A replay's records on standard output, and its summary.

use anyhow::Result;
use trepang_engine::report::{Report, Uncounted};
use trepang_service::event::{Event, Sink};
use trepang_vision::MAX_ANIMALS;

use crate::{
    output,
    records::{AnimalRecord, FrameRecord},
};

#[derive(Default)]
pub struct Printer {
    json: bool,
    frames: usize,
    skipped: usize,
    faulty: usize,
    animals: usize,
    measured: usize,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { json, ..Self::default() }
    }

    fn count(&mut self, event: Event) {
        match event {
            Event::Frame { frame, report, .. } => {
                self.frames += 1;
                if !report.faults.is_empty() {
                    self.faulty += 1;
                    // The summary counts the rest.
                    if self.faulty == 1 {
                        log::warn!("{} gives no lengths: {}", frame.name, report.faults);
                    }
                }
            }
            Event::Skipped(_) => self.skipped += 1,
            Event::Interruption(_) | Event::End { .. } => {}
        }
        self.animals += event.animals().len();
        self.measured += event.animals().iter().filter(|animal| animal.estimate.is_some()).count();
    }

    fn announce(&self, &Report { over_capacity, uncounted, .. }: &Report) {
        let Self { frames, skipped, faulty, animals, measured, .. } = self;
        if over_capacity > 0 {
            log::warn!(
                "{over_capacity} sightings or tracks were left out: the capacity is {MAX_ANIMALS} animals a frame"
            );
        }
        if uncounted != Uncounted::default() {
            log::info!("{uncounted}");
        }
        log::info!(
            "{frames} frames ({faulty} with faults, {skipped} more skipped): {animals} animals, {measured} measured"
        );
    }
}

impl Sink for Printer {
    fn accept(&mut self, event: Event) -> Result<()> {
        if self.json
            && let Event::Frame { frame, report, .. } = event
        {
            output::json(&FrameRecord::new(frame.name, report))?;
        }
        self.count(event);
        for animal in event.animals() {
            output::record(self.json, &AnimalRecord::from(animal))?;
        }
        if let Event::End { report, .. } = event {
            self.announce(report);
        }
        Ok(())
    }
}
