//! Tests that drive the real binary.
#![cfg(test)]

#[path = "../support/arrays.rs"]
mod arrays;
mod bad_input;
mod bench;
#[path = "../support/boards.rs"]
mod boards;
mod calibrate;
mod calibration_files;
mod calibrations;
#[path = "../support/controller.rs"]
mod controller;
mod eval;
mod faults;
#[path = "../support/frames.rs"]
mod frames;
mod harness;
mod help;
mod label_exports;
mod live;
mod models;
#[path = "../support/mutations.rs"]
mod mutations;
mod occlusion;
#[path = "../support/onnx.rs"]
mod onnx;
mod providers;
mod recorded;
mod recording;
mod refiner;
mod replay;
mod serial;
mod service;
mod survey;
#[path = "../support/vehicle.rs"]
mod vehicle;
mod view;
#[path = "../support/viewer.rs"]
mod viewer;
