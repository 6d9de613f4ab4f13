use std::f64::consts::PI;

use trepang_vision::{
    geometry::Pixel,
    trunk::{Trunk, drop_strays},
};

use crate::between;

fn arc(turn: f64, points: usize) -> Vec<Pixel> {
    let point = |index: f64| Pixel::new((turn * index).cos(), (turn * index).sin()) * 200.0 / turn;
    (0..points).map(|index| point(index as f64 / (points - 1) as f64)).collect()
}

#[test]
fn a_few_clicks_give_an_arcs_length() {
    for (turn, points, tolerance) in [(1.0, 3, 0.005), (PI, 5, 0.015), (PI, 20, 0.004), (5.0, 20, 0.01)] {
        let length = Trunk::through(&arc(turn, points)).unwrap().length();
        assert!((length / 200.0 - 1.0).abs() < tolerance, "{length} for {points} points over {turn} rad");
    }
}

#[test]
fn points_on_a_line_give_its_length_however_they_are_spaced() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let mut along: Vec<f64> = (0..rng.usize(..9)).map(|_| rng.f64().powi(3)).chain([0.0, 1.0, 1.0]).collect();
        along.sort_by(f64::total_cmp);
        let points: Vec<Pixel> = along.iter().map(|t| Pixel::new(900.0 + 120.0 * t, 40.0 + 50.0 * t)).collect();
        assert!((Trunk::through(&points).unwrap().length() - 130.0).abs() < 0.01);
    }
}

#[test]
fn a_shaky_hand_adds_no_length() {
    let mut rng = fastrand::Rng::with_seed(6);
    let shaky: Vec<Pixel> =
        arc(1.5, 60).iter().map(|point| point.map(|axis| axis + between(&mut rng, -1.0, 1.0))).collect();
    assert!((Trunk::through(&shaky).unwrap().length() - 200.0).abs() < 2.5);
}

#[test]
fn one_point_is_no_curve() {
    for points in [&[][..], &[Pixel::new(3.0, 4.0)], &[Pixel::new(3.0, 4.0); 3]] {
        assert_eq!(Trunk::through(points), None);
    }
}

#[test]
fn one_click_beside_the_line_adds_no_length() {
    let mut rng = fastrand::Rng::with_seed(10);
    for _ in 0..300 {
        let mut points = arc(between(&mut rng, 0.1, 2.5), rng.usize(10..40));
        let stray = rng.usize(1..points.len() - 1);
        let outwards = points[stray].normalize();
        points[stray] += outwards * between(&mut rng, 25.0, 60.0) * if rng.bool() { 1.0 } else { -1.0 };
        drop_strays(&mut points);
        let length = Trunk::through(&points).unwrap().length();
        assert!((length - 200.0).abs() < 2.0, "{length} with point {stray} of {}", points.len());
    }
}

#[test]
fn corners_waves_and_coils_lose_no_point() {
    let corner = (-5..=5_i32).map(|x| Pixel::new(x.into(), 3.0 * f64::from(x.abs()))).collect();
    let wave = (0..13).map(f64::from).map(|x| Pixel::new(x, 1.5 * (x * PI / 2.0).sin())).collect();
    for drawn in [corner, wave, arc(6.0, 7)] {
        let mut kept = drawn.clone();
        drop_strays(&mut kept);
        assert_eq!(kept, drawn);
    }
}
