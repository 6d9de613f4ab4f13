//! A replay's recording.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use trepang_footage::{
    recording::{self, Contents, Writer},
    records::{Losses, StampedFrame, StatusRecord},
};
use trepang_wire::{Faults, Provider, State};

use super::status;
use crate::{
    event::{Event, Sink},
    lock::lock,
};

/// What the recording has left out so far, for the live view to show.
pub type SharedLosses = Arc<Mutex<Losses>>;

/// The record of an event's frame, if it has one. A frame of the recording `input` gets back the name that it had.
pub fn stamped_frame(event: Event, input: Option<&Contents>) -> Option<StampedFrame> {
    let first_name = |index, name: &str| input.map_or_else(|| name.into(), |contents| contents.first_name(index));
    match event {
        Event::Frame { frame, report, .. } => {
            Some(StampedFrame::new(first_name(frame.index, frame.name), frame.stamp, report.faults, &report.sightings))
        }
        Event::Skipped(skipped) => {
            Some(StampedFrame::new(first_name(skipped.index, skipped.name), skipped.stamp, Faults::BAD_FRAME, &[]))
        }
        Event::Interruption(_) | Event::End { .. } => None,
    }
}

pub struct RecordingSink {
    /// `None` once it is finished.
    writer: Option<Writer>,
    input: Option<Contents>,
    input_frames: usize,
    status: StatusRecord,
    pub losses: SharedLosses,
}

impl RecordingSink {
    /// `input` is the contents of what is replayed, if that is a recording too.
    pub fn new(writer: Writer, provider: Provider, input: Option<Contents>, input_frames: usize) -> Self {
        Self { writer: Some(writer), input, input_frames, status: status::first(provider), losses: Arc::default() }
    }

    fn finish(&self, writer: Writer) -> Result<()> {
        let has_every_frame = (self.status.frames + self.status.frames_dropped) as usize == self.input_frames;
        let is_input_whole = !self.input.as_ref().is_some_and(Contents::is_partial);
        // A recording says by its last state whether it holds the whole dive.
        let state = if has_every_frame && is_input_whole { State::Finished } else { State::Stopped };
        let losses = writer.finish(StatusRecord { state, ..self.status })?;
        if losses != Losses::default() {
            log::warn!("the recorder {losses}");
        }
        Ok(())
    }
}

impl Sink for RecordingSink {
    fn accept(&mut self, event: Event) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        status::count(&mut self.status, event);
        if let Some(record) = stamped_frame(event, self.input.as_ref()) {
            let pictures = match event {
                Event::Frame { frame, .. } if writer.takes_pictures() => Some(recording::lossless(frame.image)?),
                Event::Frame { .. } => None,
                // A skipped frame never had a picture, so none was dropped.
                _ => Some(Vec::new()),
            };
            writer.frame(&record, pictures.as_deref());
        }
        if let Some(report) = event.report() {
            writer.animals(report.time_s, &report.animals);
        }
        *lock(&self.losses) = writer.losses;
        if let Event::End { .. } = event
            && let Some(writer) = self.writer.take()
        {
            return self.finish(writer);
        }
        Ok(())
    }
}
