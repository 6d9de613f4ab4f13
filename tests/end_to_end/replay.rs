use std::{collections::HashMap, fs};

use image::GenericImage;
use serde_json::json;

use crate::{harness::*, safekeeping::names_in};

fn true_lengths() -> HashMap<u64, f64> {
    let frames = true_curves()["frames"].as_array().unwrap().clone();
    let animals = frames.iter().flat_map(|frame| frame["animals"].as_array().unwrap());
    animals.map(|animal| (animal["id"].as_u64().unwrap(), number(&animal["length_mm"]))).collect()
}

#[test]
fn true_curves_give_true_lengths_and_one_record_each() {
    let (outcome, truth) = (succeed(&mut replay_curves(&DIVE)), true_lengths());
    let animals = outcome.records("animal");
    assert_eq!((outcome.records("frame").len(), animals.len()), (FRAMES, truth.len()));
    let error =
        |animal: &serde_json::Value| number(&animal["length_mm"]) / truth[&animal["track"].as_u64().unwrap()] - 1.0;
    let mut errors: Vec<f64> = animals.iter().map(|animal| error(animal).abs()).collect();
    errors.sort_by(f64::total_cmp);
    assert!(errors[errors.len() / 2] < 0.03 && errors[errors.len() - 1] < 0.08, "{errors:?}");
    assert!(outcome.sightings().iter().all(|sighting| sighting["points"].as_array().unwrap().len() == 20));
}

#[test]
fn the_demo_measures_its_animals_with_the_shipped_model_from_any_folder() {
    let folder = tempfile::tempdir().unwrap();
    let table = succeed(trepang("demo").args(["--frames", "16", "--out", "out"]).current_dir(&folder)).stdout;
    let errors: Vec<f64> = table.split_whitespace().filter_map(|word| word.strip_suffix('%')?.parse().ok()).collect();
    assert!(errors.len() >= 2 && errors.iter().all(|error| error.abs() < 15.0), "{table}");
    assert_eq!(image::image_dimensions(folder.path().join("out/overlays/0015.jpg")).unwrap(), (1280, 720));
}

#[test]
fn two_replays_give_the_same_records_and_the_same_packets() {
    let folder = tempfile::tempdir().unwrap();
    copy_frames(3, folder.path());
    let [first, second] = ["a", "b"].map(|name| {
        let outcome = succeed(replay(folder.path()).arg("--serial").arg(folder.path().join(name)));
        assert!(!outcome.records("animal").is_empty());
        (outcome.stdout, fs::read(folder.path().join(name)).unwrap())
    });
    assert!(first == second);
}

#[test]
fn a_side_by_side_png_measures_as_its_two_jpegs_do() {
    let (folder, mut both) = (tempfile::tempdir().unwrap(), image::RgbImage::new(2560, 720));
    for (side, x) in [("left", 0), ("right", 1280)] {
        both.copy_from(&image::open(DIVE.join(side).join("0000.jpg")).unwrap().into_rgb8(), x, 0).unwrap();
    }
    both.save_with_format(folder.path().join("0000.jpg"), image::ImageFormat::Png).unwrap();
    let [joined, apart] =
        [folder.path(), &DIVE].map(|input| number(&succeed(&mut replay_curves(input)).sightings()[0]["length_mm"]));
    assert!((joined / apart - 1.0).abs() < 0.01, "{joined} and {apart}");
}

#[test]
fn an_id_that_comes_back_after_a_long_gap_is_still_one_animal() {
    let (folder, mut curves) = (tempfile::tempdir().unwrap(), true_curves());
    let (first, mut last) =
        (curves["frames"][0]["animals"][0].clone(), curves["frames"][FRAMES - 1]["animals"][0].clone());
    last["id"] = first["id"].clone();
    curves["frames"] =
        json!([{"frame": "0000.jpg", "animals": [first]}, {"frame": "left/0011.jpg", "animals": [last]}]);
    fs::write(folder.path().join("curves.json"), format!("\u{feff}{curves:#}").replace('\n', "\r\n")).unwrap();
    let animals = succeed(replay(&DIVE).arg("--curves").arg(folder.path().join("curves.json"))).records("animal");
    assert_eq!((animals.len(), &animals[0]["views"]), (1, &json!(2)));
}

#[test]
fn overlays_mark_the_trunk_and_never_replace_frames() {
    let out = tempfile::tempdir().unwrap();
    let tip = succeed(replay_curves(&DIVE).arg("--out").arg(out.path())).sightings()[0]["points"][0].clone();
    let overlays = out.path().join("overlays");
    let picture = image::open(overlays.join("0000.jpg")).unwrap().into_rgb8();
    assert!(picture[(number(&tip[0]) as u32, number(&tip[1]) as u32)][0] > 200);
    assert_eq!(names_in(&overlays), ["0000.jpg", "0005.jpg", "0010.jpg"]);
    for (choice, count) in [("none", 0), ("all", FRAMES)] {
        succeed(replay_curves(&DIVE).args(["--overlays", choice, "--out"]).arg(out.path()));
        assert_eq!(names_in(&overlays).len(), count);
    }
    exits_with(2, replay_curves(&DIVE).args(["--overlays", "all"]));
    fails_saying(&["would replace the input"], trepang("detect").arg(&overlays).arg("--out").arg(out.path()));
}
