//! The newest captured frame as the loop's source.

use std::{fmt::Write, thread::sleep, time::Duration};

use anyhow::Result;
use trepang_footage::{
    source::StereoImage,
    stamp::{GAP_S, Stamp},
};
use trepang_wire::Faults;

use super::{
    feed::{RawFrame, Unpacker},
    newest::Arrival,
    shared::Shared,
};
use crate::{
    event::{Frame, FrameSource, Input, Skipped},
    trunks::{Finder, FoundTrunks},
};

/// The longest that the loop waits before it comes round again.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct LiveFrames<'a> {
    shared: &'a Shared,
    is_stored: bool,
    finder: Finder,
    unpacker: Unpacker,
    raw: RawFrame,
    image: StereoImage,
    detections: FoundTrunks,
    frames: usize,
    /// The latest frame's index, as text.
    name: heapless::String<20>,
    /// When the latest frame was taken up. `None` from an interruption until the next frame.
    latest_frame_s: Option<f64>,
    /// How many interruptions the stored footage has had so far.
    played_interruptions: u32,
}

impl<'a> LiveFrames<'a> {
    pub fn new(finder: Finder, is_stored: bool, shared: &'a Shared) -> Result<Self> {
        let camera = &shared.config.camera;
        let mut raw = RawFrame::new(camera.eye_size);
        // What came while the models loaded is old, and was not dropped for want of speed.
        shared.newest.take(&mut raw, Duration::ZERO);
        Ok(Self {
            shared,
            is_stored,
            finder,
            unpacker: Unpacker::new(camera)?,
            raw,
            image: StereoImage::with_room_for(camera.eye_size),
            detections: FoundTrunks::default(),
            frames: 0,
            name: heapless::String::new(),
            latest_frame_s: None,
            played_interruptions: 0,
        })
    }

    fn stamp(&self, time_s: f64) -> Stamp {
        self.shared.status().stamp(time_s, self.shared.now_s())
    }

    fn idle(&self) -> Input<'static> {
        Input::Idle(self.stamp(self.shared.now_s()))
    }

    /// How long a hot board must still rest before its next frame.
    fn rest(&self, now_s: f64) -> Option<Duration> {
        let interval_s = 1.0 / f64::from(self.shared.config.thermal.hot_fps.get());
        let rest_s = self.latest_frame_s? + interval_s - now_s;
        (rest_s > 0.0 && self.shared.status().is_hot).then(|| Duration::from_secs_f64(rest_s))
    }

    /// Makes the loop end its open tracks, so that they are sent now and not when frames return.
    fn interrupt(&mut self) {
        if self.latest_frame_s.take().is_some() {
            let mut status = self.shared.status();
            status.interruptions = status.interruptions.wrapping_add(1);
        }
    }

    fn interrupt_if_gap(&mut self, now_s: f64) {
        let is_late = self.latest_frame_s.is_some_and(|latest_s| now_s - latest_s > GAP_S);
        // Stored footage may have a low rate or be slow to read, and says itself when a wait is a gap.
        let is_missing = !self.is_stored || self.shared.status().standing.intersects(Faults::CAPTURE);
        if is_late && is_missing {
            self.interrupt();
        }
    }

    /// Stored footage keeps the stops and gaps that it was filmed with, however short.
    fn interrupt_as_played(&mut self) {
        if let Some(played) = self.image.stamp
            && played.interruptions != self.played_interruptions
        {
            self.played_interruptions = played.interruptions;
            self.interrupt();
        }
    }

    fn take_up_frame(&mut self, now_s: f64) -> Option<Input<'_>> {
        self.shared.outbox.drop_frames(self.raw.lost_before, Faults::empty());
        let index = self.frames;
        let time_s = self.shared.seconds(self.raw.time);
        self.name.clear();
        write!(self.name, "{index}").ok();
        if self.unpacker.unpack(&mut self.raw, &mut self.image).is_none() {
            self.interrupt_if_gap(now_s);
            let cause = "it is short, damaged or of another size";
            return Some(Input::Skipped(Skipped { index, name: &self.name, stamp: self.stamp(time_s), cause }));
        }
        self.interrupt_as_played();
        self.frames += 1;
        self.latest_frame_s = Some(self.shared.now_s());
        let eyes = self.image.eyes().ok()?;
        self.finder.find(index, &eyes[0], &mut self.detections);
        let frame = Frame { index, name: &self.name, stamp: self.stamp(time_s), image: &self.image, eyes };
        Some(Input::Frame(frame, &self.detections))
    }
}

impl FrameSource for LiveFrames<'_> {
    fn next_input(&mut self) -> Option<Input<'_>> {
        if self.shared.is_stopping() {
            return None;
        }
        let now_s = self.shared.now_s();
        self.shared.status().heartbeats.measuring_s = Some(now_s);
        if let Some(rest) = self.rest(now_s) {
            sleep(rest.min(PATIENCE));
            return Some(self.idle());
        }
        let arrival = self.shared.newest.take(&mut self.raw, PATIENCE);
        let is_stopped = self.shared.status().is_stopped;
        match arrival {
            Arrival::Closed => return None,
            _ if is_stopped => self.interrupt(),
            Arrival::Nothing => self.interrupt_if_gap(now_s),
            Arrival::Frame => return self.take_up_frame(now_s),
        }
        Some(self.idle())
    }

    fn end(&self) -> Stamp {
        self.stamp(self.shared.now_s())
    }
}
