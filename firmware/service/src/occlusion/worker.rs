//! Runs O2RNet on a thread of its own, one picture at a time.

use std::{
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::{Result, bail};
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
/// On the vehicle only shutting down waits for a check, and it must not be held up for long. By judgement.
const LIVE_PATIENCE: Duration = Duration::from_secs(5);
/// A wait is made of this many short ones, so that time spent suspended, as by Ctrl-Z, uses up only one.
const WAITS: u32 = 50;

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

/// What is known of the thread. One that has panicked or hung is never used again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Working,
    Panicked,
    Hung,
}

pub struct Worker {
    pace: Pace,
    patience: Duration,
    condition: Condition,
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
        let patience = if pace == Pace::Live { model.patience.min(LIVE_PATIENCE) } else { model.patience };
        Ok(Self {
            pace,
            patience,
            condition: Condition::Working,
            job: Some(job),
            requests: Some(requests),
            answers,
            thread: Some(thread),
        })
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
        if self.job.is_none() && self.condition == Condition::Working {
            self.fetch_job();
        }
        let Some(job) = &self.job else {
            return take(if self.condition == Condition::Working { Answer::NotYet } else { Answer::Failed });
        };
        match job.picture.picture() {
            Some(picture) if job.has_succeeded => take(Answer::Found { picture: &picture, boxes: &job.boxes }),
            _ => take(Answer::Failed),
        }
    }

    /// An error if the thread has been lost.
    pub fn condition(&self) -> Result<()> {
        match self.condition {
            Condition::Working => Ok(()),
            Condition::Panicked => bail!("the occlusion check crashed, so later frames have no lengths"),
            Condition::Hung => {
                bail!("the occlusion check gave no answer in {:?}, so later frames have no lengths", self.patience)
            }
        }
    }

    fn fetch_job(&mut self) {
        self.job = match self.pace {
            Pace::Live => self.answers.take_now(),
            Pace::Replay => self.wait_for_job(),
        };
        if self.job.is_some() {
            return;
        }
        if self.answers.is_other_end_gone() {
            self.condition = Condition::Panicked;
        } else if self.pace == Pace::Replay {
            self.condition = Condition::Hung;
        }
    }

    fn wait_for_job(&self) -> Option<Job> {
        (0..WAITS).find_map(|_| self.answers.take_within(self.patience / WAITS))
    }
}

impl Drop for Worker {
    /// The runtime must not be torn down under a run. But a thread that has hung is left behind, or nothing would end.
    fn drop(&mut self) {
        self.requests = None;
        let is_busy = self.job.is_none() && !self.answers.is_other_end_gone();
        let has_hung = self.condition == Condition::Hung || is_busy && self.wait_for_job().is_none();
        if !has_hung && let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}
