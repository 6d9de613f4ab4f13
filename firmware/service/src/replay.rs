//! Stored footage as the loop's source, with every frame measured.
//!
//! Reading and each copy of the detector have a thread of their own, and work ahead of the loop. A fixed pool of
//! slots goes round them, and a stage with no slot waits, so no frame is dropped and memory stays flat.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
    thread,
};

use anyhow::Result;
use jiff::Timestamp;
use trepang_footage::{
    clock::FootageClock,
    source::{Source, StereoImage},
    stamp::{self, Stamp},
};
use trepang_vision::{camera::Rig, geometry::Size};

use crate::{
    event::{Frame, FrameSource, Input, Sink, Skipped},
    handoff::{End, handoff},
    lanes::{Lanes, lanes},
    measuring::measure,
    occlusion::Pace,
    pipeline::Pipeline,
    trunks::{Finder, FoundTrunks, Trunks},
};

/// Besides one for each detector: one being read, one being measured, and one that waits between them.
const SPARE_SLOTS: usize = 3;

pub struct Replay {
    rig: Rig,
    frames_per_second: f64,
    /// When time zero was, in place of what the footage says.
    pub start: Option<Timestamp>,
    /// The transect that a controller has named, for frames that do not have their own.
    pub transect: Arc<AtomicU16>,
    /// Asked before each frame.
    pub should_stop: fn() -> bool,
}

impl Replay {
    pub fn new(rig: Rig, frames_per_second: f64) -> Self {
        Self { rig, frames_per_second, start: None, transect: Arc::default(), should_stop: || false }
    }

    pub fn run(&self, footage: &mut dyn Source, trunks: Trunks, sinks: &mut [&mut dyn Sink]) -> Result<()> {
        let mut pipeline = Pipeline::new(self.rig, trunks.checks, Pace::Replay)?;
        let finders: Vec<_> = std::iter::once(trunks.finder).chain(trunks.twins).collect();
        let slots = finders.len() + SPARE_SLOTS;
        let (to_reader, empty) = handoff(slots);
        for _ in 0..slots {
            to_reader.give(Slot::default());
        }
        let names = footage.names();
        let (count, eye) = (names.len(), self.rig.size);
        thread::scope(|scope| {
            let (to_finders, ready) = lanes(scope, finders, slots, Slot::detect);
            scope.spawn(move || read_frames(footage, count, eye, empty, to_finders));
            let clock = FootageClock::new(self.frames_per_second);
            let mut source = StoredFrames { replay: self, names, ready, to_reader, current: None, clock, latest: None };
            measure(&mut source, &mut pipeline, sinks)
        })
    }
}

#[derive(Default)]
struct Slot {
    index: usize,
    image: StereoImage,
    /// Why it could not be read.
    failure: Option<String>,
    detections: FoundTrunks,
}

impl Slot {
    fn detect(finder: &mut Finder, slot: &mut Self) {
        if slot.failure.is_none()
            && let Ok([left, _]) = slot.image.eyes()
        {
            finder.find(slot.index, &left, &mut slot.detections);
        }
    }
}

fn read_frames(footage: &mut dyn Source, count: usize, eye: Size, empty: End<Slot>, mut to_finders: Lanes<Slot>) {
    for (index, mut slot) in (0..count).zip(empty) {
        let outcome = footage.read_sized(index, eye, &mut slot.image);
        slot.index = index;
        slot.failure = outcome.err().map(|cause| format!("{cause:#}"));
        if !to_finders.give(slot) {
            break;
        }
    }
}

struct StoredFrames<'a> {
    replay: &'a Replay,
    names: Vec<String>,
    ready: Lanes<Slot>,
    to_reader: End<Slot>,
    /// The slot that the loop is looking at.
    current: Option<Slot>,
    clock: FootageClock,
    latest: Option<Stamp>,
}

impl StoredFrames<'_> {
    fn stamp(&mut self, slot: &Slot) -> Stamp {
        let mut stamp = self.clock.stamp(slot.index, &slot.image);
        if slot.image.stamp.is_none() {
            stamp.transect = self.replay.transect.load(Relaxed);
        }
        if let Some(start) = self.replay.start {
            stamp.utc = stamp::later(start, stamp.time_s);
        }
        stamp
    }
}

impl FrameSource for StoredFrames<'_> {
    fn next_input(&mut self) -> Option<Input<'_>> {
        if let Some(used) = self.current.take() {
            self.to_reader.give(used);
        }
        let slot = self.ready.next()?;
        // Asked after the wait, since Ctrl-C also ends ffmpeg, and the frames that it then fails to give are not bad.
        if (self.replay.should_stop)() {
            return None;
        }
        let stamp = self.stamp(&slot);
        self.latest = Some(stamp);
        let Slot { index, ref image, ref failure, ref detections } = *self.current.insert(slot);
        let name = self.names.get(index)?;
        Some(match failure {
            Some(cause) => Input::Skipped(Skipped { index, name, stamp, cause }),
            None => Input::Frame(Frame { index, name, stamp, image, eyes: image.eyes().ok()? }, detections),
        })
    }

    /// When the latest frame gives way to the next.
    fn end(&self) -> Stamp {
        let Some(latest) = self.latest else { return Stamp::default() };
        let time_s = latest.time_s + 1.0 / self.replay.frames_per_second;
        let utc = latest.utc.and_then(|utc| stamp::later(utc, time_s - latest.time_s));
        Stamp { time_s, utc, ..latest }
    }
}
