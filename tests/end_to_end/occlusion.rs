//! The occlusion check: its rules with models that give chosen boxes, and then the shipped models.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use trepang_desk::simulator::OPTICS;
use trepang_wire::{Flags, Message};

use crate::{frames::*, harness::*, live, onnx::Model, vehicle::Vehicle};

const SEA_CUCUMBER: [f32; 2] = [0.9, 0.0];
const URCHIN: [f32; 2] = [0.0, 0.9];

/// An O2RNet that always sees these: a box in the left eye, class scores, and the chance that it is covered.
fn seeing(animals: &[([f32; 4], [f32; 2], f32)]) -> NamedTempFile {
    let table = animals.iter().map(|(corners, scores, covered)| [&corners[..], scores, &[*covered]].concat()).collect();
    let (input, metadata) =
        (vec![1, 3, EYE.height as u64, EYE.width as u64], vec![("names", "{0: 'sea_cucumber', 1: 'urchin'}")]);
    Model { input, table, half_precision: false, erratic: false, metadata }
        .save_with(Some(&vec![vec![0.0; 6]; animals.len()]))
}

/// The box of the animal that `true_trunk_model` traces, and its two halves along its longer side.
fn traced() -> ([f32; 4], [[f32; 4]; 2]) {
    let [x, y, width, height] = largest_label("bbox")[..] else { panic!("a box is four numbers") };
    let [half_x, half_y] = if width > height { [width / 2.0, 0.0] } else { [0.0, height / 2.0] };
    let whole @ [_, _, right, bottom] = [x, y, x + width, y + height];
    (whole, [[x, y, right - half_x, bottom - half_y], [x + half_x, y + half_y, right, bottom]])
}

fn replay_with(occlusion: &NamedTempFile) -> (Command, TempDir) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), trepang("replay"));
    fs::write(folder.path().join("trunk.onnx"), true_trunk_model()).unwrap();
    command.current_dir(&folder).arg(&*SCENE).arg("--calib").arg(SCENE.join("SN0.conf")).arg("--occlusion-model");
    command.arg(occlusion.path()).args(["--optics", OPTICS, "--fps", "1", "--model", "trunk.onnx", "--json"]);
    (command, folder)
}

fn outcomes(records: &[Value]) -> Vec<(bool, Value)> {
    records.iter().map(|record| (record["length_mm"].as_f64().is_some_and(is_right), record["flags"].clone())).collect()
}

#[test]
fn a_clear_animal_has_its_length_from_the_first_frame_of_a_replay() {
    let model = seeing(&[(traced().0, SEA_CUCUMBER, 0.1)]);
    let (mut command, _folder) = replay_with(&model);
    let outcome = succeed(&mut command);
    assert_eq!(outcomes(&outcome.sightings()), vec![(true, json!([])); TAKES]);
    assert_eq!(outcome.records("animal")[0]["views"], TAKES);
}

#[test]
fn a_covered_animal_is_counted_with_no_length_and_its_cover_is_drawn() {
    let (whole, [half, _]) = traced();
    let model = seeing(&[(whole, SEA_CUCUMBER, 0.95), (half, URCHIN, 0.0)]);
    let (mut command, folder) = replay_with(&model);
    let outcome = succeed(command.args(["--out", "out"]));
    assert_eq!(outcomes(&outcome.records("animal")), [(false, json!(["covered"]))]);
    assert!(outcome.sightings().iter().all(|sighting| sighting["length_mm"].is_null()));
    assert!((number(&outcome.sightings()[0]["covered_by"][2]) - f64::from(half[2])).abs() < 1.0);
    let picture = image::open(folder.path().join("out/overlays/0000.jpg")).unwrap().into_rgb8();
    assert!(picture[((half[0] + half[2]) as u32 / 2, (half[1] + half[3]) as u32 / 2)][2] > 170);
    let (mut command, _folder) = replay_with(&model);
    assert_eq!(outcomes(&succeed(command.args(["--occlusion", "off"])).records("animal")), [(true, json!([]))]);
}

#[test]
fn boxes_on_two_halves_of_one_trunk_are_one_record_and_no_length() {
    let model = seeing(&traced().1.map(|half| (half, SEA_CUCUMBER, 0.0)));
    let (mut command, _folder) = replay_with(&model);
    let outcome = succeed(&mut command);
    assert_eq!(outcomes(&outcome.records("animal")), [(false, json!(["covered"]))]);
    assert!(outcome.sightings().iter().all(|sighting| sighting["length_mm"].is_null()));
}

#[test]
fn a_trunk_where_the_check_sees_no_animal_gives_no_record_and_the_replay_says_so() {
    let model = seeing(&[(traced().0, [0.0; 2], 0.0)]);
    let (mut command, _folder) = replay_with(&model);
    let outcome = succeed(&mut command);
    assert_eq!((outcome.sightings().len(), outcome.records("animal").len()), (TAKES, 0));
    assert!(outcome.stderr.contains("1 vetoed by O2RNet"), "{}", outcome.stderr);
}

#[test]
fn a_broken_occlusion_model_gives_no_length() {
    let model = seeing(&[(traced().0, [f32::NAN; 2], 0.0)]);
    let (mut command, _folder) = replay_with(&model);
    let outcome = succeed(&mut command);
    assert!(outcome.sightings().iter().chain(&outcome.records("animal")).all(|record| record["length_mm"].is_null()));
    assert_eq!(outcome.records("frame")[1]["faults"], json!(["model_failed"]));
}

#[test]
fn each_network_is_refused_in_the_others_place() {
    let boxes = seeing(&[(traced().0, SEA_CUCUMBER, 0.0)]);
    fails_saying(&["boxes only"], replay(&DIVE).args(["--occlusion", "off", "--model"]).arg(boxes.path()));
    let trunks = NamedTempFile::new().unwrap();
    fs::write(&trunks, true_trunk_model()).unwrap();
    let (mut command, _folder) = replay_with(&trunks);
    fails_saying(&["must be an O2RNet"], &mut command);
}

#[test]
fn a_live_frame_does_not_wait_for_the_shipped_network() {
    let shipped = include_bytes!("../../models/o2r.onnx").to_vec();
    let mut vehicle =
        Vehicle::start_with_occlusion(live::SERIAL, live::camera("yuyv"), true_trunk_model, Some(shipped));
    let sighting = |message| if let Message::Sighting(sighting) = message { Some(sighting) } else { None };
    let first = vehicle.controller.wait_for("a sighting", sighting);
    assert_eq!((first.flags, first.length_mm.get()), (Flags::OCCLUSION_UNCHECKED, None));
    assert!(is_right(vehicle.controller.wait_for_length().length_mm.get().unwrap()));
    vehicle.finish();
}

#[test]
fn the_shipped_network_finds_an_animal_under_an_urchin() {
    let folder = tempfile::tempdir().unwrap();
    succeed(trepang("simulate").arg(folder.path()).args(["--seed", "3", "--frames", "1", "--overlaps", "1"]));
    let labels: Value = serde_json::from_slice(&fs::read(folder.path().join("labels.json")).unwrap()).unwrap();
    let labels = labels["annotations"].as_array().unwrap();
    let under = labels.iter().find(|label| label["whole"] == true && number(&label["hidden"]) > 0.2).unwrap();
    let over = labels.iter().find(|label| label["id"] == under["covered_by"]).unwrap();
    let is_at = |corners: &Value, label: &Value| {
        (0..2).all(|axis| corners[axis].as_f64().is_some_and(|at| (at - number(&label["bbox"][axis])).abs() < 20.0))
    };
    let found =
        succeed(trepang("detect").arg(folder.path().join("left")).args(["--model", "o2r", "--json"])).sightings();
    let is_it =
        |one: &Value| one["class"] == "sea_cucumber" && is_at(&one["box"], under) && is_at(&one["covered_by"], over);
    assert!(found.iter().any(is_it), "{found:?}");
}

#[test]
fn the_apple_model_gives_boxes_of_apples() {
    let found = succeed(trepang("detect").arg(SCENE.join("left/0000.jpg")).args([
        "--model",
        "o2r-apple",
        "--conf",
        "0",
        "--json",
    ]));
    let found = found.sightings();
    assert!(!found.is_empty() && found.iter().all(|one| one["class"] == "apple" && one["points"].is_null()));
}
