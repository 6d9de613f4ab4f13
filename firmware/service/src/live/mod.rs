//! The service on the vehicle, as four threads.
//!
//! Capture keeps the driver's queue empty, so that the frame on offer is always the newest. Measuring runs the loop
//! on that frame. The link alone touches the port. The supervisor minds the pins, the heat and the watchdog. So
//! status goes on flowing while an engine builds or the pipeline hangs, and frames while a port does.
//! The recorder and the live view, if asked for, have threads of their own that nothing waits for.

pub mod cameras;
mod capture;
pub mod feed;
mod link;
mod newest;
mod outbox;
pub mod playback;
mod recorder;
mod shared;
mod signals;
mod source;
mod statistics;
mod status;
mod supervisor;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use cameras::Cameras;
use feed::Feed;
use playback::Playback;
use recorder::Recorder;
pub use recorder::free_place;
use shared::Shared;
pub use signals::Signals;
use source::LiveFrames;
use statistics::FrameCount;
pub use statistics::Statistics;
use supervisor::Supervisor;
use trepang_board::Systemd;
use trepang_footage::{
    recording::{Models, Settings},
    records::StatusRecord,
};
use trepang_vision::camera::Rig;
use trepang_wire::{Faults, State};

use crate::{
    allocations,
    config::{CameraConfig, Config},
    measuring::measure,
    occlusion::Pace,
    pipeline::Pipeline,
    trunks::Trunks,
    view::LiveView,
};

/// At exit, how long the link has to send what is left. It gives up sooner by itself, unless a driver holds it.
const LINK_CLOSING: Duration = Duration::from_secs(5);

/// The cameras, or the stored footage that the configuration names in their place.
pub fn open_feed(config: &CameraConfig) -> Result<Box<dyn Feed>> {
    Ok(if Playback::is_at(&config.device) { Box::new(Playback::open(config)?) } else { Box::new(Cameras::new(config)) })
}

/// Runs until `stop` is set or stored footage ends. `load` may take minutes, and runs on the measuring thread.
///
/// Gives no statistics if it was stopped with that thread still inside the runtime, loading or hung.
pub fn run(
    config: &Config,
    feed: Box<dyn Feed>,
    load: impl FnOnce() -> Result<Trunks> + Send + 'static,
    models: Models,
    systemd: Systemd,
    stop: Arc<AtomicBool>,
) -> Result<Option<Statistics>> {
    let rig = config.camera.read_rig();
    let recorder = start_recorder(config, &*feed, rig.as_ref().ok(), models)?;
    let shared = Arc::new(Shared::new(config.clone(), recorder, start_view(config), stop));
    let is_stored = feed.stored_rate().is_some();
    let mut supervisor = Supervisor::new(config, systemd);
    spawn("capture", &shared, move |shared| capture::run(feed, shared))?;
    let link = spawn("link", &shared, link::run)?;
    let measuring = spawn("measuring", &shared, move |shared| load_and_measure(rig, load, is_stored, shared))?;
    supervisor.run(&shared, || measuring.is_finished());

    shared.stop.store(true, Relaxed);
    let frames = measuring.is_finished().then(|| measuring.join().unwrap_or(Err(anyhow!("the pipeline failed"))));
    shared.outbox.close();
    let latencies = join_within(link, LINK_CLOSING).unwrap_or_default();
    let last = StatusRecord { state: State::Finished, ..shared.status().record(shared.now_s()) };
    if let Some(recorder) = &shared.recorder {
        recorder.finish(last);
    }
    if let Some(view) = &shared.view {
        view.finish(last);
    }
    Ok(frames.transpose()?.map(|frames| Statistics::new(frames, latencies)))
}

/// The measuring thread. A calibration or a model that cannot be loaded is a fault in the link's last status.
fn load_and_measure(
    rig: Result<Rig>,
    load: impl FnOnce() -> Result<Trunks>,
    is_stored: bool,
    shared: &Shared,
) -> Result<FrameCount> {
    let rig = rig.inspect_err(|_| shared.outbox.report(Faults::MISCALIBRATED))?;
    let trunks = load().inspect_err(|_| shared.outbox.report(Faults::MODEL_FAILED))?;
    shared.status().provider = trunks.provider();
    let mut pipeline = Pipeline::new(rig, trunks.checks, Pace::Live)?;
    let mut source = LiveFrames::new(trunks.finder, is_stored, shared)?;
    let mut frames = FrameCount::default();
    allocations::watch_this_thread();
    // The link comes first, since the controller is the one sink that cannot wait.
    measure(
        &mut source,
        &mut pipeline,
        &mut [
            &mut &shared.outbox,
            &mut &*shared,
            &mut shared.view.as_ref(),
            &mut shared.recorder.as_ref(),
            &mut frames,
        ],
    )?;
    Ok(frames)
}

/// Without a rig nothing is measured, so there is nothing to record.
fn start_recorder(config: &Config, feed: &dyn Feed, rig: Option<&Rig>, models: Models) -> Result<Option<Recorder>> {
    let (Some(recorder), Some(rig)) = (&config.recorder, rig) else { return Ok(None) };
    let frames_per_second = feed.stored_rate().unwrap_or(config.camera.fps.get().into());
    let calibration = config.camera.calibration.display().to_string();
    // The recorder names the dive, once it knows its number.
    let mut settings = Settings::new(String::new(), frames_per_second, models, &calibration, rig);
    settings.configuration = Some(config.text.clone());
    Recorder::start(recorder, &config.camera, settings).map(Some)
}

fn start_view(config: &Config) -> Option<LiveView> {
    let started = LiveView::start(config.view.as_ref()?.address, config.camera.eye_size);
    started.inspect_err(|error| log::error!("{error:#}; going on without it")).ok()
}

fn spawn<T: Send + 'static>(
    name: &str,
    shared: &Arc<Shared>,
    work: impl FnOnce(&Shared) -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let shared = shared.clone();
    Ok(thread::Builder::new().name(name.into()).spawn(move || work(&shared))?)
}

fn join_within<T>(thread: JoinHandle<T>, patience: Duration) -> Option<T> {
    let deadline = Instant::now() + patience;
    while !thread.is_finished() {
        if Instant::now() > deadline {
            return None;
        }
        thread::sleep(Duration::from_millis(5));
    }
    thread.join().ok()
}
