//! Rigs whose baseline is not level, with one colour eye and one grey.

use std::{fs, process::Command};

use image::{GrayImage, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;
use trepang_vision::camera::{Camera, Distortion, Rig};

use crate::{
    bed::{Bed, SIZE, expose, rig_at},
    harness::*,
};

const CALIBRATION: &str = "rig.json";

fn matrix(Camera { focal, centre, .. }: &Camera) -> Value {
    json!([[focal.x, 0, centre.x], [0, focal.y, centre.y], [0, 0, 1]])
}

fn terms(camera: &Camera) -> Value {
    let Distortion::Rational { k, p } = camera.distortion() else { panic!("the bed's rig has plain lenses") };
    json!([k[0], k[1], p[0], p[1], k[2]])
}

fn opencv(rig: &Rig) -> String {
    let file = json!({
        "image_width": SIZE.width, "image_height": SIZE.height,
        "K1": matrix(&rig.left), "D1": terms(&rig.left), "K2": matrix(&rig.right), "D2": terms(&rig.right),
        "R": rig.rotation.scaled_axis().as_slice(), "T": rig.translation.as_slice(),
    });
    file.to_string()
}

fn kalibr(rig: &Rig) -> String {
    let camera = |camera @ Camera { focal, centre, .. }: &Camera| {
        json!({
            "camera_model": "pinhole", "intrinsics": [focal.x, focal.y, centre.x, centre.y],
            "distortion_model": "radtan", "distortion_coeffs": terms(camera).as_array().unwrap()[..4],
            "resolution": [SIZE.width, SIZE.height],
        })
    };
    let pose = nalgebra::Isometry3::new(rig.translation / 1000.0, rig.rotation.scaled_axis());
    let mut second = camera(&rig.right);
    second["T_cn_cnm1"] = json!(pose.to_homogeneous().transpose().as_slice().chunks(4).collect::<Vec<_>>());
    json!({"cam0": camera(&rig.left), "cam1": second}).to_string()
}

/// One frame as JPEGs, with the line drawn on it. The grey eye is the brighter, and has another response.
fn filmed(bed: &Bed, rig: &Rig, grey_eye: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let [width, height] = [SIZE.width as u32, SIZE.height as u32];
    for (eye, light) in bed.film(rig).iter().enumerate() {
        let side = folder.path().join(["frames/left", "frames/right"][eye]);
        fs::create_dir_all(&side).unwrap();
        if eye == grey_eye {
            GrayImage::from_vec(width, height, expose(light, 1.0, 0.7)).unwrap().save(side.join("0.jpg")).unwrap();
        } else {
            let colours = expose(light, 0.6, 1.2).into_iter().flat_map(|green| [green / 3, green, green]).collect();
            RgbImage::from_vec(width, height, colours).unwrap().save(side.join("0.jpg")).unwrap();
        }
    }
    let line = json!({"id": 1, "points": bed.line().map(<[f64; 2]>::from)});
    let curves = json!({"frames": [{"frame": "0.jpg", "animals": [line]}]});
    fs::write(folder.path().join("curves.json"), curves.to_string()).unwrap();
    fs::write(folder.path().join(CALIBRATION), opencv(rig)).unwrap();
    folder
}

fn run(subcommand: &str, folder: &TempDir, unit: &str) -> Command {
    let mut command = trepang(subcommand);
    command.current_dir(folder).args(["frames", "--calib", CALIBRATION, "--unit", unit, "--optics", "as-calibrated"]);
    command.args(["--curves", "curves.json", "--json"]);
    command
}

fn assert_measures(bed: &Bed, replay: &mut Command) {
    let frame = &succeed(replay).records("frame")[0];
    let line = &frame["animals"][0];
    assert_eq!(frame["faults"], json!([]));
    assert!((number(&line["length_mm"]) / bed.line_length_mm() - 1.0).abs() < 0.01, "{frame}");
    for axis in 0..2 {
        assert!((number(&line["points"][0][axis]) - bed.line()[0][axis]).abs() < 0.5, "not raw pixels: {frame}");
    }
}

#[test]
fn any_baseline_is_measured_checked_and_shown_with_either_eye_grey() {
    let bed = Bed::new(1);
    for (degrees, grey_eye, direction) in [
        (90.0, 1, "below"),
        (-90.0, 0, "above"),
        (40.0, 0, "below and to the right of"),
        (-135.0, 1, "above and to the left of"),
    ] {
        let folder = filmed(&bed, &rig_at(degrees), grey_eye);
        assert_measures(&bed, &mut run("replay", &folder, "mm"));
        succeed(run("check", &folder, "mm").args(["--length", &bed.line_length_mm().to_string()]));
        let shown = succeed(trepang("inspect").arg(folder.path().join(CALIBRATION)).args(["--unit", "mm"])).stdout;
        assert!(shown.contains(&format!("the right camera {direction} the left")), "{shown}");
    }
}

#[test]
fn an_upright_kalibr_rig_keeps_its_eyes_whichever_way_it_leans() {
    let bed = Bed::new(2);
    for degrees in [88.0, 92.0] {
        let folder = filmed(&bed, &rig_at(degrees), 1);
        fs::write(folder.path().join(CALIBRATION), kalibr(&rig_at(degrees))).unwrap();
        assert_measures(&bed, &mut run("replay", &folder, "m"));
    }
}

#[test]
fn a_baseline_of_the_wrong_sign_gives_no_length() {
    let with_wrong_sign = |degrees| {
        let rig = rig_at(degrees);
        let folder = filmed(&Bed::new(3), &rig, 1);
        fs::write(folder.path().join(CALIBRATION), opencv(&Rig { translation: -rig.translation, ..rig })).unwrap();
        folder
    };
    fails_saying(&["lies to the left", "baseline's sign"], &mut run("replay", &with_wrong_sign(0.0), "mm"));
    let frame = &succeed(&mut run("replay", &with_wrong_sign(90.0), "mm")).records("frame")[0];
    assert_eq!(frame["faults"], json!(["eyes_exchanged"]));
    assert_eq!(frame["animals"][0]["length_mm"], Value::Null);
}

#[test]
fn a_camera_ahead_of_the_other_is_refused() {
    let mut rig = rig_at(90.0);
    let folder = filmed(&Bed::new(3), &rig, 1);
    rig.translation.swap_rows(1, 2);
    fs::write(folder.path().join(CALIBRATION), opencv(&rig)).unwrap();
    fails_saying(&["ahead of the other"], &mut run("replay", &folder, "mm"));
}
