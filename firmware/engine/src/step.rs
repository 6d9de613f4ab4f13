//! The step function, and the order of the work in it.

use trepang_vision::{MAX_ANIMALS, camera::Rig, geometry::Bounds, health::Health, motion::Motion};
use trepang_wire::{Faults, Flags};

use crate::{
    cover::{CheckedTrunk, Cover},
    cover_checks::{CoverChecks, Finding, OcclusionSettings},
    detection::{Detection, Detections, Origin},
    host::{Host, NetworkFailed, Stage},
    input::{Answer, Frame, Input},
    looks::Looks,
    measuring::{Measurer, Tracked},
    report::{Report, Sighting},
    track::Track,
    tracker::{STARTING_SCORE, STARTING_SCORE_WITH_SECOND_LOOK, Tracker},
};

/// Which networks there are, besides whatever finds the trunks.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub has_second_look: bool,
    pub has_refiner: bool,
    pub occlusion: Option<OcclusionSettings>,
}

/// What the caller must do after a step, in this order.
#[must_use]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requests {
    /// Give O2RNet the left eye of the latest frame.
    pub start_check: bool,
    /// Step again with [`Input::Answer`] and the same report, which is not yet whole. A caller that must not wait
    /// replies [`Answer::NotYet`].
    pub answer: bool,
}

/// The work that is left to do once O2RNet's answer has been asked for.
#[derive(Clone, Copy)]
enum Remaining {
    Nothing,
    /// The answer is about an earlier frame, and this frame may be checked next.
    CheckAndReport,
    Report,
    EndFollowedTracks,
    EndAllTracks,
}

pub struct Engine {
    picture: Bounds,
    health: Health,
    motion: Motion,
    measurer: Measurer,
    tracker: Tracker,
    looks: Option<Looks>,
    cover_checks: Option<CoverChecks>,
    /// The time and the detections of the latest frame.
    time_s: f64,
    tracked: Vec<Tracked>,
    remaining: Remaining,
    /// Detections left out since the start.
    over_capacity: u32,
}

impl Engine {
    pub fn new(rig: Rig, Settings { has_second_look, has_refiner, occlusion }: Settings) -> Self {
        let first_cover = if occlusion.is_some() { Cover::Unchecked } else { Cover::Ignored };
        let starting_score = if has_second_look { STARTING_SCORE_WITH_SECOND_LOOK } else { STARTING_SCORE };
        Self {
            picture: rig.size.bounds(),
            health: Health::new(&rig),
            motion: Motion::default(),
            measurer: Measurer::new(rig, has_refiner, occlusion.is_some()),
            tracker: Tracker::new(rig.size, first_cover, starting_score),
            looks: has_second_look.then(Looks::new),
            cover_checks: occlusion.map(CoverChecks::new),
            time_s: 0.0,
            tracked: Vec::with_capacity(MAX_ANIMALS),
            remaining: Remaining::Nothing,
            over_capacity: 0,
        }
    }

    /// Takes one input. The report is whole once no answer is requested. Frames may follow any input, even the end.
    pub fn step(&mut self, input: Input, host: &mut dyn Host, report: &mut Report) -> Requests {
        match input {
            Input::Frame(frame, detections) => {
                report.begin(frame.time_s);
                report.faults = self.measure_frame(frame, detections, host);
                let is_urgent = self.is_check_urgent();
                let wants_answer = self.cover_checks.as_ref().is_some_and(|it| it.wants_answer(self.time_s, is_urgent));
                self.go_on(wants_answer, Remaining::CheckAndReport, host, report)
            }
            Input::Answer(answer) => {
                self.take_answer(answer, host);
                let remaining = std::mem::replace(&mut self.remaining, Remaining::Nothing);
                self.go_on(false, remaining, host, report)
            }
            Input::Gap { time_s } | Input::Stop { time_s } => {
                report.begin(time_s);
                self.go_on(self.is_check_running(), Remaining::EndFollowedTracks, host, report)
            }
            Input::End { time_s } => {
                report.begin(time_s);
                self.go_on(self.is_check_running(), Remaining::EndAllTracks, host, report)
            }
        }
    }

    /// Does the remaining work, or puts it off until O2RNet's answer has been asked for.
    fn go_on(
        &mut self,
        wants_answer: bool,
        remaining: Remaining,
        host: &mut dyn Host,
        report: &mut Report,
    ) -> Requests {
        if wants_answer {
            self.remaining = remaining;
            return Requests { start_check: false, answer: true };
        }
        match remaining {
            Remaining::Nothing => return Requests::default(),
            Remaining::CheckAndReport => {
                let is_urgent = self.is_check_urgent();
                let start_check = self.start_check_if_due(is_urgent);
                let requests = self.go_on(start_check && is_urgent, Remaining::Report, host, report);
                return Requests { start_check, ..requests };
            }
            Remaining::Report => {
                self.report_tracked(report);
                self.report_untraced(report);
            }
            Remaining::EndFollowedTracks => self.lose_sight(),
            Remaining::EndAllTracks => {
                self.lose_sight();
                self.tracker.finish();
            }
        }
        report.animals.extend(self.tracker.take_ended());
        report.over_capacity = self.over_capacity.saturating_add(self.tracker.evicted);
        report.uncounted = self.tracker.uncounted;
        host.finished(Stage::Tracks);
        Requests::default()
    }

    /// The next frame may show another place, so nothing that was seen is carried to it.
    fn lose_sight(&mut self) {
        self.tracker.lose_sight();
        self.motion = Motion::default();
        if let Some(checks) = &mut self.cover_checks {
            checks.interrupt();
        }
    }

    /// Everything that does not wait for O2RNet. Gives the frame's faults.
    fn measure_frame(&mut self, frame: &Frame, detections: &Detections, host: &mut dyn Host) -> Faults {
        self.time_s = frame.time_s;
        let planes = frame.eyes.map(|eye| eye.brightness());
        let slide = self.tracker.advance(frame.time_s, self.motion.follow(&planes[0]));
        let mut faults = self.health.check(&planes) | detections.faults;
        if let Some(checks) = &mut self.cover_checks {
            checks.follow(slide);
            faults |= checks.faults();
        }
        host.finished(Stage::FrameChecks);

        self.over_capacity = self.over_capacity.saturating_add(detections.over_capacity);
        self.associate(&detections.list);
        host.finished(Stage::Tracks);

        if self.look_again(frame, host).is_err() {
            faults |= Faults::MODEL_FAILED;
        }
        host.finished(Stage::SecondLook);

        if faults.is_empty() && self.measurer.measure(&mut self.tracked, &mut self.tracker, &planes, host).is_err() {
            faults |= Faults::MODEL_FAILED;
            for tracked in &mut self.tracked {
                tracked.measured = Err(Flags::CAMERA_FAULT.into());
            }
        }
        host.finished(Stage::Stereo);
        faults
    }

    /// Gives each detection its track, and drops those too weak to start one.
    fn associate(&mut self, detections: &[Detection]) {
        for id in detections.iter().filter_map(Detection::drawn_track) {
            self.tracker.open_drawn(id);
        }
        let found = detections.iter().filter(|detection| detection.drawn_track().is_none());
        let candidates: heapless::Vec<_, MAX_ANIMALS> = found.map(|detection| detection.candidate).collect();
        let mut found_tracks = self.tracker.associate(&candidates).into_iter();
        self.tracked.clear();
        for &detection in detections {
            let track = match detection.origin {
                Origin::Drawn { track, .. } => Some(track),
                Origin::Network { .. } => found_tracks.next().flatten(),
            };
            if let Some(track) = track {
                // The flag stands only if the frame has a fault, and so is not measured.
                self.tracked.push(Tracked { track, detection, measured: Err(Flags::CAMERA_FAULT.into()) });
            }
        }
    }

    /// Gives tracks their second look, and leaves out of this frame those that it doubts or has yet to see.
    fn look_again(&mut self, frame: &Frame, host: &mut dyn Host) -> Result<(), NetworkFailed> {
        let Some(looks) = &mut self.looks else { return Ok(()) };
        looks.begin_frame(frame.time_s);
        for tracked in &self.tracked {
            if let Some(track) = self.tracker.get_mut(tracked.track) {
                looks.consider(track, &frame.eyes[0], &tracked.detection.candidate.bounds, host)?;
            }
        }
        let has_passed = |track: &Track| track.looked_s.is_some() && !track.evidence.is_doubted();
        self.tracked.retain(|tracked| self.tracker.get(tracked.track).is_some_and(has_passed));
        Ok(())
    }

    fn is_check_running(&self) -> bool {
        self.cover_checks.as_ref().is_some_and(CoverChecks::is_running)
    }

    fn is_check_urgent(&self) -> bool {
        let Some(checks) = &self.cover_checks else { return false };
        let with_length = self.tracked.iter().filter(|tracked| tracked.measured.is_ok());
        let mut tracks = with_length.filter_map(|tracked| self.tracker.get(tracked.track));
        checks.is_urgent(self.time_s, tracks.any(|track| track.lengths.cover() == Cover::Unchecked))
    }

    /// Gives whether it did.
    fn start_check_if_due(&mut self, is_urgent: bool) -> bool {
        let Some(checks) = &mut self.cover_checks else { return false };
        if !checks.should_start(self.time_s, is_urgent) {
            return false;
        }
        let trunks = self.tracked.iter().map(|Tracked { track, detection, measured }| CheckedTrunk {
            track: *track,
            bounds: detection.candidate.bounds,
            trunk: detection.trunk,
            has_length: measured.is_ok(),
            is_cut_off: detection.is_cut_off,
        });
        checks.start(self.time_s, is_urgent, trunks);
        true
    }

    fn take_answer(&mut self, answer: Answer, host: &mut dyn Host) {
        if let Some(checks) = &mut self.cover_checks {
            checks.take_answer(answer, self.time_s, &mut self.tracker, self.looks.as_mut(), host);
        }
        host.finished(Stage::Occlusion);
    }

    fn findings(&self) -> &[Finding] {
        self.cover_checks.as_ref().map_or(&[], CoverChecks::findings)
    }

    /// What covered a track at the latest check, moved along with it.
    fn cover_of(&self, track: u32, now: &Bounds) -> Option<Bounds> {
        let finding = self.findings().iter().find(|finding| finding.track == track)?;
        Some(finding.covered_by?.shifted(now.centre() - finding.bounds.centre()))
    }

    fn report_tracked(&mut self, report: &mut Report) {
        for &Tracked { track: id, ref detection, measured } in &self.tracked {
            let Some(track) = self.tracker.get_mut(id) else { continue };
            let (result, position) = match measured {
                Ok((observation, position)) => (Ok(observation), Some(position)),
                Err(unmeasured) => (Err(unmeasured.flags), unmeasured.position),
            };
            let reportable = track.observe(result);
            let bounds = detection.candidate.bounds;
            report.sightings.push(Sighting {
                track: id,
                score: detection.candidate.score,
                bounds,
                trunk: Some(detection.trunk),
                cover: if reportable.this_frame.is_ok() { None } else { self.cover_of(id, &bounds) },
                view: reportable.this_frame.map(Into::into),
                so_far: reportable.so_far,
                is_first_length: reportable.is_first_length,
                position,
            });
            if let Origin::Drawn { is_last: true, .. } = detection.origin {
                self.tracker.end(id);
            }
        }
    }

    /// Until the next check, an animal that only O2RNet saw is carried along with the picture.
    fn report_untraced(&self, report: &mut Report) {
        for &Finding { track, score, untraced, .. } in self.findings() {
            let Some(flags) = untraced else { continue };
            let Some(expected) = self.tracker.get(track).and_then(Track::expected) else { continue };
            let bounds = expected.clipped(&self.picture);
            let is_reported = report.sightings.iter().any(|sighting| sighting.track == track);
            if bounds.area() > 0.0 && !is_reported && report.sightings.len() < MAX_ANIMALS {
                report.sightings.push(Sighting {
                    track,
                    score,
                    bounds,
                    trunk: None,
                    cover: self.cover_of(track, &bounds),
                    view: Err(flags),
                    so_far: None,
                    is_first_length: false,
                    position: None,
                });
            }
        }
    }
}
