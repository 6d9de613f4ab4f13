//! What viewers are told.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use heapless::HistoryBuf;
use trepang_engine::report::Animal;
use trepang_footage::records::StatusRecord;

/// With no request for this long, nobody is watching.
const ATTENTION: Duration = Duration::from_secs(3);

/// It is locked only to copy from it or to it.
#[derive(Clone, Default)]
pub struct Latest {
    pub status: StatusRecord,
    /// The last ten. When full, the oldest is forgotten.
    pub animals: HistoryBuf<Animal, 10>,
    /// A number that rises, and the frame as JSON.
    pub painted: (u64, Arc<str>),
    pub asked: Option<Instant>,
}

impl Latest {
    pub fn is_watched(&self) -> bool {
        self.asked.is_some_and(|asked| asked.elapsed() < ATTENTION)
    }
}
