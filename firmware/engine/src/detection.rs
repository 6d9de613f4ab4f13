//! One trunk in one frame, drawn or found by a network, and how far it can be trusted.

use trepang_vision::{MAX_ANIMALS, geometry::Bounds, odds::log_odds, trunk::Trunk};
use trepang_wire::Faults;

use crate::edge;

/// A body's breadth over its length, for a model that gives none. The refiner's prior is the same. By judgement.
const USUAL_BREADTH: f64 = 0.28;
/// The sigma with which a person places each tip. By judgement.
const DRAWN_TIP_SIGMA_PX: f64 = 0.7;
/// Turns a model's mean trunk error into a sigma. For normal errors this would be 1.25. It was raised by judgement,
/// because trunk errors have long tails and were measured only on clear animals.
const SIGMA_PER_MEAN_ERROR: f64 = 1.5;
/// Two boxes with less IoU than this are on two animals, whatever their trunks. By judgement.
const DUPLICATE_MIN_IOU: f64 = 0.1;
/// Two trunks nearer than this many breadths run through one body, which reaches that far to each side.
const DUPLICATE_MAX_DISTANCE: f64 = 0.5;

/// A box that may start or continue a track.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub bounds: Bounds,
    pub score: f32,
    /// Its log odds above the score that its model is sure of.
    pub margin: f32,
}

impl Candidate {
    pub fn new(bounds: Bounds, score: f32, sure_score: f32) -> Self {
        Self { bounds, score, margin: log_odds(score) - log_odds(sure_score) }
    }
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// The user drew it and gave it its track. `is_last` if no later frame has that track.
    Drawn { track: u32, is_last: bool },
    /// A network found it, whose trunks' lengths have this relative sigma.
    Network { relative_sigma: f64 },
}

#[derive(Clone, Copy)]
pub struct Detection {
    pub origin: Origin,
    pub candidate: Candidate,
    pub trunk: Trunk,
    pub breadth_px: Option<f64>,
    /// The standard deviation of this trunk's length, as a share of it. A correction lowers it.
    pub relative_sigma: f64,
    pub is_cut_off: bool,
}

impl Detection {
    pub fn drawn(track: u32, is_last: bool, trunk: Trunk, breadth_px: f64) -> Self {
        Self {
            origin: Origin::Drawn { track, is_last },
            candidate: Candidate { bounds: trunk.bounds().grown(breadth_px / 2.0), score: 1.0, margin: 0.0 },
            trunk,
            breadth_px: Some(breadth_px),
            relative_sigma: std::f64::consts::SQRT_2 * DRAWN_TIP_SIGMA_PX / trunk.length(),
            is_cut_off: false,
        }
    }

    /// `mean_error` is the mean relative error of this model's trunk lengths.
    pub fn found(
        candidate: Candidate,
        trunk: Trunk,
        breadth_px: Option<f64>,
        mean_error: f64,
        picture: &Bounds,
    ) -> Self {
        let relative_sigma = SIGMA_PER_MEAN_ERROR * mean_error;
        let is_cut_off = edge::may_cut_detected(&trunk, &candidate.bounds, picture);
        Self { origin: Origin::Network { relative_sigma }, candidate, trunk, breadth_px, relative_sigma, is_cut_off }
    }

    /// The track that the user gave it.
    pub fn drawn_track(&self) -> Option<u32> {
        match self.origin {
            Origin::Drawn { track, .. } => Some(track),
            Origin::Network { .. } => None,
        }
    }

    /// In pixels.
    pub fn breadth(&self) -> f64 {
        self.breadth_px.unwrap_or(USUAL_BREADTH * self.trunk.length())
    }

    /// Whether this is a second box on an animal, or on a part of it. Neighbours and crossing animals are not.
    fn duplicates(&self, better: &Self) -> bool {
        let iou = self.candidate.bounds.overlap(&better.candidate.bounds);
        let distance = || self.trunk.distance_to(&better.trunk).min(better.trunk.distance_to(&self.trunk));
        iou > DUPLICATE_MIN_IOU && distance() < DUPLICATE_MAX_DISTANCE * better.breadth()
    }
}

/// One frame's detections. Made once and filled again for each frame.
pub struct Detections {
    pub(crate) list: Vec<Detection>,
    /// `MODEL_FAILED` if the detector did.
    pub faults: Faults,
    /// Those left out for want of room.
    pub(crate) over_capacity: u32,
}

impl Default for Detections {
    fn default() -> Self {
        Self { list: Vec::with_capacity(MAX_ANIMALS), faults: Faults::empty(), over_capacity: 0 }
    }
}

impl Detections {
    pub fn clear(&mut self) {
        self.list.clear();
        self.faults = Faults::empty();
        self.over_capacity = 0;
    }

    /// Add the best first: a network's second box on one animal is left out.
    pub fn add(&mut self, detection: Detection) {
        let is_drawn = detection.drawn_track().is_some();
        if !is_drawn && self.list.iter().any(|better| detection.duplicates(better)) {
            return;
        }
        if self.list.len() == MAX_ANIMALS {
            self.over_capacity += 1;
        } else {
            self.list.push(detection);
        }
    }
}
