use trepang_engine::cover::{CheckedTrunk, Comparison, Cover, Lengths, OcclusionBox, Verdict};
use trepang_vision::geometry::Bounds;
use trepang_wire::Flags;

use crate::{line, observation};

fn span(from: f64, to: f64) -> Bounds {
    line([from, 270.0], [to, 330.0]).bounds()
}

fn animal(from: f64, to: f64, covered: f32) -> OcclusionBox {
    OcclusionBox { is_sea_cucumber: true, score: 0.9, bounds: span(from, to), covered, covered_by: None }
}

fn trunk(from: f64, to: f64) -> CheckedTrunk {
    let trunk = line([from, 300.0], [to, 300.0]);
    CheckedTrunk { track: 1, bounds: span(from, to), trunk, has_length: true, is_cut_off: false }
}

#[test]
fn each_trunk_gets_a_verdict_from_the_boxes_around_it() {
    use Verdict::{Clear, Covered, Fragment, Unseen};
    let urchin = OcclusionBox { is_sea_cucumber: false, ..animal(250.0, 350.0, 0.0) };
    let whole = vec![trunk(100.0, 300.0)];
    for (trunks, boxes, verdicts, untraced, why) in [
        (&whole, vec![animal(100.0, 300.0, 0.1)], vec![Clear], 0, "in the open"),
        (&whole, vec![urchin], vec![Unseen], 0, "an urchin is not its box"),
        (&whole, vec![animal(500.0, 700.0, 0.1)], vec![Unseen], 1, "another animal has no trunk"),
        (&whole, vec![animal(100.0, 300.0, 0.9), urchin], vec![Covered(Some(urchin.bounds))], 0, "under an urchin"),
        (&whole, vec![animal(100.0, 300.0, 0.9)], vec![Covered(None)], 0, "under something unknown"),
        (
            &whole,
            vec![animal(100.0, 220.0, 0.0), animal(220.0, 300.0, 0.0)],
            vec![Covered(Some(span(220.0, 300.0)))],
            1,
            "one trunk through two animals",
        ),
        (
            &vec![trunk(100.0, 220.0), trunk(260.0, 300.0)],
            vec![animal(100.0, 300.0, 0.9)],
            vec![Covered(None), Fragment],
            0,
            "two trunks on one animal",
        ),
    ] {
        let comparison = Comparison::new(trunks, &boxes);
        assert_eq!((0..trunks.len()).map(|index| comparison.verdict(index)).collect::<Vec<_>>(), verdicts, "{why}");
        assert_eq!(comparison.untraced().count(), untraced, "{why}");
    }
}

#[test]
fn a_cut_animal_takes_no_verdict_and_one_without_a_length_only_a_covered_one() {
    for (has_length, is_cut_off, expected) in
        [(true, false, [true, true]), (false, false, [false, true]), (false, true, [false, false])]
    {
        let checked = CheckedTrunk { has_length, is_cut_off, ..trunk(100.0, 300.0) };
        assert_eq!([Verdict::Clear, Verdict::Covered(None)].map(|verdict| checked.takes(verdict)), expected);
    }
}

/// `c`, `x` and `n` are checks that find it clear, find it covered, and see nothing there. `o` is an overhang, and a
/// digit is a length of that many hundred.
fn outcome(story: &str) -> Result<f64, Flags> {
    let mut lengths = Lengths::new(Cover::Unchecked);
    for event in story.chars() {
        match event {
            'c' => lengths.check(Verdict::Clear),
            'x' => lengths.check(Verdict::Covered(None)),
            'n' => lengths.check(Verdict::Unseen),
            'o' => drop(lengths.add(Err(Flags::COVERED))),
            digit => drop(lengths.add(Ok(observation(100.0 * f64::from(digit.to_digit(10).unwrap()))))),
        }
    }
    lengths.estimate().map(|estimate| estimate.length.round())
}

#[test]
fn only_lengths_between_clear_checks_count_once_an_animal_was_covered() {
    for (story, expected) in [
        ("22", Err(Flags::OCCLUSION_UNCHECKED)),
        ("2c2", Ok(200.0)),
        ("1x111", Err(Flags::COVERED)),
        ("1c111x1", Err(Flags::COVERED)),
        ("1x1c111", Err(Flags::COVERED)),
        ("2c2c11111x111", Ok(200.0)),
        ("111x111c2c11111", Ok(200.0)),
        ("c1oo1o", Err(Flags::COVERED)),
        ("c222o22", Ok(200.0)),
    ] {
        assert_eq!(outcome(story), expected, "{story}");
    }
}

#[test]
fn seeing_nothing_does_not_clear_an_animal_that_was_covered() {
    for (story, expected) in [
        ("2n2n2", Ok(200.0)),
        ("1x1n111n1", Err(Flags::COVERED)),
        ("1x1c111n1", Err(Flags::COVERED)),
        ("1x1n111c1", Err(Flags::COVERED)),
        ("1x1n111c2c", Ok(200.0)),
    ] {
        assert_eq!(outcome(story), expected, "{story}");
    }
}
