//! Whether two providers saw the same thing in a picture.

use crate::Detection;

/// How far rounding may move a score, and the chance of being covered. These and the rest are set by judgement.
const SCORE_TOLERANCE: f32 = 0.05;
const COVERED_TOLERANCE: f32 = 0.1;
const MIN_IOU: f64 = 0.85;
/// How far it may move a trunk or change its length: this share of the length, and `PIXEL_TOLERANCE`.
const TRUNK_TOLERANCE: f64 = 0.015;
const PIXEL_TOLERANCE: f64 = 0.5;

/// Whether `found`, best first, holds the CPU's best detection and nothing much better.
///
/// The boxes must not have been clipped to the picture, which would make any two that lie outside it alike.
pub fn agrees(expected: Option<Detection>, found: &[Detection]) -> bool {
    let best_score = expected.map_or(0.0, |expected| expected.score);
    let has_nothing_better = found.first().is_none_or(|best| best.score < best_score + SCORE_TOLERANCE);
    has_nothing_better && expected.is_none_or(|expected| found.iter().any(|found| is_same(&expected, found)))
}

fn is_same(expected: &Detection, found: &Detection) -> bool {
    (found.score - expected.score).abs() < SCORE_TOLERANCE
        && (found.covered - expected.covered).abs() < COVERED_TOLERANCE
        && has_same_box(expected, found)
        && has_same_trunk(expected, found)
}

fn has_same_box(expected: &Detection, found: &Detection) -> bool {
    // A box with no area has no IoU, even with itself.
    let shifts = [found.bounds.min - expected.bounds.min, found.bounds.max - expected.bounds.max];
    let has_same_corners = shifts.iter().all(|shift| shift.amax() < PIXEL_TOLERANCE);
    found.class == expected.class && (has_same_corners || found.bounds.overlap(&expected.bounds) > MIN_IOU)
}

fn has_same_trunk(expected: &Detection, found: &Detection) -> bool {
    let (Some(expected), Some(found)) = (expected.trunk(), found.trunk()) else { return true };
    let difference = (found.length() - expected.length()).abs().max(found.distance_to(&expected));
    difference < TRUNK_TOLERANCE * expected.length() + PIXEL_TOLERANCE
}

#[cfg(test)]
mod tests {
    use trepang_vision::geometry::{Bounds, Pixel};

    use super::*;

    fn animal(score: f32, length: f64) -> Detection {
        let controls = [0.0, 0.25, 0.5, 0.75, 1.0].map(|t| Pixel::new(t * length, 50.0));
        Detection { controls: Some(controls), ..Detection::boxed(0, score, Bounds::around(controls).grown(20.0)) }
    }

    #[test]
    fn a_box_with_no_area_agrees_only_with_itself() {
        let boxed = |x: f64| Detection::boxed(0, 0.8, Bounds::around([Pixel::new(x, 0.0), Pixel::new(x + 50.0, 0.0)]));
        assert!(agrees(Some(boxed(100.0)), &[boxed(100.1)]));
        assert!(!agrees(Some(boxed(100.0)), &[boxed(400.0)]));
    }

    #[test]
    fn rounding_passes_and_a_broken_engine_does_not() {
        let expected = Some(animal(0.8, 200.0));
        assert!(agrees(expected, &[animal(0.79, 200.8)]));
        for broken in [&[][..], &[animal(0.3, 200.0)], &[animal(0.8, 190.0)], &[animal(0.99, 50.0), animal(0.8, 200.0)]]
        {
            assert!(!agrees(expected, broken), "{broken:?}");
        }
    }
}
