//! Runs O2RNet on a thread of its own, one picture at a time.

use std::thread::{self, JoinHandle};

use anyhow::Result;
use trepang_engine::{cover::OcclusionBox, input::Answer};
use trepang_infer::MAX_DETECTIONS;
use trepang_vision::{
    geometry::Size,
    image::{Picture, Snapshot},
};

use super::model::{FindBoxes, OcclusionModel};
use crate::handoff::{End, handoff};

/// Where cores are short, live frames come first. By judgement.
const LIVE_NICENESS: i32 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// A frame never waits for O2RNet.
    Live,
    /// A frame waits, so that the output is the same every time.
    Replay,
}

/// There is one. Whoever holds it fills it.
struct Job {
    picture: Snapshot,
    boxes: Vec<OcclusionBox>,
    has_succeeded: bool,
}

impl Job {
    fn run(&mut self, find_boxes: &mut FindBoxes) {
        self.boxes.clear();
        let picture = self.picture.picture();
        self.has_succeeded = picture.is_some_and(|picture| find_boxes(&picture, &mut self.boxes).is_ok());
    }
}

pub struct Worker {
    pace: Pace,
    /// `None` while the thread has it.
    job: Option<Job>,
    requests: Option<End<Job>>,
    answers: End<Job>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(model: OcclusionModel, eye: Size, pace: Pace) -> Result<Self> {
        let mut find_boxes = model.find_boxes;
        let (requests, requested) = handoff::<Job>(1);
        let (answering, answers) = handoff(1);
        let thread = thread::Builder::new().name("occlusion".into()).spawn(move || {
            // On Linux this is the thread's own priority.
            rustix::process::nice(if pace == Pace::Live { LIVE_NICENESS } else { 0 }).ok();
            crate::allocations::watch_this_thread();
            for mut job in requested {
                job.run(&mut find_boxes);
                answering.give(job);
            }
        })?;
        let boxes = Vec::with_capacity(MAX_DETECTIONS);
        let job = Job { picture: Snapshot::with_room_for(eye), boxes, has_succeeded: false };
        Ok(Self { pace, job: Some(job), requests: Some(requests), answers, thread: Some(thread) })
    }

    pub fn start_check(&mut self, picture: &Picture) {
        if let Some(requests) = &self.requests
            && let Some(mut job) = self.job.take()
        {
            job.picture.copy(picture);
            requests.give(job);
        }
    }

    /// Shows `take` what has become of the latest check.
    pub fn with_answer<T>(&mut self, take: impl FnOnce(Answer) -> T) -> T {
        self.job = match self.pace {
            Pace::Live => self.answers.take_now(),
            Pace::Replay => self.answers.next(),
        };
        let Some(job) = &self.job else { return take(Answer::NotYet) };
        match job.picture.picture() {
            Some(picture) if job.has_succeeded => take(Answer::Found { picture: &picture, boxes: &job.boxes }),
            _ => take(Answer::Failed),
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
