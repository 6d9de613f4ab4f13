//! Whether two providers saw the same thing in a picture.

use crate::Detection;

/// Whether `found`, best first, holds the CPU's best detection and nothing much better.
pub fn agrees(expected: Option<Detection>, found: &[Detection]) -> bool {
    const SCORE: f32 = 0.05;
    let is_same = |expected: &Detection, found: &Detection| {
        (found.score - expected.score).abs() < SCORE
            && (found.covered - expected.covered).abs() < 2.0 * SCORE
            // A box that lay wholly in the letterbox's padding has been clipped to nothing.
            && (found.fit(expected) > 0.85 || expected.bounds.area() == 0.0)
            && expected.trunk().zip(found.trunk()).is_none_or(|(trunk, other)| {
                (other.length() - trunk.length()).abs().max(other.distance_to(&trunk)) < 0.015 * trunk.length() + 0.5
            })
    };
    found.first().is_none_or(|best| best.score < expected.map_or(0.0, |expected| expected.score) + SCORE)
        && expected.is_none_or(|expected| found.iter().any(|found| is_same(&expected, found)))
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
    fn rounding_passes_and_a_broken_engine_does_not() {
        let expected = Some(animal(0.8, 200.0));
        assert!(agrees(expected, &[animal(0.79, 200.8)]));
        for broken in [&[][..], &[animal(0.3, 200.0)], &[animal(0.8, 190.0)], &[animal(0.99, 50.0), animal(0.8, 200.0)]]
        {
            assert!(!agrees(expected, broken), "{broken:?}");
        }
    }
}
