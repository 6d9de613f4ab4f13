//! The hot loop's body: one stereo frame and its trunks in, one report out, with no allocation.

use std::time::{Duration, Instant};

use anyhow::Result;
use trepang_infer::InferError;
use trepang_vision::{
    MAX_ANIMALS, camera::Rig, geometry::Bounds, health::Health, image::Picture, motion::Motion, tracks::Tracker,
    views::Cover,
};
use trepang_wire::{Faults, Flags};

use crate::{
    looks::Looks,
    measurer::{Followed, Measurer},
    occlusion::{Finding, Occlusion, Pace, Traced},
    report::{Report, Sighting},
    subject::Subject,
    trunks::{Checks, Subjects},
};

/// A detection needs this score to start a track.
const STARTING_SCORE: f32 = 0.35;
/// An unfamiliar species scores low, and the second look can tell it from the weed that does too.
const STARTING_SCORE_WITH_SECOND_LOOK: f32 = 0.15;

pub struct Frame<'a> {
    pub time_s: f64,
    /// Each of the rig's size.
    pub eyes: [Picture<'a>; 2],
}

pub struct Pipeline {
    health: Health,
    motion: Motion,
    measurer: Measurer,
    tracker: Tracker,
    looks: Option<Looks>,
    occlusion: Option<Occlusion>,
    followed: Vec<Followed>,
    crowded_out: u32,
    /// What the last frame's checks, second look, stereo, refiner, occlusion and tracks took.
    pub times: [Duration; 6],
}

impl Pipeline {
    pub fn new(rig: Rig, Checks { second_look, refiner, occlusion }: Checks, pace: Pace) -> Result<Self> {
        let first_cover = if occlusion.is_some() { Cover::Unchecked } else { Cover::Ignored };
        let starting_score = if second_look.is_some() { STARTING_SCORE_WITH_SECOND_LOOK } else { STARTING_SCORE };
        Ok(Self {
            health: Health::new(&rig),
            motion: Motion::default(),
            measurer: Measurer::new(rig, refiner, occlusion.is_some()),
            tracker: Tracker::new(rig.size, first_cover, starting_score),
            looks: second_look.map(Looks::new),
            occlusion: occlusion.map(|model| Occlusion::start(model, rig.size, pace)).transpose()?,
            followed: Vec::with_capacity(MAX_ANIMALS),
            crowded_out: 0,
            times: Default::default(),
        })
    }

    pub fn process(&mut self, frame: &Frame, subjects: &Subjects, report: &mut Report) {
        let mut since = Instant::now();
        let mut lap = || std::mem::replace(&mut since, Instant::now()).elapsed();
        report.begin(frame.time_s);
        let planes = frame.eyes.map(|eye| eye.brightness());
        self.tracker.advance(frame.time_s, self.motion.follow(&planes[0]));
        report.faults = self.health.check(&planes) | subjects.faults;
        report.faults |= self.occlusion.as_ref().map(Occlusion::faults).unwrap_or_default();
        let checks = lap();
        self.crowded_out = self.crowded_out.saturating_add(subjects.crowded_out);
        self.associate(&subjects.list);
        let association = lap();
        if self.look_again(frame).is_err() {
            report.faults |= Faults::MODEL_FAILED;
        }
        let second_look = lap();
        if report.faults.is_empty() && self.measurer.measure(&mut self.followed, &mut self.tracker, &planes).is_err() {
            report.faults |= Faults::MODEL_FAILED;
            self.followed.iter_mut().for_each(|one| one.measured = Err(Flags::CAMERA_FAULT.into()));
        }
        let refiner = self.measurer.take_inference();
        let stereo = lap().saturating_sub(refiner);
        self.check_cover(frame);
        let occlusion = lap();
        self.report_followed(report);
        self.report_untraced(report);
        self.close(report);
        self.times = [checks, second_look, stereo, refiner, occlusion, association + lap()];
    }

    /// Ends every open track, at the end of the input.
    pub fn finish(&mut self, time_s: f64, report: &mut Report) {
        report.begin(time_s);
        if let Some(occlusion) = &mut self.occlusion {
            occlusion.collect(&mut self.tracker, self.looks.as_mut());
        }
        self.tracker.finish();
        self.close(report);
    }

    /// Gives tracks their second look, and leaves out of this frame those that it doubts or has yet to see.
    fn look_again(&mut self, frame: &Frame) -> Result<(), InferError> {
        let Some(looks) = &mut self.looks else { return Ok(()) };
        looks.begin_frame(frame.time_s);
        for Followed { track, subject, .. } in &self.followed {
            looks.consider(*track, &frame.eyes[0], &subject.candidate.bounds, &mut self.tracker)?;
        }
        self.followed.retain(|one| self.tracker.looked_s(one.track).is_some() && !self.tracker.is_doubted(one.track));
        Ok(())
    }

    fn check_cover(&mut self, frame: &Frame) {
        let Some(occlusion) = &mut self.occlusion else { return };
        let traced = self.followed.iter().map(|Followed { track, subject, measured }| Traced {
            track: *track,
            bounds: subject.candidate.bounds,
            trunk: subject.trunk,
            cut_off: subject.cut_off,
            measured: measured.is_ok(),
        });
        occlusion.step(frame, traced, &mut self.tracker, self.looks.as_mut());
    }

    fn findings(&self) -> &[Finding] {
        self.occlusion.as_ref().map_or(&[], Occlusion::findings)
    }

    /// What covered a track at the latest check, moved along with it.
    fn cover(&self, track: u32, now: &Bounds) -> Option<Bounds> {
        let finding = self.findings().iter().find(|finding| finding.track == track)?;
        Some(finding.cover?.shifted(now.centre() - finding.bounds.centre()))
    }

    fn report_followed(&mut self, report: &mut Report) {
        for &Followed { track, ref subject, measured } in &self.followed {
            let view = measured.map(|(view, _)| view).map_err(|unmeasured| unmeasured.flags);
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
    fn associate(&mut self, subjects: &[Subject]) {
        subjects.iter().filter_map(|subject| subject.named).for_each(|id| self.tracker.name(id));
        let unnamed = subjects.iter().filter(|subject| subject.named.is_none());
        let candidates: heapless::Vec<_, MAX_ANIMALS> = unnamed.map(|subject| subject.candidate).collect();
        let mut tracks = self.tracker.associate(&candidates).into_iter();
        self.followed.clear();
        self.followed.extend(subjects.iter().filter_map(|&subject| {
            let track = subject.named.or_else(|| tracks.next()?)?;
            // This stands only in a frame that is not measured.
            Some(Followed { track, subject, measured: Err(Flags::CAMERA_FAULT.into()) })
        }));
    }
}
