//! The shipped refiner, behind a detector that gives a chosen part of a true trunk.

use std::{fs, process::Command};

use tempfile::TempDir;
use trepang_desk::simulator::OPTICS;

use crate::{frames::*, harness::*};

/// `from` and `to` are in lengths of the true trunk.
fn replay_detecting(from: f64, to: f64) -> (Command, TempDir) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), trepang("replay"));
    fs::write(folder.path().join("trunk.onnx"), trunk_model(from, to)).unwrap();
    command.current_dir(&folder).arg(&*SCENE).arg("--calib").arg(&*SCENE);
    command.args(["--optics", OPTICS, "--model", "trunk.onnx", "--occlusion", "off", "--json"]);
    (command, folder)
}

#[test]
fn a_trunk_that_stops_short_or_runs_onto_the_bed_gives_the_right_length() {
    for (from, to) in [(0.15, 1.0), (0.07, 0.92), (0.0, 1.15), (-0.12, 0.9)] {
        let (mut command, _folder) = replay_detecting(from, to);
        let outcome = succeed(&mut command);
        let records = [outcome.sightings(), outcome.records("animal")].concat();
        assert_eq!(records.len(), TAKES + 1);
        for record in records {
            let [length, sigma, breadth] = ["length_mm", "sigma_mm", "breadth_mm"].map(|key| number(&record[key]));
            assert!(is_right(length) && sigma < 0.13 * length, "{from} to {to}: {record}");
            if let Ok(position) = serde_json::from_value::<[f64; 3]>(record["position_mm"].clone()) {
                assert!(is_right_at(position.map(|axis| axis as i16), length), "{record}");
            }
            assert!((0.15..0.4).contains(&(breadth / length)), "{record}");
        }
    }
}

#[test]
fn it_can_be_turned_off_and_a_recording_remembers_that() {
    let (mut command, folder) = replay_detecting(0.15, 1.0);
    let length = |command: &mut Command| number(&succeed(command).records("animal")[0]["length_mm"]);
    let unrefined = length(command.args(["--refine", "off", "--record", "dive.mcap"]));
    let again = |more: &[&str]| length(trepang("replay").current_dir(&folder).args(["dive.mcap", "--json"]).args(more));
    assert!(!is_right(unrefined) && again(&[]) == unrefined && is_right(again(&["--refine", "on"])));
}

#[test]
fn another_kind_of_model_is_refused_as_a_refiner() {
    let (mut command, _folder) = replay_detecting(0.0, 1.0);
    fails_saying(&["trunk.onnx", "expected a refiner"], command.args(["--refine-model", "trunk.onnx"]));
}
