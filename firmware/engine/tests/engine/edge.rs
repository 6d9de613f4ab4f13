use trepang_engine::edge;
use trepang_vision::correction::{Correction, Refined};

use crate::{PICTURE, line, straight};

#[test]
fn a_detected_trunk_needs_room_beside_it_around_its_box_and_ahead_of_its_tips() {
    for (from, to, box_margin, may_be_cut, why) in [
        ([300.0, 300.0], [500.0, 300.0], 30.0, false, "in the middle"),
        ([300.0, 9.0], [500.0, 9.0], 0.0, true, "along the edge"),
        ([300.0, 11.0], [500.0, 11.0], 0.0, false, "just clear of it"),
        ([300.0, 7.0], [340.0, 7.0], 0.0, true, "a short trunk gets no less room"),
        ([300.0, 35.0], [500.0, 35.0], 30.0, true, "only its box is near"),
        ([45.0, 300.0], [245.0, 300.0], 0.0, true, "it points at the edge"),
        ([55.0, 300.0], [255.0, 300.0], 0.0, false, "with room ahead"),
        ([600.0, 480.0], [600.0, 680.0], 0.0, true, "its other tip points at the bottom"),
    ] {
        let trunk = line(from, to);
        assert_eq!(edge::may_cut_detected(&trunk, &trunk.bounds().grown(box_margin), &PICTURE), may_be_cut, "{why}");
    }
}

#[test]
fn a_corrected_trunk_needs_only_its_tips_and_shoulders_in_the_picture() {
    for (from, to, breadth, is_cut, why) in [
        ([6.0, 300.0], [206.0, 300.0], 50.0, false, "it points at the edge, and ends before it"),
        ([4.0, 300.0], [204.0, 300.0], 50.0, true, "its tip is at the edge"),
        ([300.0, 20.0], [500.0, 20.0], 50.0, true, "its flank is outside"),
        ([300.0, 20.0], [500.0, 20.0], 30.0, false, "a thinner one fits"),
    ] {
        assert_eq!(edge::cuts_corrected(&line(from, to), breadth, &PICTURE), is_cut, "{why}");
    }
}

#[test]
fn only_a_refiner_that_is_sure_of_both_tips_clears_an_animal() {
    for (cut_off, sigma, is_whole) in [(0.05, 0.02, true), (0.2, 0.02, false), (0.05, 0.06, false)] {
        let refined = Refined { correction: Correction { sigma, ..straight(0.0, 1.0, 0.0) }, cut_off };
        assert_eq!(edge::is_shown_whole(&refined), is_whole, "{refined:?}");
    }
}

#[test]
fn a_box_at_the_edge_is_a_poor_look_and_one_half_outside_may_be_missed() {
    for (left, is_poor_look, should_be_found) in [(10.0, false, true), (2.0, true, true), (-110.0, true, false)] {
        let bounds = line([left, 300.0], [left + 200.0, 360.0]).bounds();
        assert_eq!(edge::may_cut_look(&bounds, &PICTURE), is_poor_look, "{left}");
        assert_eq!(edge::should_be_found(&bounds, &PICTURE), should_be_found, "{left}");
    }
}
