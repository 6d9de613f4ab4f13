//! Runs O2RNet on a thread of its own, one picture at a time.

use std::thread::{self, JoinHandle};

use anyhow::Result;
use trepang_infer::{Detection, Detector, MAX_DETECTIONS};
use trepang_vision::{geometry::Size, image::Snapshot};

use super::Pace;
use crate::handoff::{End, handoff};

const LEAST_SCORE: f32 = 0.1;
/// Where cores are short, live frames come first.
const NICENESS: i32 = 5;

/// There is one. Whoever holds it fills it.
pub struct Job {
    pub picture: Snapshot,
    pub found: Vec<Detection>,
    pub failed: bool,
}

pub struct Worker {
    requests: Option<End<Job>>,
    pub answers: End<Job>,
    thread: Option<JoinHandle<()>>,
}

impl Job {
    pub fn new(eye: Size) -> Self {
        Self { picture: Snapshot::with_room_for(eye), found: Vec::with_capacity(MAX_DETECTIONS), failed: false }
    }
}

impl Worker {
    pub fn start(mut detector: Detector, pace: Pace) -> Result<Self> {
        let [(requests, asked), (answering, answers)] = [(); 2].map(|()| handoff::<Job>(1));
        let thread = thread::Builder::new().name("occlusion".into()).spawn(move || {
            // On Linux this is the thread's own priority.
            rustix::process::nice(if pace == Pace::Live { NICENESS } else { 0 }).ok();
            crate::allocations::watch_this_thread();
            for mut job in asked {
                job.found.clear();
                let found = job.picture.picture().and_then(|picture| detector.detect(&picture, LEAST_SCORE, None).ok());
                job.failed = found.map(|found| job.found.extend(found)).is_none();
                answering.give(job);
            }
        })?;
        Ok(Self { requests: Some(requests), answers, thread: Some(thread) })
    }

    pub fn ask(&self, job: Job) {
        if let Some(requests) = &self.requests {
            requests.give(job);
        }
    }
}

impl Drop for Worker {
    /// The runtime must not be torn down under a run.
    fn drop(&mut self) {
        self.requests = None;
        self.thread.take().map(JoinHandle::join);
    }
}
