//! Gives O2RNet's detections in the engine's terms.

use std::time::Duration;

use anyhow::{Context, Result};
use trepang_engine::{cover::OcclusionBox, cover_checks::OcclusionSettings, host::NetworkFailed};
use trepang_infer::Detector;
use trepang_vision::image::Picture;

/// Even a box this weak can say whether a trunk's animal is covered. By judgement.
const MIN_SCORE: f32 = 0.1;
/// Far longer than a check takes, even under emulation. By judgement.
const PATIENCE: Duration = Duration::from_secs(60);

/// Adds a picture's boxes to a list.
pub type FindBoxes = Box<dyn FnMut(&Picture, &mut Vec<OcclusionBox>) -> Result<(), NetworkFailed> + Send>;

/// O2RNet, loaded and known to tell sea cucumbers.
pub struct OcclusionModel {
    pub find_boxes: FindBoxes,
    /// The score above which it was mostly right in validation.
    pub sure_score: f32,
    /// It knows the trunk model's animals, so a track that it never sees is not one.
    pub may_veto: bool,
    /// How long a replay waits for one check before it takes the network to have hung.
    pub patience: Duration,
}

impl OcclusionModel {
    pub fn new(mut detector: Detector) -> Result<Self> {
        let class = detector.sea_cucumber().filter(|_| !detector.has_trunks());
        let class = class.context("the occlusion model must be an O2RNet export with the class sea_cucumber")?;
        let sure_score = detector.sure_score();
        let find_boxes: FindBoxes = Box::new(move |picture, boxes| {
            let found = detector.detect(picture, MIN_SCORE, None).map_err(|_| NetworkFailed)?;
            boxes.extend(found.map(|found| OcclusionBox {
                is_sea_cucumber: found.class == class,
                score: found.score,
                bounds: found.bounds,
                covered: found.covered,
                covered_by: found.covered_by,
            }));
            Ok(())
        });
        Ok(Self { find_boxes, sure_score, may_veto: true, patience: PATIENCE })
    }

    pub(crate) fn settings(&self) -> OcclusionSettings {
        OcclusionSettings { sure_score: self.sure_score, may_veto: self.may_veto }
    }
}
