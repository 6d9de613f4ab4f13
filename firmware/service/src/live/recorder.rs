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
use trepang_engine::report::Report;
use trepang_footage::{
    recording::{self, Compression, Settings, Writer},
    records::{Losses, StampedFrame, StatusRecord},
    source::StereoImage,
    stamp::Stamp,
};
use trepang_vision::image::Format;
use trepang_wire::State;

use super::feed::raw_format;
use crate::{
    config::{CameraConfig, RecorderConfig},
    event::{Event, Sink},
    handoff::{End, handoff},
    lock::lock,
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

#[expect(clippy::large_enum_variant, reason = "boxing an image would allocate in the hot loop")]
enum Kind {
    Frame(Stamp, Option<StereoImage>),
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
    spare_images: End<StereoImage>,
    spare_reports: End<Report>,
    queue: End<Entry>,
    counts: Arc<Counts>,
    thread: JoinHandle<()>,
}

impl Recorder {
    pub fn start(config: &RecorderConfig, camera: &CameraConfig, settings: Settings) -> Result<Self> {
        let (used_images, spare_images) = handoff(SPARE_FRAMES);
        for _ in 0..SPARE_FRAMES {
            used_images.give(StereoImage::with_room_for(camera.eye_size));
        }
        let (used_reports, spare_reports) = handoff(ENTRIES);
        for _ in 0..ENTRIES {
            used_reports.give(Report::new());
        }
        // The last status brings a report of its own.
        let (queue, entries) = handoff(ENTRIES + 1);
        let counts = Arc::<Counts>::default();
        // MJPEG is kept as it came, so any format will do for it.
        let format = raw_format(camera.format).unwrap_or_default();
        let worker = Worker { config: config.clone(), format, used_images, used_reports, counts: counts.clone() };
        let thread = thread::Builder::new().name("recorder".into()).spawn(move || {
            rustix::process::nice(NICENESS).ok();
            if let Err(error) = worker.record(entries, settings) {
                log::error!("recorder: {error:#}");
                lock(&worker.counts.losses).stopped = true;
            }
        })?;
        Ok(Self { spare_images, spare_reports, queue, counts, thread })
    }

    pub fn status(&self, status: StatusRecord) {
        if let Some(report) = self.spare_report() {
            self.queue.give(Entry { kind: Kind::Status(status), report });
        }
    }

    /// Counts the entry as refused if there is none.
    fn spare_report(&self) -> Option<Report> {
        let spare = self.spare_reports.take_now();
        if spare.is_none() {
            self.counts.refused.fetch_add(1, Relaxed);
        }
        spare
    }

    fn copy_of(&self, image: &StereoImage) -> Option<StereoImage> {
        let mut spare = self.spare_images.take_now()?;
        spare.copy_for_recording(image);
        Some(spare)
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

impl Sink for &Recorder {
    fn accept(&mut self, event: Event) -> Result<()> {
        let has_news = matches!(event, Event::Frame { .. }) || !event.animals().is_empty();
        if has_news
            && let Some(results) = event.report()
            && let Some(mut report) = self.spare_report()
        {
            report.copy_from(results);
            let kind = match event {
                Event::Frame { frame, .. } => Kind::Frame(frame.stamp, self.copy_of(frame.image)),
                _ => Kind::Animals,
            };
            self.queue.give(Entry { kind, report });
        }
        Ok(())
    }
}

/// The recorder's thread.
struct Worker {
    config: RecorderConfig,
    format: Format,
    used_images: End<StereoImage>,
    used_reports: End<Report>,
    counts: Arc<Counts>,
}

impl Worker {
    fn record(&self, mut entries: End<Entry>, settings: Settings) -> Result<()> {
        let Some(first) = entries.next() else { return Ok(()) };
        let mut writer = match first.kind {
            Kind::Status(StatusRecord { state: State::Finished, .. }) | Kind::Animals => return Ok(()),
            Kind::Status(StatusRecord { stamp, .. }) | Kind::Frame(stamp, _) => self.create(settings, stamp)?,
        };
        let mut compression = Compression::new(self.format, self.config.quality.get())?;
        for Entry { kind, report } in [first].into_iter().chain(entries) {
            let refused = self.counts.refused.swap(0, Relaxed);
            writer.losses.results_dropped = writer.losses.results_dropped.saturating_add(refused);
            match kind {
                Kind::Frame(stamp, image) => {
                    let wanted = image.as_ref().filter(|_| writer.takes_pictures());
                    let pictures = wanted.and_then(|image| compression.files(image).ok());
                    // Before the disk is touched, which may take long.
                    if let Some(image) = image {
                        self.used_images.give(image);
                    }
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

    fn create(&self, mut settings: Settings, first: Stamp) -> Result<Writer> {
        let folder = &self.config.folder;
        let (number, room) =
            free_place(&self.config).with_context(|| format!("cannot record in {}", folder.display()))?;
        // The number keeps dives in order when the clock is wrong.
        settings.input = format!("dive-{number:04}-{}", first.utc.unwrap_or_default().strftime("%Y%m%dT%H%M%SZ"));
        let path = folder.join(format!("{}.mcap", settings.input));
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
