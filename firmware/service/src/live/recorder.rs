//! The flight recorder: a thread that compresses and writes, and the queue that feeds it.
//!
//! Nothing waits for it, and giving to it allocates nothing. With every spare frame in the queue, a frame's
//! results go without its picture. With every entry in the queue, they are dropped too. Both are counted.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use trepang_board::camera::PixelFormat;
use trepang_footage::stamp::Stamp;
use trepang_wire::State;

use super::{
    feed::{RawFrame, Unpacker},
    lock,
};
use crate::{
    config::{Config, RecorderConfig},
    handoff::{End, handoff},
    recording::{self, Compression, Models, Settings, Writer},
    records::{Losses, StampedFrame, StatusRecord},
    report::Report,
};

/// At 15 frames a second, a disk may stall for half a second at no cost, and for 15 s at the cost of pictures.
const SPARE_FRAMES: usize = 8;
const ENTRIES: usize = 256;
/// Where cores are short, frames come first.
const NICENESS: i32 = 5;
/// At exit, how long a disk has to take what is left.
const LONGEST_DRAIN: Duration = Duration::from_secs(10);
/// Left free on the disk, for engines and the system's logs.
const RESERVE_BYTES: u64 = 200_000_000;

enum Kind {
    Frame(Stamp, Option<RawFrame>),
    Animals,
    Status(StatusRecord),
}

struct Entry {
    kind: Kind,
    report: Report,
}

#[derive(Default)]
struct Counts {
    /// Entries that found the queue full, since the thread last looked.
    refused: AtomicU32,
    losses: Mutex<Losses>,
}

pub struct Recorder {
    spare_frames: End<RawFrame>,
    spare_reports: End<Report>,
    queue: End<Entry>,
    counts: Arc<Counts>,
    thread: JoinHandle<()>,
}

impl Recorder {
    pub fn start(own: &RecorderConfig, config: &Config, models: Models) -> Result<Self> {
        let ((used_frames, spare_frames), (used_reports, spare_reports)) = (handoff(SPARE_FRAMES), handoff(ENTRIES));
        (0..SPARE_FRAMES).for_each(|_| _ = used_frames.give(RawFrame::new(config.camera.eye_size)));
        (0..ENTRIES).for_each(|_| _ = used_reports.give(Report::new()));
        let ((queue, entries), counts) = (handoff(ENTRIES + 1), Arc::<Counts>::default());
        let desk = Desk { own: own.clone(), config: config.clone(), used_frames, used_reports, counts: counts.clone() };
        let thread = thread::Builder::new().name("recorder".into()).spawn(move || {
            rustix::process::nice(NICENESS).ok();
            if let Err(error) = desk.record(entries, models) {
                log::error!("recorder: {error:#}");
                lock(&desk.counts.losses).stopped = true;
            }
        })?;
        Ok(Self { spare_frames, spare_reports, queue, counts, thread })
    }

    /// Leaves `raw` with spare memory in exchange, so no pixel is copied.
    pub fn frame(&self, stamp: Stamp, report: &Report, raw: &mut RawFrame) {
        self.give(Some(report), || {
            Kind::Frame(stamp, self.spare_frames.take_now().map(|spare| std::mem::replace(raw, spare)))
        });
    }

    pub fn animals(&self, report: &Report) {
        if !report.animals.is_empty() {
            self.give(Some(report), || Kind::Animals);
        }
    }

    pub fn status(&self, status: StatusRecord) {
        self.give(None, || Kind::Status(status));
    }

    fn give(&self, results: Option<&Report>, kind: impl FnOnce() -> Kind) {
        let Some(mut report) = self.spare_reports.take_now() else {
            self.counts.refused.fetch_add(1, Relaxed);
            return;
        };
        results.into_iter().for_each(|results| report.copy_from(results));
        self.queue.give(Entry { kind: kind(), report });
    }

    pub fn losses(&self) -> Losses {
        let losses = *lock(&self.counts.losses);
        Losses { results_dropped: losses.results_dropped.saturating_add(self.counts.refused.load(Relaxed)), ..losses }
    }

    /// `last` is in the state that ends the thread.
    pub fn finish(&self, last: StatusRecord) {
        self.queue.give(Entry { kind: Kind::Status(last), report: Report::new() });
        let deadline = Instant::now() + LONGEST_DRAIN;
        while !self.thread.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// The recorder's thread.
struct Desk {
    own: RecorderConfig,
    config: Config,
    used_frames: End<RawFrame>,
    used_reports: End<Report>,
    counts: Arc<Counts>,
}

impl Desk {
    fn record(&self, mut entries: End<Entry>, models: Models) -> Result<()> {
        let camera = &self.config.camera;
        let Some(first) = entries.next() else { return Ok(()) };
        let mut writer = match first.kind {
            Kind::Status(StatusRecord { state: State::Finished, .. }) | Kind::Animals => return Ok(()),
            Kind::Status(StatusRecord { stamp, .. }) | Kind::Frame(stamp, _) => self.create(models, stamp)?,
        };
        let (mut unpacker, mut compression) =
            (Unpacker::new(camera)?, Compression::new(camera.format, self.own.quality.get())?);
        let mut files = |raw: &RawFrame| match camera.format {
            PixelFormat::Mjpeg => Some(raw.bytes[..1 + usize::from(camera.right_device.is_some())].to_vec()),
            _ => unpacker.eyes(raw)?.iter().map(|eye| compression.jpeg(eye).ok()).collect(),
        };
        for Entry { kind, report } in [first].into_iter().chain(entries) {
            writer.losses.results_dropped =
                writer.losses.results_dropped.saturating_add(self.counts.refused.swap(0, Relaxed));
            match kind {
                Kind::Frame(stamp, raw) => {
                    let pictures = raw.as_ref().filter(|_| writer.takes_pictures()).and_then(&mut files);
                    raw.map(|raw| self.used_frames.give(raw));
                    let frame = StampedFrame::new(writer.frames.to_string(), stamp, report.faults, &report.sightings);
                    writer.frame(&frame, pictures.as_deref());
                    writer.animals(report.time_s, &report.animals);
                }
                Kind::Animals => writer.animals(report.time_s, &report.animals),
                Kind::Status(last @ StatusRecord { state: State::Finished, .. }) => {
                    let losses = writer.finish(last)?;
                    log::info!("recorder: {losses}");
                    break;
                }
                Kind::Status(status) => writer.status(status),
            }
            *lock(&self.counts.losses) = writer.losses;
            self.used_reports.give(report);
        }
        Ok(())
    }

    fn create(&self, models: Models, first: Stamp) -> Result<Writer> {
        let (camera, folder) = (&self.config.camera, &self.own.folder);
        let (number, room) = free_place(&self.own).with_context(|| format!("cannot record in {}", folder.display()))?;
        // The number keeps dives in order when the clock is wrong.
        let name = format!("dive-{number:04}-{}", first.utc.unwrap_or_default().strftime("%Y%m%dT%H%M%SZ"));
        let (path, calibration) = (folder.join(format!("{name}.mcap")), camera.calibration.display().to_string());
        let mut settings = Settings::new(name, camera.fps.get().into(), models, &calibration, &camera.read_rig()?);
        settings.configuration = Some(self.config.text.clone());
        let writer = Writer::create(&path, &settings, None, room, first)?;
        log::info!("recorder: writing {}, with room for {:.1} GB", path.display(), room as f64 / 1e9);
        Ok(writer)
    }
}

/// The next dive's number, and the bytes that the budget and the disk leave for it.
pub fn free_place(config: &RecorderConfig) -> Result<(u32, u64)> {
    fs::create_dir_all(&config.folder)?;
    let paths = fs::read_dir(&config.folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    let earlier = paths.iter().filter(|path| recording::is_at(path));
    let number = |path: &Path| path.file_name()?.to_str()?.split('-').nth(1)?.parse::<u32>().ok();
    let latest = earlier.clone().filter_map(|path| number(path)).max().unwrap_or(0);
    let spent: u64 = earlier.filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum();
    let disk = rustix::fs::statvfs(&config.folder)?;
    let free = (disk.f_bavail * disk.f_frsize).saturating_sub(RESERVE_BYTES);
    Ok((latest.saturating_add(1), ((config.budget_gb * 1e9) as u64).saturating_sub(spent).min(free)))
}
