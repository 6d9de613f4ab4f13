//! A detector for single pictures, whose sea cucumbers the second look scores again.

use trepang_vision::{MAX_ANIMALS, image::Picture, odds::log_odds};

use crate::{Detection, Detector, InferError, SecondLook};

/// Weaker boxes are many, and are almost never animals.
const LEAST_SCORE_FOR_A_LOOK: f32 = 0.04;
/// Stands in for the log odds of a box that gets no look.
const UNLOOKED: f32 = -4.0;
/// How much the second look counts, beside the detector. From 0.5 to 1, the AP50 of five sets of photos moved little.
const LOOK_WEIGHT: f32 = 0.7;
/// A box with this share inside a better one is on a part of that animal.
const WITHIN: f64 = 0.8;
/// Takes log odds from such a box. It is not dropped, since a small animal may lie in the crook of a large one.
const PART: f32 = -4.0;

pub struct Rescoring {
    pub detector: Detector,
    /// With none, the detector's own boxes and scores stand.
    pub second_look: Option<SecondLook>,
}

impl Rescoring {
    /// Best first. A box's score does not depend on `least_score`.
    pub fn detect(&mut self, picture: &Picture, least_score: f32) -> Result<Vec<Detection>, InferError> {
        let class = self.detector.sea_cucumber().filter(|_| self.detector.has_trunks());
        let Some((second_look, class)) = self.second_look.as_mut().zip(class) else {
            return Ok(self.detector.detect(picture, least_score, None)?.collect());
        };
        let found = self.detector.detect(picture, least_score.min(LEAST_SCORE_FOR_A_LOOK), None)?;
        let (mut animals, others): (Vec<_>, Vec<_>) = found.partition(|found| found.class == class);
        for (rank, animal) in animals.iter_mut().enumerate() {
            let gets_a_look = rank < 2 * MAX_ANIMALS && animal.score >= LEAST_SCORE_FOR_A_LOOK;
            let look = if gets_a_look { second_look.look(picture, &animal.bounds)? } else { UNLOOKED };
            animal.score = chance(log_odds(animal.score) + LOOK_WEIGHT * look);
        }
        sort(&mut animals);
        demote_parts(&mut animals);
        animals.extend(others);
        animals.retain(|found| found.score > least_score);
        sort(&mut animals);
        Ok(animals)
    }
}

fn chance(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

fn sort(found: &mut [Detection]) {
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
}

/// The second look rightly sees a sea cucumber in each part of one, and in a box that is far too large for it.
fn demote_parts(best_first: &mut [Detection]) {
    for index in 1..best_first.len() {
        let own = best_first[index].bounds;
        let repeats =
            |better: &Detection| own.share_within(&better.bounds).max(better.bounds.share_within(&own)) >= WITHIN;
        if best_first[..index].iter().any(repeats) {
            best_first[index].score = chance(log_odds(best_first[index].score) + PART);
        }
    }
}
