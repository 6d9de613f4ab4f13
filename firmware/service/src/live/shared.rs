//! What the service's threads have in common.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use trepang_board::monotonic_time;

use super::{newest::Newest, outbox::Outbox, recorder::Recorder, status::ServiceStatus};
use crate::{
    config::Config,
    event::{Event, Sink},
    lock::lock,
    view::LiveView,
};

pub struct Shared {
    pub config: Config,
    /// From capture to measuring.
    pub newest: Newest,
    /// From measuring to the link.
    pub outbox: Outbox,
    pub recorder: Option<Recorder>,
    pub view: Option<LiveView>,
    pub stop: Arc<AtomicBool>,
    status: Mutex<ServiceStatus>,
    started: Duration,
}

impl Shared {
    pub fn new(config: Config, recorder: Option<Recorder>, view: Option<LiveView>, stop: Arc<AtomicBool>) -> Self {
        Self {
            newest: Newest::new(config.camera.eye_size),
            config,
            outbox: Outbox::new(),
            recorder,
            view,
            stop,
            status: Mutex::new(ServiceStatus::new()),
            started: monotonic_time(),
        }
    }

    /// Every frame needs this lock, so no port, pin, file or log may be touched while it is held.
    pub fn status(&self) -> MutexGuard<'_, ServiceStatus> {
        lock(&self.status)
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.load(Relaxed)
    }

    /// From the monotonic clock to seconds since the start.
    pub fn seconds(&self, time: Duration) -> f64 {
        time.saturating_sub(self.started).as_secs_f64()
    }

    pub fn now_s(&self) -> f64 {
        self.seconds(monotonic_time())
    }
}

/// Keeps the status up to date with each frame.
impl Sink for &Shared {
    fn accept(&mut self, event: Event) -> Result<()> {
        if let Event::Frame { report, .. } = event {
            self.status().add_frame(report, self.now_s());
        }
        Ok(())
    }
}
