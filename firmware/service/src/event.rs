//! What a source gives the loop, and what the loop tells its sinks.

use std::time::Duration;

use anyhow::Result;
use trepang_engine::report::{Animal, Report};
use trepang_footage::{source::StereoImage, stamp::Stamp};
use trepang_vision::image::Picture;

use crate::trunks::FoundTrunks;

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub index: usize,
    pub name: &'a str,
    pub stamp: Stamp,
    pub image: &'a StereoImage,
    /// The image's left and right eyes, each of the rig's size.
    pub eyes: [Picture<'a>; 2],
}

/// A frame that could not be read.
#[derive(Clone, Copy)]
pub struct Skipped<'a> {
    pub index: usize,
    pub name: &'a str,
    pub stamp: Stamp,
    pub cause: &'a str,
}

#[expect(clippy::large_enum_variant, reason = "boxing a frame would allocate in the hot loop")]
pub enum Input<'a> {
    /// With what the detector found in it.
    Frame(Frame<'a>, &'a FoundTrunks),
    Skipped(Skipped<'a>),
    /// There is no frame for now.
    Idle(Stamp),
}

impl Input<'_> {
    pub fn stamp(&self) -> Stamp {
        match self {
            Self::Frame(frame, _) => frame.stamp,
            Self::Skipped(skipped) => skipped.stamp,
            Self::Idle(stamp) => *stamp,
        }
    }
}

pub trait FrameSource {
    /// May wait. `None` once there is no more, or once it has been told to stop.
    fn next_input(&mut self) -> Option<Input<'_>>;

    /// When the input ended.
    fn end(&self) -> Stamp;
}

/// What each stage took for one frame.
#[derive(Clone, Copy, Default)]
pub struct StageTimes {
    pub detector: [Duration; 3],
    pub pipeline: [Duration; 6],
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Frame {
        frame: &'a Frame<'a>,
        report: &'a Report,
        times: &'a StageTimes,
    },
    Skipped(Skipped<'a>),
    /// A stop or a gap has ended every open track.
    Interruption(&'a Report),
    /// The last event, with the tracks that were still open. A sink finishes its work here.
    End {
        stamp: Stamp,
        report: &'a Report,
    },
}

impl<'a> Event<'a> {
    pub fn report(&self) -> Option<&'a Report> {
        match *self {
            Self::Frame { report, .. } | Self::Interruption(report) | Self::End { report, .. } => Some(report),
            Self::Skipped(_) => None,
        }
    }

    /// The tracks that ended with this event.
    pub fn animals(&self) -> &'a [Animal] {
        self.report().map_or(&[], |report| &report.animals)
    }
}

pub trait Sink {
    /// An error ends the loop, but every sink is still told of the end.
    fn accept(&mut self, event: Event) -> Result<()>;
}

/// A sink that was not asked for.
impl<S: Sink> Sink for Option<S> {
    fn accept(&mut self, event: Event) -> Result<()> {
        self.as_mut().map_or(Ok(()), |sink| sink.accept(event))
    }
}
