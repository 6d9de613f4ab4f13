//! The path of a frame: sources, the pipeline, and the link to the controller.

pub mod allocations;
pub mod config;
pub mod curves;
mod handoff;
mod lanes;
pub mod link;
pub mod live;
pub mod occlusion;
pub mod pipeline;
pub mod recording;
pub mod records;
pub mod replay;
pub mod safekeeping;
pub mod stills;
pub mod trunks;
pub mod view;

pub use trepang_engine::report;
