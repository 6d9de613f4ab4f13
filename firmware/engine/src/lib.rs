//! What is counted and measured. [`Engine::step`] takes one input and fills one report.
//!
//! There are no threads, clock or I/O here, so the same inputs always give the same reports. Nothing allocates after
//! the constructors.
//!
//! | Question | File |
//! |---|---|
//! | Is this track an animal? | [`counting`] |
//! | Whose trunk is corrected, and how far is that trusted? | [`refining`] |
//! | Does something lie over it, and which of its lengths then count? | [`cover`] |
//! | Does the picture's edge cut it? | [`edge`] |
//!
//! Each threshold says how it was found. "By judgement" means that no measurement of that one number is on record.
//! `make accuracy` scores them all together.

pub mod counting;
pub mod cover;
pub mod cover_checks;
pub mod detection;
pub mod edge;
pub mod fusion;
pub mod host;
pub mod input;
mod looks;
mod measuring;
pub mod refining;
pub mod report;
mod step;
pub mod track;
pub mod tracker;

pub use step::{Engine, Requests, Settings};
