use std::fs;

use serde_json::json;

use crate::harness::*;

#[test]
fn a_missing_file_is_named() {
    fails_saying(&["nowhere"], &mut replay("nowhere".as_ref()));
    fails_saying(&["no.json"], replay(&DIVE).args(["--curves", "no.json"]));
    fails_saying(&["no.onnx"], replay(&DIVE).args(["--model", "no.onnx"]));
    fails_saying(&["no.so"], replay(&DIVE).args(["--runtime", "no.so"]));
    fails_saying(&["no.conf"], trepang("replay").arg(&*DIVE).args(["--calib", "no.conf", "--optics", "flat-port"]));
    fails_saying(&["no.bin"], trepang("monitor").arg("no.bin"));
    fails_saying(&["/dev/ttyTrepangAbsent"], replay_curves(&DIVE).args(["--serial", "/dev/ttyTrepangAbsent"]));
}

#[test]
fn wrong_arguments_exit_with_2_and_the_optics_are_never_guessed() {
    assert!(exits_with(2, trepang("replay").args(["dive", "--calib"]).arg(&*DIVE)).stderr.contains("--optics"));
    exits_with(2, trepang("simulate").args(["dive", "--fps", "0"]));
    exits_with(2, trepang("detect").args(["photos", "--conf", "25"]));
}

#[test]
fn a_missing_provider_is_an_error_not_a_fall_back() {
    for provider in ["tensorrt", "cuda"] {
        fails_saying(&[provider, "not available"], replay(&DIVE).args(["--provider", provider]));
    }
}

#[test]
fn bad_frames_are_skipped_by_name_and_the_rest_keep_their_times() {
    let folder = tempfile::tempdir().unwrap();
    copy_frames(5, folder.path());
    let whole = fs::read(folder.path().join("right/0002.jpg")).unwrap();
    fs::write(folder.path().join("left/0000.jpg"), "not a picture").unwrap();
    fs::write(folder.path().join("right/0002.jpg"), &whole[..whole.len() / 2]).unwrap();
    for side in ["left", "right"] {
        image::RgbImage::new(640, 360).save(folder.path().join(side).join("0001.jpg")).unwrap();
    }
    let outcome = succeed(&mut replay_curves(folder.path()));
    assert_eq!(outcome.records("frame").iter().map(|frame| number(&frame["time_s"])).collect::<Vec<_>>(), [0.6, 0.8]);
    assert!(
        ["0000.jpg", "0001.jpg", "0002.jpg"].iter().all(|name| outcome.stderr.contains(&format!("skipped {name}")))
    );
}

#[test]
fn a_calibration_of_another_size_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    image::RgbImage::new(1344, 376).save(folder.path().join("0.png")).unwrap();
    fails_saying(&["1280x720", "672x376"], &mut replay(folder.path()));
}

#[test]
fn an_absurd_image_is_refused_from_its_header() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("0.pgm"), "P5 60000 60000 255\n").unwrap();
    fails_saying(&["0.pgm", "megapixels"], &mut replay(folder.path()));
}

#[test]
fn mistakes_in_curves_are_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let line = json!({"id": 1, "points": [[500, 300], [600, 320]]});
    let cases = [
        ("0000.jpg", json!([{"id": 1, "points": [[5, 5]]}]), "two or more"),
        ("0000.jpg", json!([line, line]), "id 1 twice"),
        ("0000.jpg", json!([{"id": 1}]), "points"),
        ("0000.jpg", json!([{"id": 1.5, "points": line["points"]}]), "id 1.5 is not a whole number"),
        ("0000.jpg", json!([{"id": -1, "points": line["points"]}]), "id -1 is not a whole number"),
        ("other.jpg", json!([line]), "none of its frames"),
    ];
    for (frame, animals, expected) in cases {
        fs::write(&file, json!({"frames": [{"frame": frame, "animals": animals}]}).to_string()).unwrap();
        fails_saying(&[expected], replay(&DIVE).arg("--curves").arg(file.path()));
    }
}

#[test]
fn an_id_may_be_a_decimal_and_any_number_may_be_in_quotes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let points = json!([["500.5", "300"], [600, 320]]);
    let frames = [("0000.jpg", json!(3.0)), ("0001.jpg", json!("3"))]
        .map(|(frame, id)| json!({"frame": frame, "animals": [{"id": id, "points": points}]}));
    fs::write(&file, json!({"frames": frames}).to_string()).unwrap();
    let animals = succeed(replay(&DIVE).arg("--curves").arg(file.path())).records("animal");
    assert_eq!((animals.len(), &animals[0]["track"]), (1, &json!(3)));
}
