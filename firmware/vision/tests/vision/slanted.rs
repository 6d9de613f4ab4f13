//! A plump, round-ended body that lies at a slant to the camera, whose length is known exactly.

use nalgebra::{Rotation3, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Point, Size},
    image::{Format, Layout, Picture},
    stereo::Stereo,
    trunk::Trunk,
};

use crate::between;

const SIZE: Size = Size::new(400, 240);
const LENGTH_MM: f64 = 240.0;
const RADIUS_MM: f64 = 40.0;
const MIDDLE: Point = Point::new(50.0, 0.0, 800.0);

/// Steps along a ray by its distance from the body, until it touches that or a wall behind.
fn first_hit(origin: Point, direction: Point, heading: Point) -> Point {
    let mut at = origin + direction * 600.0;
    for _ in 0..40 {
        let shoulder = LENGTH_MM / 2.0 - RADIUS_MM;
        let nearest = MIDDLE + heading * (at - MIDDLE).dot(&heading).clamp(-shoulder, shoulder);
        at += direction * ((at - nearest).norm() - RADIUS_MM).min(950.0 - at.z);
    }
    at
}

#[test]
fn a_body_that_hides_its_far_tip_is_not_read_short() {
    let mut rng = fastrand::Rng::with_seed(5);
    let lens = Distortion::Rational { k: [0.0; 6], p: [0.0; 2] };
    let camera = Camera::new(Vector2::repeat(600.0), Pixel::new(200.0, 120.0), lens);
    let translation = Point::new(-100.0, 0.0, 0.0);
    let rig = Rig { left: camera, right: camera, rotation: Rotation3::identity(), translation, size: SIZE };
    let waves = [(); 24].map(|()| Point::from_fn(|_, _| between(&mut rng, -0.5, 0.5)));
    for slant_degrees in [-35.0, 0.0, 20.0, 35.0] {
        let (slant, turn) = (f64::to_radians(slant_degrees), between(&mut rng, 0.5, 2.6));
        let heading = Point::new(turn.cos() * slant.cos(), turn.sin() * slant.cos(), slant.sin());
        let eyes = [Point::zeros(), -translation].map(|origin| -> Vec<u8> {
            let shade = |index: usize| {
                let ray = camera.ray(Pixel::new((index % SIZE.width) as f64, (index / SIZE.width) as f64)).unwrap();
                let at = first_hit(origin, ray.direction.normalize(), heading);
                (128.0 + waves.iter().map(|wave| 5.0 * wave.dot(&at).sin()).sum::<f64>()) as u8
            };
            (0..SIZE.area()).map(shade).collect()
        });
        let layout = Layout::packed(SIZE, Format::Grey);
        let planes = eyes.each_ref().map(|eye| Picture::new(eye, layout).unwrap().brightness());
        let points = [-0.5, -0.25, 0.0, 0.25, 0.5].map(|t| camera.project(MIDDLE + heading * t * LENGTH_MM).unwrap());
        let breadth_px = 2.0 * RADIUS_MM * 600.0 / MIDDLE.z;
        let measured = Stereo::new(rig).measure(&planes, &Trunk::through(&points).unwrap(), breadth_px).unwrap();
        let error_mm = (measured.length - LENGTH_MM).abs();
        // Taken to lie square to the camera, the steepest of these would read 9% short.
        assert!(error_mm < 0.05 * LENGTH_MM, "{} mm at {slant_degrees} degrees", measured.length);
        assert!(error_mm < 2.0 * measured.shared_sigma.hypot(measured.sigma), "{measured:?}");
    }
}
