//! Tests that drive the real binary.
#![cfg(test)]

mod bad_input;
#[path = "../support/controller.rs"]
mod controller;
mod harness;
mod models;
mod onnx;
mod replay;
mod serial;
