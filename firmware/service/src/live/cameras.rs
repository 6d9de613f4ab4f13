//! One side-by-side V4L2 camera or a pair of them, kept streaming whatever happens to the devices.

use std::{io, thread::sleep, time::Duration};

use heapless::Deque;
use trepang_board::{
    camera::{Buffer, Camera, Settings},
    monotonic_time,
};
use trepang_wire::Faults;

use super::feed::{Feed, RawFrame};
use crate::config::CameraConfig;

const PATIENCE: Duration = Duration::from_millis(50);
const RETRY_EVERY: Duration = Duration::from_millis(200);
/// With a frame this late a camera is reported, and this late opened again, which wakes many.
const SILENT_AFTER: Duration = Duration::from_millis(700);
const REOPEN_AFTER: Duration = Duration::from_secs(5);

struct Eye {
    camera: Camera,
    /// Frames that wait for the other camera's. When full, the oldest is given back.
    waiting: Deque<Buffer, 2>,
    last_heard: Duration,
    sequence: Option<u32>,
}

pub struct Cameras {
    config: CameraConfig,
    eyes: Vec<Eye>,
    last_frame: Duration,
    /// Frames that the driver or the pairing lost since the last good one.
    lost: u32,
    /// What last went wrong, in words. It is logged when it changes.
    pub trouble: Option<String>,
}

impl Cameras {
    pub fn new(config: &CameraConfig) -> Self {
        Self { config: config.clone(), eyes: Vec::new(), last_frame: Duration::ZERO, lost: 0, trouble: None }
    }

    fn open(&mut self) -> Result<(), (Faults, String)> {
        let CameraConfig { device, right_device, eye_size, format, fps, exposure_us, gain, .. } = self.config.clone();
        let (width, height) =
            (eye_size.width as u32 * if right_device.is_some() { 1 } else { 2 }, eye_size.height as u32);
        let settings = Settings { width, height, format, frames_per_second: fps.get(), exposure_us, gain };
        for path in [Some(device), right_device].into_iter().flatten() {
            let camera = Camera::open(&path, &settings).map_err(|error| {
                let refused = matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied);
                (
                    if refused { Faults::CAMERA_REFUSED } else { Faults::CAMERA_ABSENT },
                    format!("{}: {error}", path.display()),
                )
            })?;
            self.eyes.push(Eye { camera, waiting: Deque::new(), last_heard: monotonic_time(), sequence: None });
        }
        self.last_frame = monotonic_time();
        Ok(())
    }

    pub fn complaints(&self) -> impl Iterator<Item = &String> {
        self.eyes.iter().flat_map(|eye| &eye.camera.complaints)
    }

    /// Closes every device, so that one that returns can have its old name.
    fn fail(&mut self, fault: Faults, trouble: String) -> Faults {
        self.eyes.clear();
        if self.trouble.as_ref() != Some(&trouble) {
            log::warn!("camera: {}", self.trouble.insert(trouble));
        }
        sleep(RETRY_EVERY);
        fault
    }

    /// Takes every frame that is ready. Gives whether any was damaged.
    fn collect(&mut self) -> io::Result<bool> {
        let slowest = (0..self.eyes.len())
            .min_by_key(|&eye| self.eyes[eye].waiting.back().map(|buffer| buffer.time))
            .unwrap_or(0);
        let mut damaged = false;
        for index in
            (0..self.eyes.len()).map(|offset| (slowest + offset) % self.eyes.len()).collect::<heapless::Vec<_, 2>>()
        {
            let (eye, mut patience) = (&mut self.eyes[index], if index == slowest { PATIENCE } else { Duration::ZERO });
            while let Some(buffer) = eye.camera.take(std::mem::take(&mut patience))? {
                let skipped = eye
                    .sequence
                    .replace(buffer.sequence)
                    .map_or(0, |last| buffer.sequence.wrapping_sub(last).wrapping_sub(1));
                // A driver that restarts its count has not lost four billion frames.
                self.lost = self.lost.saturating_add(if index == 0 && skipped < 1000 { skipped } else { 0 });
                eye.last_heard = monotonic_time();
                if buffer.damaged {
                    damaged = true;
                    eye.camera.give_back(buffer)?;
                    break;
                }
                if eye.waiting.is_full() {
                    self.lost = self.lost.saturating_add(u32::from(index == 0));
                    eye.release(1)?;
                }
                eye.waiting.push_back(buffer).ok();
            }
        }
        Ok(damaged)
    }

    /// The places in each eye's queue of the newest frames that were taken together.
    fn newest_pair(&self) -> Option<[usize; 2]> {
        let together = Duration::from_millis(self.config.pairing_ms.get().into());
        let (left, right) = (self.eyes.first()?, self.eyes.last()?);
        (0..left.waiting.len()).rev().find_map(|place| {
            let time = left.waiting.get(place)?.time;
            let partner = (0..right.waiting.len())
                .rfind(|&other| right.waiting.get(other).is_some_and(|other| other.time.abs_diff(time) <= together));
            Some([place, partner?])
        })
    }

    fn deliver(&mut self, places: [usize; 2], out: &mut RawFrame) -> io::Result<()> {
        for (index, (eye, place)) in self.eyes.iter_mut().zip(places).enumerate().rev() {
            if let Some(buffer) = eye.waiting.get(place) {
                eye.camera.copy(buffer, &mut out.bytes[index]);
                out.time = buffer.time;
                out.strides[index] = eye.camera.stride;
            }
            eye.release(place + 1)?;
        }
        out.lost_before = std::mem::take(&mut self.lost).saturating_add(places[0] as u32);
        self.last_frame = monotonic_time();
        if self.trouble.take().is_some() {
            log::info!("camera: streaming");
        }
        Ok(())
    }
}

impl Eye {
    fn release(&mut self, oldest: usize) -> io::Result<()> {
        (0..oldest).filter_map(|_| self.waiting.pop_front()).try_for_each(|buffer| self.camera.give_back(buffer))
    }
}

impl Feed for Cameras {
    fn next(&mut self, out: &mut RawFrame) -> Result<(), Faults> {
        if self.eyes.is_empty() {
            self.open().map_err(|(fault, trouble)| self.fail(fault, trouble))?;
            self.complaints().for_each(|complaint| log::warn!("camera: {complaint}"));
        }
        let gone = |cameras: &mut Self, error: io::Error| {
            cameras.fail(Faults::CAMERA_ABSENT, format!("the stream stopped: {error}"))
        };
        if self.collect().map_err(|error| gone(self, error))? {
            return Err(Faults::BAD_FRAME);
        }
        if let Some(places) = self.newest_pair() {
            return self.deliver(places, out).map_err(|error| gone(self, error));
        }
        let now = monotonic_time();
        let quiet = self.eyes.iter().map(|eye| now.saturating_sub(eye.last_heard)).max().unwrap_or_default();
        Err(match now.saturating_sub(self.last_frame) {
            _ if quiet > REOPEN_AFTER => self.fail(Faults::CAMERA_SILENT, "no frames come".into()),
            _ if quiet > SILENT_AFTER + Duration::from_secs(1) / self.config.fps.get() => Faults::CAMERA_SILENT,
            waited if waited > 2 * SILENT_AFTER && self.eyes.iter().all(|eye| !eye.waiting.is_empty()) => {
                Faults::UNPAIRED
            }
            _ => Faults::empty(),
        })
    }
}
