//! Times the pipeline on a simulated scene, stage by stage as the vehicle runs it and all at once as a replay does.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use trepang_board::{Uart, camera::PixelFormat};
use trepang_footage::{
    decode::Jpeg,
    source::{Source, StereoImage},
};
use trepang_service::{
    allocations,
    link::Link,
    live::feed::raw_format,
    occlusion::Pace,
    pipeline::{Frame, Pipeline},
    replay::{Event, Replay},
    report::Report,
    trunks::{Finder, FoundTrunks, Trunks},
};
use trepang_vision::{camera::Rig, geometry::Size, image::Layout};

use crate::simulator::{Dive, camera_bytes};

pub const STAGES: [&str; 11] = [
    "decode",
    "letterbox",
    "inference",
    "boxes",
    "frame checks",
    "second look",
    "stereo",
    "refiner",
    "occlusion",
    "tracks",
    "wire",
];
/// The stages that only run a network.
pub const NETWORKS: [usize; 3] = [2, 5, 7];
const TAKES: usize = 8;
const WARM_UP: usize = 8;
const FRAMES_PER_SECOND: f64 = 15.0;

/// A few frames as a camera would send them, played to and fro.
pub struct Footage {
    rig: Rig,
    format: PixelFormat,
    takes: Vec<Vec<u8>>,
    frames: usize,
    jpeg: Jpeg,
}

#[derive(Default)]
pub struct LiveTimes {
    /// A row a frame, in the order of [`STAGES`].
    pub frames: Vec<[Duration; STAGES.len()]>,
    pub bare_inference: Vec<Duration>,
    pub lengths: usize,
    pub allocations: usize,
}

impl Footage {
    pub fn film(eye: Size, format: PixelFormat, animals: usize, frames: usize) -> Result<Self> {
        let dive = Dive::new(1, TAKES, 60.0, eye)?.with_crowd(animals);
        let (mut film, mut image) = (dive.film(), StereoImage::default());
        let take = |index| film.read(index, &mut image).and_then(|()| camera_bytes(&image, format));
        let takes = (0..TAKES).map(take).collect::<Result<_>>()?;
        Ok(Self { rig: dive.calibrated_rig()?, format, takes, frames: WARM_UP + frames, jpeg: Jpeg::new(true)? })
    }

    pub fn bytes_held(&self) -> usize {
        self.takes.iter().map(Vec::len).sum()
    }

    /// One frame at a time, so that a frame's time is its latency.
    pub fn time_live(&mut self, trunks: Trunks) -> Result<LiveTimes> {
        let (mut finder, mut pipeline) = (trunks.finder, Pipeline::new(self.rig, trunks.checks, Pace::Live)?);
        let mut link = Link::new(Uart::connect("/dev/null".as_ref(), 115_200)?, 115_200, 1);
        let (mut image, mut subjects, mut report) = (StereoImage::default(), FoundTrunks::default(), Report::new());
        let (mut times, mut allocated) =
            (LiveTimes { frames: Vec::with_capacity(self.frames), ..LiveTimes::default() }, 0);
        for index in 0..self.frames {
            let (started, time_s) = (Instant::now(), index as f64 / FRAMES_PER_SECOND);
            self.read(index, &mut image)?;
            // The vehicle reads a raw frame where it lies, and its capture thread has made the copy.
            let (decode, eyes) = (started.elapsed() * u32::from(self.format == PixelFormat::Mjpeg), image.eyes()?);
            finder.find(index, &eyes[0], &mut subjects);
            pipeline.process(&Frame { time_s, eyes }, &subjects, &mut report);
            let sending = Instant::now();
            link.publish(&report);
            link.pump(time_s)?;
            let ([letterbox, inference, boxes], [checks, second_look, stereo, refiner, occlusion, tracks]) =
                (subjects.times, pipeline.times);
            if index < WARM_UP {
                allocated = allocations::count();
                continue;
            }
            times.frames.push([
                decode,
                letterbox,
                inference,
                boxes,
                checks,
                second_look,
                stereo,
                refiner,
                occlusion,
                tracks,
                sending.elapsed(),
            ]);
            times.lengths += report.sightings.iter().filter(|sighting| sighting.view.is_ok()).count();
        }
        times.allocations = allocations::count() - allocated;
        drop(pipeline);
        if let Finder::Network { detector, .. } = &mut finder {
            times.bare_inference =
                (0..times.frames.len().min(100)).map(|_| detector.infer()).collect::<Result<_, _>>()?;
        }
        Ok(times)
    }

    /// The time from one frame to the next, with every stage overlapped.
    pub fn time_replay(&mut self, trunks: Trunks) -> Result<Duration> {
        let mut done = Vec::with_capacity(self.frames);
        Replay::new(self.rig, trunks, FRAMES_PER_SECOND, None)?.run(self, |event| {
            done.extend(matches!(event, Event::Frame { .. }).then(Instant::now));
            Ok(())
        })?;
        let (first, last) = done.get(WARM_UP - 1).zip(done.last()).context("no frame was replayed")?;
        Ok((*last - *first) / (done.len() - WARM_UP).max(1) as u32)
    }
}

impl Source for Footage {
    fn names(&self) -> Vec<String> {
        (0..self.frames).map(|index| index.to_string()).collect()
    }

    fn read(&mut self, index: usize, out: &mut StereoImage) -> Result<()> {
        let bytes = &self.takes[(index % (2 * TAKES - 2)).abs_diff(TAKES - 1)];
        out.side_by_side = true;
        let Some(format) = raw_format(self.format) else {
            return self.jpeg.decode(bytes, &mut out.images[0]);
        };
        let both = Size::new(2 * self.rig.size.width, self.rig.size.height);
        out.images[0].reshape(Layout::packed(both, format)).copy_from_slice(bytes);
        Ok(())
    }
}
