#![cfg(test)]

#[path = "../../../tests/support/mutations.rs"]
mod mutations;

use trepang_footage::calibration::{Calibration, CalibrationError, Part, Unit};
use trepang_vision::{
    camera::{Distortion, Rig},
    geometry::{Pixel, Point, Size},
};

use crate::mutations::mutations;

const HD: Size = Size::new(1280, 720);
const ZED: &str = "[LEFT_CAM_HD]\nfx=700.5\nfy=700.5\ncx=640.25\ncy=360\nk1=-0.17\nk2=0.025\n\
    [RIGHT_CAM_HD]\nfx=701\nfy=701\ncx=630\ncy=350\nk1=-0.171\nk2=0.026\n\
    [STEREO]\nBaseline=120.5\nTY=0.25\nRX_HD=0.001\nCV_HD=0.002\nRZ_HD=0.003\n";
const MIDDLEBURY: &str = "cam0=[700 0 600; 0 700 360; 0 0 1]\ncam1=[ 700 0 650 ; 0 700 360 ; 0 0 1 ]\n\
    doffs=50\nbaseline=100\nwidth=1280\nheight=720";
const OPENCV: &str = "%YAML:1.0\n---\nK1: !!opencv-matrix\n  data: [700., 0., 640., 0., 700., 360., 0., 0., 1.]\n\
    K2: [701.5, 0, 630, 0, 701.5, 350, 0, 0, 1]\nD1: [-0.17, 0.02, 0, 0, 0.001]\nD2: [-0.16, 0.02, 0, 0, 0.001]\n\
    R: [0.001, 0.002, 0.003]\nT: [-120.5, 0, 0]\nimageSize: [1280, 720]\n\
    unit: mm\noptics: flat-port:8,8\ntrepang_calibration: 1\n";
const XML: &str = "<?xml version=\"1.0\"?><s><M1><data>700 0 640 0 700 360 0 0 1</data></M1><D1>-0,17 0 0 0 0</D1>\
    <M2>700 0 640 0 700 360 0 0 1</M2><D2>0 0 0 0</D2><R>1 0 0 0 1 0 0 0 1</R><T>-6.3e+001 0 0</T></s>";
const JSON: &str = r#"{"left":{"K":[[700,0,640],[0,700,360],[0,0,1]],"D":[[-0.17,0,0,0,0]]}, // Also here.
	// OpenCV writes comments.
	"right":{"K":[[700,0,640],[0,700,360],[0,0,1]],"D":[[0,0,0,0,0]]},"R":[0,0,0],"T":[[-63],[0],[0]]}"#;
const KALIBR: &str = "cam0:\n  camera_model: pinhole\n  intrinsics: [700, 700, 640, 360]\n  resolution: [1280, 720]\n  \
    distortion_model: equidistant\n  distortion_coeffs: [0.01, 0.02, 0, 0]\n\
    cam1:\n  camera_model: pinhole\n  intrinsics: [700, 700, 640, 360]\n  resolution: [1280, 720]\n  \
    distortion_model: none\n  T_cn_cnm1: [1, 0, 0, -0.12, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]\n";
const ROS: &str = "width: 1280\nheight: 720\ndistortion_model: \"plumb_bob\"\nD: [-0.17, 0.02, 0, 0, 0]\n\
    K: [700, 0, 640, 0, 700, 360, 0, 0, 1]\nR: [1, 0, 0, 0, 1, 0, 0, 0, 1]\n\
    P: [700, 0, 640, -84, 0, 700, 360, 0, 0, 0, 1, 0]\n---\n";

fn rig(text: &str) -> Result<Rig, CalibrationError> {
    Calibration::parse(text)?.rig(HD)
}

#[test]
fn a_zed_file_gives_the_makers_pose() {
    let rig = rig(ZED).unwrap();
    assert_eq!((rig.translation, rig.left.focal.x, rig.right.centre.y), (Point::new(-120.5, 0.25, 0.0), 700.5, 350.0));
    assert!((rig.rotation.scaled_axis() - Point::new(0.001, 0.002, 0.003)).norm() < 1e-9);
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let variants = [
        ZED.replace('\n', " \r\n\r\n"),
        ZED.replace('\n', "\r"),
        ZED.to_lowercase(),
        ZED.replace('.', ","),
        ZED.replace('=', " = ").replace("TY", "TY_HD").replace("Baseline", "BaseLine"),
        format!("# housing 2\n; checked\n{}", ZED.replace("120.5", "120.5 ; mm")),
    ];
    for text in variants {
        assert_eq!(rig(&text), rig(ZED), "{text}");
    }
}

#[test]
fn the_full_lens_model_is_preferred_and_four_terms_mean_fisheye() {
    let x_of = |lens: &str| {
        let rig = rig(&format!("{ZED}[LEFT_DISTO]\n{lens}")).unwrap();
        (rig.left.project(Point::new(0.5, 0.0, 1.0)).unwrap().x - 640.25) / 700.5
    };
    assert!((x_of("k1=0\nk4=0.4\nk5=0\np1=0") - 0.5 / 1.1).abs() < 1e-9);
    assert!((x_of("k1=0\nk2=0\nk3=0\nk4=0") - 0.5_f64.atan()).abs() < 1e-9);
}

#[test]
fn a_middlebury_file_keeps_each_eyes_own_centre() {
    let point = rig(MIDDLEBURY).unwrap().triangulate([600.0, 360.0].into(), [580.0, 360.0].into()).unwrap();
    assert!((point - Point::new(0.0, 0.0, 1000.0)).norm() < 1e-6);
}

#[test]
fn each_mistake_is_named() {
    let cases = [
        (ZED.replace("_HD", "_VGA").replace("=6", "=3"), "for eyes of 672x376, but these are 1280x720"),
        (ZED.replace("120.5", "0.1205"), "check its unit"),
        (ZED.replace("120.5", "-120.5"), "baseline's sign"),
        (ZED.replace("fy=701", "fy=7O1"), "line 10: fy should be a number"),
        (ZED.replace("fy=701", "fy=nan"), "line 10: fy should be a number"),
        (ZED.replace("CV_HD=0.002\n", ""), "CV_HD in [STEREO] is missing"),
        (ZED.replace("cx=640.25", "cx=1100"), "far from the middle"),
        (format!("{ZED}Baseline=63"), "differs from its value on line 16"),
        ("<html>Not found</html>".into(), "no stereo calibration"),
    ];
    for (text, expected) in cases {
        let message = rig(&text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn each_mistake_in_a_matrix_is_named() {
    let cases = [
        (
            OPENCV.replace("[700., 0., 640., 0., 700., 360., 0., 0., 1.]", "[700, 0, 0, 0, 700, 0, 640, 360, 1]"),
            "MATLAB",
        ),
        (OPENCV.replace("[700., 0.,", "[700., 2.,"), "skew"),
        (OPENCV.replace("701.5", "701,5"), "K2 has 11 numbers, not 9; a decimal mark"),
        (OPENCV.replace("-0.17", ".Nan"), "D1 holds \".Nan\""),
        (OPENCV.replace(", 0.001]", "]"), "add distortion_model"),
        (OPENCV.replace("[0.001, 0.002, 0.003]", "[1, 0, 0, 0, 1, 0, 0, 0, -1]"), "R is not a rotation"),
        (OPENCV.replace("-120.5", "120.5"), "eyes' order"),
        (OPENCV.replace("1280", "1e9"), "16384"),
        (OPENCV.replace("calibration: 1", "calibration: 2"), "later Trepang"),
        (format!("{OPENCV}T: [-63, 0, 0]"), "differs"),
        (KALIBR.replacen("pinhole", "omni", 1), "cam0/camera_model is omni"),
        (KALIBR.replace("equidistant", "fov"), "cam0/distortion_model is fov"),
        ("[".repeat(1 << 20), "limit"),
        ("- ".repeat(1 << 19), "limit of 16"),
        ("<a>".repeat(100_000) + &"</a>".repeat(100_000), "limit of 16"),
    ];
    for (text, expected) in cases {
        let message = rig(&text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn four_terms_are_the_lens_model_that_the_file_names() {
    let lens = |text: &str| rig(text).unwrap().left.distortion();
    let four = OPENCV.replace(", 0.001]", "]");
    assert_eq!(lens(&format!("{four}distortion_model: fisheye")), Distortion::Fisheye { k: [-0.17, 0.02, 0.0, 0.0] });
    assert!(matches!(lens(&format!("{four}distortion_model: plumb_bob")), Distortion::Rational { .. }));
    assert_eq!(lens(KALIBR), Distortion::Fisheye { k: [0.01, 0.02, 0.0, 0.0] });
}

#[test]
fn prism_and_tilt_terms_project_as_opencv_does() {
    let terms = "-0.17, 0.03, 0.001, -0.002, 0.004, 0.02, -0.01, 0.003, 0.001, -0.002, 0.003, 0.0005, -0.025, -0.006";
    let text = OPENCV.replace("-0.17, 0.02, 0, 0, 0.001", terms).replace("0., 700., 360.", "0., 702., 360.");
    let camera = rig(&text).unwrap().left;
    let pixel = camera.project(Point::new(400.0, -250.0, 800.0)).unwrap();
    assert!((pixel - Pixel::new(970.723_923_69, 153.364_180_93)).norm() < 1e-6);
    assert!((camera.ray(pixel).unwrap().direction - Point::new(0.5, -0.3125, 1.0)).norm() < 1e-8);
}

#[test]
fn units_are_parsed_or_refused() {
    for (text, millimetres) in [("mm", 1.0), ("CM", 10.0), ("m", 1000.0), ("2 in", 50.8), ("24.5mm", 24.5)] {
        assert_eq!(text.parse::<Unit>().unwrap().millimetres(), millimetres);
    }
    assert!(["", "25", "24,5mm", "0mm", "-1m", "nanm", "km"].iter().all(|text| text.parse::<Unit>().is_err()));
}

#[test]
fn a_mangled_file_gives_a_plausible_rig_or_an_error() {
    let first_eye = ROS.replace("-84", "0");
    for seed in [ZED, MIDDLEBURY, OPENCV, XML, JSON, KALIBR, ROS] {
        let read = |text: &str| {
            let parts = [text].into_iter().chain((seed == ROS).then_some(first_eye.as_str())).map(Part::recognise);
            let unit = [XML, JSON].contains(&seed).then_some(Unit::MILLIMETRE);
            Calibration::join(&parts.collect::<Result<Vec<_>, _>>()?, unit)?.rig(HD)
        };
        read(seed).unwrap();
        for text in mutations(seed.as_bytes()) {
            if let Ok(rig) = read(&String::from_utf8_lossy(&text)) {
                assert!(
                    rig.baseline() >= 5.0 && rig.left.focal.min() > 0.0 && rig.rotation.matrix().is_orthogonal(1e-9)
                );
                let point = rig.triangulate([700.0, 300.0].into(), [600.0, 300.0].into());
                assert!(point.is_none_or(|point| point.sum().is_finite()));
            }
        }
    }
}
