#![cfg(test)]

#[path = "../../../../tests/support/bed.rs"]
mod bed;
mod counting;
mod cover;
mod edge;
mod fusion;
mod refining;
mod steps;
mod strips;
mod tracks;

use trepang_engine::{
    detection::{Candidate, Detection},
    fusion::Observation,
};
use trepang_vision::{
    correction::Correction,
    geometry::{Bounds, Pixel},
    trunk::Trunk,
};

const PICTURE: Bounds = Bounds { min: Pixel::new(0.0, 0.0), max: Pixel::new(1280.0, 720.0) };

fn between(rng: &mut fastrand::Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

fn observation(length: f64) -> Observation {
    Observation { length, own_sigma: 0.01 * length, shared_sigma: 0.05 * length, breadth: Some(40.0) }
}

fn line(from: [f64; 2], to: [f64; 2]) -> Trunk {
    Trunk::from_controls(&[from.into(), to.into()])
}

/// A sure detection of a line on a surface, by a model whose trunks are 8% out.
fn detection(trunk: Trunk, picture: &Bounds) -> Detection {
    Detection::found(Candidate::new(trunk.bounds().grown(10.0), 0.9, 0.5), trunk, Some(0.0), 0.08, picture)
}

/// Everything is in lengths of the detected trunk.
fn straight(from: f64, to: f64, aside: f64) -> Correction {
    let points = std::array::from_fn(|index| Pixel::new(from + (to - from) * index as f64 / 6.0, aside));
    Correction { points, breadth: 0.25, sigma: 0.02 }
}
