//! One trunk in one frame, drawn or detected, and the rules for measuring it.

use trepang_infer::Detection;
use trepang_vision::{
    fusion::View,
    geometry::{Bounds, Point},
    image::Plane,
    stereo::{Stereo, Unmeasured},
    tracks::{Candidate, Tracker},
    trunk::Trunk,
};
use trepang_wire::{Faults, Flags};

use crate::curves::Curve;

/// For a model that gives no breadth.
const USUAL_BREADTH: f64 = 0.28;
/// How well a person places each tip.
const DRAWN_TIP_PX: f64 = 0.7;

pub struct Subject {
    pub track: Option<u32>,
    pub candidate: Candidate,
    pub trunk: Trunk,
    breadth_px: Option<f64>,
    /// The standard deviation of the trunk's length, as a share of it.
    doubt: f64,
    pub cut_off: bool,
    pub ends_track: bool,
}

impl Subject {
    pub fn drawn(curve: &Curve) -> Self {
        Self {
            track: Some(curve.id),
            candidate: Candidate {
                bounds: curve.trunk.bounds().grown(curve.breadth_px / 2.0),
                score: 1.0,
                is_sure: true,
            },
            trunk: curve.trunk,
            breadth_px: Some(curve.breadth_px),
            doubt: std::f64::consts::SQRT_2 * DRAWN_TIP_PX / curve.trunk.length(),
            cut_off: false,
            ends_track: curve.is_last,
        }
    }

    pub fn detected(found: &Detection, doubt: f64, sure_score: f32, frame: &Bounds) -> Option<Self> {
        let trunk = found.trunk()?;
        // A network ends a cut animal's trunk well inside the picture, so it must be seen to have room beyond its tips.
        let margin = (0.05 * trunk.length()).max(0.006 * frame.extent().x);
        let cut_off = trunk.reported_points().iter().any(|&point| frame.inset(point) < margin)
            // It may also bend the trunk away from the edge, and then only the box gives it away.
            || frame.inset(found.bounds.min).min(frame.inset(found.bounds.max)) < 0.04 * trunk.length()
            || trunk.beyond_tips(0.25).iter().any(|&beyond| frame.inset(beyond) < 0.0);
        let candidate = Candidate { bounds: found.bounds, score: found.score, is_sure: found.score >= sure_score };
        Some(Self { track: None, candidate, trunk, breadth_px: found.breadth_px, doubt, cut_off, ends_track: false })
    }

    /// Whether this is a second box on an animal, or on a part of it. Neighbours and crossing animals are not.
    pub fn repeats(&self, better: &Self) -> bool {
        self.candidate.bounds.overlap(&better.candidate.bounds) > 0.1
            && self.trunk.distance_to(&better.trunk).min(better.trunk.distance_to(&self.trunk)) < 0.5 * better.breadth()
    }

    fn breadth(&self) -> f64 {
        self.breadth_px.unwrap_or(USUAL_BREADTH * self.trunk.length())
    }

    pub fn measure(
        &self,
        stereo: &mut Stereo,
        tracker: &mut Tracker,
        eyes: &[Plane; 2],
        faults: Faults,
        minds_cover: bool,
    ) -> Result<(View, Point), Unmeasured> {
        if !faults.is_empty() {
            return Err(Flags::CAMERA_FAULT.into());
        }
        if self.cut_off {
            return Err(Flags::CUT_OFF.into());
        }
        let hint = self.track.and_then(|track| tracker.depth_hint(track));
        let near = hint.and_then(|_| stereo.measure_near(eyes, &self.trunk, self.breadth(), hint).ok());
        let measured = near.map_or_else(|| stereo.measure(eyes, &self.trunk, self.breadth()), Ok);
        if let Some(track) = self.track {
            tracker.remember_depth(track, measured.ok().map(|measured| measured.disparities), near.is_some());
        }
        let measured = measured?;
        if minds_cover && measured.is_overhung {
            return Err(Unmeasured { flags: Flags::COVERED, position: Some(measured.position) });
        }
        let view = View {
            length: measured.length,
            own_sigma: measured.sigma,
            // The same animal gets much the same trunk in every frame, right or wrong.
            shared_sigma: measured.shared_sigma.hypot(self.doubt * measured.length),
            breadth: self.breadth_px.and(measured.breadth),
        };
        Ok((view, measured.position))
    }
}
