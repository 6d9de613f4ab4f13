//! Measures each frame's subjects, and decides whose trunks the refiner corrects.
//!
//! A new track is refined at once. After that, tracks take turns, one a frame, and between its turns a track's
//! trunk gets the mean of its latest corrections.

use std::time::Duration;

use trepang_infer::{InferError, Refined, Refiner};
use trepang_vision::{
    camera::Rig,
    correction::{Correction, Corrections},
    fusion::View,
    geometry::{Bounds, Point},
    image::Plane,
    stereo::{Measurement, Stereo, Unmeasured},
    tracks::Tracker,
};
use trepang_wire::Flags;

use crate::subject::Subject;

/// The most new tracks that are refined in one frame.
const MOST_NEW: u32 = 8;
/// A second pass, centred on the first one's answer, takes out much of what that left.
const FIRST_PASSES: usize = 2;
/// After this many corrections, a track's turn comes only every `SETTLED_GAP` frames.
const SETTLED: u32 = 4;
const SETTLED_GAP: u32 = 8;
/// A body near the picture's edge is measured only if the refiner's chance that it is cut is below this.
const LIKELIEST_CUT: f32 = 0.1;
/// How much the detector's trunk changes from frame to frame.
const JITTER: f64 = 0.025;

/// A subject in its track.
pub struct Followed {
    pub track: u32,
    pub subject: Subject,
    pub measured: Result<(View, Point), Unmeasured>,
}

pub struct Measurer {
    stereo: Stereo,
    refiner: Option<Refiner>,
    picture: Bounds,
    minds_cover: bool,
    frame: u32,
}

impl Measurer {
    pub fn new(rig: Rig, refiner: Option<Refiner>, minds_cover: bool) -> Self {
        Self { stereo: Stereo::new(rig), refiner, picture: rig.size.bounds(), minds_cover, frame: 0 }
    }

    /// The refiner's time since this was last asked.
    pub fn take_inference(&mut self) -> Duration {
        self.refiner.as_mut().map(|refiner| std::mem::take(&mut refiner.inference)).unwrap_or_default()
    }

    pub fn measure(
        &mut self,
        all: &mut [Followed],
        tracker: &mut Tracker,
        eyes: &[Plane; 2],
    ) -> Result<(), InferError> {
        self.frame = self.frame.wrapping_add(1);
        let waits = all.iter().filter_map(|one| Some((self.overdue(tracker.corrections(one.track)?)?, one.track)));
        let (turn, mut room_for_new) = (waits.max().map(|(_, track)| track), MOST_NEW);
        for one in all {
            let Some(mut corrections) = tracker.corrections(one.track).copied() else { continue };
            let is_new = corrections.tried.is_none();
            let passes = match self.refiner {
                Some(_) if is_new && room_for_new > 0 => FIRST_PASSES,
                Some(_) if turn == Some(one.track) => 1,
                _ => 0,
            };
            let had_depth = self.measure_one(one, passes, &mut corrections, tracker, eyes)?;
            if passes > 0 && (had_depth || !is_new) {
                (corrections.tried, room_for_new) = (Some(self.frame), room_for_new - u32::from(is_new));
                tracker.keep_corrections(one.track, corrections);
            }
        }
        Ok(())
    }

    /// Gives whether stereo found the trunk before it was refined.
    fn measure_one(
        &mut self,
        one: &mut Followed,
        passes: usize,
        corrections: &mut Corrections,
        tracker: &mut Tracker,
        eyes: &[Plane; 2],
    ) -> Result<bool, InferError> {
        let (detected, mean) = (one.subject, corrections.mean_for(&one.subject.trunk));
        // Started from the whole of it, turn after turn would creep along a stone or a shadow without limit.
        let mean = mean.map(|mean| if passes > 0 { mean.halved() } else { mean });
        let carried = mean.and_then(|mean| detected.corrected(&mean, &self.picture));
        one.subject = carried.unwrap_or(detected);
        one.subject.cut_off |= detected.cut_off;
        let is_wanted = passes > 0 || !one.subject.cut_off;
        let mut measured = if is_wanted { self.in_stereo(one, tracker, eyes) } else { Err(Flags::CUT_OFF.into()) };
        let (had_depth, mut fresh) = (measured.is_ok(), None);
        for _ in 0..passes {
            let Ok(before) = measured else { break };
            let Some((step, subject)) = self.refine(&one.subject, &before, eyes)? else { break };
            fresh = Some(fresh.or(carried.and(mean)).map_or(step, |so_far| so_far.then(&step)));
            measured = self.stereo.measure_near(eyes, &subject.trunk, subject.breadth(), Some(before.disparities()));
            one.subject = subject;
        }
        fresh.into_iter().for_each(|fresh| corrections.add(fresh, &detected.trunk));
        let length = measured.ok().map(|measured| measured.length);
        corrections.length = fresh.and(length).or(corrections.length);
        // A carried correction does not follow the detector's jumps, and a length unlike the refined one shows one.
        let jump = length.zip(corrections.length).map_or(0.0, |(now, refined)| (refined / now - 1.0).abs());
        let jitter = if fresh.is_none() && carried.is_some() { JITTER.hypot(jump / 2.0) } else { 0.0 };
        one.measured = self.view(&one.subject, measured, jitter);
        Ok(had_depth)
    }

    /// The frames by which a track's turn is late.
    fn overdue(&self, corrections: &Corrections) -> Option<u32> {
        let gap = if corrections.count() < SETTLED { 1 } else { SETTLED_GAP };
        self.frame.wrapping_sub(corrections.tried?).checked_sub(gap)
    }

    /// `None` if the refiner has nothing to offer, or cannot show that an animal near the picture's edge is whole.
    fn refine(
        &mut self,
        subject: &Subject,
        measured: &Measurement,
        eyes: &[Plane; 2],
    ) -> Result<Option<(Correction, Subject)>, InferError> {
        let Some(refiner) = &mut self.refiner else { return Ok(None) };
        let refined = refiner.refine(|out| self.stereo.relief(eyes, &subject.trunk, measured, out))?;
        let is_whole = |refined: &Refined| refined.cut_off < LIKELIEST_CUT && refined.correction.shows_tips();
        let step = refined.filter(|refined| !subject.cut_off || is_whole(refined)).map(|refined| refined.correction);
        Ok(step.and_then(|step| Some((step, subject.corrected(&step, &self.picture)?))))
    }

    fn in_stereo(
        &mut self,
        one: &Followed,
        tracker: &mut Tracker,
        eyes: &[Plane; 2],
    ) -> Result<Measurement, Unmeasured> {
        let (trunk, breadth, hint) = (&one.subject.trunk, one.subject.breadth(), tracker.depth_hint(one.track));
        let near = hint.and_then(|_| self.stereo.measure_near(eyes, trunk, breadth, hint).ok());
        let measured = near.map_or_else(|| self.stereo.measure(eyes, trunk, breadth), Ok);
        tracker.remember_depth(one.track, measured.ok().map(|measured| measured.disparities()), near.is_some());
        measured
    }

    fn view(
        &self,
        subject: &Subject,
        measured: Result<Measurement, Unmeasured>,
        jitter: f64,
    ) -> Result<(View, Point), Unmeasured> {
        let measured = if subject.cut_off { Err(Flags::CUT_OFF.into()) } else { measured }?;
        if self.minds_cover && measured.is_overhung {
            return Err(Unmeasured { flags: Flags::COVERED, position: Some(measured.position) });
        }
        let view = View {
            length: measured.length,
            own_sigma: measured.sigma.hypot(jitter * measured.length),
            // The same animal gets much the same trunk in every frame, right or wrong.
            shared_sigma: measured.shared_sigma.hypot(subject.doubt * measured.length),
            breadth: subject.breadth_px.and(measured.breadth),
        };
        Ok((view, measured.position))
    }
}
