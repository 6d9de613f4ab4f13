//! Tests that drive the real binary.
#![cfg(test)]

mod accuracy;
#[path = "../support/arrays.rs"]
mod arrays;
mod bad_input;
#[path = "../support/bed.rs"]
mod bed;
mod bench;
#[path = "../support/boards.rs"]
mod boards;
mod calibrate;
mod calibration_files;
mod calibrations;
#[path = "../support/controller.rs"]
mod controller;
mod edits;
mod eval;
mod faults;
mod figures;
#[path = "../support/frames.rs"]
mod frames;
mod harness;
mod help;
mod interrupted;
mod label_exports;
mod live;
mod models;
#[path = "../support/mutations.rs"]
mod mutations;
mod occlusion;
#[path = "../support/onnx.rs"]
mod onnx;
mod playback;
mod providers;
mod recorded;
mod recording;
mod refiner;
mod replay;
mod rigs;
mod safekeeping;
mod second_look;
mod serial;
mod service;
mod survey;
#[path = "../support/vehicle.rs"]
mod vehicle;
mod view;
#[path = "../support/viewer.rs"]
mod viewer;
