//! When O2RNet is given a frame, and how its answer is brought to the tracks.
//!
//! It looks when a track first gives a length, and at intervals. An answer is wanted at a set frame time, so a caller
//! that waits for it gets the same output every time.

use trepang_vision::{
    MAX_ANIMALS,
    geometry::{Bounds, Pixel},
    image::Picture,
};
use trepang_wire::{Faults, Flags};

use crate::{
    counting::Opinion,
    cover::{CheckedTrunk, Comparison, OcclusionBox, Verdict},
    detection::Candidate,
    host::{Host, NetworkFailed},
    input::Answer,
    looks::Looks,
    tracker::Tracker,
};

/// O2RNet has seen a track's animal if it scores it this high. By judgement.
const SEEN_SCORE: f32 = 0.4;
/// Between routine checks: just under ten frames at 15 a second. By judgement.
const INTERVAL_S: f64 = 0.65;
/// A routine check has this long to answer. A new track's is wanted at once. By judgement.
const ROUTINE_DELAY_S: f64 = 0.25;
/// So that flickering tracks cannot keep the network running: just under three frames at 15 a second. By judgement.
const MIN_INTERVAL_S: f64 = 0.19;
/// A check that has not answered after this long is a fault, until it does. By judgement: a check takes a
/// fraction of a second.
const OVERDUE_S: f64 = 5.0;

/// What the engine must know of the O2RNet in use.
#[derive(Clone, Copy)]
pub struct OcclusionSettings {
    /// The score above which it was mostly right in validation.
    pub sure_score: f32,
    /// It knows the trunk model's animals, so a track that it never sees is not one.
    pub may_veto: bool,
}

/// What the latest check found for one track, where it was in that check's frame.
#[derive(Clone, Copy)]
pub(crate) struct Finding {
    pub track: u32,
    pub score: f32,
    pub bounds: Bounds,
    pub covered_by: Option<Bounds>,
    /// Why it has no length, for as long as O2RNet alone sees it.
    pub untraced: Option<Flags>,
}

#[derive(Clone, Copy, PartialEq)]
enum Check {
    Idle,
    /// O2RNet has a picture, and its answer is wanted from this frame time on.
    Running {
        due_s: f64,
    },
    /// The tracks in its picture have ended, so its answer will show only whether it still works.
    Abandoned,
}

pub(crate) struct CoverChecks {
    settings: OcclusionSettings,
    check: Check,
    /// The time and the trunks of the frame that O2RNet was last given, and how far the picture has slid since.
    started_s: f64,
    trunks: Vec<CheckedTrunk>,
    slide: Pixel,
    findings: Vec<Finding>,
    /// Tracks have been interrupted since then, so the next check need not wait for its interval.
    was_interrupted: bool,
    /// From a check that failed or is overdue until one succeeds.
    has_failed: bool,
}

impl CoverChecks {
    pub fn new(settings: OcclusionSettings) -> Self {
        Self {
            settings,
            check: Check::Idle,
            started_s: f64::NEG_INFINITY,
            trunks: Vec::with_capacity(MAX_ANIMALS),
            slide: Pixel::zeros(),
            findings: Vec::with_capacity(2 * MAX_ANIMALS),
            was_interrupted: false,
            has_failed: false,
        }
    }

    pub fn faults(&self) -> Faults {
        if self.has_failed { Faults::MODEL_FAILED } else { Faults::empty() }
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn follow(&mut self, slide: Pixel) {
        self.slide += slide;
    }

    /// Forgets what was seen before a gap, a stop or the end.
    pub fn interrupt(&mut self) {
        if self.is_running() {
            self.check = Check::Abandoned;
        }
        self.was_interrupted = true;
        self.findings.clear();
    }

    fn has_rested(&self, time_s: f64, interval_s: f64) -> bool {
        self.was_interrupted || time_s - self.started_s >= interval_s
    }

    pub fn is_running(&self) -> bool {
        self.check != Check::Idle
    }

    /// Whether a length is waiting for its first check, and O2RNet has had its rest.
    pub fn is_urgent(&self, time_s: f64, has_unchecked_length: bool) -> bool {
        has_unchecked_length && self.has_rested(time_s, MIN_INTERVAL_S)
    }

    pub fn wants_answer(&self, time_s: f64, is_urgent: bool) -> bool {
        match self.check {
            Check::Idle => false,
            Check::Abandoned => true,
            Check::Running { due_s } => is_urgent || time_s >= due_s,
        }
    }

    pub fn should_start(&self, time_s: f64, is_urgent: bool) -> bool {
        !self.is_running() && (is_urgent || self.has_rested(time_s, INTERVAL_S))
    }

    pub fn start(&mut self, time_s: f64, is_urgent: bool, trunks: impl Iterator<Item = CheckedTrunk>) {
        let delay_s = if is_urgent { 0.0 } else { ROUTINE_DELAY_S };
        self.check = Check::Running { due_s: time_s + delay_s };
        self.started_s = time_s;
        self.was_interrupted = false;
        self.slide = Pixel::zeros();
        self.trunks.clear();
        self.trunks.extend(trunks);
    }

    pub fn take_answer(
        &mut self,
        answer: Answer,
        time_s: f64,
        tracker: &mut Tracker,
        looks: Option<&mut Looks>,
        host: &mut dyn Host,
    ) {
        let outcome = match (self.check, answer) {
            (Check::Idle, _) => return,
            (_, Answer::NotYet) => {
                self.has_failed |= time_s - self.started_s > OVERDUE_S;
                return;
            }
            (Check::Abandoned, Answer::Found { .. }) => Ok(()),
            (_, Answer::Failed) => {
                self.findings.clear();
                Err(NetworkFailed)
            }
            (Check::Running { .. }, Answer::Found { picture, boxes }) => {
                self.findings.clear();
                self.apply(picture, boxes, tracker, looks, host)
            }
        };
        self.has_failed = outcome.is_err();
        self.check = Check::Idle;
    }

    fn apply(
        &mut self,
        picture: &Picture,
        boxes: &[OcclusionBox],
        tracker: &mut Tracker,
        mut looks: Option<&mut Looks>,
        host: &mut dyn Host,
    ) -> Result<(), NetworkFailed> {
        let OcclusionSettings { sure_score, may_veto } = self.settings;
        let comparison = Comparison::new(&self.trunks, boxes);
        for (index, checked) in self.trunks.iter().enumerate() {
            let verdict = comparison.verdict(index);
            let score = comparison.score(index);
            if let Some(track) = tracker.get_mut(checked.track) {
                track.evidence.add_opinion(Opinion {
                    is_seen: score >= SEEN_SCORE || !may_veto,
                    is_sure: score >= sure_score,
                    is_fragment: verdict == Verdict::Fragment,
                });
                if checked.takes(verdict) {
                    track.lengths.check(verdict);
                }
            }
            let CheckedTrunk { track, bounds, .. } = *checked;
            self.findings.push(Finding { track, score, bounds, covered_by: verdict.covered_by(), untraced: None });
        }
        for (&OcclusionBox { score, bounds, .. }, verdict) in comparison.untraced().take(MAX_ANIMALS) {
            let candidate = Candidate::new(bounds.shifted(self.slide), score, sure_score);
            let is_taken = |id| self.findings.iter().any(|finding| finding.track == id);
            let Some(id) = tracker.sight_untraced(candidate, is_taken) else { continue };
            let Some(track) = tracker.get_mut(id) else { continue };
            if let Some(looks) = looks.as_deref_mut() {
                looks.consider(track, picture, &bounds, host)?;
            }
            if track.evidence.is_doubted() {
                continue;
            }
            let flags = if verdict.is_covered() { Flags::NO_TRUNK | Flags::COVERED } else { Flags::NO_TRUNK };
            track.observe(Err(flags));
            if verdict.is_covered() {
                track.lengths.check(verdict);
            }
            let covered_by = verdict.covered_by();
            self.findings.push(Finding { track: id, score, bounds, covered_by, untraced: Some(flags) });
        }
        Ok(())
    }
}
