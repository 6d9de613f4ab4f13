//! The service on the vehicle, as three threads.
//!
//! Capture keeps the driver's queue empty, so that the frame on offer is always the newest. Measuring
//! takes that frame through the pipeline and onto the line. The supervisor minds the line, the pins and
//! the watchdog, and so goes on reporting while an engine builds or the pipeline hangs.
//! The recorder and the live view, if asked for, have threads of their own that nothing waits for.

pub mod cameras;
pub mod feed;
mod measuring;
mod recorder;
mod signals;
mod statistics;
mod supervisor;

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow};
use feed::{Feed, Newest, RawFrame};
use jiff::Timestamp;
use recorder::Recorder;
pub use recorder::free_place;
pub use signals::Signals;
pub use statistics::Statistics;
use supervisor::Supervisor;
use trepang_board::{Systemd, monotonic_time};
use trepang_footage::stamp::{self, Stamp};
use trepang_wire::{Faults, State, Status};

use crate::{
    allocations,
    config::Config,
    link::{Link, Reconnecting},
    recording::Models,
    records::StatusRecord,
    trunks::Trunks,
    view::View,
};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the threads tell each other. Times are seconds since the start.
struct Bulletin {
    link: Link<Reconnecting>,
    /// When each loop last came round. Measuring has not until its model is loaded.
    captured_s: f64,
    measured_s: Option<f64>,
    /// When a frame last passed with no fault.
    sound_frame_s: f64,
    /// When it was last loading or stopped, and so not expected to see.
    idle_s: f64,
    /// The faults of the latest frame or wait, which hold until the next.
    standing: Faults,
    /// Animals given their first length and not yet signalled on the pulse pin.
    pulses: u32,
    measuring: bool,
    hot: bool,
    stalled: bool,
    /// Frames measured, and when the latest was.
    frames: (u32, f64),
    /// See [`Stamp`].
    stopped_s: f64,
    frameless_s: f64,
}

impl Bulletin {
    fn stamp(&self, time_s: f64, now_s: f64) -> Stamp {
        let Self { ref link, stopped_s, frameless_s, .. } = *self;
        // The clock is read each time, since a Jetson's is often set some while after it boots.
        let utc = stamp::later(Timestamp::now(), time_s - now_s);
        Stamp { time_s, utc, transect: link.transect(time_s), vehicle: link.fix(time_s), stopped_s, frameless_s }
    }

    fn status(&self, now_s: f64) -> StatusRecord {
        let Status { state, faults, provider, frames_dropped, animals, measured, temperature_c, .. } = self.link.status;
        // The link's own faults pile up for as long as it cannot send them.
        let mut faults = self.standing | faults & Faults::LINE_BLOCKED;
        faults.set(Faults::HOT, self.hot);
        faults.set(Faults::STALLED, self.stalled);
        StatusRecord {
            stamp: self.stamp(now_s, now_s),
            state,
            faults,
            provider,
            frames: self.frames.0,
            frames_dropped,
            animals,
            measured,
            temperature_c: (temperature_c != Status::NO_TEMPERATURE).then_some(temperature_c),
            recorder: None,
        }
    }
}

struct Shared {
    bulletin: Mutex<Bulletin>,
    newest: Newest,
    started: Duration,
    stop: Arc<AtomicBool>,
    recorder: Option<Recorder>,
    view: Option<View>,
}

impl Shared {
    fn seconds(&self, time: Duration) -> f64 {
        time.saturating_sub(self.started).as_secs_f64()
    }

    fn now_s(&self) -> f64 {
        self.seconds(monotonic_time())
    }
}

/// Runs until `stop` is set. `load` may take minutes, and runs on the measuring thread.
///
/// Gives no statistics if it was stopped with that thread still inside the runtime, loading or hung.
pub fn run(
    config: &Config,
    feed: impl Feed + 'static,
    load: impl FnOnce() -> Result<Trunks> + Send + 'static,
    models: Models,
    systemd: Systemd,
    stop: Arc<AtomicBool>,
) -> Result<Option<Statistics>> {
    let boot_id = RandomState::new().hash_one(()) as u32;
    let link = Link::configured(config, boot_id);
    let bulletin = Bulletin {
        link,
        captured_s: 0.0,
        measured_s: None,
        sound_frame_s: f64::NEG_INFINITY,
        idle_s: 0.0,
        standing: Faults::empty(),
        pulses: 0,
        measuring: true,
        hot: false,
        stalled: false,
        frames: (0, 0.0),
        stopped_s: 0.0,
        frameless_s: 0.0,
    };
    let eye = config.camera.eye_size;
    let recorder = config.recorder.as_ref().map(|own| Recorder::start(own, config, models)).transpose()?;
    let view = config.view.as_ref().and_then(|view| {
        View::start(view.address, eye).inspect_err(|error| log::error!("{error:#}; going on without it")).ok()
    });
    let (bulletin, newest) = (Mutex::new(bulletin), Newest::new(eye));
    let shared = Arc::new(Shared { bulletin, newest, started: monotonic_time(), stop, recorder, view });
    let mut supervisor = Supervisor::new(config, systemd);
    let (for_capture, for_measuring, own_config) = (shared.clone(), shared.clone(), config.clone());
    thread::Builder::new().name("capture".into()).spawn(move || capture(feed, RawFrame::new(eye), &for_capture))?;
    let measuring = thread::Builder::new()
        .name("measuring".into())
        .spawn(move || measuring::run(&own_config, load, &for_measuring))?;
    supervisor.run(&shared, || measuring.is_finished());
    shared.stop.store(true, Relaxed);
    let outcome =
        measuring.is_finished().then(|| measuring.join().unwrap_or_else(|_| Err(anyhow!("the pipeline failed"))));
    let mut bulletin = lock(&shared.bulletin);
    bulletin.link.close(shared.now_s())?;
    let last = StatusRecord { state: State::Finished, ..bulletin.status(shared.now_s()) };
    drop(bulletin);
    shared.recorder.iter().for_each(|recorder| recorder.finish(last));
    shared.view.iter().for_each(|view| view.finish(last));
    outcome.transpose()
}

fn capture(mut feed: impl Feed, mut frame: RawFrame, shared: &Shared) {
    allocations::watch_this_thread();
    while !shared.stop.load(Relaxed) {
        let fault = feed.next(&mut frame).map(|()| shared.newest.put(&mut frame)).err();
        let bulletin = &mut *lock(&shared.bulletin);
        bulletin.captured_s = shared.now_s();
        match fault {
            Some(Faults::BAD_FRAME) => bulletin.link.drop_frames(1, Faults::BAD_FRAME),
            Some(fault) if !fault.is_empty() => bulletin.standing = fault,
            Some(_) => {}
            None => bulletin.standing -= Faults::CAPTURE,
        }
    }
}
