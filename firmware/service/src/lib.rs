//! The path of a frame: sources, the pipeline, and the link to the controller.

pub mod allocations;
pub mod config;
pub mod curves;
mod handoff;
mod lanes;
pub mod link;
pub mod live;
mod looks;
mod measurer;
pub mod occlusion;
pub mod pipeline;
pub mod recording;
pub mod records;
pub mod replay;
pub mod report;
pub mod safekeeping;
pub mod stills;
mod subject;
pub mod trunks;
pub mod view;
