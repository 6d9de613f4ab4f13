//! The hot loop's body: one stereo frame in, one report out, with no allocation.

use anyhow::{Context, Result};
use trepang_infer::Detector;
use trepang_vision::{
    MAX_ANIMALS, camera::Rig, geometry::Size, health::Health, image::Picture, motion::Motion, stereo::Stereo,
    tracks::Tracker,
};
use trepang_wire::{Faults, Provider};

use crate::{
    curves::Curve,
    report::{Report, Sighting},
    subject::Subject,
};

/// Detections this weak still keep a track going.
const LEAST_SCORE: f32 = 0.15;

/// Where trunks come from.
pub enum Trunks {
    Network {
        detector: Box<Detector>,
        class: usize,
    },
    /// The curves of each frame, by its index.
    Drawn(Vec<Vec<Curve>>),
}

impl Trunks {
    pub fn network(detector: Detector) -> Result<Self> {
        let class = detector.sea_cucumber();
        let class = class.with_context(|| format!("the model has no sea_cucumber among {:?}", detector.classes()))?;
        Ok(Self::Network { detector: Box::new(detector), class })
    }

    pub fn provider(&self) -> Provider {
        match self {
            Self::Network { detector, .. } => detector.provider(),
            Self::Drawn(_) => Provider::None,
        }
    }
}

pub struct Frame<'a> {
    pub index: usize,
    pub time_s: f64,
    /// Each of the rig's size.
    pub eyes: [Picture<'a>; 2],
}

pub struct Pipeline {
    trunks: Trunks,
    size: Size,
    health: Health,
    motion: Motion,
    stereo: Stereo,
    tracker: Tracker,
    subjects: Vec<Subject>,
    crowded_out: u32,
}

impl Pipeline {
    pub fn new(rig: Rig, trunks: Trunks) -> Self {
        Self {
            trunks,
            size: rig.size,
            health: Health::new(&rig),
            motion: Motion::default(),
            stereo: Stereo::new(rig),
            tracker: Tracker::new(rig.size),
            subjects: Vec::with_capacity(MAX_ANIMALS),
            crowded_out: 0,
        }
    }

    pub fn process(&mut self, frame: &Frame, report: &mut Report) {
        report.begin(frame.time_s);
        let planes = frame.eyes.map(|eye| eye.brightness());
        self.tracker.advance(frame.time_s, self.motion.follow(&planes[0]));
        report.faults = self.health.check(&planes) | self.find_subjects(frame);
        for subject in &self.subjects {
            let Some(track) = subject.track else { continue };
            let measured = subject.measure(&mut self.stereo, &planes, report.faults);
            let view = measured.map(|(view, _)| view).map_err(|unmeasured| unmeasured.flags);
            report.sightings.push(Sighting {
                track,
                score: subject.candidate.score,
                bounds: subject.candidate.bounds,
                trunk: subject.trunk,
                view: view.map(Into::into),
                so_far: self.tracker.observe(track, view),
                is_first_length: view.is_ok() && self.tracker.views(track) == 1,
                position: measured.map_or_else(|unmeasured| unmeasured.position, |(_, position)| Some(position)),
            });
            if subject.ends_track {
                self.tracker.end(track);
            }
        }
        self.close(report);
    }

    /// Ends every open track, at the end of the input.
    pub fn finish(&mut self, time_s: f64, report: &mut Report) {
        report.begin(time_s);
        self.tracker.finish();
        self.close(report);
    }

    fn close(&self, report: &mut Report) {
        report.animals.extend_from_slice(self.tracker.ended());
        report.over_capacity = self.crowded_out.saturating_add(self.tracker.evicted);
    }

    /// Fills `subjects` with the frame's trunks, each with its track.
    fn find_subjects(&mut self, frame: &Frame) -> Faults {
        self.subjects.clear();
        let mut admit = |subject: Subject| {
            if subject.track.is_none() && self.subjects.iter().any(|better| subject.repeats(better)) {
                return;
            }
            match self.subjects.len() {
                MAX_ANIMALS => self.crowded_out = self.crowded_out.saturating_add(1),
                _ => self.subjects.push(subject),
            }
        };
        match &mut self.trunks {
            Trunks::Drawn(frames) => {
                frames.get(frame.index).into_iter().flatten().map(Subject::drawn).for_each(admit);
                self.subjects.iter().filter_map(|subject| subject.track).for_each(|id| self.tracker.name(id));
            }
            Trunks::Network { detector, class } => {
                // Normal errors would need 1.25, but these have long tails and were measured on clear animals.
                let (doubt, sure_score) = (1.5 * detector.trunk_error(), detector.sure_score());
                let Ok(found) = detector.detect(&frame.eyes[0], LEAST_SCORE, Some(*class)) else {
                    return Faults::MODEL_FAILED;
                };
                found.for_each(|found| admit(Subject::detected(&found, doubt, sure_score, &self.size.bounds())));
                let candidates: heapless::Vec<_, MAX_ANIMALS> =
                    self.subjects.iter().map(|subject| subject.candidate).collect();
                for (subject, track) in self.subjects.iter_mut().zip(self.tracker.associate(&candidates)) {
                    subject.track = track;
                }
            }
        }
        Faults::empty()
    }
}
