//! The second look: its rules with models that give a chosen answer, and then the shipped models.

use std::{fs, process::Command};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use trepang_desk::simulator::OPTICS;

use crate::{frames::*, harness::*, onnx::Model};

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
    let folder = tempfile::tempdir().unwrap();
    let dive = ["--seed", "11", "--frames", "6", "--fps", "2", "--size", "672x376", "--other-species"];
    succeed(trepang("simulate").arg(folder.path()).args(dive));
    let mut command = trepang("replay");
    command.arg(folder.path()).arg("--calib").arg(folder.path()).args(["--optics", OPTICS, "--fps", "2", "--json"]);
    let found: Vec<f64> =
        succeed(&mut command).records("animal").iter().filter_map(|a| a["length_mm"].as_f64()).collect();
    let curves: Value = serde_json::from_slice(&fs::read(folder.path().join("curves.json")).unwrap()).unwrap();
    let views = curves["frames"].as_array().unwrap().iter().flat_map(|frame| frame["animals"].as_array().unwrap());
    let mut lengths: Vec<f64> = views.map(|animal| number(&animal["length_mm"])).collect();
    lengths.sort_by(f64::total_cmp);
    let seen_twice = lengths.chunk_by(|a, b| a == b).filter(|views| views.len() >= 2).map(|views| views[0]);
    let missed: Vec<_> =
        seen_twice.filter(|true_mm| found.iter().all(|mm| (mm / true_mm - 1.0).abs() > 0.06)).collect();
    assert!(found.len() >= 3 && missed.is_empty(), "found {found:?}, and missed {missed:?}");
}

#[test]
fn an_upright_picture_gives_the_animals_of_the_level_one_in_its_own_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let level = image::open(DIVE.join("left/0000.jpg")).unwrap();
    level.save(folder.path().join("level.png")).unwrap();
    level.rotate90().fliph().save(folder.path().join("upright.png")).unwrap();
    let best = |name: &str| {
        let mut command = trepang("detect");
        succeed(command.arg(folder.path().join(name)).args(["--second-look", "off", "--json"])).sightings().remove(0)
    };
    let (level, upright) = (best("level.png"), best("upright.png"));
    for side in 0..4 {
        assert!((number(&level["box"][side]) - number(&upright["box"][side ^ 1])).abs() < 2.0, "{level} {upright}");
    }
    assert!((number(&level["points"][9][0]) - number(&upright["points"][9][1])).abs() < 10.0, "{level} {upright}");
}
