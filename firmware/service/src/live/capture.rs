//! The thread that takes frames from the feed.

use std::{thread::sleep, time::Duration};

use trepang_wire::Faults;

use super::{
    feed::{Feed, RawFrame},
    shared::Shared,
};
use crate::allocations;

const TICK: Duration = Duration::from_millis(10);

pub fn run(mut feed: Box<dyn Feed>, shared: &Shared) {
    let mut frame = RawFrame::new(shared.config.camera.eye_size);
    match feed.stored_rate() {
        // Reading files allocates, and is no part of the vehicle's path.
        Some(_) => wait_for_models(shared),
        None => allocations::watch_this_thread(),
    }
    while !shared.is_stopping() && !feed.has_ended() {
        match feed.next(&mut frame) {
            Ok(()) => {
                shared.newest.put(&mut frame);
                shared.status().standing -= Faults::CAPTURE;
            }
            Err(Faults::BAD_FRAME) => shared.outbox.drop_frames(1, Faults::BAD_FRAME),
            Err(faults) if faults.is_empty() => {}
            Err(faults) => shared.status().standing = faults,
        }
        shared.status().heartbeats.capture_s = shared.now_s();
    }
    shared.newest.close();
}

/// Stored footage can wait, and would otherwise lose its start.
fn wait_for_models(shared: &Shared) {
    while !shared.is_stopping() && shared.status().is_loading() {
        shared.status().heartbeats.capture_s = shared.now_s();
        sleep(TICK);
    }
}
