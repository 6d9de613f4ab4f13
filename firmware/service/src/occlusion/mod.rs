//! O2RNet, and the thread that it runs on. The engine says when it looks, and what its boxes mean.

mod model;
mod worker;

pub use model::{FindBoxes, OcclusionModel};
pub use worker::Pace;
pub(crate) use worker::Worker;
