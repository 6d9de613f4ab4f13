//! The way from capture to measuring. It holds one frame: a newer one replaces it, and the older is counted as lost.

use std::{
    sync::{Condvar, Mutex, PoisonError},
    time::Duration,
};

use trepang_vision::geometry::Size;

use super::feed::RawFrame;
use crate::lock::lock;

pub enum Arrival {
    Frame,
    Nothing,
    /// No more frames will come.
    Closed,
}

struct Slot {
    frame: RawFrame,
    is_untaken: bool,
    is_closed: bool,
}

pub struct Newest {
    slot: Mutex<Slot>,
    changed: Condvar,
}

impl Newest {
    pub fn new(eye: Size) -> Self {
        let slot = Slot { frame: RawFrame::new(eye), is_untaken: false, is_closed: false };
        Self { slot: Mutex::new(slot), changed: Condvar::new() }
    }

    /// Leaves `frame` with spare memory to fill next.
    pub fn put(&self, frame: &mut RawFrame) {
        let mut slot = lock(&self.slot);
        if slot.is_untaken {
            frame.lost_before = frame.lost_before.saturating_add(slot.frame.lost_before).saturating_add(1);
        }
        std::mem::swap(&mut slot.frame, frame);
        slot.is_untaken = true;
        self.changed.notify_one();
    }

    /// The frame that it holds can still be taken.
    pub fn close(&self) {
        lock(&self.slot).is_closed = true;
        self.changed.notify_one();
    }

    pub fn take(&self, frame: &mut RawFrame, patience: Duration) -> Arrival {
        let is_empty = |slot: &mut Slot| !slot.is_untaken && !slot.is_closed;
        let waited = self.changed.wait_timeout_while(lock(&self.slot), patience, is_empty);
        let (mut slot, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if slot.is_untaken {
            std::mem::swap(&mut slot.frame, frame);
            slot.is_untaken = false;
            Arrival::Frame
        } else if slot.is_closed {
            Arrival::Closed
        } else {
            Arrival::Nothing
        }
    }
}
