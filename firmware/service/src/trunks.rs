//! Where trunks come from. Finding them needs no earlier frame, so several frames can be under way at once.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use trepang_infer::{Detector, Refiner, SecondLook};
use trepang_vision::{MAX_ANIMALS, image::Picture};
use trepang_wire::{Faults, Provider};

use crate::{curves::Curve, occlusion::OcclusionModel, subject::Subject};

/// Detections this weak still keep a track going.
const LEAST_SCORE: f32 = 0.1;

/// One frame's trunks. Made once and filled again for each frame.
pub struct Subjects {
    pub(crate) list: Vec<Subject>,
    pub(crate) faults: Faults,
    /// Those left out for want of room.
    pub(crate) crowded_out: u32,
    /// What the detector's steps took.
    pub times: [Duration; 3],
}

impl Default for Subjects {
    fn default() -> Self {
        Self {
            list: Vec::with_capacity(MAX_ANIMALS),
            faults: Faults::empty(),
            crowded_out: 0,
            times: Default::default(),
        }
    }
}

impl Subjects {
    fn admit(&mut self, subject: Subject) {
        if subject.named.is_none() && self.list.iter().any(|better| subject.repeats(better)) {
            return;
        }
        match self.list.len() {
            MAX_ANIMALS => self.crowded_out += 1,
            _ => self.list.push(subject),
        }
    }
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

    pub fn find(&mut self, index: usize, left: &Picture, out: &mut Subjects) {
        out.list.clear();
        (out.faults, out.crowded_out) = (Faults::empty(), 0);
        match self {
            Self::Drawn(frames) => {
                frames.get(index).into_iter().flatten().for_each(|curve| out.admit(Subject::drawn(curve)))
            }
            Self::Network { detector, class } => {
                // Normal errors would need 1.25, but these have long tails and were measured on clear animals.
                let (doubt, sure_score) = (1.5 * detector.trunk_error(), detector.sure_score());
                match detector.detect(left, LEAST_SCORE, Some(*class)) {
                    Ok(found) => found
                        .filter_map(|found| Subject::detected(&found, doubt, sure_score, &left.size().bounds()))
                        .for_each(|subject| out.admit(subject)),
                    Err(_) => out.faults = Faults::MODEL_FAILED,
                }
                out.times = detector.times();
            }
        }
    }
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
