//! Scores a model's boxes and trunks against labels, by the metrics of the TISC-Net and O2RNet papers.

pub mod classes;
mod coco;
mod description;
mod formats;
mod keypoints;
pub mod labels;
mod likeness;
pub mod picture;
pub mod ranking;
mod rows;
mod search;
mod ultralytics;

use labels::Label;
use likeness::Samples;
use ranking::{Ranking, Role};
use trepang_vision::{geometry::Bounds, trunk::Trunk};

use crate::statistics::{mean, quantile};

/// COCO's limits, for each class in a photo.
const MOST_BOXES: usize = 100;
const MOST_TRUNKS: usize = 20;

pub struct Found {
    pub score: f32,
    pub bounds: Bounds,
    pub trunk: Option<Trunk>,
}

/// A found trunk, and the labelled one whose box it matched.
struct Paired {
    score: f32,
    correct_share: f64,
    length_error: f64,
}

/// One class's results so far.
#[derive(Default)]
pub struct Evaluation {
    pub boxes: Ranking,
    trunks: Ranking,
    found_a_trunk: bool,
    pairs: Vec<Paired>,
}

impl Evaluation {
    /// One photo's detections of the class, best first, and its labels of the class.
    pub fn add(&mut self, found: &[Found], labels: &[Label]) {
        let found = &found[..found.len().min(MOST_BOXES)];
        let truths: Vec<_> = labels.iter().map(|label| label.controls.as_ref().map(Trunk::from_controls)).collect();
        let true_samples: Vec<_> = truths.iter().map(|truth| truth.as_ref().map(Samples::of)).collect();
        let roles = |is_wanted: fn(&Label) -> bool| {
            let role = |label: &Label| match label {
                Label { is_crowd: true, .. } => Role::Crowd,
                _ if is_wanted(label) => Role::Wanted,
                _ => Role::Ignored,
            };
            labels.iter().map(role).collect::<Vec<_>>()
        };

        let scores: Vec<_> = found.iter().map(|found| found.score).collect();
        let overlap = |index: usize, label: usize| likeness::of_boxes(&found[index].bounds, &labels[label]);
        for (found, matched) in found.iter().zip(self.boxes.add(&scores, &roles(|_| true), overlap)) {
            let pair = |label: usize| {
                let (trunk, truth) = (found.trunk?, truths[label].filter(|truth| truth.length() > 0.0)?);
                let correct_share = Samples::of(&trunk).correct_share(&labels[label], true_samples[label].as_ref()?);
                Some(Paired { score: found.score, correct_share, length_error: trunk.length() / truth.length() - 1.0 })
            };
            self.pairs.extend(matched.filter(|label| !labels[*label].is_crowd).and_then(pair));
        }

        let sampled = found.iter().filter_map(|found| Some((found.score, Samples::of(found.trunk.as_ref()?))));
        let (scores, samples): (Vec<_>, Vec<_>) = sampled.take(MOST_TRUNKS).unzip();
        let similarity =
            |index: usize, label: usize| samples[index].similarity(&labels[label], true_samples[label].as_ref());
        self.trunks.add(&scores, &roles(|label| label.controls.is_some()), similarity);
        self.found_a_trunk |= !samples.is_empty();
    }

    /// `None` unless both the model and the labels have trunks.
    pub fn trunks(&self) -> Option<&Ranking> {
        (self.found_a_trunk && self.trunks.wanted > 0).then_some(&self.trunks)
    }

    pub fn pck(&self) -> Option<f64> {
        mean(self.kept_pairs().map(|pair| pair.correct_share))
    }

    pub fn length_errors(&self) -> Option<LengthErrors> {
        LengthErrors::of(self.kept_pairs().map(|pair| pair.length_error).collect())
    }

    /// Those that a user would keep, at the score that gives the best F1.
    fn kept_pairs(&self) -> impl Iterator<Item = &Paired> {
        let least = self.boxes.best_cut().unwrap_or_default().score;
        self.pairs.iter().filter(move |pair| pair.score >= least)
    }
}

/// Of trunks' lengths in the picture, as shares of the labelled lengths.
pub struct LengthErrors {
    pub signed: Vec<f64>,
    pub mean: f64,
    pub deviation: f64,
    pub mean_absolute: f64,
    pub median_absolute: f64,
}

impl LengthErrors {
    fn of(signed: Vec<f64>) -> Option<Self> {
        let (bias, sizes) = (mean(signed.iter().copied())?, signed.iter().map(|error| error.abs()));
        Some(Self {
            mean: bias,
            deviation: mean(signed.iter().map(|error| (error - bias).powi(2)))?.sqrt(),
            mean_absolute: mean(sizes.clone())?,
            median_absolute: quantile(sizes, 0.5)?,
            signed,
        })
    }
}
