use trepang_vision::{
    correction::{Correction, Corrections},
    geometry::Pixel,
    trunk::Trunk,
};

use crate::between;

fn straight(from: f64, to: f64, aside: f64) -> Correction {
    let points = std::array::from_fn(|index| Pixel::new(from + (to - from) * index as f64 / 6.0, aside));
    Correction { points, breadth: 0.25, sigma: 0.02 }
}

#[test]
fn a_correction_means_the_same_whichever_tip_the_detector_gives_first() {
    let mut rng = fastrand::Rng::with_seed(9);
    for _ in 0..100 {
        let mut controls = [0.0, 50.0, 100.0, 150.0, 200.0].map(|x| Pixel::new(x, between(&mut rng, -25.0, 25.0)));
        let (forwards, mut corrections) = (Trunk::from_controls(&controls), Corrections::default());
        controls.reverse();
        let unchanged = straight(0.0, 1.0, 0.0).applied_to(&forwards).unwrap().0;
        assert!(unchanged.distance_to(&forwards) < 1.5 && (unchanged.length() - forwards.length()).abs() < 1.5);
        let [from, to, aside] = [0.0, 1.0, 0.0].map(|usual| usual + between(&mut rng, -0.2, 0.2));
        corrections.add(straight(from, to, aside / 2.0), &forwards);
        let [[a, b], [c, d]] = [forwards, Trunk::from_controls(&controls)]
            .map(|trunk| corrections.mean_for(&trunk).unwrap().applied_to(&trunk).unwrap().0.tips());
        assert!((a - d).norm() + (b - c).norm() < 0.1, "{a} {b} against {d} {c}");
    }
}

#[test]
fn corrections_are_averaged_and_old_ones_fade() {
    let (trunk, mut corrections) =
        (Trunk::through(&[Pixel::zeros(), Pixel::new(60.0, 80.0)]).unwrap(), Corrections::default());
    let mut length_after = |to| {
        corrections.add(straight(0.0, to, 0.0), &trunk);
        corrections.mean_for(&trunk).unwrap().applied_to(&trunk).unwrap().0.length().round()
    };
    assert_eq!([1.2, 1.0].map(&mut length_after), [120.0, 110.0]);
    assert_eq!([0.9; 12].map(length_after)[11], 90.0);
}

#[test]
fn turns_that_each_err_the_same_way_do_not_add_up() {
    let (trunk, mut corrections) =
        (Trunk::through(&[Pixel::zeros(), Pixel::new(60.0, 80.0)]).unwrap(), Corrections::default());
    let step = straight(0.0, 0.97, 0.0);
    for _ in 0..200 {
        corrections.add(corrections.mean_for(&trunk).map_or(step, |mean| mean.halved().then(&step)), &trunk);
    }
    let length = corrections.mean_for(&trunk).unwrap().applied_to(&trunk).unwrap().0.length();
    assert!((94.0..95.0).contains(&length), "{length}");
}
