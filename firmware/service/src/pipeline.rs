//! The hot loop's body: one stereo frame and its trunks in, one report out, with no allocation.

use std::time::{Duration, Instant};

use anyhow::Result;
use trepang_vision::{
    MAX_ANIMALS,
    camera::Rig,
    fusion::View,
    geometry::{Bounds, Point},
    health::Health,
    image::Picture,
    motion::Motion,
    stereo::{Stereo, Unmeasured},
    tracks::Tracker,
    views::Cover,
};

use crate::{
    occlusion::{Finding, Occlusion, OcclusionModel, Pace, Traced},
    report::{Report, Sighting},
    subject::Subject,
    trunks::Subjects,
};

pub struct Frame<'a> {
    pub time_s: f64,
    /// Each of the rig's size.
    pub eyes: [Picture<'a>; 2],
}

pub struct Pipeline {
    health: Health,
    motion: Motion,
    stereo: Stereo,
    tracker: Tracker,
    occlusion: Option<Occlusion>,
    /// One for each subject.
    measurements: Vec<Result<(View, Point), Unmeasured>>,
    crowded_out: u32,
    /// What the last frame's checks, stereo, occlusion and tracks took.
    pub times: [Duration; 4],
}

impl Pipeline {
    pub fn new(rig: Rig, occlusion: Option<OcclusionModel>, pace: Pace) -> Result<Self> {
        Ok(Self {
            health: Health::new(&rig),
            motion: Motion::default(),
            stereo: Stereo::new(rig),
            tracker: Tracker::new(rig.size, if occlusion.is_some() { Cover::Unchecked } else { Cover::Ignored }),
            occlusion: occlusion.map(|model| Occlusion::start(model, rig.size, pace)).transpose()?,
            measurements: Vec::with_capacity(MAX_ANIMALS),
            crowded_out: 0,
            times: Default::default(),
        })
    }

    pub fn process(&mut self, frame: &Frame, subjects: &mut Subjects, report: &mut Report) {
        let mut since = Instant::now();
        let mut lap = || std::mem::replace(&mut since, Instant::now()).elapsed();
        report.begin(frame.time_s);
        let planes = frame.eyes.map(|eye| eye.brightness());
        self.tracker.advance(frame.time_s, self.motion.follow(&planes[0]));
        report.faults = self.health.check(&planes) | subjects.faults;
        report.faults |= self.occlusion.as_ref().map(Occlusion::faults).unwrap_or_default();
        let checks = lap();
        self.crowded_out = self.crowded_out.saturating_add(subjects.crowded_out);
        self.associate(&mut subjects.list);
        let association = lap();
        self.measurements.clear();
        for subject in &subjects.list {
            let minds_cover = self.occlusion.is_some();
            self.measurements.push(subject.measure(
                &mut self.stereo,
                &mut self.tracker,
                &planes,
                report.faults,
                minds_cover,
            ));
        }
        let stereo = lap();
        self.check_cover(frame, &subjects.list);
        let occlusion = lap();
        self.report_subjects(&subjects.list, report);
        self.report_untraced(report);
        self.close(report);
        self.times = [checks, stereo, occlusion, association + lap()];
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

    fn check_cover(&mut self, frame: &Frame, subjects: &[Subject]) {
        let Some(occlusion) = &mut self.occlusion else { return };
        let traced = subjects.iter().zip(&self.measurements).filter_map(|(subject, measured)| {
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

    fn report_subjects(&mut self, subjects: &[Subject], report: &mut Report) {
        for (subject, measured) in subjects.iter().zip(&self.measurements) {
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

    /// Gives each subject its track, and drops those too weak to start one.
    fn associate(&mut self, subjects: &mut Vec<Subject>) {
        subjects.iter().filter_map(|subject| subject.track).for_each(|id| self.tracker.name(id));
        let unnamed = subjects.iter().filter(|subject| subject.track.is_none());
        let candidates: heapless::Vec<_, MAX_ANIMALS> = unnamed.map(|subject| subject.candidate).collect();
        let unnamed = subjects.iter_mut().filter(|subject| subject.track.is_none());
        unnamed.zip(self.tracker.associate(&candidates)).for_each(|(subject, track)| subject.track = track);
        subjects.retain(|subject| subject.track.is_some());
    }
}
