//! Reads an Ultralytics text file of labels, which has a row for each animal.

use anyhow::{Context, Result, bail, ensure};
use trepang_vision::geometry::{Bounds, Pixel};

use super::{
    keypoints::{self, CONTROL_POINTS},
    labels::Label,
};

/// Tools let a label stick out of the picture. A share past this is a count of pixels.
const LARGEST_SHARE: f64 = 1.5;
const LEAST_OUTLINE_SHARE: f64 = -0.5;

/// What follows the box in a row, by the set's `kpt_shape`. A row's length alone cannot tell: an outline of seven
/// points is as long as a box and five keypoints.
#[derive(Clone, Copy, PartialEq)]
pub enum Keypoints {
    Unstated,
    /// With this many numbers in all.
    Trunk(usize),
    Other,
}

pub fn parse(text: &str, class_numbers: &[u32], keypoints: Keypoints) -> Result<Vec<Label>> {
    let mut labels = Vec::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let label = numbers(line).and_then(|values| label(&values, class_numbers, keypoints));
        labels.extend(label.with_context(|| format!("line {number}"))?);
    }
    Ok(labels)
}

/// A spreadsheet may have put in tabs, semicolons or commas. Beside another separator, a comma is a decimal mark.
fn numbers(line: &str) -> Result<Vec<f64>> {
    let separators = if line.trim().contains([' ', '\t', ';']) { &[' ', '\t', ';'][..] } else { &[','] };
    let words = line.trim().split(separators).map(|word| word.trim_matches(['"', ','])).filter(|word| !word.is_empty());
    let number = |word: &str| {
        let number = word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        number.with_context(|| format!("\"{word:.40}\" is not a number"))
    };
    words.map(number).collect()
}

fn label(values: &[f64], class_numbers: &[u32], keypoints: Keypoints) -> Result<Option<Label>> {
    let [class, shares @ ..] = values else { return Ok(None) };
    let (&four, rest) = shares.split_first_chunk().context("expected a class and the four numbers of a box")?;
    let place = class_numbers.iter().position(|number| f64::from(*number) == *class);
    let class = place.with_context(|| format!("class {class} is not among the names"))?;
    // One more number is a score or a track's id, and a long run of zeros is keypoints that nobody labelled.
    let is_only_a_box = rest.len() <= 1 || rest.len() > 2 && rest.iter().all(|value| *value == 0.0);
    let (bounds, controls) = match keypoints {
        _ if is_only_a_box => (box_of(four)?, None),
        Keypoints::Other => (box_of(four)?, None),
        Keypoints::Trunk(values) if rest.len() == values => (box_of(four)?, keypoints::controls(rest)),
        Keypoints::Trunk(values) => bail!(
            "kpt_shape gives {CONTROL_POINTS} keypoints in {values} numbers, but {} follow the box; \
             correct kpt_shape, or remove it if the rows are outlines",
            rest.len()
        ),
        Keypoints::Unstated if rest.len() % 2 == 0 => (around_outline(shares)?, None),
        Keypoints::Unstated if keypoints::fits_a_trunk(rest.len()) => (box_of(four)?, keypoints::controls(rest)),
        Keypoints::Unstated => bail!(
            "{} numbers after the class are not a box, an outline, or a box and {CONTROL_POINTS} keypoints; \
             for other keypoints, add kpt_shape to the data.yaml",
            shares.len()
        ),
    };
    Ok(Some(Label { class, bounds, area: None, controls, is_crowd: false }))
}

fn box_of(shares: [f64; 4]) -> Result<Bounds> {
    ensure!(
        shares.iter().all(|share| (0.0..=LARGEST_SHARE).contains(share)),
        "a box is in shares of the picture, from 0 to 1"
    );
    let [x, y, width, height] = shares;
    let centre = Pixel::new(x, y);
    let half = Pixel::new(width, height) / 2.0;
    Ok(Bounds { min: centre - half, max: centre + half })
}

fn around_outline(shares: &[f64]) -> Result<Bounds> {
    ensure!(
        shares.iter().all(|share| (LEAST_OUTLINE_SHARE..=LARGEST_SHARE).contains(share)),
        "an outline is in shares of the picture, from 0 to 1; if the row has keypoints, add kpt_shape to the data.yaml"
    );
    Ok(Bounds::around(shares.as_chunks::<2>().0.iter().map(|corner| Pixel::from(*corner))))
}
