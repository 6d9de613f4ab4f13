//! The shape that stereo takes a body to have: a tube with round ends, which may lie at a slant to the line of sight.
//!
//! The slant matters. The far end then hides behind the body's own back, and taking that for the tip would flatten the
//! body, and so shorten it.

use super::strip::{PerStation, STATIONS, Strip};

/// The tube is this much thinner at its tips than in its middle.
const TAPER: f32 = 0.1;
/// The slant is taken between the stations this far from each tip, where the profile is well observed.
const INSET: usize = 2;
/// The share of the slant that is allowed for. A body that tapers to the bed hides less of its far end than a tube
/// does. Simulated tubes measured best with all of it, and photos draped over relief with a third.
const SLANT_SHARE: f64 = 0.85;
/// The sine of 55 degrees. A steeper first guess is more likely wrong than right.
const STEEPEST: f64 = 0.82;

/// Lengths are in samples of the left window.
#[derive(Clone, Copy)]
pub struct Capsule {
    radius: f32,
    length: f32,
    /// Of the angle by which the axis comes towards the camera, going along the trunk.
    sine: f32,
    cosine: f32,
    /// Away from the picture's middle, a sample is finer, and a step along the ray changes the depth less.
    obliquity: f32,
}

impl Capsule {
    pub fn of(strip: &Strip, ridge: &PerStation<f64>) -> Self {
        let ray = |station: usize| (strip.left.origin / strip.left.step + strip.stations[station]).push(strip.focal);
        let [first, last] = [INSET, STATIONS - 1 - INSET].map(|station| ray(station) / ridge[station].max(1.0));
        let nearer = (first.norm() - last.norm()) / (last - first).norm().max(f64::MIN_POSITIVE);
        let sine = (SLANT_SHARE * nearer.clamp(-STEEPEST, STEEPEST)) as f32;
        Self {
            radius: strip.radius as f32,
            length: strip.length() as f32,
            sine,
            cosine: (1.0 - sine * sine).sqrt(),
            obliquity: ray(STATIONS / 2).normalize().z.powi(2) as f32,
        }
    }

    /// How far the visible surface lies behind the ridge, which is one radius in front of the axis.
    #[inline(always)]
    pub fn drop_at(&self, along: f32, across: f32) -> f32 {
        let section = (self.radius * self.radius - across * across).max(0.0);
        // The surface here belongs to the sphere whose centre is this place on the axis.
        let shoulder = self.radius * self.cosine;
        let centre = (along + section.sqrt() * self.sine).max(shoulder).min(self.length - shoulder);
        let ahead = centre - along;
        let height = ahead * self.sine / self.cosine + (section - ahead * ahead).max(0.0).sqrt();
        let from_middle = 2.0 * along / self.length - 1.0;
        self.obliquity * (self.radius - height * (1.0 - TAPER * from_middle * from_middle))
    }
}

/// How far a length may be out because the body's ends are not round. `cosine` is that of its slant.
pub fn end_sigma(radius: f64, cosine: f64) -> f64 {
    /// A third of what allowing for the whole slant adds to a tube's length.
    const RADII: f64 = 0.4;
    RADII * radius * (1.0 - cosine * cosine).max(0.0)
}
