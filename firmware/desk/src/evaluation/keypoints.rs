//! Tells a trunk's five control points from other keypoints, such as a head and a tail.

use trepang_vision::geometry::Pixel;

pub const CONTROL_POINTS: usize = 5;
/// A keypoint that is named only in these words marks a part of the body, and cannot be an inner control point.
const LANDMARKS: [&str; 16] = [
    "head", "tail", "snout", "nose", "mouth", "anus", "eye", "fin", "left", "right", "top", "bottom", "dorsal",
    "ventral", "side", "tip",
];

/// Whether this many numbers can be five points, with or without their visibility.
pub fn fits_a_trunk(values: usize) -> bool {
    [2 * CONTROL_POINTS, 3 * CONTROL_POINTS].contains(&values)
}

/// Whether five keypoints with these names mark parts of the body, and do not run along it.
pub fn are_landmarks(names: &[String]) -> bool {
    let is_landmark = |name: &String| {
        let name = name.to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).peekable();
        words.peek().is_some() && words.all(|word| LANDMARKS.contains(&word))
    };
    names.len() == CONTROL_POINTS && names[1..CONTROL_POINTS - 1].iter().any(is_landmark)
}

/// A trunk with an unlabelled point is no trunk.
pub fn controls(keypoints: &[f64]) -> Option<[Pixel; CONTROL_POINTS]> {
    if !fits_a_trunk(keypoints.len()) || keypoints.iter().all(|value| *value == 0.0) {
        return None;
    }
    let each = keypoints.len() / CONTROL_POINTS;
    let is_whole = keypoints.chunks(each).all(|point| point.get(2).is_none_or(|visibility| *visibility > 0.0));
    is_whole.then(|| std::array::from_fn(|index| Pixel::from_column_slice(&keypoints[index * each..][..2])))
}

pub fn warn_of_others(description: &str) {
    log::warn!(
        "the keypoints ({description:.200}) are not a trunk, which is {CONTROL_POINTS} control points along the body, \
         so only those animals' boxes are scored"
    );
}
