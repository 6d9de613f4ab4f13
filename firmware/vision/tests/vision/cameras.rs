use nalgebra::{Rotation3, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Point, Size},
    optics::{FlatPort, Optics},
};

use crate::between;

const RATIONAL: Distortion = Distortion::Rational { k: [-0.17, 0.03, 0.004, 0.02, -0.01, 0.003], p: [0.001, -0.002] };
const FISHEYE: Distortion = Distortion::Fisheye { k: [0.05, -0.02, 0.01, -0.003] };
const PORT: FlatPort = FlatPort { gap_mm: 12.0, glass_mm: 9.0, ..FlatPort::THIN };

fn camera(distortion: Distortion) -> Camera {
    Camera::new(Vector2::new(700.0, 702.0), Pixel::new(640.0, 360.0), distortion)
}

#[test]
fn both_lens_models_project_as_opencv_does() {
    for (lens, opencv) in
        [(RATIONAL, Pixel::new(967.307_173_75, 154.787_525_64)), (FISHEYE, Pixel::new(960.287_305_01, 159.248_492_76))]
    {
        assert!((camera(lens).project(Point::new(400.0, -250.0, 800.0)).unwrap() - opencv).norm() < 1e-4);
    }
}

#[test]
fn a_flat_port_bends_rays_by_snells_law() {
    let mut camera = camera(Distortion::NONE);
    camera.optics = Optics::FlatPort(PORT);
    let in_air = 0.6_f64;
    let bent = |index: f64| (in_air.sin() / index).asin().tan();
    let point = Point::new(12.0 * in_air.tan() + 9.0 * bent(1.49) + 979.0 * bent(1.34), 0.0, 1000.0);
    assert!((camera.project(point).unwrap().x - 640.0 - 700.0 * in_air.tan()).abs() < 1e-4);
    camera.optics = Optics::FlatPort(FlatPort::THIN);
    assert_eq!(camera.project(Point::new(2000.0, 0.0, 1000.0)), None, "beyond the critical angle");
}

#[test]
fn any_point_in_view_is_triangulated_back_to_itself() {
    let mut rng = fastrand::Rng::with_seed(3);
    for lens in [Distortion::NONE, RATIONAL, FISHEYE] {
        for optics in [Optics::AsCalibrated, Optics::FlatPort(PORT)] {
            let (rotation, translation) =
                (Rotation3::new(Point::new(0.01, -0.03, 0.005)), Point::new(-120.0, 0.4, -0.7));
            let rig =
                Rig { left: camera(lens), right: camera(lens), rotation, translation, size: Size::new(1280, 720) };
            let rig = rig.behind(optics);
            for _ in 0..300 {
                let pixel = Pixel::new(between(&mut rng, 300.0, 1279.0), between(&mut rng, 0.0, 719.0));
                let ray = rig.left.ray(pixel).unwrap();
                let point = ray.origin + ray.direction * between(&mut rng, 400.0, 4000.0);
                assert!((rig.left.project(point).unwrap() - pixel).norm() < 1e-4);
                assert!((rig.triangulate(pixel, rig.project_right(point).unwrap()).unwrap() - point).norm() < 0.01);
            }
        }
    }
}

#[test]
fn a_point_far_out_of_view_does_not_fold_back_into_it() {
    let barrel = camera(Distortion::Rational { k: [-0.1, 0.0, 0.0, 0.0, 0.0, 0.0], p: [0.0; 2] });
    assert!(barrel.project(Point::new(3100.0, 0.0, 1000.0)).unwrap().x > 1280.0);
}

#[test]
fn optics_are_parsed_or_refused() {
    assert_eq!("Flat-Port".parse(), Ok(Optics::FlatPort(FlatPort::THIN)));
    assert_eq!("flat-port:12, 9".parse(), Ok(Optics::FlatPort(PORT)));
    assert_eq!("flat-port:12,9,1.33".parse(), Ok(Optics::FlatPort(FlatPort { water_index: 1.33, ..PORT })));
    for wrong in ["", "dome", "flat-port:8", "flat-port:8,8,1,34", "flat-port:-1,8", "flat-port:nan,8"] {
        assert!(wrong.parse::<Optics>().is_err(), "{wrong}");
    }
}
