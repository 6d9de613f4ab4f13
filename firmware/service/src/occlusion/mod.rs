//! Decides when O2RNet looks at a frame, and brings what it found to the tracks.
//!
//! It looks when a track first gives a length, and at intervals. An answer takes effect at a set frame time, so a
//! replay, which waits for it, gives the same output every time. A live frame never waits.

mod verdicts;
mod worker;

use anyhow::{Context, Result};
use trepang_infer::{Detector, InferError};
use trepang_vision::{
    MAX_ANIMALS,
    geometry::{Bounds, Pixel, Size},
    tracks::{Candidate, Opinion, Tracker},
    views::Cover,
};
use trepang_wire::{Faults, Flags};
pub use verdicts::Traced;
use verdicts::{Comparison, Verdict};
use worker::{Job, Worker};

use crate::{looks::Looks, pipeline::Frame};

/// O2RNet has seen a track's animal if it scores it this high.
const SEEN: f32 = 0.4;
const INTERVAL_S: f64 = 0.65;
/// A routine check has this long to answer. A new track's is wanted at once.
const DELAY_S: f64 = 0.25;
/// So that flickering tracks cannot keep the network running.
const LEAST_GAP_S: f64 = 0.19;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Live,
    Replay,
}

/// What the latest check found for one track, where it was in that check's frame.
#[derive(Clone, Copy)]
pub struct Finding {
    pub track: u32,
    pub score: f32,
    pub bounds: Bounds,
    pub cover: Option<Bounds>,
    /// Why it has no length, for as long as O2RNet alone sees it.
    pub untraced: Option<Flags>,
}

/// O2RNet, loaded and known to tell sea cucumbers.
pub struct OcclusionModel {
    detector: Detector,
    class: usize,
    /// It knows the trunk model's animals, so a track that it never sees is not one.
    pub may_veto: bool,
}

impl OcclusionModel {
    pub fn new(detector: Detector) -> Result<Self> {
        let class = detector.sea_cucumber().filter(|_| !detector.has_trunks());
        let class = class.context("the occlusion model must be an O2RNet export with the class sea_cucumber")?;
        Ok(Self { detector, class, may_veto: true })
    }
}

pub struct Occlusion {
    worker: Worker,
    /// `None` while the worker has it.
    job: Option<Job>,
    pace: Pace,
    class: usize,
    seen_score: f32,
    sure_score: f32,
    asked_s: f64,
    due_s: f64,
    traced: Vec<Traced>,
    /// How far the picture has slid since the frame that was asked about.
    slide: Pixel,
    findings: Vec<Finding>,
    faults: Faults,
}

impl Occlusion {
    pub fn start(model: OcclusionModel, eye: Size, pace: Pace) -> Result<Self> {
        Ok(Self {
            sure_score: model.detector.sure_score(),
            seen_score: if model.may_veto { SEEN } else { 0.0 },
            class: model.class,
            worker: Worker::start(model.detector, pace)?,
            job: Some(Job::new(eye)),
            pace,
            asked_s: f64::NEG_INFINITY,
            due_s: 0.0,
            traced: Vec::with_capacity(MAX_ANIMALS),
            slide: Pixel::zeros(),
            findings: Vec::with_capacity(2 * MAX_ANIMALS),
            faults: Faults::empty(),
        })
    }

    /// They stand from a check that failed until one that does not.
    pub fn faults(&self) -> Faults {
        self.faults
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn step(
        &mut self,
        frame: &Frame,
        traced: impl Iterator<Item = Traced> + Clone,
        tracker: &mut Tracker,
        mut looks: Option<&mut Looks>,
    ) {
        self.slide += tracker.slide();
        let is_new = |tracker: &Tracker| {
            traced.clone().any(|traced| traced.measured && tracker.cover(traced.track) == Some(Cover::Unchecked))
        };
        let since_s = frame.time_s - self.asked_s;
        if frame.time_s >= self.due_s || since_s >= LEAST_GAP_S && is_new(tracker) {
            self.collect(tracker, looks.as_deref_mut());
        }
        let is_urgent = since_s >= LEAST_GAP_S && is_new(tracker);
        let Some(mut job) = self.job.take_if(|_| is_urgent || since_s >= INTERVAL_S) else { return };
        job.picture.copy(&frame.eyes[0]);
        self.worker.ask(job);
        self.traced.clear();
        self.traced.extend(traced);
        (self.asked_s, self.slide) = (frame.time_s, Pixel::zeros());
        self.due_s = frame.time_s + if is_urgent { 0.0 } else { DELAY_S };
        if is_urgent {
            self.collect(tracker, looks);
        }
    }

    /// Takes the answer that is outstanding, if there is one.
    pub fn collect(&mut self, tracker: &mut Tracker, looks: Option<&mut Looks>) {
        let answer = match (&self.job, self.pace) {
            (Some(_), _) => return,
            (None, Pace::Replay) => self.worker.answers.next(),
            (None, Pace::Live) => self.worker.answers.take_now(),
        };
        if let Some(job) = &answer {
            self.findings.clear();
            let has_failed = job.failed || self.apply(job, tracker, looks).is_err();
            self.faults.set(Faults::MODEL_FAILED, has_failed);
        }
        self.job = answer;
    }

    fn apply(&mut self, job: &Job, tracker: &mut Tracker, mut looks: Option<&mut Looks>) -> Result<(), InferError> {
        let comparison = Comparison::new(&self.traced, &job.found, self.class);
        let cover_in = |verdict| if let Verdict::Covered(cover) = verdict { cover } else { None };
        for (index, &Traced { track, bounds, measured, cut_off, .. }) in self.traced.iter().enumerate() {
            let (verdict, score) = (comparison.verdict(index), comparison.score(index));
            let (is_sure, is_fragment) = (score >= self.sure_score, verdict == Verdict::Fragment);
            tracker.add_opinion(track, Opinion { is_seen: score >= self.seen_score, is_sure, is_fragment });
            if !cut_off && (measured || verdict != Verdict::Clear) {
                tracker.check(track, verdict != Verdict::Clear);
            }
            self.findings.push(Finding { track, score, bounds, cover: cover_in(verdict), untraced: None });
        }
        for (found, verdict) in comparison.untraced().take(MAX_ANIMALS) {
            let (score, bounds) = (found.score, found.bounds);
            let candidate = Candidate::new(bounds.shifted(self.slide), score, self.sure_score);
            let is_taken = |id| self.findings.iter().any(|other| other.track == id);
            let Some(track) = tracker.sight_untraced(candidate, is_taken) else { continue };
            if let Some((looks, picture)) = looks.as_deref_mut().zip(job.picture.picture()) {
                looks.consider(track, &picture, &bounds, tracker)?;
            }
            if tracker.is_doubted(track) {
                continue;
            }
            let mut flags = Flags::NO_TRUNK;
            flags.set(Flags::COVERED, verdict != Verdict::Clear);
            tracker.observe(track, Err(flags));
            if verdict != Verdict::Clear {
                tracker.check(track, true);
            }
            self.findings.push(Finding { track, score, bounds, cover: cover_in(verdict), untraced: Some(flags) });
        }
        Ok(())
    }
}
