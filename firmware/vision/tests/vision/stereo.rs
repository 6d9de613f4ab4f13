//! A line on a patterned, tilted plane, whose length is known exactly.

use nalgebra::{Rotation3, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Point, Size},
    image::{Format, Layout, Picture, Plane},
    stereo::{Disparities, Measurement, RELIEF_SHAPE, Stereo},
    trunk::Trunk,
};
use trepang_wire::Flags;

use crate::between;

const SIZE: Size = Size::new(480, 270);

fn rig() -> Rig {
    let lens = Distortion::Rational { k: [-0.15, 0.02, 0.0, 0.0, 0.0, 0.0], p: [0.0; 2] };
    let camera = Camera::new(Vector2::repeat(500.0), Pixel::new(240.0, 135.0), lens);
    let rotation = Rotation3::new(Point::new(0.004, 0.01, -0.003));
    Rig { left: camera, right: camera, rotation, translation: Point::new(-100.0, 0.0, 0.0), size: SIZE }
}

fn sand(seed: u64) -> impl Fn(f64, f64) -> f64 {
    let mut rng = fastrand::Rng::with_seed(seed);
    let waves = [(); 24].map(|()| [-0.5, -0.5, -3.0].map(|limit| between(&mut rng, limit, -limit)));
    move |x, y| 128.0 + waves.iter().map(|[u, v, phase]| 5.0 * (u * x + v * y + phase).sin()).sum::<f64>()
}

struct Scene {
    /// The plane is z = depth + slope * x.
    depth: f64,
    slope: f64,
    eyes: [Vec<u8>; 2],
}

impl Scene {
    fn new(depth: f64, slope: f64, pattern: impl Fn(f64, f64) -> f64) -> Self {
        let rig = rig();
        let film = |back: Rotation3<f64>, shift: Point, gain: f64| {
            let shade = |index: usize| {
                let ray = rig.left.ray(Pixel::new((index % SIZE.width) as f64, (index / SIZE.width) as f64)).unwrap();
                let (origin, direction) = (back * -shift, back * ray.direction);
                let at =
                    origin + direction * (depth + slope * origin.x - origin.z) / (direction.z - slope * direction.x);
                (gain * pattern(at.x, at.y)) as u8
            };
            (0..SIZE.area()).map(shade).collect()
        };
        let eyes =
            [film(Rotation3::identity(), Point::zeros(), 1.0), film(rig.rotation.inverse(), rig.translation, 0.85)];
        Self { depth, slope, eyes }
    }

    fn planes(&self) -> [Plane<'_>; 2] {
        self.eyes.each_ref().map(|eye| Picture::new(eye, Layout::packed(SIZE, Format::Grey)).unwrap().brightness())
    }

    /// Gives the measurement and the true length.
    fn measure(&self, believed: Rig, ends: [[f64; 2]; 2]) -> Result<(Measurement, f64), Flags> {
        let [from, to] = ends.map(|[x, y]| Point::new(x, y, self.depth + self.slope * x));
        let points = [0.0, 0.25, 0.5, 0.75, 1.0].map(|t| rig().left.project(from.lerp(&to, t)).unwrap());
        let planes = self.planes();
        let measured = Stereo::new(believed).measure(&planes, &Trunk::through(&points).unwrap(), 0.0);
        measured.map(|measured| (measured, (to - from).norm())).map_err(|unmeasured| unmeasured.flags)
    }
}

fn relief_strips() -> Vec<f32> {
    vec![0.0; RELIEF_SHAPE.iter().product()]
}

const LINE: [[f64; 2]; 2] = [[-60.0, -40.0], [110.0, 50.0]];

#[test]
fn lines_on_tilted_planes_are_measured_to_a_percent_despite_row_error() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut believed = rig();
    believed.right.centre.y += 1.2;
    for seed in 0..6 {
        let scene = Scene::new(between(&mut rng, 650.0, 900.0), between(&mut rng, -0.6, 0.6), sand(seed));
        for _ in 0..5 {
            let ends =
                [-1.0, 1.0].map(|side| [30.0 + side * between(&mut rng, 50.0, 110.0), between(&mut rng, -90.0, 90.0)]);
            let (measured, length) = scene.measure(believed, ends).unwrap();
            assert!((measured.length / length - 1.0).abs() < 0.01, "{measured:?} for {length}");
        }
    }
}

#[test]
fn what_cannot_be_matched_gets_a_flag() {
    let flag = |scene: Scene| scene.measure(rig(), LINE).unwrap_err();
    assert_eq!(flag(Scene::new(800.0, 0.0, |_, _| 120.0)), Flags::NO_MATCH, "bare");
    assert_eq!(flag(Scene::new(800.0, 0.0, |x, _| 128.0 + 60.0 * (x / 6.0).sin())), Flags::AMBIGUOUS, "stripes");
    let mut exchanged = Scene::new(800.0, 0.0, sand(1));
    exchanged.eyes.reverse();
    assert_eq!(flag(exchanged), Flags::NO_MATCH);
}

#[test]
fn a_line_that_leaves_either_eye_is_cut_off() {
    let scene = Scene::new(800.0, 0.0, sand(2));
    assert_eq!(scene.measure(rig(), [[200.0, 0.0], [450.0, 0.0]]), Err(Flags::CUT_OFF));
    assert_eq!(scene.measure(rig(), [[-330.0, 0.0], [0.0, 30.0]]), Err(Flags::CUT_OFF));
}

#[test]
fn specks_of_snow_change_nothing() {
    let mut scene = Scene::new(800.0, 0.3, sand(3));
    for (eye, x, y) in [(0, 240, 128), (0, 280, 150), (1, 190, 135), (1, 160, 118)] {
        (0..4).for_each(|row| scene.eyes[eye][(y + row) * SIZE.width + x..][..4].fill(255));
    }
    let (measured, length) = scene.measure(rig(), LINE).unwrap();
    assert!((measured.length / length - 1.0).abs() < 0.01);
}

#[test]
fn any_curve_gives_a_finite_length_or_a_flag() {
    let (mut rng, scene, mut stereo) =
        (fastrand::Rng::with_seed(8), Scene::new(700.0, 0.2, sand(4)), Stereo::new(rig()));
    let planes = scene.planes();
    for _ in 0..600 {
        let (centre, reach) = (Pixel::new(480.0 * rng.f64(), 270.0 * rng.f64()), 400.0 * rng.f64().powi(3));
        let controls = [(); 5].map(|()| centre.map(|axis| axis + between(&mut rng, -reach, reach)));
        let breadth = [-500.0, 0.0, 1e-9, 20.0, 1e9][rng.usize(..5)];
        let (trunk, mut strips) = (Trunk::from_controls(&controls), relief_strips());
        match stereo.measure(&planes, &trunk, breadth) {
            Ok(measured) => {
                assert!(measured.length > 0.0 && measured.sigma.is_finite() && measured.position.z > 0.0);
                // An unwritten part of a patch would be black, and this sand never is.
                let filled = stereo.relief(&planes, &trunk, &measured, &mut strips);
                assert!(filled.is_none() || strips.iter().all(|value| (0.15..1.0).contains(value)), "{controls:?}");
            }
            Err(unmeasured) => assert!(!unmeasured.flags.is_empty()),
        }
    }
}

fn measure_body(scene: &Scene, tips: [f64; 2], near: Option<Disparities>) -> Result<Measurement, Flags> {
    let planes = scene.planes();
    let trunk = Trunk::through(&tips.map(|x| Pixel::new(x, 135.0))).unwrap();
    Stereo::new(rig()).measure_near(&planes, &trunk, 24.0, near).map_err(|unmeasured| unmeasured.flags)
}

#[test]
fn a_nearer_surface_at_a_tip_is_seen_and_a_farther_one_is_not() {
    for (depth, is_overhung) in [(700.0, true), (800.0, false), (900.0, false)] {
        let (mut scene, beyond) = (Scene::new(800.0, 0.0, sand(5)), Scene::new(depth, 0.0, sand(6)));
        for (eye, edge) in [320, 320 + 5 - (50_000.0 / f64::min(depth, 800.0)) as usize].into_iter().enumerate() {
            for (row, other) in scene.eyes[eye].chunks_mut(SIZE.width).zip(beyond.eyes[eye].chunks(SIZE.width)) {
                row[edge..].copy_from_slice(&other[edge..]);
            }
        }
        assert_eq!(measure_body(&scene, [200.0, 319.0], None).unwrap().is_overhung, is_overhung, "at {depth} mm");
    }
}

#[test]
fn a_hint_of_the_depth_gives_the_same_length_and_a_wrong_hint_gives_none() {
    for seed in 0..4 {
        let scene = Scene::new(750.0, 0.3, sand(seed));
        let everywhere = measure_body(&scene, [200.0, 320.0], None).unwrap();
        let hinted = |scale: f64| {
            let Disparities { least, most } = everywhere.disparities();
            measure_body(&scene, [200.0, 320.0], Some(Disparities { least: least * scale, most: most * scale }))
        };
        assert!((hinted(1.08).unwrap().length / everywhere.length - 1.0).abs() < 0.002);
        assert!(hinted(2.0).is_err() && hinted(0.4).is_err(), "seed {seed}");
    }
}

#[test]
fn a_bare_stretch_gives_the_right_length_or_none() {
    let (mut rng, mut lengths) = (fastrand::Rng::with_seed(11), 0);
    for seed in 0..12 {
        let (sand, from, width) = (sand(seed), between(&mut rng, -100.0, 60.0), between(&mut rng, 30.0, 200.0));
        let mut scene =
            Scene::new(800.0, 0.3, |x, y| if (from..from + width).contains(&x) { 128.0 } else { sand(x, y) });
        scene.eyes.iter_mut().flatten().for_each(|pixel| *pixel = pixel.saturating_add(rng.u8(..5)));
        if let Ok((measured, length)) = scene.measure(rig(), LINE) {
            let error = (measured.length - length).abs();
            assert!(error < (0.02 * length).max(2.0 * measured.sigma), "seed {seed}: {measured:?} for {length}");
            lengths += 1;
        }
    }
    assert!((3..12).contains(&lengths), "{lengths}");
}

#[test]
fn a_plane_matches_only_the_relief_strip_at_its_own_height() {
    const RIDGE: usize = 2;
    let (scene, mut believed) = (Scene::new(700.0, 0.4, sand(7)), rig());
    believed.right.centre.y += 1.2;
    let (planes, mut stereo) = (scene.planes(), Stereo::new(believed));
    let trunk = Trunk::through(&[[200.0, 100.0], [250.0, 140.0], [320.0, 150.0]].map(Pixel::from)).unwrap();
    let (measured, mut strips) = (stereo.measure(&planes, &trunk, 0.0).unwrap(), relief_strips());
    stereo.relief(&planes, &trunk, &measured, &mut strips).unwrap();
    let [_, _, rows, columns] = RELIEF_SHAPE;
    let middles: Vec<_> = strips.chunks(rows * columns).map(|strip| &strip[23 * columns..25 * columns]).collect();
    let mismatch = |right: &&[f32]| middles[0].iter().zip(*right).map(|(a, b)| (0.85 * a - b).abs()).sum::<f32>();
    let mismatches: Vec<_> = middles[1..].iter().map(mismatch).collect();
    assert!(mismatches[RIDGE] < 0.6 * mismatches[RIDGE - 1].min(mismatches[RIDGE + 1]), "{mismatches:?}");
}
