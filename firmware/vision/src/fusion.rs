//! Fuses the views of one animal into one length.

use heapless::Vec;

use crate::geometry::median;

/// Past this many views, a better one replaces the worst.
const KEPT_VIEWS: usize = 48;
/// Views that scatter by more than this share of the length are not of one whole animal.
const LARGEST_SCATTER: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub length: f64,
    /// The part of the error that changes from frame to frame.
    pub own_sigma: f64,
    /// The part that every view shares, which no number of views removes.
    pub shared_sigma: f64,
    pub breadth: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub length: f64,
    pub sigma: f64,
    pub breadth: Option<f64>,
}

impl From<View> for Estimate {
    fn from(view: View) -> Self {
        Self { length: view.length, sigma: view.own_sigma.hypot(view.shared_sigma), breadth: view.breadth }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Fusion {
    kept: Vec<View, KEPT_VIEWS>,
    views: u32,
}

impl Fusion {
    pub fn add(&mut self, view: View) {
        self.views = self.views.saturating_add(1);
        // Relative, or the views that read short would seem the better ones.
        let doubt = |view: &View| view.own_sigma / view.length;
        if let Err(view) = self.kept.push(view)
            && let Some(worst) = self.kept.iter_mut().max_by(|a, b| doubt(a).total_cmp(&doubt(b)))
            && doubt(&view) < doubt(worst)
        {
            *worst = view;
        }
    }

    pub fn views(&self) -> u32 {
        self.views
    }

    /// A weighted mean that outliers barely move. `None` with no views, or with views that disagree.
    pub fn estimate(&self) -> Option<Estimate> {
        let middle = self.median_of(|view| Some(view.length))?;
        let scatter = 1.48 * self.median_of(|view| Some((view.length - middle).abs()))?;
        let (mut total, mut weights, mut squares) = (0.0, 0.0, 0.0);
        for view in &self.kept {
            let variance = (view.own_sigma * middle / view.length).powi(2) + scatter * scatter + 1e-9;
            let weight = 1.0 / variance / (1.0 + ((view.length - middle).powi(2) / variance / 4.0).powi(2));
            (total, weights, squares) =
                (total + weight * view.length, weights + weight, squares + weight * weight * variance);
        }
        let length = total / weights;
        let shared = length * self.median_of(|view| Some(view.shared_sigma / view.length))?;
        // Neighbouring frames are much alike, so half of their scatter is taken to remain.
        let sigma = (squares / (weights * weights) + shared * shared + scatter * scatter / 4.0).sqrt();
        (scatter <= LARGEST_SCATTER * length).then(|| Estimate {
            length,
            sigma,
            breadth: self.median_of(|view| view.breadth),
        })
    }

    fn median_of(&self, value: impl Fn(&View) -> Option<f64>) -> Option<f64> {
        median(&mut self.kept.iter().filter_map(value).collect::<Vec<f64, KEPT_VIEWS>>())
    }
}
