//! Tells whether two surveys are of one dive, and which of their animals are the same.
//!
//! Names, times and track numbers all change with a replay's options, and two dives may share them. The pixels of a
//! frame do neither.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, HashMap, HashSet},
};

use trepang_vision::geometry::{Bounds, Pixel};

use super::{Animal, Survey, animal::Sighting};

/// Boxes in one frame are of one animal from this IoU up. It is high, since two animals that cross have like boxes.
const LEAST_IOU: f64 = 0.8;

pub fn bounds([left, top, right, bottom]: [f64; 4]) -> Bounds {
    Bounds { min: Pixel::new(left, top), max: Pixel::new(right, bottom) }
}

impl Survey {
    pub(super) fn is_same_dive(&self, other: &Self) -> bool {
        let begins_alike = self.first_frame.is_some() && self.first_frame == other.first_frame;
        begins_alike || pairs(&self.animals, &other.animals).iter().any(|pair| pair.first_iou > 0.0)
    }
}

/// An earlier animal and a new one that may be the same. An IoU is zero if those sightings do not match.
struct Pair {
    track: u32,
    index: usize,
    first_iou: f64,
    last_iou: f64,
    has_same_number: bool,
}

/// For each earlier track of the same dive that is found again, its index in `new`. No animal is paired twice.
///
/// Two tracks may have become one, and if a person struck one out as a double, the animal is the other.
pub fn same_animals(earlier: &[Animal], new: &[Animal], is_struck: impl Fn(u32) -> bool) -> BTreeMap<u32, usize> {
    let mut pairs = pairs(earlier, new);
    let merit = |pair: &Pair| (!is_struck(pair.track), pair.first_iou, pair.last_iou, pair.has_same_number);
    pairs.sort_by(|a, b| merit(b).partial_cmp(&merit(a)).unwrap_or(Ordering::Equal));
    let mut same = BTreeMap::new();
    let mut taken = HashSet::new();
    for Pair { track, index, .. } in pairs {
        if !same.contains_key(&track) && taken.insert(index) {
            same.insert(track, index);
        }
    }
    same
}

fn pairs(earlier: &[Animal], new: &[Animal]) -> Vec<Pair> {
    let mut by_clue = HashMap::<_, Vec<usize>>::new();
    for (index, animal) in new.iter().enumerate() {
        clues(animal).for_each(|clue| by_clue.entry(clue).or_default().push(index));
    }
    let mut pairs = Vec::new();
    for then in earlier {
        for &index in clues(then).filter_map(|clue| by_clue.get(clue)).flatten() {
            let now = &new[index];
            let first_iou = first_iou(then, now);
            let last_iou = last_iou(then, now);
            if first_iou > 0.0 || last_iou > 0.0 {
                let has_same_number = then.track == now.track;
                pairs.push(Pair { track: then.track, index, first_iou, last_iou, has_same_number });
            }
        }
    }
    pairs
}

/// Two animals can be the same only if they share one of these, which spares comparing every pair.
fn clues(animal: &Animal) -> impl Iterator<Item = &String> {
    let sightings = animal.first_sighting.iter().chain(&animal.last_sighting);
    sightings.flat_map(|sighting| sighting.digest.iter().chain([&sighting.frame])).chain([&animal.frame])
}

/// This alone shows that two surveys are of one dive.
fn first_iou(earlier: &Animal, new: &Animal) -> f64 {
    let Some((then, now)) = earlier.first_sighting.as_ref().zip(new.first_sighting.as_ref()) else {
        return if has_same_result(earlier, new) { 1.0 } else { 0.0 };
    };
    let is_same_frame = match then.digest.as_ref().zip(now.digest.as_ref()) {
        Some((then, now)) => then == now,
        None => then.frame == now.frame && then.corners == now.corners,
    };
    if is_same_frame { iou(then, now) } else { 0.0 }
}

/// Within one dive, a frame's name is enough.
fn last_iou(earlier: &Animal, new: &Animal) -> f64 {
    match earlier.last_sighting.as_ref().zip(new.last_sighting.as_ref()) {
        Some((then, now)) if then.frame == now.frame => iou(then, now),
        _ => 0.0,
    }
}

/// Zero if it is too low for one animal.
fn iou(then: &Sighting, now: &Sighting) -> f64 {
    // A level line has a box with no area.
    if then.corners == now.corners {
        return 1.0;
    }
    let iou = bounds(then.corners).overlap(&bounds(now.corners));
    if iou >= LEAST_IOU { iou } else { 0.0 }
}

/// For a survey that does not hold first sightings. A picture is named by its contents.
fn has_same_result(earlier: &Animal, new: &Animal) -> bool {
    let result = |animal: &Animal| (animal.track, animal.length_mm, animal.sigma_mm, animal.breadth_mm);
    let has_same_picture = earlier.picture.is_some() && earlier.picture == new.picture;
    let has_same_lengths = earlier.length_mm.is_some() && result(earlier) == result(new);
    has_same_picture || has_same_lengths
}
