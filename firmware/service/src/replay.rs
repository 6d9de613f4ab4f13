//! Runs every frame of a source through the pipeline and the link.
//!
//! Reading, each finder of trunks, measuring and reporting have a thread each. A fixed pool of slots goes round
//! them, and a stage with no slot waits, so no frame is dropped and memory stays flat.

use std::thread;

use anyhow::{Result, anyhow, ensure};
use trepang_board::Uart;
use trepang_footage::{
    source::{Source, StereoImage},
    stamp::Stamp,
};
use trepang_vision::{camera::Rig, geometry::Size, image::Picture};
use trepang_wire::{Faults, State};

use crate::{
    handoff::{End, handoff},
    lanes::{Lanes, lanes},
    link::Link,
    occlusion::Pace,
    pipeline::{Frame, Pipeline},
    report::Report,
    trunks::{Finder, FoundTrunks, Trunks},
};

/// Besides one for each finder.
const SPARE_SLOTS: usize = 4;

pub enum Event<'a> {
    Frame {
        index: usize,
        name: &'a str,
        stamp: Stamp,
        image: &'a StereoImage,
        left: &'a Picture<'a>,
        report: &'a Report,
    },
    Skipped {
        index: usize,
        name: &'a str,
        stamp: Stamp,
        cause: &'a anyhow::Error,
    },
    /// The tracks that were still open at the end.
    End(&'a Report),
}

#[derive(Default)]
struct Slot {
    index: usize,
    stamp: Stamp,
    image: StereoImage,
    failure: Option<anyhow::Error>,
    subjects: FoundTrunks,
    report: Report,
}

impl Slot {
    fn find_trunks(finder: &mut Finder, slot: &mut Self) {
        if let Some(Ok([left, _])) = slot.failure.is_none().then(|| slot.image.eyes()) {
            finder.find(slot.index, &left, &mut slot.subjects);
        }
    }
}

pub struct Replay {
    finders: Vec<Finder>,
    pipeline: Pipeline,
    eye: Size,
    frames_per_second: f64,
    /// When the latest frame gives way to the next.
    end_s: f64,
    link: Option<Link<Uart>>,
    /// A line that fails costs no results on the desk; it is reported at the end.
    line_failure: Option<std::io::Error>,
}

impl Replay {
    pub fn new(rig: Rig, trunks: Trunks, frames_per_second: f64, mut link: Option<Link<Uart>>) -> Result<Self> {
        if let Some(link) = &mut link {
            (link.status.provider, link.status.state) = (trunks.provider(), State::Measuring);
        }
        let pipeline = Pipeline::new(rig, trunks.checks, Pace::Replay)?;
        let finders = std::iter::once(trunks.finder).chain(trunks.twins).collect();
        Ok(Self { finders, pipeline, eye: rig.size, frames_per_second, end_s: 0.0, link, line_failure: None })
    }

    /// `watch` is told of each frame in order. If it fails, no more frames are read, but it is still told of those
    /// already on their way, and of the end, so that it misses no animal.
    pub fn run(mut self, source: &mut dyn Source, mut watch: impl FnMut(Event) -> Result<()> + Send) -> Result<()> {
        let (names, eye) = (source.names(), self.eye);
        let slots = self.finders.len() + SPARE_SLOTS;
        let [(to_reader, empty), (to_watcher, measured)] = [(); 2].map(|()| handoff(slots));
        for _ in 0..slots {
            to_reader.give(Slot::default());
        }
        let watched = thread::scope(|scope| {
            let (to_finders, read) = lanes(scope, std::mem::take(&mut self.finders), slots, Slot::find_trunks);
            scope.spawn(|| read_frames(source, names.len(), eye, empty, to_finders));
            let watcher = scope.spawn(|| watch_frames(&names, &mut watch, measured, to_reader));
            self.measure_frames(read, to_watcher);
            watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let (mut report, end_s) = (Report::new(), self.end_s);
        self.pipeline.finish(end_s, &mut report);
        let watched = watched.and(watch(Event::End(&report)));
        self.use_link(|link| {
            link.publish_animals(&report);
            link.close(end_s)
        });
        watched?;
        self.pipeline.condition()?;
        self.line_failure.map_or(Ok(()), |error| Err(anyhow!(error).context("the serial line failed")))
    }

    fn measure_frames(&mut self, read: Lanes<Slot>, measured: End<Slot>) {
        for mut slot in read {
            slot.stamp = slot.image.stamp.unwrap_or_else(|| Stamp {
                time_s: slot.image.time.map_or(slot.index as f64 / self.frames_per_second, |time| time.time_s),
                frameless_s: slot.image.time.map_or(0.0, |time| time.frameless_s),
                transect: self.link.as_ref().map_or(0, |link| link.status.transect),
                ..Stamp::default()
            });
            let time_s = slot.stamp.time_s;
            self.end_s = time_s + 1.0 / self.frames_per_second;
            let eyes = slot.failure.is_none().then(|| slot.image.eyes().ok()).flatten();
            if let Some(eyes) = eyes {
                self.pipeline.process(&Frame { time_s, eyes }, &slot.subjects, &mut slot.report);
            }
            self.use_link(|link| {
                if eyes.is_some() {
                    link.publish(&slot.report)
                } else {
                    link.drop_frames(1, Faults::BAD_FRAME)
                }
                link.pump(time_s)
            });
            if !measured.give(slot) {
                break;
            }
        }
    }

    fn use_link(&mut self, action: impl FnOnce(&mut Link<Uart>) -> std::io::Result<()>) {
        if let Some(Err(error)) = self.link.as_mut().map(action) {
            (self.link, self.line_failure) = (None, Some(error));
        }
    }
}

fn read_frames(source: &mut dyn Source, count: usize, eye: Size, empty: End<Slot>, mut read: Lanes<Slot>) {
    for (index, mut slot) in (0..count).zip(empty) {
        let outcome = source.read(index, &mut slot.image).and_then(|()| {
            let found = slot.image.eyes()?[0].size();
            ensure!(found == eye, "its eyes are {found}, not {eye}");
            Ok(())
        });
        (slot.index, slot.failure) = (index, outcome.err());
        if !read.give(slot) {
            break;
        }
    }
}

fn watch_frames(
    names: &[String],
    watch: &mut impl FnMut(Event) -> Result<()>,
    measured: End<Slot>,
    empty: End<Slot>,
) -> Result<()> {
    let mut empty = Some(empty);
    let mut outcome = Ok(());
    for slot in measured {
        let Slot { index, stamp, ref image, ref report, .. } = slot;
        let name = &names[index];
        let watched = match &slot.failure {
            Some(cause) => watch(Event::Skipped { index, name, stamp, cause }),
            None => watch(Event::Frame { index, name, stamp, image, left: &image.eyes()?[0], report }),
        };
        outcome = outcome.and(watched);
        if outcome.is_err() {
            // With no more slots to fill, the reader ends.
            empty = None;
        }
        if let Some(empty) = &empty {
            empty.give(slot);
        }
    }
    outcome
}
