use trepang_engine::refining::{Refinement, Turns, corrected};
use trepang_vision::{geometry::Pixel, trunk::Trunk};

use crate::{PICTURE, between, detection, straight};

#[test]
fn a_correction_means_the_same_whichever_tip_the_detector_gives_first() {
    let mut rng = fastrand::Rng::with_seed(9);
    for _ in 0..100 {
        let mut controls = [0.0, 50.0, 100.0, 150.0, 200.0].map(|x| Pixel::new(x, between(&mut rng, -25.0, 25.0)));
        let (forwards, mut corrections) = (Trunk::from_controls(&controls), Refinement::default());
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
        (Trunk::through(&[Pixel::zeros(), Pixel::new(60.0, 80.0)]).unwrap(), Refinement::default());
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
        (Trunk::through(&[Pixel::zeros(), Pixel::new(60.0, 80.0)]).unwrap(), Refinement::default());
    let step = straight(0.0, 0.97, 0.0);
    for _ in 0..200 {
        corrections.add(corrections.start_of_turn(&trunk).map_or(step, |start| start.then(&step)), &trunk);
    }
    let length = corrections.mean_for(&trunk).unwrap().applied_to(&trunk).unwrap().0.length();
    assert!((94.0..95.0).contains(&length), "{length}");
}

/// The refiner's passes for each track in each frame. Every turn gives a correction.
fn passes(tracks: usize, frames: u32, has_depth: impl Fn(u32) -> bool) -> Vec<String> {
    let trunk = crate::line([0.0, 0.0], [100.0, 0.0]);
    let mut refinements = vec![Refinement::default(); tracks];
    let mut passes = vec![String::new(); tracks];
    for frame in 0..frames {
        let mut turns = Turns::new(frame, (0..).zip(&refinements));
        for (id, refinement) in (0..).zip(&mut refinements) {
            let count = turns.passes(id, refinement);
            passes[id as usize] += &count.to_string();
            if count > 0 {
                turns.take(refinement, has_depth(frame));
                refinement.add(straight(0.0, 1.0, 0.0), &trunk);
            }
        }
    }
    passes
}

#[test]
fn new_tracks_are_refined_at_once_and_the_rest_take_turns() {
    for (tracks, first_depth, expected, why) in [
        (1, 0, vec!["2111000000010"], "a settled track waits"),
        (1, 2, vec!["2221"], "it is new until it has a depth"),
        (2, 0, vec!["20101", "21010"], "one turn a frame"),
        (9, 0, vec!["20", "20", "20", "20", "20", "20", "20", "21", "02"], "eight new ones a frame"),
    ] {
        assert_eq!(passes(tracks, expected[0].len() as u32, |frame| frame >= first_depth), expected, "{why}");
    }
}

#[test]
fn a_plausible_correction_lowers_the_sigma_and_is_held_to_the_edge() {
    let detected = detection(crate::line([100.0, 300.0], [300.0, 300.0]), &PICTURE);
    for (from, to, is_cut_off) in
        [(0.0, 1.2, Some(false)), (-0.5, 1.0, Some(true)), (0.0, 0.45, None), (0.0, 1.8, None)]
    {
        let found = corrected(&detected, &straight(from, to, 0.0), &PICTURE);
        assert_eq!(found.map(|found| found.is_cut_off), is_cut_off, "{from} to {to}");
        assert!(found.is_none_or(|found| found.relative_sigma < detected.relative_sigma / 4.0));
    }
}
