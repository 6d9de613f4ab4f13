//! The hot loop's body: one stereo frame in, one report out, with no allocation.

use anyhow::{Context, Result, ensure};
use trepang_infer::Detector;
use trepang_vision::{
    MAX_ANIMALS,
    camera::Rig,
    fusion::View,
    geometry::{Bounds, Point, Size},
    health::Health,
    image::Picture,
    motion::Motion,
    stereo::{Stereo, Unmeasured},
    tracks::Tracker,
    views::Cover,
};
use trepang_wire::{Faults, Provider};

use crate::{
    curves::Curve,
    occlusion::{Finding, Occlusion, OcclusionModel, Pace, Traced},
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
        occlusion: Option<Box<OcclusionModel>>,
    },
    /// The curves of each frame, by its index.
    Drawn(Vec<Vec<Curve>>),
}

impl Trunks {
    pub fn network(detector: Detector, occlusion: Option<Detector>) -> Result<Self> {
        ensure!(detector.has_trunks(), "the model gives boxes only, and measuring needs one with trunks, such as tisc");
        let occlusion = occlusion.map(OcclusionModel::new).transpose()?.map(Box::new);
        let class = detector.sea_cucumber();
        let class = class.with_context(|| format!("the model has no sea_cucumber among {:?}", detector.classes()))?;
        Ok(Self::Network { detector: Box::new(detector), class, occlusion })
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
    occlusion: Option<Occlusion>,
    subjects: Vec<Subject>,
    /// One for each subject.
    measurements: Vec<Result<(View, Point), Unmeasured>>,
    crowded_out: u32,
}

impl Pipeline {
    pub fn new(rig: Rig, mut trunks: Trunks, pace: Pace) -> Result<Self> {
        let model = if let Trunks::Network { occlusion, .. } = &mut trunks { occlusion.take() } else { None };
        Ok(Self {
            trunks,
            size: rig.size,
            health: Health::new(&rig),
            motion: Motion::default(),
            stereo: Stereo::new(rig),
            tracker: Tracker::new(rig.size, if model.is_some() { Cover::Unchecked } else { Cover::Ignored }),
            occlusion: model.map(|model| Occlusion::start(*model, rig.size, pace)).transpose()?,
            subjects: Vec::with_capacity(MAX_ANIMALS),
            measurements: Vec::with_capacity(MAX_ANIMALS),
            crowded_out: 0,
        })
    }

    pub fn process(&mut self, frame: &Frame, report: &mut Report) {
        report.begin(frame.time_s);
        let planes = frame.eyes.map(|eye| eye.brightness());
        self.tracker.advance(frame.time_s, self.motion.follow(&planes[0]));
        report.faults = self.health.check(&planes) | self.find_subjects(frame);
        report.faults |= self.occlusion.as_ref().map(Occlusion::faults).unwrap_or_default();
        self.subjects.retain(|subject| subject.track.is_some());
        self.measurements.clear();
        for subject in &self.subjects {
            self.measurements.push(subject.measure(
                &mut self.stereo,
                &mut self.tracker,
                &planes,
                report.faults,
                self.occlusion.is_some(),
            ));
        }
        self.check_cover(frame);
        self.report_subjects(report);
        self.report_untraced(report);
        self.close(report);
    }

    /// Ends every open track, at the end of the input.
    pub fn finish(&mut self, time_s: f64, report: &mut Report) {
        report.begin(time_s);
        if let Some(occlusion) = &mut self.occlusion {
            occlusion.collect(&mut self.tracker);
        }
        self.tracker.finish();
        self.close(report);
    }

    fn check_cover(&mut self, frame: &Frame) {
        let Some(occlusion) = &mut self.occlusion else { return };
        let traced = self.subjects.iter().zip(&self.measurements).filter_map(|(subject, measured)| {
            let Subject { trunk, cut_off, .. } = *subject;
            Some(Traced {
                track: subject.track?,
                bounds: subject.candidate.bounds,
                trunk,
                cut_off,
                measured: measured.is_ok(),
            })
        });
        occlusion.step(frame, traced, &mut self.tracker);
    }

    fn findings(&self) -> &[Finding] {
        self.occlusion.as_ref().map_or(&[], Occlusion::findings)
    }

    /// What covered a track at the latest check, moved along with it.
    fn cover(&self, track: u32, now: &Bounds) -> Option<Bounds> {
        let finding = self.findings().iter().find(|finding| finding.track == track)?;
        Some(finding.cover?.shifted(now.centre() - finding.bounds.centre()))
    }

    fn report_subjects(&mut self, report: &mut Report) {
        for (subject, measured) in self.subjects.iter().zip(&self.measurements) {
            let view = measured.map(|(view, _)| view).map_err(|unmeasured| unmeasured.flags);
            let Some(track) = subject.track else { continue };
            let Some(observed) = self.tracker.observe(track, view) else { continue };
            report.sightings.push(Sighting {
                track,
                score: subject.candidate.score,
                bounds: subject.candidate.bounds,
                trunk: Some(subject.trunk),
                cover: self.cover(track, &subject.candidate.bounds).filter(|_| observed.view.is_err()),
                view: observed.view.map(Into::into),
                so_far: observed.so_far,
                is_first_length: observed.is_first_length,
                position: measured.map_or_else(|unmeasured| unmeasured.position, |(_, position)| Some(position)),
            });
            if subject.ends_track {
                self.tracker.end(track);
            }
        }
    }

    /// Until the next check, an animal that only O2RNet saw is carried along with the picture.
    fn report_untraced(&self, report: &mut Report) {
        for &Finding { track, score, untraced, .. } in self.findings() {
            let (Some(flags), Some(bounds)) = (untraced, self.tracker.expected(track)) else { continue };
            if report.sightings.len() < MAX_ANIMALS && report.sightings.iter().all(|sighting| sighting.track != track) {
                report.sightings.push(Sighting {
                    track,
                    score,
                    bounds,
                    trunk: None,
                    cover: self.cover(track, &bounds),
                    view: Err(flags),
                    so_far: None,
                    is_first_length: false,
                    position: None,
                });
            }
        }
    }

    fn close(&self, report: &mut Report) {
        report.animals.extend_from_slice(self.tracker.ended());
        report.over_capacity = self.crowded_out.saturating_add(self.tracker.evicted);
    }

    /// Fills `subjects` with the frame's trunks, each with its track.
    fn find_subjects(&mut self, frame: &Frame) -> Faults {
        self.subjects.clear();
        let admit = |subject: Subject| {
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
            Trunks::Network { detector, class, .. } => {
                // Normal errors would need 1.25, but these have long tails and were measured on clear animals.
                let (doubt, sure_score) = (1.5 * detector.trunk_error(), detector.sure_score());
                let Ok(found) = detector.detect(&frame.eyes[0], LEAST_SCORE, Some(*class)) else {
                    return Faults::MODEL_FAILED;
                };
                found
                    .filter_map(|found| Subject::detected(&found, doubt, sure_score, &self.size.bounds()))
                    .for_each(admit);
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
