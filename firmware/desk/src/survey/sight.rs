//! Tells a camera that could not see from one that could see but not measure.
//!
//! Animals are found in the left eye. A fault that spoils only stereo costs their lengths, and not their count.

use trepang_footage::{
    recording::Identity,
    records::{StampedFrame, fault_names},
};
use trepang_vision::{geometry::Pixel, image::Picture};
use trepang_wire::Faults;

/// The cause of blindness while no frames come.
pub const NO_FRAMES: &str = "no_frames";
/// Those that may stop the counting.
const BLINDING: Faults =
    Faults::CAPTURE.union(Faults::EYE_DARK).union(Faults::FROZEN).union(Faults::MODEL_FAILED).union(Faults::STALLED);
/// A frame is known by a grid of this many pixels a side. The sensor's noise makes them its own.
const GRID: u32 = 48;
/// The left eye is not the dark one if it is this many grey levels brighter than the right.
const BRIGHTER_BY: f64 = 12.0;

/// What a grid of pixels says of one eye.
#[derive(Clone)]
pub struct Sample {
    pub digest: String,
    brightness: f64,
}

impl Sample {
    pub fn of(eye: &Picture) -> Self {
        let step = eye.size().bounds().extent() / f64::from(GRID + 1);
        let mut colours = Vec::new();
        for row in 1..=GRID {
            for column in 1..=GRID {
                let at = Pixel::new(f64::from(column) * step.x, f64::from(row) * step.y);
                colours.extend(eye.rgb_at(at.map(f64::floor)));
            }
        }
        let brightness = colours.iter().copied().map(f64::from).sum::<f64>() / colours.len() as f64;
        Self { digest: format!("{:.16}", Identity::new("", &colours).sha256), brightness }
    }
}

/// `causes` are the names of faults, with a space between them.
pub fn may_blind(causes: &str) -> bool {
    causes == NO_FRAMES || causes.split(' ').any(|cause| is_among(cause, BLINDING))
}

fn is_among(fault: &str, faults: Faults) -> bool {
    fault_names(faults).iter().any(|name| name == fault)
}

/// Whether the frame could show no new animal. `previous_left` is from the frame before.
pub fn is_blind(frame: &StampedFrame, eyes: Option<&[Picture; 2]>, previous_left: Option<&Sample>) -> bool {
    let blinds = |fault: &String| match eyes {
        Some([left, right]) if is_among(fault, Faults::EYE_DARK) => {
            Sample::of(left).brightness < Sample::of(right).brightness + BRIGHTER_BY
        }
        Some([left, _]) if is_among(fault, Faults::FROZEN) => {
            previous_left.is_none_or(|previous| previous.digest == Sample::of(left).digest)
        }
        _ if is_among(fault, Faults::FROZEN) => true,
        // Failing all else, an animal in it shows that the camera could see.
        _ => may_blind(fault) && frame.animals.is_empty(),
    };
    frame.faults.iter().any(blinds)
}
