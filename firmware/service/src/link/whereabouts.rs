//! What the controller has said about where the vehicle is.

use heapless::Deque;
use trepang_footage::stamp::Fix;

/// A position older than this no longer says where the vehicle is.
const FIX_LASTS_S: f64 = 3.0;

#[derive(Clone, Default)]
pub struct Whereabouts {
    /// When each of the latest 16 transects began. When full, the oldest is forgotten.
    transects: Deque<(f64, u16), 16>,
    /// The latest position, and when it came.
    fix: Option<(Fix, f64)>,
}

impl Whereabouts {
    pub(super) fn begin_transect(&mut self, number: u16, now_s: f64) {
        if self.transects.is_full() {
            self.transects.pop_front();
        }
        self.transects.push_back((now_s, number)).ok();
    }

    pub(super) fn set_fix(&mut self, fix: Fix, now_s: f64) {
        self.fix = Some((fix, now_s));
    }

    /// The transect that the vehicle was on at a recent time.
    pub fn transect(&self, time_s: f64) -> u16 {
        self.transects.iter().rfind(|(began_s, _)| *began_s <= time_s).map_or(0, |(_, number)| *number)
    }

    pub fn fix(&self, time_s: f64) -> Option<Fix> {
        self.fix.filter(|(_, came_s)| (time_s - came_s).abs() <= FIX_LASTS_S).map(|(fix, _)| fix)
    }
}
