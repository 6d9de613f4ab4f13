//! Gives each of a frame's detections a length: stereo, the refiner if it is that track's turn, and stereo again.

use trepang_vision::{
    camera::Rig,
    correction::Correction,
    geometry::{Bounds, Point},
    image::Plane,
    stereo::{Measurement, Stereo, Unmeasured},
};
use trepang_wire::Flags;

use crate::{
    detection::Detection,
    edge,
    fusion::Observation,
    host::{Host, NetworkFailed},
    refining::{Turns, corrected},
    track::Track,
    tracker::Tracker,
};

/// A detection that has been given its track.
pub struct Tracked {
    pub track: u32,
    /// Corrected, once it has been measured.
    pub detection: Detection,
    pub measured: Result<(Observation, Point), Unmeasured>,
}

/// What lies between the detector's trunk and the one that is measured.
#[derive(Clone, Copy)]
enum Applied {
    Nothing,
    /// From the track's earlier frames.
    Carried(Correction),
    /// The refiner has seen this frame.
    Fresh(Correction),
}

impl Applied {
    fn then(self, step: Correction) -> Self {
        match self {
            Self::Nothing => Self::Fresh(step),
            Self::Carried(so_far) | Self::Fresh(so_far) => Self::Fresh(so_far.then(&step)),
        }
    }
}

pub struct Measurer {
    stereo: Stereo,
    picture: Bounds,
    has_refiner: bool,
    minds_cover: bool,
    /// Counts the frames that were measured, by which the refiner's turns go.
    frame: u32,
}

impl Measurer {
    pub fn new(rig: Rig, has_refiner: bool, minds_cover: bool) -> Self {
        Self { stereo: Stereo::new(rig), picture: rig.size.bounds(), has_refiner, minds_cover, frame: 0 }
    }

    pub fn measure(
        &mut self,
        all: &mut [Tracked],
        tracker: &mut Tracker,
        eyes: &[Plane; 2],
        host: &mut dyn Host,
    ) -> Result<(), NetworkFailed> {
        self.frame = self.frame.wrapping_add(1);
        let tracks = all.iter().filter_map(|tracked| tracker.get(tracked.track));
        let mut turns = Turns::new(self.frame, tracks.map(|track| (track.id, &track.refinement)));
        for tracked in all {
            let Some(track) = tracker.get_mut(tracked.track) else { continue };
            self.measure_one(tracked, track, &mut turns, eyes, host)?;
        }
        Ok(())
    }

    fn measure_one(
        &mut self,
        tracked: &mut Tracked,
        track: &mut Track,
        turns: &mut Turns,
        eyes: &[Plane; 2],
        host: &mut dyn Host,
    ) -> Result<(), NetworkFailed> {
        let detection = &mut tracked.detection;
        let detected_trunk = detection.trunk;
        let passes = if self.has_refiner { turns.passes(track.id, &track.refinement) } else { 0 };
        let has_turn = passes > 0;
        let mut applied = self.carry_correction(detection, track, has_turn);

        // Only the refiner can clear an animal that may be cut, so without it there is no call for stereo.
        let needs_depth = has_turn || !detection.is_cut_off;
        let mut measured = if needs_depth { self.search(detection, track, eyes) } else { Err(Flags::CUT_OFF.into()) };
        let had_depth = measured.is_ok();

        for _ in 0..passes {
            let Ok(before) = measured else { break };
            let Some(step) = self.ask_refiner(detection, &before, eyes, host)? else { break };
            let Some(refined) = corrected(detection, &step, &self.picture) else { break };
            *detection = refined;
            measured = self.stereo.measure_near(eyes, &refined.trunk, refined.breadth(), Some(before.disparities()));
            // A correction that stereo cannot follow would spoil the frames that it was carried to.
            let Ok(after) = measured else { break };
            applied = applied.then(step);
            track.refinement.length = Some(after.length);
        }
        if let Applied::Fresh(correction) = applied {
            track.refinement.add(correction, &detected_trunk);
        }
        if has_turn {
            turns.take(&mut track.refinement, had_depth);
        }

        let carried_sigma = match (applied, &measured) {
            (Applied::Carried(_), Ok(measured)) => track.refinement.carried_sigma(measured.length),
            _ => 0.0,
        };
        tracked.measured = self.conclude(detection, measured, carried_sigma);
        Ok(())
    }

    /// Corrects a detection by what the refiner found in its track's earlier frames.
    fn carry_correction(&self, detection: &mut Detection, track: &Track, has_turn: bool) -> Applied {
        let earlier = match has_turn {
            true => track.refinement.start_of_turn(&detection.trunk),
            false => track.refinement.mean_for(&detection.trunk),
        };
        let Some(earlier) = earlier else { return Applied::Nothing };
        let Some(carried) = corrected(detection, &earlier, &self.picture) else { return Applied::Nothing };
        // An earlier frame cannot show that the animal is whole in this one.
        *detection = Detection { is_cut_off: carried.is_cut_off || detection.is_cut_off, ..carried };
        Applied::Carried(earlier)
    }

    /// Looks near the track's last depth, and at every depth if that fails.
    fn search(
        &mut self,
        detection: &Detection,
        track: &mut Track,
        eyes: &[Plane; 2],
    ) -> Result<Measurement, Unmeasured> {
        if let Some(hint) = track.depth_hint()
            && let Ok(measured) = self.stereo.measure_near(eyes, &detection.trunk, detection.breadth(), Some(hint))
        {
            track.note_near_search(measured.disparities());
            return Ok(measured);
        }
        let measured = self.stereo.measure(eyes, &detection.trunk, detection.breadth());
        track.note_full_search(measured.ok().map(|measured| measured.disparities()));
        measured
    }

    /// `None` if the refiner has nothing to offer, or cannot show that an animal near the picture's edge is whole.
    fn ask_refiner(
        &mut self,
        detection: &Detection,
        measured: &Measurement,
        eyes: &[Plane; 2],
        host: &mut dyn Host,
    ) -> Result<Option<Correction>, NetworkFailed> {
        let refined = host.refine(&mut |strips| self.stereo.relief(eyes, &detection.trunk, measured, strips))?;
        let usable = refined.filter(|refined| !detection.is_cut_off || edge::is_shown_whole(refined));
        Ok(usable.map(|refined| refined.correction))
    }

    fn conclude(
        &self,
        detection: &Detection,
        measured: Result<Measurement, Unmeasured>,
        carried_sigma: f64,
    ) -> Result<(Observation, Point), Unmeasured> {
        if detection.is_cut_off {
            return Err(Flags::CUT_OFF.into());
        }
        let measured = measured?;
        if self.minds_cover && measured.is_overhung {
            return Err(Unmeasured { flags: Flags::COVERED, position: Some(measured.position) });
        }
        let observation = Observation {
            length: measured.length,
            own_sigma: measured.sigma.hypot(carried_sigma * measured.length),
            // The same animal gets much the same trunk in every frame, right or wrong.
            shared_sigma: measured.shared_sigma.hypot(detection.relative_sigma * measured.length),
            // A breadth that was only assumed is not reported.
            breadth: measured.breadth.filter(|_| detection.breadth_px.is_some()),
        };
        Ok((observation, measured.position))
    }
}
