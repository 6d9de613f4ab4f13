#![cfg(test)]

#[path = "../../../../tests/support/bed.rs"]
mod bed;
mod cameras;
mod letterbox;
mod motion;
mod rigs;
mod slanted;
mod slides;
mod stereo;
mod trunks;

fn between(rng: &mut fastrand::Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}
