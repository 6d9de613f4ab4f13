//! Times the pipeline on a simulated scene, stage by stage as the vehicle runs it and all at once as a replay does.

use std::{
    cell::Cell,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use trepang_board::{Uart, camera::PixelFormat};
use trepang_footage::{
    decode::Jpeg,
    source::{Source, StereoImage},
    stamp::Stamp,
};
use trepang_service::{
    allocations,
    event::{Event, Frame, FrameSource, Input, Sink},
    link::Link,
    live::feed::raw_format,
    measuring::measure,
    occlusion::Pace,
    pipeline::Pipeline,
    replay::Replay,
    sinks::SerialSink,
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
const BAUD: u32 = 115_200;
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
        let link = Link::new(Uart::connect("/dev/null".as_ref(), BAUD)?, BAUD, 1);
        let decode = Cell::default();
        let mut stopwatch = Stopwatch {
            serial: SerialSink::new(link, trunks.provider(), Arc::default()),
            decode: &decode,
            times: LiveTimes { frames: Vec::with_capacity(self.frames), ..LiveTimes::default() },
            allocations_when_warm: 0,
        };
        let mut pipeline = Pipeline::new(self.rig, trunks.checks, Pace::Live)?;
        let mut source = OneAtATime {
            footage: self,
            finder: trunks.finder,
            next_index: 0,
            image: StereoImage::default(),
            detections: FoundTrunks::default(),
            decode: &decode,
            failure: None,
        };
        measure(&mut source, &mut pipeline, &mut [&mut stopwatch])?;
        source.failure.map_or(Ok(()), Err)?;
        // Its other threads must not compete with bare inference.
        drop(pipeline);
        let mut times = stopwatch.times;
        if let Finder::Network { detector, .. } = &mut source.finder {
            times.bare_inference =
                (0..times.frames.len().min(100)).map(|_| detector.infer()).collect::<Result<_, _>>()?;
        }
        Ok(times)
    }

    /// The time from one frame to the next, with every stage overlapped.
    pub fn time_replay(&mut self, trunks: Trunks) -> Result<Duration> {
        let mut finishes = Finishes(Vec::with_capacity(self.frames));
        Replay::new(self.rig, FRAMES_PER_SECOND).run(self, trunks, &mut [&mut finishes])?;
        let Finishes(done) = finishes;
        let (first, last) = done.get(WARM_UP - 1).zip(done.last()).context("no frame was replayed")?;
        Ok((*last - *first) / (done.len() - WARM_UP).max(1) as u32)
    }
}

/// A source that decodes and detects on the loop's own thread, as the vehicle's does, but never waits.
struct OneAtATime<'a> {
    footage: &'a mut Footage,
    finder: Finder,
    next_index: usize,
    image: StereoImage,
    detections: FoundTrunks,
    /// What the latest frame took to decode.
    decode: &'a Cell<Duration>,
    failure: Option<anyhow::Error>,
}

impl OneAtATime<'_> {
    fn next_stamp(&self) -> Stamp {
        Stamp { time_s: self.next_index as f64 / FRAMES_PER_SECOND, ..Stamp::default() }
    }
}

impl FrameSource for OneAtATime<'_> {
    fn next_input(&mut self) -> Option<Input<'_>> {
        let index = self.next_index;
        if index == self.footage.frames {
            return None;
        }
        let stamp = self.next_stamp();
        self.next_index += 1;
        let started = Instant::now();
        if let Err(error) = self.footage.read_sized(index, self.footage.rig.size, &mut self.image) {
            self.failure = Some(error);
            return None;
        }
        // The vehicle reads a raw frame where it lies, and its capture thread has made the copy.
        if self.footage.format == PixelFormat::Mjpeg {
            self.decode.set(started.elapsed());
        }
        let eyes = self.image.eyes().ok()?;
        self.finder.find(index, &eyes[0], &mut self.detections);
        Some(Input::Frame(Frame { index, name: "", stamp, image: &self.image, eyes }, &self.detections))
    }

    fn end(&self) -> Stamp {
        self.next_stamp()
    }
}

/// A sink that sends each frame's packets, and notes what that and every earlier stage took.
struct Stopwatch<'a> {
    serial: SerialSink,
    decode: &'a Cell<Duration>,
    times: LiveTimes,
    allocations_when_warm: usize,
}

impl Sink for Stopwatch<'_> {
    fn accept(&mut self, event: Event) -> Result<()> {
        let sending = Instant::now();
        self.serial.accept(event)?;
        let wire = sending.elapsed();
        let Event::Frame { frame, report, times } = event else { return Ok(()) };
        if frame.index < WARM_UP {
            self.allocations_when_warm = allocations::count();
            return Ok(());
        }
        let decode = self.decode.get();
        let [letterbox, inference, boxes] = times.detector;
        let [checks, second_look, stereo, refiner, occlusion, tracks] = times.pipeline;
        let row = [decode, letterbox, inference, boxes, checks, second_look, stereo, refiner, occlusion, tracks, wire];
        self.times.frames.push(row);
        self.times.lengths += report.sightings.iter().filter(|sighting| sighting.view.is_ok()).count();
        self.times.allocations = allocations::count() - self.allocations_when_warm;
        Ok(())
    }
}

/// A sink that notes when each frame was done.
struct Finishes(Vec<Instant>);

impl Sink for Finishes {
    fn accept(&mut self, event: Event) -> Result<()> {
        if let Event::Frame { .. } = event {
            self.0.push(Instant::now());
        }
        Ok(())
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
