//! A recording, a video or a folder of frames in a camera's place, played at the pace that it was filmed.

use std::{path::Path, thread::sleep, time::Duration};

use anyhow::{Context, Result, ensure};
use trepang_board::monotonic_time;
use trepang_footage::{
    clock::FootageClock,
    recording,
    source::{Preview, Source, StereoImage},
    stamp::Stamp,
    video::Video,
};
use trepang_vision::geometry::Size;
use trepang_wire::Faults;

use super::feed::{Feed, RawFrame};
use crate::config::CameraConfig;

const PATIENCE_S: f64 = 0.05;
/// Footage that is this late, because it is slow to read, carries on from where it is and does not hurry.
const MOST_LATENESS_S: f64 = 0.25;

/// A frame that has been read, and is not yet due.
#[derive(Clone, Copy)]
struct Upcoming {
    stamp: Stamp,
    is_readable: bool,
}

pub struct Playback {
    footage: Box<dyn Source>,
    names: Vec<String>,
    eye: Size,
    frames_per_second: f64,
    clock: FootageClock,
    index: usize,
    image: StereoImage,
    upcoming: Option<Upcoming>,
    /// As of the latest frame that was given.
    interruptions: u32,
    /// The footage's time zero on the monotonic clock, once it has begun.
    origin_s: Option<f64>,
}

impl Playback {
    /// A name that is plainly a file's counts even if it is missing, or a slip would be waited for as a camera is.
    pub fn is_at(device: &Path) -> bool {
        device.is_file() || device.is_dir() || recording::is_at(device) || Video::is_at(device)
    }

    pub fn open(config: &CameraConfig) -> Result<Self> {
        Self::try_open(config).with_context(|| format!("cannot play {}", config.device.display()))
    }

    fn try_open(config: &CameraConfig) -> Result<Self> {
        ensure!(config.right_device.is_none(), "stored footage holds both eyes: leave out `right_device`");
        let (mut footage, _) = recording::open_any(&config.device)?;
        let eye = config.eye_size;
        let found = Preview::of(&mut *footage, |size| size == eye)?.eye;
        ensure!(found == eye, "its eyes are {found}, but `eye_size` is {eye}");
        let frames_per_second = footage.frames_per_second().unwrap_or(config.fps.get().into());
        Ok(Self {
            names: footage.names(),
            footage,
            eye,
            frames_per_second,
            clock: FootageClock::new(frames_per_second),
            index: 0,
            image: StereoImage::default(),
            upcoming: None,
            interruptions: 0,
            origin_s: None,
        })
    }

    pub fn frames(&self) -> usize {
        self.names.len()
    }

    fn read(&mut self) -> Upcoming {
        // The memory comes back with an earlier frame's stamp, which only a recording would replace.
        self.image.stamp = None;
        let outcome = self.footage.read_sized(self.index, self.eye, &mut self.image);
        if let (Err(cause), Some(name)) = (&outcome, self.names.get(self.index)) {
            log::warn!("skipped {name}: {cause:#}");
        }
        Upcoming { stamp: self.clock.stamp(self.index, &self.image), is_readable: outcome.is_ok() }
    }

    /// When a frame is due, on the monotonic clock.
    fn due_s(&mut self, time_s: f64, now_s: f64) -> f64 {
        let origin_s = match self.origin_s {
            Some(origin_s) if now_s - (origin_s + time_s) <= MOST_LATENESS_S => origin_s,
            _ => now_s - time_s,
        };
        self.origin_s = Some(origin_s);
        origin_s + time_s
    }
}

impl Feed for Playback {
    fn next(&mut self, out: &mut RawFrame) -> Result<(), Faults> {
        let Upcoming { stamp, is_readable } = self.upcoming.take().unwrap_or_else(|| self.read());
        let now_s = monotonic_time().as_secs_f64();
        let due_s = self.due_s(stamp.time_s, now_s);
        sleep(Duration::from_secs_f64((due_s - now_s).clamp(0.0, PATIENCE_S)));
        if due_s - now_s > PATIENCE_S {
            self.upcoming = Some(Upcoming { stamp, is_readable });
            let is_gap = stamp.interruptions != self.interruptions;
            return Err(if is_gap { Faults::CAMERA_SILENT } else { Faults::empty() });
        }
        self.index += 1;
        self.interruptions = stamp.interruptions;
        if !is_readable {
            return Err(Faults::BAD_FRAME);
        }
        self.image.stamp = Some(stamp);
        std::mem::swap(out.decoded.get_or_insert_default(), &mut self.image);
        out.time = Duration::try_from_secs_f64(due_s).unwrap_or_default();
        out.lost_before = 0;
        Ok(())
    }

    fn stored_rate(&self) -> Option<f64> {
        Some(self.frames_per_second)
    }

    fn has_ended(&self) -> bool {
        self.index >= self.names.len()
    }
}
