//! Runs a slow sink on a thread of its own, beside the loop.
//!
//! Two copies of an event can be on their way. With both in use the loop waits, so nothing is dropped.

use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use trepang_engine::report::Report;
use trepang_footage::{source::StereoImage, stamp::Stamp};

use crate::{
    event::{Event, Frame, Sink, Skipped, StageTimes},
    handoff::{End, handoff},
};

const COPIES: usize = 2;

#[derive(Clone, Copy, Default)]
enum Kind {
    Frame(StageTimes),
    Skipped,
    #[default]
    Interruption,
    End,
}

/// An event that owns its memory. Which fields are in use depends on its kind.
#[derive(Default)]
struct EventCopy {
    kind: Kind,
    index: usize,
    name: String,
    stamp: Stamp,
    image: StereoImage,
    cause: String,
    report: Report,
    /// What the sink made of it, on the way back.
    failure: Option<anyhow::Error>,
}

impl EventCopy {
    fn fill(&mut self, event: Event) {
        if let Some(report) = event.report() {
            self.report.copy_from(report);
        }
        match event {
            Event::Frame { frame, times, .. } => {
                self.kind = Kind::Frame(*times);
                self.label(frame.index, frame.name, frame.stamp);
                self.image.copy_from(frame.image);
            }
            Event::Skipped(skipped) => {
                self.kind = Kind::Skipped;
                self.label(skipped.index, skipped.name, skipped.stamp);
                skipped.cause.clone_into(&mut self.cause);
            }
            Event::Interruption(_) => self.kind = Kind::Interruption,
            Event::End { stamp, .. } => {
                self.kind = Kind::End;
                self.stamp = stamp;
            }
        }
    }

    fn label(&mut self, index: usize, name: &str, stamp: Stamp) {
        self.index = index;
        name.clone_into(&mut self.name);
        self.stamp = stamp;
    }

    fn tell(&self, sink: &mut impl Sink) -> Result<()> {
        let Self { index, ref name, stamp, ref image, ref cause, ref report, .. } = *self;
        match &self.kind {
            Kind::Frame(times) => {
                let frame = Frame { index, name, stamp, image, eyes: image.eyes()? };
                sink.accept(Event::Frame { frame: &frame, report, times })
            }
            Kind::Skipped => sink.accept(Event::Skipped(Skipped { index, name, stamp, cause })),
            Kind::Interruption => sink.accept(Event::Interruption(report)),
            Kind::End => sink.accept(Event::End { stamp, report }),
        }
    }
}

/// The sink's failures come out up to two events late, and at the end at the latest.
pub struct Background {
    name: &'static str,
    queue: End<EventCopy>,
    returned: End<EventCopy>,
    /// `None` once it has ended.
    thread: Option<JoinHandle<()>>,
}

impl Background {
    pub fn start(name: &'static str, mut sink: impl Sink + Send + 'static) -> Result<Self> {
        let (queue, waiting) = handoff::<EventCopy>(COPIES);
        let (done, returned) = handoff(COPIES);
        for _ in 0..COPIES {
            done.give(EventCopy::default());
        }
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            for mut copy in waiting {
                copy.failure = copy.tell(&mut sink).err();
                let is_last = matches!(copy.kind, Kind::End);
                done.give(copy);
                if is_last {
                    break;
                }
            }
        })?;
        Ok(Self { name, queue, returned, thread: Some(thread) })
    }

    /// Waits for the sink to finish, and gives the first failure that has not yet come out.
    fn join(&mut self) -> Result<()> {
        if let Some(thread) = self.thread.take() {
            thread.join().ok().with_context(|| format!("the {} failed", self.name))?;
        }
        self.returned.find_map(|copy| copy.failure).map_or(Ok(()), Err)
    }
}

impl Sink for Background {
    fn accept(&mut self, event: Event) -> Result<()> {
        let mut copy = self.returned.next().with_context(|| format!("the {} failed", self.name))?;
        let earlier = copy.failure.take().map_or(Ok(()), Err);
        copy.fill(event);
        self.queue.give(copy);
        match event {
            Event::End { .. } => earlier.and(self.join()),
            _ => earlier,
        }
    }
}
