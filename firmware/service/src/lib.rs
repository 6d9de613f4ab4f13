//! The one loop, in [`measuring`], with its sources, its sinks and the networks that it loads.

pub mod allocations;
pub mod config;
pub mod event;
mod handoff;
mod lanes;
pub mod link;
pub mod live;
mod lock;
pub mod measuring;
pub mod models;
pub mod occlusion;
pub mod pipeline;
pub mod replay;
pub mod sinks;
pub mod stills;
pub mod trunks;
pub mod view;
