//! Users' own exports, on real ONNX Runtime.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{harness::*, onnx::Model};

/// Followed by a model, whose own results are then all that a replay gives.
const ALONE: [&str; 3] = ["--occlusion", "off", "--model"];

/// One row, `values` for each of five control points of a level trunk that starts left of its box.
fn entry(head: &[f32], [x, y]: [f32; 2], values: usize) -> Vec<f32> {
    let points = (0..5).flat_map(|index| [x - 30.0 + 15.0 * index as f32, y, 1.0].into_iter().take(values));
    head.iter().copied().chain(points).collect()
}

/// Anchors run along the last axis.
fn by_anchor(entries: &[Vec<f32>], anchors: usize) -> Vec<Vec<f32>> {
    (0..entries[0].len())
        .map(|row| (0..anchors).map(|anchor| entries.get(anchor).map_or(0.0, |entry| entry[row])).collect())
        .collect()
}

/// As the paper's authors publish theirs: one animal, seen by two anchors.
pub fn authors() -> Model {
    let entries = [
        entry(&[21.0, 300.0, 40.0, 20.0, 0.5], [25.0, 300.0], 3),
        entry(&[20.0, 300.0, 40.0, 20.0, 0.75], [20.0, 300.0], 3),
    ];
    let metadata = vec![("names", "{0: 'sc_rect'}"), ("kpt_shape", "[5, 3]")];
    Model {
        input: vec![1, 3, 640, 640],
        table: by_anchor(&entries, 8400),
        half_precision: false,
        erratic: false,
        metadata,
    }
}

fn detect(model: &NamedTempFile) -> Command {
    let mut command = trepang("detect");
    command.arg(DIVE.join("left/0000.jpg")).arg("--json").arg("--model").arg(model.path());
    command
}

fn found(model: &Model) -> Vec<Value> {
    succeed(&mut detect(&model.save())).sightings()
}

#[test]
fn the_authors_layout_is_decoded_without_clamping_the_trunk() {
    let [animal] = &found(&authors())[..] else { panic!("expected one animal") };
    assert_eq!((&animal["class"], &animal["score"]), (&json!("sea_cucumber"), &json!(0.75)));
    assert_eq!(animal["box"], json!([-0.5, 299.5, 79.5, 339.5]));
    assert_eq!([&animal["points"][0], &animal["points"][19]], [&json!([-20.5, 319.5]), &json!([99.5, 319.5])]);
}

#[test]
fn every_other_layout_gives_the_same_animal() {
    let mut suppressed = vec![vec![0.0; 21]; 300];
    suppressed[0] = entry(&[0.0, 290.0, 40.0, 310.0, 0.75, 0.0], [20.0, 300.0], 3);
    let without_visibility = by_anchor(&[entry(&[20.0, 300.0, 40.0, 20.0, 0.75], [20.0, 300.0], 2)], 50);
    // A dynamic export is given 640 by 384 for this picture, so its padding is 128 rows less.
    let less_padded = by_anchor(&[entry(&[20.0, 172.0, 40.0, 20.0, 0.75], [20.0, 172.0], 3)], 50);
    let layouts = [
        Model { half_precision: true, ..authors() },
        Model { metadata: Vec::new(), ..authors() },
        Model { table: suppressed, ..authors() },
        Model { table: without_visibility, metadata: vec![("kpt_shape", "[5, 2]")], ..authors() },
        Model {
            input: vec![0, 3, 0, 0],
            table: less_padded,
            metadata: vec![("imgsz", "[640, 640]"), ("stride", "32")],
            ..authors()
        },
    ];
    let expected = found(&authors());
    for (index, layout) in layouts.iter().enumerate() {
        assert_eq!(found(layout), expected, "layout {index}");
    }
}

#[test]
fn class_names_are_python_literals_and_classes_do_not_suppress_each_other() {
    let entries = [[0.9, 0.0], [0.0, 0.8]]
        .map(|[first, second]| entry(&[99.0, 300.0, 40.0, 20.0, first, second], [99.0, 300.0], 3));
    let metadata = vec![("names", r#"{0: "lion's paw", 1: 'Holothurian'}"#)];
    let animals = found(&Model { table: by_anchor(&entries, 50), metadata, ..authors() });
    let classes: Vec<_> =
        animals.iter().map(|animal| (animal["class"].as_str().unwrap(), animal["points"].is_array())).collect();
    assert_eq!(classes, [("lion's paw", false), ("Holothurian", true)]);
}

#[test]
fn a_model_of_the_wrong_shape_is_refused_with_what_was_found_and_expected() {
    let people = Model { table: vec![vec![0.0; 100]; 56], metadata: vec![("kpt_shape", "[17, 3]")], ..authors() };
    fails_saying(&["[1, 56, 100]", "17 keypoints", "expected", "5 keypoints"], &mut detect(&people.save()));
    let boxes_only = Model { table: vec![vec![0.0; 100]; 5], ..authors() };
    fails_saying(&["[1, 5, 100]", "4 + classes + 15"], &mut detect(&boxes_only.save()));
    let channels_last = Model { input: vec![1, 640, 640, 3], ..authors() };
    fails_saying(&["640, 640, 3", "[1, 3, height, width]"], &mut detect(&channels_last.save()));
    fails_saying(&["cannot run the model"], replay(&DIVE).arg("--model").arg(DIVE.join("SN0.conf")));
}

#[test]
fn nan_from_a_model_is_a_fault_and_no_length() {
    let mut model = authors();
    model.table[8][1] = f32::NAN;
    let file = model.save();
    fails_saying(&["not numbers"], &mut detect(&file));
    let outcome = succeed(replay(&DIVE).args(ALONE).arg(file.path()));
    assert!(outcome.records("frame").iter().all(|frame| frame["faults"] == json!(["model_failed"])));
    assert!(outcome.sightings().is_empty() && outcome.stderr.contains("model_failed"));
}

#[test]
fn past_the_capacity_the_best_are_kept_and_the_rest_counted() {
    let crowd = (0..400).map(|index| {
        let [x, y] = [40.0 + 28.0 * (index % 20) as f32, 150.0 + 17.0 * (index / 20) as f32];
        entry(&[x, y, 20.0, 10.0, 0.5 + index as f32 / 1000.0], [x, y], 3)
    });
    let model = Model { table: by_anchor(&crowd.collect::<Vec<_>>(), 400), ..authors() };
    assert_eq!(found(&model).len(), 300);
    let folder = tempfile::tempdir().unwrap();
    copy_frames(1, folder.path());
    let outcome = succeed(replay(folder.path()).args(ALONE).arg(model.save().path()));
    let sightings = outcome.sightings();
    assert!(sightings.len() == 64 && sightings.iter().all(|sighting| number(&sighting["score"]) > 0.835));
    assert!(outcome.stderr.contains("236 sightings or tracks were left out"), "{}", outcome.stderr);
}

#[test]
fn a_trunk_that_points_out_of_the_picture_is_cut_off_and_a_models_own_doubt_is_respected() {
    let folder = tempfile::tempdir().unwrap();
    copy_frames(1, folder.path());
    let replay_with = |sure_score| {
        let table = by_anchor(&[entry(&[598.0, 300.0, 60.0, 20.0, 0.5], [598.0, 300.0], 3)], 50);
        let model = Model { table, metadata: vec![("sure_score", sure_score)], ..authors() }.save();
        succeed(replay(folder.path()).args(ALONE).arg(model.path())).records("animal")
    };
    assert_eq!(replay_with("0.45")[0]["flags"], json!(["cut_off"]));
    assert!(replay_with("0.55").is_empty());
}
