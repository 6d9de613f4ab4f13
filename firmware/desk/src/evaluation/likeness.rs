//! How alike a detection and a label are, from 0 to 1.

use trepang_vision::{
    geometry::{Bounds, Pixel},
    trunk::Trunk,
};

use super::labels::Label;

/// The TISC-Net paper gives no sigma. COCO's are from 0.025, for an eye, to 0.107, for a hip.
const SIGMA: f64 = 0.1;
/// PCK's reach, as a share of the labelled box's longer side.
const CORRECT_WITHIN: f64 = 0.1;
const SAMPLES: usize = 50;

/// Points at equal distances along a trunk.
pub struct Samples(Vec<Pixel>);

pub fn of_boxes(found: &Bounds, label: &Label) -> f64 {
    match label.is_crowd {
        true => found.clipped(&label.bounds).area() / found.area().max(f64::MIN_POSITIVE),
        false => found.overlap(&label.bounds),
    }
}

impl Samples {
    pub fn of(trunk: &Trunk) -> Self {
        Self(trunk.evenly::<SAMPLES>().into())
    }

    /// COCO's object keypoint similarity. A label with no trunk is like anything within a box's breadth of it.
    pub fn similarity(&self, label: &Label, truth: Option<&Self>) -> f64 {
        let Bounds { min, max } = label.bounds;
        let outside = |at: &Pixel| (at - at.sup(&(2.0 * min - max)).inf(&(2.0 * max - min))).norm();
        let gaps = truth.map_or_else(|| self.0.iter().map(outside).collect(), |truth| self.gaps(truth));
        let spread = 8.0 * SIGMA * SIGMA * (label.area.unwrap_or(label.bounds.area()) + f64::EPSILON);
        gaps.iter().map(|gap| (-gap * gap / spread).exp()).sum::<f64>() / SAMPLES as f64
    }

    pub fn correct_share(&self, label: &Label, truth: &Self) -> f64 {
        let reach = CORRECT_WITHIN * label.bounds.extent().max();
        self.gaps(truth).iter().filter(|gap| **gap < reach).count() as f64 / SAMPLES as f64
    }

    /// The ends are not labelled head and tail, so the nearer direction counts.
    fn gaps(&self, truth: &Self) -> Vec<f64> {
        let gap = |(found, truth): (&Pixel, &Pixel)| (found - truth).norm();
        let forwards: Vec<_> = self.0.iter().zip(&truth.0).map(gap).collect();
        let backwards = self.0.iter().rev().zip(&truth.0).map(gap).collect();
        std::cmp::min_by(forwards, backwards, |a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()))
    }
}
