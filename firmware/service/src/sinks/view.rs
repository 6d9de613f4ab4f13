//! A replay's live view, which slows it to the pace that it was filmed at.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::Result;
use trepang_footage::records::StatusRecord;
use trepang_wire::Provider;

use super::{SharedLosses, status};
use crate::{
    event::{Event, Sink},
    lock::lock,
    view::LiveView,
};

/// A longer gap between frames is not worth watching.
const LONGEST_PAUSE_S: f64 = 2.0;

pub struct ViewSink {
    view: LiveView,
    status: StatusRecord,
    /// `None` if nothing is being recorded.
    losses: Option<SharedLosses>,
    shown: Instant,
}

impl ViewSink {
    pub fn new(view: LiveView, provider: Provider, losses: Option<SharedLosses>) -> Self {
        Self { view, status: status::first(provider), losses, shown: Instant::now() }
    }

    fn wait_until_due(&mut self, since_previous_s: f64) {
        let pause = Duration::from_secs_f64(since_previous_s.clamp(0.0, LONGEST_PAUSE_S));
        sleep(pause.saturating_sub(self.shown.elapsed()));
        self.shown = Instant::now();
    }
}

impl Sink for ViewSink {
    fn accept(&mut self, event: Event) -> Result<()> {
        let previous_s = self.status.stamp.time_s;
        status::count(&mut self.status, event);
        self.status.recorder = self.losses.as_ref().map(|losses| *lock(losses));
        if let Event::Frame { .. } | Event::Skipped(_) = event {
            self.wait_until_due(self.status.stamp.time_s - previous_s);
        }
        self.view.show(event);
        match event {
            Event::End { .. } => self.view.finish(self.status),
            _ => self.view.set_status(self.status),
        }
        Ok(())
    }
}
