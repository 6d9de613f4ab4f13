//! Pure computation: images, cameras, curves, stereo and motion.
//!
//! Lengths are in millimetres. Pixels have (0, 0) at the centre of the first one. Whatever works on a
//! frame allocates in its constructor and never again.

pub mod camera;
pub mod correction;
pub mod geometry;
pub mod health;
pub mod image;
pub mod letterbox;
pub mod motion;
pub mod odds;
pub mod optics;
mod simd;
pub mod stereo;
pub mod trunk;

/// The most animals that are followed and measured in one frame.
pub const MAX_ANIMALS: usize = 64;
