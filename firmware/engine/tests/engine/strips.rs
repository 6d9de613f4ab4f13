//! The refiner's geometry, against the numbers that training's copy of it is held to.

use serde_json::Value;
use trepang_vision::{
    correction::Course,
    geometry::Pixel,
    image::{Format, Layout, Picture, Plane},
    stereo::{RELIEF_SHAPE, Stereo},
    trunk::Trunk,
};

use crate::bed::{Bed, SIZE, expose, rig_at};

/// Where a ramp's brightness is zero.
const RAMP_START: [f64; 2] = [70.0, 20.0];

fn fixture() -> (Value, Trunk) {
    let all: Value = serde_json::from_str(include_str!("../../../../tests/geometry.json")).unwrap();
    let controls: [Pixel; 5] = std::array::from_fn(|index| pair(&all["refiner"]["controls"][index]));
    (all["refiner"].clone(), Trunk::from_controls(&controls))
}

fn pair(value: &Value) -> Pixel {
    Pixel::from_fn(|axis, _| value[axis].as_f64().unwrap())
}

fn plane(bytes: &[u8]) -> Plane<'_> {
    Picture::new(bytes, Layout::packed(SIZE, Format::Grey)).unwrap().brightness()
}

/// For each sample of the strips, this coordinate of the pixel that it was taken from. Also the parallax.
fn sampled_coordinates(trunk: &Trunk, axis: usize) -> (Vec<f64>, f64) {
    let rig = rig_at(0.0);
    let mut stereo = Stereo::new(rig);
    let [left, right] = Bed::new(1).film(&rig).map(|light| expose(&light, 1.0, 1.0));
    let measured = stereo.measure(&[plane(&left), plane(&right)], trunk, 0.0).unwrap();
    let coordinate = |index: usize| [index % SIZE.width, index / SIZE.width][axis] as f64;
    let ramp: Vec<u8> = (0..SIZE.area()).map(|index| (coordinate(index) - RAMP_START[axis]) as u8).collect();
    let mut strips = vec![0.0; RELIEF_SHAPE.iter().product()];
    stereo.relief(&[plane(&ramp), plane(&ramp)], trunk, &measured, &mut strips).unwrap();
    let coordinates = strips.iter().map(|&value| 255.0 * f64::from(value) + RAMP_START[axis]).collect();
    (coordinates, rig.baseline() / measured.position.z)
}

#[test]
fn the_strips_are_sampled_where_training_samples_them() {
    let (fixture, trunk) = fixture();
    let [_, _, rows, columns] = RELIEF_SHAPE;
    let [(xs, parallax), (ys, _)] = [0, 1].map(|axis| sampled_coordinates(&trunk, axis));
    for sample in fixture["samples"].as_array().unwrap() {
        let [row, column] = ["row", "column"].map(|key| sample[key].as_u64().unwrap() as usize);
        let found = Pixel::new(xs[row * columns + column], ys[row * columns + column]);
        assert!((found - pair(&sample["pixel"])).norm() < 0.5, "{sample} against {found}");
    }
    let means: Vec<f64> =
        xs.chunks(rows * columns).map(|strip| strip.iter().sum::<f64>() / strip.len() as f64).collect();
    let levels: Vec<f64> = serde_json::from_value(fixture["levels"].clone()).unwrap();
    let ridge = means[1 + levels.iter().position(|&level| level == 0.0).unwrap()];
    assert_eq!(means.len(), 1 + levels.len());
    for (mean, level) in means[1..].iter().zip(levels) {
        let found = (ridge - mean) / (trunk.length() * parallax);
        assert!((found - level).abs() <= 0.05 * level.abs(), "{level} against {found}");
    }
}

#[test]
fn the_refiners_answer_is_read_as_training_means_it() {
    let (fixture, trunk) = fixture();
    for answer in fixture["answers"].as_array().unwrap() {
        let found = Course::of(&trunk).pixel(pair(&answer["place"]));
        assert!((found - pair(&answer["pixel"])).norm() < 0.2, "{answer} against {found}");
    }
}
