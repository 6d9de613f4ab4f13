//! From chessboard pairs to a calibration, and its checks.

use std::{fs, path::Path, process::Command};

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;
use trepang_desk::{
    chessboard::{self, Pattern},
    simulator::OPTICS,
};
use trepang_vision::{
    geometry::{Pixel, Point},
    image::{Format, Layout, Picture},
};

use crate::{
    boards::{SQUARE_MM, Shoot},
    harness::*,
};

const PAIRS: usize = 10;

/// The pairs are in `boards`.
fn filmed(shoot: Shoot, pairs: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    shoot.save(pairs, 1, &folder.path().join("boards"));
    folder
}

fn run_in(folder: impl AsRef<Path>, line: &str) -> Command {
    let (name, rest) = line.split_once(' ').unwrap();
    let mut command = trepang(name);
    command.current_dir(folder).args(rest.split(' ')).arg("--json");
    command
}

fn calibrate(folder: &TempDir, optics: &str) -> Command {
    run_in(folder, &format!("calibrate boards --board 7x5 --square {SQUARE_MM} --optics {optics}"))
}

/// Of the calibration in `folder`, on new pairs.
fn check(folder: &TempDir, shoot: Shoot) -> Command {
    shoot.save(3, 2, &folder.path().join("later"));
    run_in(folder, &format!("check later --calib calibration.json --board 5x7 --square {SQUARE_MM}"))
}

fn verdict(code: i32, command: &mut Command) -> Value {
    let [verdict] = &exits_with(code, command).records("check")[..] else { panic!("expected one verdict") };
    assert_eq!(verdict["passed"], code == 0);
    verdict.clone()
}

#[test]
fn a_calibration_recovers_the_rig_and_passes_until_a_lens_is_knocked_sideways() {
    let (mut shoot, folder) = (Shoot::usual(), filmed(Shoot::usual(), PAIRS));
    let record = &succeed(&mut calibrate(&folder, "as-calibrated")).records("calibration")[0];
    assert!((number(&record["baseline_mm"]) - 60.0).abs() < 0.1, "{record}");
    assert!((number(&record["focal_px"]) - 260.0).abs() < 0.5, "{record}");
    let file: Value = serde_json::from_slice(&fs::read(folder.path().join("calibration.json")).unwrap()).unwrap();
    assert_eq!(json!([file["unit"], file["optics"], file["image_width"]]), json!(["mm", "as-calibrated", 320]));
    assert!(number(&verdict(0, &mut check(&folder, shoot))["median_error"]) < 0.002);

    shoot.rig.rotation *= nalgebra::Rotation3::new(Point::y() * 0.005);
    let knocked = verdict(1, &mut check(&folder, shoot));
    assert!(number(&knocked["bias"]) > 0.02 && number(&knocked["row_error_px"]) < 0.5, "{knocked}");
    verdict(0, check(&folder, shoot).args(["--tolerance", "10"]));
}

#[test]
fn a_rig_with_one_eye_above_the_other_or_aslant_is_calibrated_and_checked() {
    for (x, y) in [(0.5, -60.0), (0.5, 60.0), (42.4, -42.4)] {
        let mut shoot = Shoot::usual();
        shoot.rig.translation = Point::new(x, y, 1.0);
        shoot.rig.rotation = nalgebra::Rotation3::new(Point::new(y, -x, 5.0) / 1200.0);
        let folder = filmed(shoot, PAIRS);
        let record = &succeed(&mut calibrate(&folder, "as-calibrated")).records("calibration")[0];
        assert!((number(&record["baseline_mm"]) - 60.0).abs() < 0.2, "{record}");
        verdict(0, &mut check(&folder, shoot));

        // It is a turn across the baseline that changes lengths and leaves the rows aligned.
        shoot.rig.rotation *= nalgebra::Rotation3::new(Point::new(y, -x, 0.0) / 60.0 * 0.005);
        let knocked = verdict(1, &mut check(&folder, shoot));
        assert!(number(&knocked["bias"]) > 0.02 && number(&knocked["row_error_px"]) < 0.5, "{knocked}");
    }
}

#[test]
fn a_flat_port_is_right_whether_calibrated_in_air_or_in_murky_water() {
    const PORT: &str = "flat-port:8,6";
    let (dry, wet) = (Shoot::usual(), Shoot::usual().in_water(PORT.parse().unwrap()));
    let in_air = filmed(dry, PAIRS);
    succeed(&mut calibrate(&in_air, PORT));
    verdict(0, &mut check(&in_air, wet));
    verdict(1, &mut check(&in_air, dry));
    verdict(0, check(&in_air, dry).arg("--in-air"));

    let in_water = filmed(Shoot { contrast: 30.0, blur_px: 3.0, ..wet }, PAIRS);
    succeed(&mut calibrate(&in_water, "as-calibrated"));
    verdict(0, &mut check(&in_water, wet));
}

#[test]
fn bad_pairs_are_named_and_an_earlier_calibration_is_kept() {
    let folder = filmed(Shoot::usual(), PAIRS + 2);
    let board = |name: &str| folder.path().join("boards").join(name);
    image::GrayImage::new(320, 240).save(board("left0.pgm")).unwrap();
    fs::write(board("right1.pgm"), "P5").unwrap();
    fs::copy(board("right4.pgm"), board("right2.pgm")).unwrap();
    for side in ["left", "right"] {
        fs::rename(board(&format!("{side}3.pgm")), board(&format!("{side}<script>\u{1}.pgm"))).unwrap();
    }
    let mine = folder.path().join("calibration.json");
    fs::write(&mine, "mine").unwrap();
    fails_saying(&["exists", "--force"], &mut calibrate(&folder, "flat-port"));
    assert_eq!(fs::read_to_string(&mine).unwrap(), "mine");

    let outcome = succeed(calibrate(&folder, "flat-port").arg("--force"));
    assert_eq!(outcome.records("calibration")[0]["pairs"], PAIRS - 1);
    for words in ["skipped left0.pgm: the left eye shows no", "skipped left1.pgm", "left out left2.pgm"] {
        assert!(outcome.stderr.contains(words), "{}", outcome.stderr);
    }
    let picture = fs::read_to_string(folder.path().join("calibration.fit.svg")).unwrap();
    assert!(picture.contains("left&lt;script&gt;.pgm") && !picture.contains("<script"));
}

#[test]
fn a_set_that_cannot_be_trusted_is_refused_with_its_cause() {
    let (usual, mut exchanged, mut one_eye) = (Shoot::usual(), Shoot::usual(), Shoot::usual());
    (exchanged.rig.translation.x, exchanged.rig.rotation) = (60.0, usual.rig.rotation.inverse());
    one_eye.rig.translation = Point::zeros();
    let cases = [
        (usual, 3, "only 3 different positions"),
        (Shoot { corners: [6, 4], ..usual }, 1, "a grid of 6x4, not 7x5"),
        (Shoot { contrast: 0.0, ..usual }, 1, "no frame shows a whole 7x5 board"),
        (Shoot { tilt: 0.02, ..usual }, 7, "tilt varies by only"),
        (Shoot { spread: 0.02, range_mm: 520.0, ..usual }, 7, "covers only"),
        (exchanged, 7, "eyes are exchanged"),
        (one_eye, 7, "the eyes must differ"),
    ];
    for (shoot, pairs, cause) in cases {
        let folder = filmed(shoot, pairs);
        fails_saying(&[cause], &mut calibrate(&folder, "as-calibrated"));
        assert!(!folder.path().join("calibration.json").exists());
    }
}

#[test]
fn a_board_that_misses_the_pictures_corners_brings_a_warning() {
    let folder = filmed(Shoot { spread: 0.15, range_mm: 330.0, ..Shoot::usual() }, PAIRS);
    let warnings = succeed(&mut calibrate(&folder, "as-calibrated")).stderr;
    assert!(warnings.contains("less sure") && warnings.contains("far from the picture's corners"), "{warnings}");
}

#[test]
fn a_scale_bar_passes_only_at_its_own_length() {
    let mut frame = true_curves()["frames"][FRAMES / 2].clone();
    frame["animals"].as_array_mut().unwrap().truncate(1);
    let (folder, length) = (tempfile::tempdir().unwrap(), number(&frame["animals"][0]["length_mm"]));
    fs::write(folder.path().join("bar.json"), json!({"frames": [frame]}).to_string()).unwrap();
    for (code, stated) in [(0, length), (1, 1.2 * length)] {
        let mut check = run_in(&folder, &format!("check --curves bar.json --length {stated} --tolerance 8"));
        verdict(code, check.arg(&*DIVE).arg("--calib").arg(&*DIVE).args(["--optics", OPTICS]));
    }
    exits_with(2, &mut run_in(&folder, "check dive --calib calibration.json --curves bar.json"));
}

#[test]
fn any_board_is_found_in_order_at_any_roll_blur_and_contrast() {
    let (rng, rays) = (&mut Rng::with_seed(7), Shoot::usual().rays());
    for _ in 0..24 {
        let corners = [rng.usize(5..=7), rng.usize(3..=5)];
        let (contrast, blur_px) = (20.0 + 200.0 * rng.f64().powi(2), 1.0 + 3.0 * rng.f64());
        let shoot = Shoot { corners, contrast, blur_px, roll: 3.2, ..Shoot::usual() };
        let pose = shoot.pose(rng);
        let truth: Vec<Pixel> = shoot.points(pose).iter().map(|at| shoot.rig.left.project(*at).unwrap()).collect();
        let image = shoot.picture(&rays[0], pose, rng);
        let plane = Picture::new(&image, Layout::packed(shoot.rig.size, Format::Grey)).unwrap().brightness();
        let pattern = Pattern { columns: corners[0], rows: corners[1] };
        let found = chessboard::find(&plane, pattern, truth[truth.len() - 1] - truth[0]).unwrap();
        let worst = found.iter().zip(&truth).map(|(found, truth)| (found - truth).norm()).fold(0.0, f64::max);
        assert!(worst < 0.5, "{worst} px off, on {pattern} with a contrast of {contrast} and a blur of {blur_px}");
    }
}
