//! The service on the vehicle, as three threads.
//!
//! Capture keeps the driver's queue empty, so that the frame on offer is always the newest. Measuring
//! takes that frame through the pipeline and onto the line. The supervisor minds the line, the pins and
//! the watchdog, and so goes on reporting while an engine builds or the pipeline hangs.

pub mod cameras;
pub mod feed;
mod measuring;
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
pub use signals::Signals;
pub use statistics::Statistics;
use supervisor::Supervisor;
use trepang_board::{Systemd, monotonic_time};
use trepang_wire::Faults;

use crate::{
    config::Config,
    link::{Link, Reconnecting},
    pipeline::Trunks,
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
}

struct Shared {
    bulletin: Mutex<Bulletin>,
    newest: Newest,
    started: Duration,
    stop: Arc<AtomicBool>,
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
    };
    let eye = config.camera.eye_size;
    let shared =
        Arc::new(Shared { bulletin: Mutex::new(bulletin), newest: Newest::new(eye), started: monotonic_time(), stop });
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
    let Bulletin { link, .. } = &mut *lock(&shared.bulletin);
    link.close(shared.now_s())?;
    outcome.transpose()
}

fn capture(mut feed: impl Feed, mut frame: RawFrame, shared: &Shared) {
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
