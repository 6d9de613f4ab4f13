//! Whether the picture's edge cuts an animal. A part must never be reported as the whole.
//!
//! A detected trunk is held to wide margins. The refiner may then show that the animal is whole, and the corrected
//! trunk is held to narrow ones. Stereo itself refuses a trunk that leaves either eye.

use trepang_vision::{
    correction::{Course, Refined},
    geometry::{Bounds, Pixel},
    trunk::Trunk,
};

/// The room that a detected trunk needs on every side, in its lengths. By judgement.
const DETECTED_TRUNK_ROOM: f64 = 0.05;
/// The least such room, in widths of the picture, for a short trunk. By judgement.
const DETECTED_TRUNK_LEAST_ROOM: f64 = 0.006;
/// The room that its box needs, in lengths of the trunk. By judgement.
const DETECTED_BOX_ROOM: f64 = 0.04;
/// The room that it needs straight ahead of each tip, in its lengths. By judgement.
const DETECTED_ROOM_AHEAD: f64 = 0.25;
/// The room that a corrected trunk needs on every side: this share of its length, and these pixels. By judgement.
const CORRECTED_TRUNK_ROOM: f64 = 0.015;
const CORRECTED_TRUNK_ROOM_PX: f64 = 2.0;
/// Where a body has reached its full breadth, in lengths from its first tip. By judgement.
const SHOULDERS: [f64; 2] = [0.1, 0.9];
/// A body near the edge is measured only if the refiner's chance that it is cut is below this. By judgement.
const MAX_CUT_CHANCE: f32 = 0.1;
/// A box this near the edge, in its own longer sides, may show the second look only a part of a body. By judgement.
const LOOK_ROOM: f64 = 0.02;

fn room_around(bounds: &Bounds, picture: &Bounds) -> f64 {
    picture.inset(bounds.min).min(picture.inset(bounds.max))
}

fn comes_within(margin: f64, points: &[Pixel], picture: &Bounds) -> bool {
    points.iter().any(|&point| picture.inset(point) < margin)
}

/// A detector ends a cut animal's trunk well inside the picture, so the trunk must be seen to have room.
pub fn may_cut_detected(trunk: &Trunk, bounds: &Bounds, picture: &Bounds) -> bool {
    let margin = (DETECTED_TRUNK_ROOM * trunk.length()).max(DETECTED_TRUNK_LEAST_ROOM * picture.extent().x);
    let trunk_is_near = comes_within(margin, &trunk.reported_points(), picture);
    // A detector may also bend the trunk away from the edge, and then only the box gives it away.
    let box_is_near = room_around(bounds, picture) < DETECTED_BOX_ROOM * trunk.length();
    let points_at_edge = comes_within(0.0, &trunk.beyond_tips(DETECTED_ROOM_AHEAD), picture);
    trunk_is_near || box_is_near || points_at_edge
}

/// A body that the edge cuts at a slant seems to end beside it, so its shoulders must be in the picture too.
pub fn cuts_corrected(trunk: &Trunk, breadth_px: f64, picture: &Bounds) -> bool {
    let margin = CORRECTED_TRUNK_ROOM * trunk.length() + CORRECTED_TRUNK_ROOM_PX;
    let course = Course::of(trunk);
    let half_breadth = 0.5 * breadth_px / trunk.length();
    let both_sides = |along| [-half_breadth, half_breadth].map(|across| course.pixel(Pixel::new(along, across)));
    let shoulders = SHOULDERS.map(both_sides);
    comes_within(margin, &trunk.reported_points(), picture) || comes_within(0.0, shoulders.as_flattened(), picture)
}

/// Whether the refiner's answer clears an animal that may be cut.
pub fn is_shown_whole(refined: &Refined) -> bool {
    refined.cut_off < MAX_CUT_CHANCE && refined.correction.shows_tips()
}

/// Whether the second look sees only a part of what is in this box.
pub fn may_cut_look(bounds: &Bounds, picture: &Bounds) -> bool {
    room_around(bounds, picture) < LOOK_ROOM * bounds.extent().max()
}

/// Whether enough of an animal is in the picture to hold a miss against it.
pub fn should_be_found(expected: &Bounds, picture: &Bounds) -> bool {
    picture.inset(expected.centre()) > 0.0
}
