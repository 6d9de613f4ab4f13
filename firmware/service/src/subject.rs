//! One trunk in one frame, drawn or detected, and how far it can be trusted.

use trepang_infer::Detection;
use trepang_vision::{
    correction::{Correction, Course},
    geometry::{Bounds, Pixel},
    tracks::Candidate,
    trunk::Trunk,
};

use crate::curves::Curve;

/// For a model that gives no breadth.
const USUAL_BREADTH: f64 = 0.28;
/// How well a person places each tip.
const DRAWN_TIP_PX: f64 = 0.7;
/// The refiner learned its sigma on made-up relief, and is less often right in whole dives.
const REFINER_DOUBT: f64 = 1.2;
const LEAST_DOUBT: f64 = 0.01;
/// It learned from trunks with about this much doubt. A worse detector also finds only parts of animals.
const LEARNED_DOUBT: f64 = 0.125;

#[derive(Clone, Copy)]
pub struct Subject {
    /// The track that the user gave it.
    pub named: Option<u32>,
    pub candidate: Candidate,
    pub trunk: Trunk,
    pub breadth_px: Option<f64>,
    /// The standard deviation of the trunk's length, as a share of it.
    pub doubt: f64,
    /// What no correction takes away.
    least_doubt: f64,
    pub cut_off: bool,
    pub ends_track: bool,
}

impl Subject {
    pub fn drawn(curve: &Curve) -> Self {
        Self {
            named: Some(curve.id),
            candidate: Candidate {
                bounds: curve.trunk.bounds().grown(curve.breadth_px / 2.0),
                score: 1.0,
                margin: 0.0,
            },
            trunk: curve.trunk,
            breadth_px: Some(curve.breadth_px),
            doubt: std::f64::consts::SQRT_2 * DRAWN_TIP_PX / curve.trunk.length(),
            least_doubt: 0.0,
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
        let candidate = Candidate::new(found.bounds, found.score, sure_score);
        let (breadth_px, least_doubt) = (found.breadth_px, LEAST_DOUBT.max(doubt - LEARNED_DOUBT));
        Some(Self { named: None, candidate, trunk, breadth_px, doubt, least_doubt, cut_off, ends_track: false })
    }

    /// `None` if no detector is that far wrong, so that the correction is the likelier fault.
    pub fn corrected(&self, correction: &Correction, frame: &Bounds) -> Option<Self> {
        let (trunk, breadth_px) = correction.applied_to(&self.trunk)?;
        let stretch = trunk.length() / self.trunk.length();
        let (course, flank) = (Course::of(&trunk), 0.5 * breadth_px / trunk.length());
        // A body that the edge cuts at a slant seems to end beside it, so its shoulders must be in the picture too.
        let shoulders = [(0.1, -flank), (0.1, flank), (0.9, -flank), (0.9, flank)];
        let cut_off = trunk.reported_points().iter().any(|&point| frame.inset(point) < 0.015 * trunk.length() + 2.0)
            || shoulders.iter().any(|&(along, across)| frame.inset(course.pixel(Pixel::new(along, across))) < 0.0);
        let doubt = (REFINER_DOUBT * correction.sigma / stretch).hypot(self.least_doubt);
        (0.5..1.7).contains(&stretch).then_some(Self { trunk, breadth_px: Some(breadth_px), doubt, cut_off, ..*self })
    }

    /// Whether this is a second box on an animal, or on a part of it. Neighbours and crossing animals are not.
    pub fn repeats(&self, better: &Self) -> bool {
        self.candidate.bounds.overlap(&better.candidate.bounds) > 0.1
            && self.trunk.distance_to(&better.trunk).min(better.trunk.distance_to(&self.trunk)) < 0.5 * better.breadth()
    }

    pub fn breadth(&self) -> f64 {
        self.breadth_px.unwrap_or(USUAL_BREADTH * self.trunk.length())
    }
}
