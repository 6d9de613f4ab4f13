//! The shared dive's rig, written in each dialect, must measure as its ZED file does.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use nalgebra::{Isometry3, Matrix3, Rotation3};
use serde_json::{Value, json};
use tempfile::TempDir;
use trepang_desk::simulator::OPTICS;
use trepang_footage::calibration::Calibration;
use trepang_service::config::Config;
use trepang_vision::{
    camera::{Camera, Rig},
    geometry::{Point, Size},
};

use crate::harness::*;

static RIG: LazyLock<Rig> = LazyLock::new(|| {
    Calibration::parse(&fs::read_to_string(DIVE.join("SN0.conf")).unwrap()).unwrap().rig(Size::new(1280, 720)).unwrap()
});

fn matrix(Camera { focal, centre, .. }: &Camera) -> Vec<f64> {
    vec![focal.x, 0.0, centre.x, 0.0, focal.y, centre.y, 0.0, 0.0, 1.0]
}

fn terms(camera: &Camera) -> Vec<f64> {
    camera.distortion().terms()
}

fn rows(matrix: &Matrix3<f64>) -> Vec<f64> {
    matrix.transpose().as_slice().to_vec()
}

/// `K1`, `D1`, `K2`, `D2`, `R` and `T`, each written by `write`.
fn opencv<T>(names: [&str; 6], unit_mm: f64, write: impl Fn(&str, &[f64]) -> T) -> Vec<T> {
    let Rig { left, right, rotation, translation, .. } = &*RIG;
    let offset = (translation / unit_mm).as_slice().to_vec();
    let values = [matrix(left), terms(left), matrix(right), terms(right), rows(rotation.matrix()), offset];
    names.iter().zip(&values).map(|(name, value)| write(name, value)).collect()
}

fn yaml_matrix(name: &str, data: &[f64]) -> String {
    format!("{name}: !!opencv-matrix\n   rows: 1\n   cols: {}\n   dt: d\n   data: {data:?}\n", data.len())
}

fn own_file() -> Vec<(&'static str, String)> {
    let entry = |name: &str, data: &[f64]| {
        (name.to_owned(), json!({"type_id": "opencv-matrix", "rows": 1, "cols": data.len(), "dt": "d", "data": data}))
    };
    let mut file =
        json!({"image_width": 1280, "image_height": 720, "unit": "mm", "optics": OPTICS, "trepang_calibration": 1});
    file.as_object_mut().unwrap().extend(opencv(["K1", "D1", "K2", "D2", "R", "T"], 1.0, entry));
    vec![("rig.json", format!("{file:#}"))]
}

/// In squares of 25 mm and with no size, as OpenCV's sample saves it.
fn opencv_pair() -> Vec<(&'static str, String)> {
    let entries = opencv(["M1", "D1", "M2", "D2", "R", "T"], 25.0, yaml_matrix);
    let [lenses, pose] = [&entries[..4], &entries[4..]].map(|entries| format!("%YAML:1.0\n{}", entries.concat()));
    vec![("intrinsics.yml", lenses), ("Extrinsics.YML", pose), ("results.json", "{}\n{}\n".into())]
}

fn opencv_xml() -> Vec<(&'static str, String)> {
    let entry = |name: &str, data: &[f64]| {
        let data: Vec<_> = data.iter().map(|number| format!("{number:e}")).collect();
        format!("<{name} type_id=\"opencv-matrix\"><dt>d</dt><data>\n{}</data></{name}>\n", data.join(" "))
    };
    let entries = opencv(["cameraMatrixL", "distL", "cameraMatrixR", "distR", "R", "T"], 1000.0, entry).concat();
    let size = "<imageSize>1280 720</imageSize>";
    vec![("stereo.xml", format!("<?xml version=\"1.0\"?>\n<opencv_storage>\n{size}{entries}</opencv_storage>\n"))]
}

fn ros(rig: &Rig) -> Vec<(&'static str, String)> {
    let along = Point::x() * rig.translation.x.signum();
    let second = Rotation3::rotation_between(&rig.translation, &along).unwrap();
    let eye = |camera: &Camera, turn: Rotation3<f64>, tx: f64| {
        let entries = [
            yaml_matrix("camera_matrix", &matrix(camera)),
            yaml_matrix("distortion_coefficients", &terms(camera)),
            yaml_matrix("rectification_matrix", &rows(turn.matrix())),
            yaml_matrix("projection_matrix", &[600.0, 0.0, 640.0, tx, 0.0, 600.0, 360.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
        ];
        let entries = entries.concat().replace(" !!opencv-matrix", "");
        format!("image_width: 1280\nimage_height: 720\ndistortion_model: rational_polynomial\n{entries}")
    };
    let tx = 600.0 * along.x * rig.baseline() / 1000.0;
    vec![("left.yaml", eye(&rig.left, second * rig.rotation, 0.0)), ("right.yaml", eye(&rig.right, second, tx))]
}

fn kalibr() -> Vec<(&'static str, String)> {
    let camera = |camera @ Camera { focal, centre, .. }: &Camera| {
        format!(
            "  camera_model: pinhole\n  intrinsics: {:?}\n  distortion_model: radtan\n  distortion_coeffs: {:?}\n  \
             resolution: [1280, 720]\n",
            [focal.x, focal.y, centre.x, centre.y],
            terms(camera)
        )
    };
    let pose = Isometry3::new(RIG.translation / 1000.0, RIG.rotation.scaled_axis()).to_homogeneous().transpose();
    let pose: Vec<_> = pose.as_slice().chunks(4).map(|row| format!("  - {row:?}\n")).collect();
    let (left, right, pose) = (camera(&RIG.left), camera(&RIG.right), pose.concat());
    vec![("camchain.yaml", format!("cam0:\n{left}cam1:\n  T_cn_cnm1:\n{pose}{right}"))]
}

fn saved(files: &[(&str, String)], save: impl Fn(&str) -> Vec<u8>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), save(text)).unwrap());
    folder
}

fn plain(files: &[(&str, String)]) -> TempDir {
    saved(files, |text| text.into())
}

fn replay_with(calibration: &Path, options: &[&str]) -> Command {
    let mut command = trepang("replay");
    command.arg(&*DIVE).arg("--calib").arg(calibration).args(options);
    command.args(["--fps", "5", "--json", "--curves"]).arg(DIVE.join("curves.json"));
    command
}

fn inspect(path: &Path, options: &[&str]) -> Command {
    let mut command = trepang("inspect");
    command.arg(path).args(options).arg("--json");
    command
}

#[test]
fn every_dialect_gives_the_same_lengths() {
    let lengths = |command: &mut Command| -> Vec<f64> {
        succeed(command).records("animal").iter().filter_map(|animal| animal["length_mm"].as_f64()).collect()
    };
    let (expected, back) = (lengths(&mut replay_curves(&DIVE)), RIG.rotation.inverse());
    let exchanged =
        Rig { left: RIG.right, right: RIG.left, rotation: back, translation: back * -RIG.translation, ..*RIG };
    let cases = [
        (own_file(), &[][..]),
        (opencv_pair(), &["--optics", OPTICS, "--unit", "25mm"]),
        (opencv_xml(), &["--optics", OPTICS, "--unit", "m"]),
        (ros(&RIG), &["--optics", OPTICS]),
        (ros(&exchanged), &["--optics", OPTICS]),
        (kalibr(), &["--optics", OPTICS]),
    ];
    for (files, options) in cases {
        let found = lengths(&mut replay_with(plain(&files).path(), options));
        assert!(!found.is_empty() && found.len() == expected.len(), "{files:?}");
        assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 0.15), "{files:?}");
    }
}

#[test]
fn the_way_windows_saves_a_calibration_does_not_matter() {
    let ways: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}\r\n{}", text.replace('\n', " \r\n\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.to_lowercase().into(),
    ];
    for (files, unit) in [(own_file(), "mm"), (opencv_pair(), "25mm"), (opencv_xml(), "m"), (ros(&RIG), "m")] {
        let shown = |folder: TempDir| succeed(&mut inspect(folder.path(), &["--unit", unit])).stdout;
        let expected = shown(plain(&files));
        ways.iter().for_each(|way| assert_eq!(shown(saved(&files, way)), expected));
    }
}

#[test]
fn a_unit_or_optics_is_never_guessed_nor_overruled() {
    let (pair, own) = (plain(&opencv_pair()), plain(&own_file()));
    assert!(exits_with(2, &mut inspect(pair.path(), &[])).stderr.contains("--unit"));
    assert!(exits_with(2, &mut replay_with(pair.path(), &["--unit", "25mm"])).stderr.contains("--optics"));
    fails_saying(&["baseline", "unit"], &mut inspect(pair.path(), &["--unit", "mm"]));
    fails_saying(&["unit mm", "cm was given"], &mut inspect(own.path(), &["--unit", "cm"]));
    fails_saying(&["flat-port:8,8", "--optics"], &mut replay_with(own.path(), &["--optics", "as-calibrated"]));
    succeed(&mut replay_with(own.path(), &["--optics", OPTICS]));
}

#[test]
fn the_service_takes_its_unit_from_its_configuration_and_its_optics_from_our_own_file() {
    for (files, keys) in [(opencv_pair(), format!("unit = '25mm'\noptics = '{OPTICS}'")), (own_file(), String::new())] {
        let text =
            format!("[camera]\ndevice = 'v'\ncalibration = '.'\neye_size = '1280x720'\n{keys}\n[link]\nserial = 's'");
        let folder = plain(&files);
        let rig = Config::parse(&text, folder.path()).unwrap().camera.read_rig().unwrap();
        assert!((rig.translation - RIG.translation).norm() < 1e-9 && rig.left.optics == OPTICS.parse().unwrap());
    }
}

#[test]
fn half_a_pair_two_calibrations_and_another_size_are_refused() {
    let pair = plain(&opencv_pair());
    fails_saying(&["not R and T", "give a folder"], &mut inspect(&pair.path().join("intrinsics.yml"), &[]));
    fails_saying(&["about", "1920x1080"], &mut inspect(pair.path(), &["--unit", "25mm", "--size", "1920x1080"]));
    fails_saying(
        &["camchain.yaml, rig.json", "more than one"],
        &mut inspect(plain(&[kalibr(), own_file()].concat()).path(), &[]),
    );
    let mut broken = ros(&RIG);
    broken[1].1.push('[');
    fails_saying(&["right.yaml", "line", "one eye"], &mut inspect(plain(&broken).path(), &[]));
}

#[test]
fn inspect_shows_a_calibration_or_a_model() {
    let shown = |path: &Path, kind| -> Value { succeed(&mut inspect(path, &[])).records(kind).remove(0) };
    let calibration = shown(&DIVE, "calibration");
    assert!((number(&calibration["baseline_mm"]) - RIG.baseline()).abs() < 1e-3);
    assert_eq!((number(&calibration["focal_px"]), &calibration["size"]), (RIG.left.focal.x, &json!([1280, 720])));
    assert_eq!(
        shown(&Path::new(env!("CARGO_MANIFEST_DIR")).join("models/tisc.onnx"), "model")["measured_class"],
        "sea_cucumber"
    );
    assert!(succeed(trepang("inspect").arg(&*DIVE)).stdout.starts_with("ZED calibration"));
}
