//! One smooth disparity profile along the trunk, as a Gaussian process.
//!
//! The prior says what a body can do: lie on a tilted bed, slope, and bend gently. Noise then cannot
//! add length as it does in a sum of chords, and a stretch with no texture shows up in the variance.

use nalgebra::{Cholesky, Const, SMatrix, SVector};

use super::strip::{PerStation, STATIONS, Strip};
use crate::geometry::Pixel;

pub type Column = SVector<f64, STATIONS>;
type Square = SMatrix<f64, STATIONS, STATIONS>;

/// Standard deviations of the bed's tilt and of the body's own slope, as tangents.
const TILT: f64 = 0.6;
const SLOPE: f64 = 0.3;
const BODY: Bending = Bending { depth: 0.1, reach: 0.35, rearing: 1.0 };
const SURFACE: Bending = Bending { depth: 0.05, reach: 0.15, rearing: 0.5 };
/// A station this many standard deviations from the profile counts half.
const OUTLIER: f64 = 2.5;
/// The variance of a station that says nothing.
pub const UNKNOWN: f64 = 1e6;

/// Standard deviations of depth, as shares of the trunk's length.
struct Bending {
    /// Of waves, and the distance over which they change.
    depth: f64,
    reach: f64,
    /// Of each half curving up on its own, times the square of the distance from the middle.
    rearing: f64,
}

#[derive(Clone, Copy)]
pub struct Evidence {
    pub disparity: f64,
    pub variance: f64,
}

pub struct Prior {
    mean: f64,
    covariance: Square,
}

pub struct Profile {
    pub disparities: PerStation<f64>,
    factors: Cholesky<f64, Const<STATIONS>>,
}

impl Prior {
    pub fn new(strip: &Strip, mean: f64) -> Self {
        // Disparity for each sample of depth.
        let relief = mean.max(1.0) / strip.focal;
        let centre = strip.stations.iter().sum::<Pixel>() / STATIONS as f64;
        let along = |station: usize| station as f64 / (STATIONS - 1) as f64 - 0.5;
        let Bending { depth, reach, rearing } = if strip.is_body() { BODY } else { SURFACE };
        let bends: PerStation<f64> =
            std::array::from_fn(|apart| depth.powi(2) * (-0.5 * ((along(apart) + 0.5) / reach).powi(2)).exp());
        let covariance = Square::from_fn(|a, b| {
            let bed = TILT.powi(2) * (strip.stations[a] - centre).dot(&(strip.stations[b] - centre));
            let together = along(a) * along(b);
            let body = SLOPE.powi(2) * together + (rearing * together.max(0.0)).powi(2) + bends[a.abs_diff(b)];
            100.0 + relief.powi(2) * (bed + strip.length().powi(2) * body)
        });
        Self { mean, covariance }
    }

    /// Fits robustly, judging outliers first against `start`.
    pub fn fit(&self, evidence: &PerStation<Evidence>, start: &PerStation<f64>, rounds: usize) -> Option<Profile> {
        let mut profile: Option<Profile> = None;
        for _ in 0..rounds {
            let current = profile.as_ref().map_or(start, |profile| &profile.disparities);
            let noise = Column::from_fn(|station, _| {
                let Evidence { disparity, variance } = evidence[station];
                variance + ((disparity - current[station]) / OUTLIER).powi(2)
            });
            let factors = (self.covariance + Square::from_diagonal(&noise)).cholesky()?;
            let seen = Column::from_fn(|station, _| evidence[station].disparity - self.mean);
            let disparities = (self.covariance * factors.solve(&seen)).add_scalar(self.mean).into();
            profile = Some(Profile { disparities, factors });
        }
        profile
    }

    /// The variance of a weighted sum of the profile's disparities.
    pub fn variance_of(&self, profile: &Profile, weights: &Column) -> f64 {
        let spread = self.covariance * weights;
        (weights.dot(&spread) - spread.dot(&profile.factors.solve(&spread))).max(0.0)
    }
}
