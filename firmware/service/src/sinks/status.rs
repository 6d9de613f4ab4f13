//! A replay's status, which is counted from its events.

use trepang_footage::records::StatusRecord;
use trepang_wire::{Faults, Provider, State};

use crate::event::Event;

pub fn first(provider: Provider) -> StatusRecord {
    StatusRecord { state: State::Measuring, provider, ..StatusRecord::default() }
}

pub fn count(status: &mut StatusRecord, event: Event) {
    match event {
        Event::Frame { frame, report, .. } => {
            status.frames += 1;
            status.stamp = frame.stamp;
            status.faults = report.faults;
        }
        Event::Skipped(skipped) => {
            status.frames_dropped += 1;
            status.stamp = skipped.stamp;
            status.faults = Faults::BAD_FRAME;
        }
        Event::Interruption(_) => {}
        Event::End { stamp, .. } => {
            status.stamp = stamp;
            status.state = State::Finished;
        }
    }
    for animal in event.animals() {
        status.animals += 1;
        status.measured += u32::from(animal.estimate.is_some());
    }
}
