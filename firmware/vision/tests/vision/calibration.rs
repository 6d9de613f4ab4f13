use trepang_vision::{
    calibration::{Calibration, CalibrationError},
    camera::Rig,
    geometry::{Point, Size},
};

const HD: Size = Size::new(1280, 720);
const ZED: &str = "[LEFT_CAM_HD]\nfx=700.5\nfy=700.5\ncx=640.25\ncy=360\nk1=-0.17\nk2=0.025\n\
    [RIGHT_CAM_HD]\nfx=701\nfy=701\ncx=630\ncy=350\nk1=-0.171\nk2=0.026\n\
    [STEREO]\nBaseline=120.5\nTY=0.25\nRX_HD=0.001\nCV_HD=0.002\nRZ_HD=0.003\n";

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
    let text = "cam0=[700 0 600; 0 700 360; 0 0 1]\ncam1=[ 700 0 650 ; 0 700 360 ; 0 0 1 ]\ndoffs=50\nbaseline=100\nwidth=1280\nheight=720";
    let point = rig(text).unwrap().triangulate([600.0, 360.0].into(), [580.0, 360.0].into()).unwrap();
    assert!((point - Point::new(0.0, 0.0, 1000.0)).norm() < 1e-6);
}

#[test]
fn each_mistake_is_named() {
    let cases = [
        (ZED.replace("_HD", "_VGA").replace("=6", "=3"), "for eyes of 672x376, but these are 1280x720"),
        (ZED.replace("120.5", "0.1205"), "must be in millimetres"),
        (ZED.replace("120.5", "-120.5"), "baseline's sign"),
        (ZED.replace("fy=701", "fy=7O1"), "line 10: fy should be a number"),
        (ZED.replace("fy=701", "fy=nan"), "line 10: fy should be a number"),
        (ZED.replace("CV_HD=0.002\n", ""), "CV_HD in [STEREO] is missing"),
        (ZED.replace("cx=640.25", "cx=1100"), "far from the middle"),
        (format!("{ZED}Baseline=63"), "differs from its value on line 16"),
        ("<html>Not found</html>".into(), "neither"),
    ];
    for (text, expected) in cases {
        let message = rig(&text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_mangled_file_gives_a_plausible_rig_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..2000 {
        let mut text = ZED.as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            text[rng.usize(..ZED.len())] = *rng.choice(b"[]=\n-e9.,;#\xc3").unwrap();
        }
        if let Ok(rig) = rig(&String::from_utf8_lossy(&text)) {
            assert!(rig.baseline() >= 5.0 && rig.left.focal.min() > 0.0);
        }
    }
}
