//! A replay's packets.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
};

use anyhow::{Result, anyhow};
use trepang_board::Uart;
use trepang_wire::{Faults, Provider, State};

use crate::{
    event::{Event, Sink},
    link::Link,
};

/// Drives the link by the frames' times and by no clock, so that a replay writes the same bytes every time.
pub struct SerialSink {
    link: Link<Uart>,
    transect: Arc<AtomicU16>,
    /// A line that fails costs no results on the desk, and is reported at the end.
    failure: Option<io::Error>,
}

impl SerialSink {
    /// `transect` is kept at the one that the controller has named.
    pub fn new(mut link: Link<Uart>, provider: Provider, transect: Arc<AtomicU16>) -> Self {
        link.status.provider = provider;
        link.status.state = State::Measuring;
        Self { link, transect, failure: None }
    }

    fn send(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Frame { report, .. } => {
                self.link.publish(report);
                self.link.pump(report.time_s)
            }
            Event::Skipped(skipped) => {
                self.link.drop_frames(1, Faults::BAD_FRAME);
                self.link.pump(skipped.stamp.time_s)
            }
            Event::Interruption(report) => {
                self.link.publish_animals(&report.animals);
                Ok(())
            }
            Event::End { stamp, report } => {
                self.link.publish_animals(&report.animals);
                self.link.close(stamp.time_s)
            }
        }
    }
}

impl Sink for SerialSink {
    fn accept(&mut self, event: Event) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.send(event).err();
            self.transect.store(self.link.status.transect, Relaxed);
        }
        if let Event::End { .. } = event
            && let Some(error) = self.failure.take()
        {
            return Err(anyhow!(error).context("the serial line failed"));
        }
        Ok(())
    }
}
