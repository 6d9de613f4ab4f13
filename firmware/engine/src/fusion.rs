//! Fuses the lengths that one animal's frames gave into one.

use heapless::Vec;
use trepang_vision::geometry::median;

/// Past this many observations, a better one replaces the worst. About three seconds of video. By judgement.
const CAPACITY: usize = 48;
/// Better means a sigma below this share of the other's, so that rounding does not choose among equals. By judgement.
const CLEARLY_BETTER: f64 = 0.99;
/// Lengths that scatter by more than this share of their mean are not of one whole animal. By judgement.
const MAX_SCATTER: f64 = 0.2;
/// A normal distribution's sigma over its median absolute deviation.
const SIGMA_PER_MAD: f64 = 1.48;
/// An observation this many sigmas from the median has half of its weight. By judgement.
const OUTLIER_SIGMAS: f64 = 2.0;
/// Neighbouring frames are much alike, so this share of their scatter is taken to remain in the mean. By judgement.
const LASTING_SCATTER: f64 = 0.5;
/// An observation whose shared sigma is over this many times the best one's is left out. By judgement, to part refined
/// lengths (about 3.5% in `docs/accuracy.md`) from unrefined ones (12%).
const OUTCLASSED_SIGMAS: f64 = 2.5;
/// A shared sigma up to this many times the median does not lower a weight. By judgement.
const ALIKE_SIGMAS: f64 = 1.5;
/// Keeps a weight finite where there is no error at all. In square millimetres.
const MIN_VARIANCE: f64 = 1e-9;

/// One frame's length of one animal. Records count these as `views`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    pub length: f64,
    /// The part of the error that changes from frame to frame.
    pub own_sigma: f64,
    /// The part that like frames share, which no number of them removes.
    pub shared_sigma: f64,
    pub breadth: Option<f64>,
}

impl Observation {
    /// Relative, or those that read short would seem the better ones.
    fn relative_sigma(&self) -> f64 {
        self.own_sigma.hypot(self.shared_sigma) / self.length
    }

    fn relative_shared_sigma(&self) -> f64 {
        self.shared_sigma / self.length
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub length: f64,
    pub sigma: f64,
    pub breadth: Option<f64>,
}

impl From<Observation> for Estimate {
    fn from(one: Observation) -> Self {
        Self { length: one.length, sigma: one.own_sigma.hypot(one.shared_sigma), breadth: one.breadth }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Fusion {
    kept: Vec<Observation, CAPACITY>,
    count: u32,
}

impl Fusion {
    pub fn add(&mut self, new: Observation) {
        self.count = self.count.saturating_add(1);
        if self.kept.push(new).is_ok() {
            return;
        }
        let worst = self.kept.iter_mut().max_by(|a, b| a.relative_sigma().total_cmp(&b.relative_sigma()));
        if let Some(worst) = worst.filter(|worst| new.relative_sigma() < CLEARLY_BETTER * worst.relative_sigma()) {
            *worst = new;
        }
    }

    /// All that were added, kept or not.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// Unrefined lengths all err the same way, so no number of them may outvote a refined one.
    fn best_class(&self) -> Vec<Observation, CAPACITY> {
        let best = self.kept.iter().map(Observation::relative_shared_sigma).fold(f64::INFINITY, f64::min);
        self.kept.iter().filter(|one| one.relative_shared_sigma() <= OUTCLASSED_SIGMAS * best).copied().collect()
    }

    /// A weighted mean that outliers barely move. `None` with no observations, or with some that disagree.
    pub fn estimate(&self) -> Option<Estimate> {
        let used = &self.best_class();
        let middle = median_of(used, |one| Some(one.length))?;
        let scatter = SIGMA_PER_MAD * median_of(used, |one| Some((one.length - middle).abs()))?;
        let relative_shared_sigma = median_of(used, |one| Some(one.relative_shared_sigma()))?;
        let mut mean = WeightedMean::default();
        for one in used {
            let variance = (one.own_sigma * middle / one.length).powi(2) + scatter * scatter + MIN_VARIANCE;
            // What all share cannot tell them apart, so only a shared error well beyond the usual lowers a weight.
            let excess =
                (one.relative_shared_sigma().powi(2) - (ALIKE_SIGMAS * relative_shared_sigma).powi(2)).max(0.0);
            let whole_variance = variance + excess * middle * middle;
            let outlyingness = (one.length - middle).powi(2) / whole_variance / OUTLIER_SIGMAS.powi(2);
            mean.add(one.length, variance, 1.0 / whole_variance / (1.0 + outlyingness.powi(2)));
        }
        let length = mean.value();
        let shared_sigma = length * relative_shared_sigma;
        let sigma = (mean.variance() + shared_sigma.powi(2) + (LASTING_SCATTER * scatter).powi(2)).sqrt();
        let do_agree = scatter <= MAX_SCATTER * length;
        do_agree.then(|| Estimate { length, sigma, breadth: median_of(used, |one| one.breadth) })
    }
}

fn median_of(all: &[Observation], value: impl Fn(&Observation) -> Option<f64>) -> Option<f64> {
    median(&mut all.iter().filter_map(value).collect::<Vec<f64, CAPACITY>>())
}

#[derive(Default)]
struct WeightedMean {
    values: f64,
    variances: f64,
    weights: f64,
}

impl WeightedMean {
    fn add(&mut self, value: f64, variance: f64, weight: f64) {
        self.values += weight * value;
        self.variances += weight * weight * variance;
        self.weights += weight;
    }

    fn value(&self) -> f64 {
        self.values / self.weights
    }

    fn variance(&self) -> f64 {
        self.variances / (self.weights * self.weights)
    }
}
