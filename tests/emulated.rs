//! What `make test-arm` runs of the binary: every shipped network, and one replay. An emulator is too slow for more.
#![cfg(test)]

#[path = "support/controller.rs"]
mod controller;
#[path = "support/frames.rs"]
mod frames;
#[expect(dead_code, reason = "the rest serves the other tests of the binary")]
#[path = "end_to_end/harness.rs"]
mod harness;
#[path = "support/onnx.rs"]
mod onnx;

use controller::Controller;
use frames::{SCENE, is_right};
use harness::{number, succeed, trepang};
use trepang_desk::simulator::OPTICS;
use trepang_wire::Message;

#[test]
fn a_replay_through_every_shipped_network_gives_right_lengths_on_the_wire() {
    let mut controller = Controller::new();
    let mut replay = trepang("replay");
    replay.arg(&*SCENE).arg("--calib").arg(&*SCENE).args(["--optics", OPTICS, "--fps", "3", "--json", "--serial"]);
    let printed = succeed(replay.arg(&controller.port)).records("animal");
    let measured: Vec<_> = printed.iter().filter(|animal| animal["length_mm"].is_number()).collect();
    assert!(!measured.is_empty(), "{printed:?}");
    let heard = controller.receive();
    for animal in measured {
        let length_mm = number(&animal["length_mm"]);
        let is_it = |message: &Message| matches!(message, Message::Animal(sent) if animal["track"] == sent.track && sent.length_mm.get() == Some(length_mm));
        assert!(is_right(length_mm) && heard.iter().any(is_it), "{animal}");
    }
}
