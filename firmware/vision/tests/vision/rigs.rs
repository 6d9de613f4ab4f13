//! The same bed, seen with the baseline in any direction and with unlike eyes.

use trepang_vision::{
    camera::Rig,
    geometry::Point,
    health::Health,
    image::{Format, Layout, Picture, Plane},
    stereo::{RELIEF_SHAPE, Stereo},
    trunk::Trunk,
};
use trepang_wire::Faults;

use crate::{
    bed::{Bed, SIZE, expose, rig_at},
    between,
};

const DIRECTIONS: [f64; 6] = [0.0, 45.0, 90.0, 135.0, -90.0, -130.0];

type Eyes = [Vec<u8>; 2];

fn film(bed: &Bed, rig: &Rig) -> Eyes {
    bed.film(rig).map(|light| expose(&light, 1.0, 1.0))
}

fn planes(eyes: &Eyes) -> [Plane<'_>; 2] {
    eyes.each_ref().map(|eye| Picture::new(eye, Layout::packed(SIZE, Format::Grey)).unwrap().brightness())
}

fn faults(rig: &Rig, eyes: &Eyes) -> Faults {
    Health::new(rig).check(&planes(eyes))
}

fn length(bed: &Bed, rig: &Rig, eyes: &Eyes, breadth_px: f64) -> Option<f64> {
    let measured = Stereo::new(*rig).measure(&planes(eyes), &Trunk::through(&bed.line()).unwrap(), breadth_px);
    measured.ok().map(|measured| measured.length)
}

#[test]
fn a_baseline_at_any_angle_gives_the_same_length_and_no_fault() {
    let mut rng = fastrand::Rng::with_seed(21);
    for seed in 0..4 {
        let bed = Bed::new(seed);
        let body = length(&bed, &rig_at(0.0), &film(&bed, &rig_at(0.0)), 20.0).unwrap();
        for degrees in [90.0, -90.0, between(&mut rng, -180.0, 0.0), between(&mut rng, 0.0, 180.0)] {
            let rig = rig_at(degrees);
            let eyes = film(&bed, &rig);
            let line_error = length(&bed, &rig, &eyes, 0.0).unwrap() / bed.line_length_mm() - 1.0;
            let body_error = length(&bed, &rig, &eyes, 20.0).unwrap() / body - 1.0;
            assert!(line_error.abs() < 0.005 && body_error.abs() < 0.01, "{line_error}, {body_error} at {degrees}");
            assert_eq!(faults(&rig, &eyes), Faults::empty(), "seed {seed} at {degrees}");
        }
    }
}

#[test]
fn the_refiner_gets_the_same_strips_from_a_baseline_at_any_angle() {
    const RIDGE: usize = 3;
    let [_, _, rows, columns] = RELIEF_SHAPE;
    let bed = Bed::new(5);
    let trunk = Trunk::through(&bed.line()).unwrap();
    let strips_at = |degrees| {
        let rig = rig_at(degrees);
        let (eyes, mut stereo) = (film(&bed, &rig), Stereo::new(rig));
        let measured = stereo.measure(&planes(&eyes), &trunk, 0.0).unwrap();
        let mut strips = vec![0.0; RELIEF_SHAPE.iter().product()];
        stereo.relief(&planes(&eyes), &trunk, &measured, &mut strips).unwrap();
        strips.chunks(rows * columns).map(<[f32]>::to_vec).collect::<Vec<_>>()
    };
    let apart = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f32>() / a.len() as f32;
    let side_by_side = strips_at(0.0);
    for degrees in DIRECTIONS {
        let strips = strips_at(degrees);
        assert!(apart(&strips[0], &side_by_side[0]) < 0.01, "the left strip differs at {degrees}");
        let middle = (rows / 2 - 1) * columns..(rows / 2 + 1) * columns;
        let mismatch = |strip: usize| apart(&strips[0][middle.clone()], &strips[strip][middle.clone()]);
        assert!(mismatch(RIDGE) < 0.6 * mismatch(RIDGE - 1).min(mismatch(RIDGE + 1)), "at {degrees}");
    }
}

#[test]
fn eyes_of_different_gain_and_response_give_the_length_and_no_fault() {
    let (bed, rig) = (Bed::new(6), rig_at(90.0));
    let light = bed.film(&rig);
    for unlike in [0, 1] {
        for (gain, gamma) in [(0.25, 1.0), (1.0, 0.45), (1.0, 2.2), (0.5, 1.6)] {
            let mut eyes = light.each_ref().map(|light| expose(light, 1.0, 1.0));
            eyes[unlike] = expose(&light[unlike], gain, gamma);
            let error = length(&bed, &rig, &eyes, 0.0).unwrap() / bed.line_length_mm() - 1.0;
            assert!(error.abs() < 0.005, "{error} with a gain of {gain} and a gamma of {gamma}");
            assert_eq!(faults(&rig, &eyes), Faults::empty(), "a gain of {gain} and a gamma of {gamma}");
        }
    }
}

#[test]
fn a_dim_eye_that_shows_only_noise_is_dark() {
    let (rig, mut rng) = (rig_at(90.0), fastrand::Rng::with_seed(22));
    let mut eyes = film(&Bed::new(6), &rig);
    eyes[1].fill_with(|| rng.u8(28..36));
    assert_eq!(faults(&rig, &eyes), Faults::EYE_DARK);
}

#[test]
fn exchanged_eyes_a_wrong_sign_and_a_knock_are_caught_at_any_angle() {
    let bed = Bed::new(7);
    for degrees in DIRECTIONS {
        let rig = rig_at(degrees);
        let mut eyes = film(&bed, &rig);
        let wrong_sign = Rig { translation: -rig.translation, ..rig };
        assert_eq!(faults(&wrong_sign, &eyes), Faults::EYES_EXCHANGED, "a wrong sign at {degrees}");
        assert_eq!(length(&bed, &wrong_sign, &eyes, 0.0), None);

        let mut knocked = rig;
        knocked.right.centre += Point::z().cross(&rig.baseline_direction()).xy() * 10.0;
        assert_eq!(faults(&knocked, &eyes), Faults::MISCALIBRATED, "a knock at {degrees}");

        eyes.reverse();
        assert_eq!(faults(&rig, &eyes), Faults::EYES_EXCHANGED, "exchanged at {degrees}");
        assert_eq!(length(&bed, &rig, &eyes, 0.0), None);
    }
}

#[test]
fn an_eye_that_slipped_along_an_upright_baseline_is_rolled() {
    let rig = rig_at(90.0);
    let mut eyes = film(&Bed::new(8), &rig).map(|mut eye| {
        // The lamp lights the top of the picture more than the bottom.
        for (index, pixel) in eye.iter_mut().enumerate() {
            *pixel = *pixel / 2 + (100 * (SIZE.area() - index) / SIZE.area()) as u8;
        }
        eye
    });
    assert_eq!(faults(&rig, &eyes), Faults::empty());
    eyes[1].rotate_right(12 * SIZE.width);
    assert_eq!(faults(&rig, &eyes), Faults::ROLLED);
}

#[test]
fn a_tape_along_an_upright_baseline_is_no_cut() {
    let rig = rig_at(90.0);
    let mut eyes = film(&Bed::new(9), &rig).map(|eye| eye.iter().map(|pixel| 60 + pixel / 8).collect::<Vec<_>>());
    for row in eyes.iter_mut().flat_map(|eye| eye.chunks_mut(SIZE.width)) {
        row[60..80].iter_mut().for_each(|pixel| *pixel += 7);
    }
    assert_eq!(faults(&rig, &eyes), Faults::empty());
    assert_eq!(faults(&rig_at(0.0), &eyes), Faults::ROLLED, "side by side, nothing real is at one column in both");
}
