//! Where trunks come from. Finding them needs no earlier frame, so several frames can be under way at once.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use trepang_engine::{
    detection::{Candidate, Detection, Detections},
    tracker::CONTINUING_SCORE,
};
use trepang_footage::curves::Curve;
use trepang_infer::{Detector, InferError, Refiner, SecondLook};
use trepang_vision::image::Picture;
use trepang_wire::{Faults, Provider};

use crate::occlusion::OcclusionModel;

/// One frame's trunks. Made once and filled again for each frame.
#[derive(Default)]
pub struct FoundTrunks {
    pub(crate) detections: Detections,
    /// What the detector's steps took.
    pub times: [Duration; 3],
}

pub enum Finder {
    Network {
        detector: Box<Detector>,
        class: usize,
    },
    /// The curves of each frame, by its index.
    Drawn(Vec<Vec<Curve>>),
}

impl Finder {
    fn network(detector: Detector) -> Result<Self> {
        ensure!(detector.has_trunks(), "the model gives boxes only, and measuring needs one with trunks, such as tisc");
        let class = detector.sea_cucumber();
        let class = class.with_context(|| format!("the model has no sea_cucumber among {:?}", detector.classes()))?;
        Ok(Self::Network { detector: Box::new(detector), class })
    }

    pub fn find(&mut self, index: usize, left: &Picture, out: &mut FoundTrunks) {
        out.detections.clear();
        match self {
            Self::Drawn(frames) => {
                for curve in frames.get(index).into_iter().flatten() {
                    out.detections.add(Detection::drawn(curve.id, curve.is_last, curve.trunk, curve.breadth_px));
                }
            }
            Self::Network { detector, class } => {
                if detect(detector, *class, left, &mut out.detections).is_err() {
                    out.detections.faults = Faults::MODEL_FAILED;
                }
                out.times = detector.times();
            }
        }
    }
}

fn detect(detector: &mut Detector, class: usize, left: &Picture, out: &mut Detections) -> Result<(), InferError> {
    let mean_error = detector.trunk_error();
    let sure_score = detector.sure_score();
    for found in detector.detect(left, CONTINUING_SCORE, Some(class))? {
        let Some(trunk) = found.trunk() else { continue };
        let candidate = Candidate::new(found.bounds, found.score, sure_score);
        out.add(Detection::found(candidate, trunk, found.breadth_px, mean_error, &left.size().bounds()));
    }
    Ok(())
}

pub struct Trunks {
    pub finder: Finder,
    /// The same again, for a replay's other cores.
    pub twins: Vec<Finder>,
    pub checks: Checks,
}

/// The networks that look again at what the finder found.
#[derive(Default)]
pub struct Checks {
    pub second_look: Option<SecondLook>,
    pub refiner: Option<Refiner>,
    pub occlusion: Option<OcclusionModel>,
}

impl Trunks {
    pub fn network(detector: Detector, checks: Checks) -> Result<Self> {
        Ok(Self { finder: Finder::network(detector)?, twins: Vec::new(), checks })
    }

    pub fn with_twins(self, twins: Vec<Detector>) -> Result<Self> {
        Ok(Self { twins: twins.into_iter().map(Finder::network).collect::<Result<_>>()?, ..self })
    }

    pub fn drawn(frames: Vec<Vec<Curve>>) -> Self {
        Self { finder: Finder::Drawn(frames), twins: Vec::new(), checks: Checks::default() }
    }

    pub fn provider(&self) -> Provider {
        match &self.finder {
            Finder::Network { detector, .. } => detector.provider(),
            Finder::Drawn(_) => Provider::None,
        }
    }
}
