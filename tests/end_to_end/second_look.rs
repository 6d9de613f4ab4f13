//! The second look: its rules with models that give a chosen answer, and then the shipped models.

use std::{fs, process::Command};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use trepang_desk::simulator::{Dive, OPTICS};
use trepang_infer::SecondLook;
use trepang_vision::{
    geometry::{Bounds, Pixel, Size},
    image::{Format, Layout, Picture},
};

use crate::{accuracy::replay_and_tally, frames::*, harness::*, onnx::Model};

/// A second look that always gives these log odds.
fn saying(log_odds: f32) -> NamedTempFile {
    let (input, table) = (vec![1, 3, 32, 32], vec![vec![log_odds]]);
    Model { input, table, half_precision: false, erratic: false, metadata: Vec::new() }.save()
}

/// A command whose detector always gives one true trunk a score of 0.9.
fn with_own_detector(subcommand: &str) -> (Command, TempDir) {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), trepang(subcommand));
    fs::write(folder.path().join("trunk.onnx"), true_trunk_model()).unwrap();
    command.current_dir(&folder).args(["--model", "trunk.onnx", "--json"]);
    match subcommand {
        "detect" => command.arg(SCENE.join("left/0000.jpg")).args(["--conf", "0.01"]),
        _ => command.arg(&*SCENE).arg("--calib").arg(&*SCENE).args(["--optics", OPTICS, "--occlusion", "off"]),
    };
    (command, folder)
}

#[test]
fn what_it_doubts_is_not_measured_sent_or_counted() {
    for (log_odds, sightings, animals) in [(3.0, TAKES, 1), (-9.0, 0, 0)] {
        let ((mut command, _folder), model) = (with_own_detector("replay"), saying(log_odds));
        let outcome = succeed(command.arg("--second-look-model").arg(model.path()));
        assert_eq!((outcome.sightings().len(), outcome.records("animal").len()), (sightings, animals));
        assert_eq!(outcome.stderr.contains("1 doubted by the second look"), animals == 0, "{}", outcome.stderr);
    }
}

#[test]
fn a_users_own_export_keeps_its_raw_scores_unless_a_second_look_is_asked_for() {
    let score = |look: Option<f32>| {
        let ((mut command, _folder), model) = (with_own_detector("detect"), look.map(saying));
        if let Some(model) = &model {
            command.arg("--second-look-model").arg(model.path());
        }
        number(&succeed(&mut command).sightings()[0]["score"])
    };
    assert_eq!(score(None), 0.9);
    assert!(score(Some(4.0)) > 0.95 && score(Some(-6.0)) < 0.2);
}

#[test]
fn a_recording_remembers_its_second_look() {
    let ((mut command, folder), model) = (with_own_detector("replay"), saying(-9.0));
    succeed(command.arg("--second-look-model").arg(model.path()).args(["--record", "dive.mcap"]));
    let animals = |more: &[&str]| {
        let mut again = trepang("replay");
        succeed(again.current_dir(&folder).args(["dive.mcap", "--json"]).args(more)).records("animal").len()
    };
    assert_eq!([animals(&[]), animals(&["--second-look", "off"])], [0, 1]);
}

#[test]
fn a_broken_one_is_a_fault_and_another_kind_of_model_is_refused() {
    let ((mut command, _folder), model) = (with_own_detector("replay"), saying(f32::NAN));
    let outcome = succeed(command.arg("--second-look-model").arg(model.path()));
    assert!(outcome.records("frame").iter().all(|frame| frame["faults"][0] == "model_failed"));
    assert!(outcome.sightings().iter().all(|sighting| sighting["length_mm"].is_null()));
    let (mut command, _folder) = with_own_detector("detect");
    fails_saying(&["trunk.onnx", "expected a second look"], command.args(["--second-look-model", "trunk.onnx"]));
}

#[test]
fn the_shipped_models_count_and_measure_smooth_species_at_two_frames_a_second() {
    let rows = replay_and_tally(&Dive::new(11, 6, 2.0, EYE).unwrap().with_other_species());
    let measured = rows.iter().filter_map(|row| row.error()).count();
    let errors: Vec<_> = rows.iter().filter(|row| row.whole_frames >= 2).map(|row| row.error()).collect();
    let are_all_right = errors.iter().all(|error| error.is_some_and(|error| error.abs() <= 0.06));
    assert!(measured >= 3 && are_all_right, "measured {measured}, with errors {errors:?}");
}

#[test]
fn it_is_shown_the_window_that_training_shows_it() {
    let fixture: Value = serde_json::from_str(include_str!("../geometry.json")).unwrap();
    let [width, height]: [u8; 2] = serde_json::from_value(fixture["second_look"]["picture"].clone()).unwrap();
    // Each pixel's colour says where it is.
    let bytes: Vec<u8> = (0..height).flat_map(|y| (0..width).flat_map(move |x| [x, y, 0])).collect();
    let picture = Picture::new(&bytes, Layout::packed(Size::new(width.into(), height.into()), Format::Rgb)).unwrap();
    for case in fixture["second_look"]["windows"].as_array().unwrap() {
        let [min, max] = [0, 2].map(|first| Pixel::from_fn(|axis, _| number(&case["box"][first + axis]) - 0.5));
        let window = SecondLook::window(&picture, &Bounds { min, max });
        let [left, top, _] = window.rgb_at(Pixel::zeros());
        assert_eq!(serde_json::json!([left, top, window.size().width, window.size().height]), case["window"]);
    }
}

#[test]
fn an_upright_picture_gives_the_animals_of_the_level_one_in_its_own_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let level = image::open(DIVE.join("left/0000.jpg")).unwrap();
    level.save(folder.path().join("level.png")).unwrap();
    level.rotate90().fliph().save(folder.path().join("upright.png")).unwrap();
    let best = |name: &str| {
        let mut command = trepang("detect");
        let found = succeed(command.arg(folder.path().join(name)).args(["--second-look", "off", "--json"])).sightings();
        found.into_iter().find(|one| one["class"] == "sea_cucumber").unwrap()
    };
    let (level, upright) = (best("level.png"), best("upright.png"));
    for side in 0..4 {
        assert!((number(&level["box"][side]) - number(&upright["box"][side ^ 1])).abs() < 2.0, "{level} {upright}");
    }
    assert!((number(&level["points"][9][0]) - number(&upright["points"][9][1])).abs() < 10.0, "{level} {upright}");
}
