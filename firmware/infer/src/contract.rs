//! What a model must look like, and what its shapes and metadata say about it.

use ort::{session::Session, value::TensorElementType};
use trepang_vision::{geometry::Size, letterbox::Placement};

use crate::{InferError, network::Output};

pub const CONTROL_POINTS: usize = 5;
pub const SEA_CUCUMBER: &str = "sea_cucumber";
const LARGEST_SIDE: usize = 4096;
const INPUT: &str = "one float input [1, 3, height, width] of at most 4096 a side";
const OUTPUT: &str = "a pose output with 5 keypoints: [1, 4 + classes + 15, anchors], or [1, boxes, 21] after NMS; \
    or O2RNet's [1, proposals, 5 + classes] and [1, proposals, 4 + classes]";
/// For a model that does not state its own: Ultralytics pose models measure 0.12 to 0.17 on seabed photos.
const USUAL_TRUNK_ERROR: f64 = 0.15;
/// For a model that does not state its own.
const USUAL_SURE_SCORE: f64 = 0.3;
/// A small validation set must not leave a model unable to confirm anything.
const HIGHEST_SURE_SCORE: f64 = 0.6;

#[derive(Clone, Copy)]
pub struct Input {
    pub precision: TensorElementType,
    /// For a dynamic export, the most that is used.
    pub size: Size,
    /// For a dynamic export, what its sides must be multiples of.
    pub stride: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A column an anchor: centre, size, class scores, keypoints.
    Anchors,
    /// A row a box, already suppressed: corners, score, class, keypoints.
    Suppressed,
    /// O2RNet's occluders and occludees, a row a proposal in each.
    Branches,
}

pub struct Contract {
    pub classes: Vec<String>,
    pub layout: Layout,
    /// Two, or three with a visibility.
    pub values_per_point: usize,
    /// Our own exports have a second output, a breadth for each anchor.
    pub has_breadth: bool,
    /// The mean relative error of its trunks' lengths.
    pub trunk_error: f64,
    /// The score above which it was mostly right in validation.
    pub sure_score: f32,
}

fn metadata(session: &Session, key: &str) -> Option<String> {
    session.metadata().ok()?.custom(key)
}

/// The whole numbers in a Python literal such as `[384, 640]`.
fn integers(session: &Session, key: &str) -> Vec<usize> {
    metadata(session, key)
        .unwrap_or_default()
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|n| n.parse().ok())
        .collect()
}

/// The strings in a Python literal such as `{0: 'urchin', 1: "lion's paw"}`.
fn strings(literal: &str) -> Vec<String> {
    let (mut found, mut rest) = (Vec::new(), literal.chars());
    while let Some(quote) = rest.find(|c| matches!(c, '\'' | '"')) {
        let mut text = String::new();
        while let Some(c) = rest.next().filter(|&c| c != quote) {
            text.extend(if c == '\\' { rest.next() } else { Some(c) });
        }
        found.push(text);
    }
    found
}

impl Input {
    pub fn of(session: &Session) -> Result<Self, InferError> {
        let refuse = || {
            let inputs: Vec<_> = session.inputs().iter().map(|input| input.dtype().to_string()).collect();
            InferError::Contract { found: format!("input {}", inputs.join(" and ")), expected: INPUT }
        };
        let [input] = session.inputs() else { return Err(refuse()) };
        let (precision, shape) = input.dtype().tensor_type().zip(input.dtype().tensor_shape()).ok_or_else(refuse)?;
        let (TensorElementType::Float32 | TensorElementType::Float16, &[1 | -1, 3, height, width]) =
            (precision, &shape[..])
        else {
            return Err(refuse());
        };
        let (size, stride) = match (usize::try_from(width), usize::try_from(height), &integers(session, "imgsz")[..]) {
            (Ok(width), Ok(height), _) => (Size::new(width, height), None),
            (_, _, trained) => {
                let stride = integers(session, "stride").first().map_or(32, |&stride| stride.clamp(1, 128));
                let side =
                    |side: Option<&usize>| side.map_or(640, |&side| side.min(LARGEST_SIDE)).next_multiple_of(stride);
                (Size::new(side(trained.last()), side(trained.first())), Some(stride))
            }
        };
        let sound = [size.width, size.height].iter().all(|side| (1..=LARGEST_SIDE).contains(side));
        if sound { Ok(Self { precision, size, stride }) } else { Err(refuse()) }
    }

    /// A dynamic export gets no more padding than its stride needs.
    pub fn size_for(&self, picture: Size) -> Size {
        self.stride.map_or(self.size, |stride| {
            let scaled = Placement::new(picture, self.size).scaled;
            Size::new(scaled.width.next_multiple_of(stride), scaled.height.next_multiple_of(stride))
        })
    }
}

impl Contract {
    pub fn of(session: &Session, outputs: &[Output]) -> Result<Self, InferError> {
        let mut classes = strings(&metadata(session, "names").unwrap_or_default());
        let (keypoints, class_count) = (integers(session, "kpt_shape"), classes.len().max(1));
        let refuse = || {
            let shapes: Vec<_> = outputs.iter().map(|output| format!("{:?}", output.shape)).collect();
            let keypoints = keypoints.first().map(|count| format!(" and {count} keypoints")).unwrap_or_default();
            let found = format!("output {} with {} class names{keypoints}", shapes.join(" and "), classes.len());
            InferError::Contract { found, expected: OUTPUT }
        };
        let values_per_point = match keypoints[..] {
            [] => 3,
            [CONTROL_POINTS, values @ (2 | 3)] => values,
            _ => return Err(refuse()),
        };
        let trunk = CONTROL_POINTS * values_per_point;
        let shapes: Vec<&[usize]> = outputs.iter().map(|output| &output.shape[..]).collect();
        let (layout, has_breadth) = match shapes[..] {
            [&[1, proposals, front], behind] if front == 5 + classes.len() && behind == [1, proposals, front - 1] => {
                (Layout::Branches, false)
            }
            [&[1, _, columns]] if columns == 6 + trunk => (Layout::Suppressed, false),
            [&[1, rows, _]] if rows == 4 + class_count + trunk => (Layout::Anchors, false),
            [&[1, rows, anchors], &[1, 1, breadths]] if rows == 4 + class_count + trunk && anchors == breadths => {
                (Layout::Anchors, true)
            }
            _ => return Err(refuse()),
        };
        if class_count == 1 && layout != Layout::Branches {
            classes = vec![SEA_CUCUMBER.to_owned()];
        }
        let stated = |key| metadata(session, key)?.parse().ok().filter(|share: &f64| (0.0..1.0).contains(share));
        let trunk_error = stated("trunk_error").unwrap_or(USUAL_TRUNK_ERROR);
        let sure_score = stated("sure_score").map_or(USUAL_SURE_SCORE, |score| score.min(HIGHEST_SURE_SCORE)) as f32;
        Ok(Self { classes, layout, values_per_point, has_breadth, trunk_error, sure_score })
    }

    /// Our own networks learn from pictures turned every way. Others' exports must see what their owners show them.
    pub fn was_trained_turned(&self) -> bool {
        self.has_breadth || self.layout == Layout::Branches
    }

    /// Public data sets call the class "holothurian", and people write its name in several ways.
    pub fn sea_cucumber(&self) -> Option<usize> {
        let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
        self.classes
            .iter()
            .position(|name| matches!(letters(name).trim_end_matches('s'), "seacucumber" | "holothurian"))
    }
}
