//! What the engine learned from one input.

use trepang_vision::{
    MAX_ANIMALS,
    geometry::{Bounds, Point},
    trunk::Trunk,
};
use trepang_wire::{Faults, Flags};

use crate::fusion::Estimate;

/// When this many are open, the track that has gone unseen longest ends early. By judgement.
pub const MAX_TRACKS: usize = 4 * MAX_ANIMALS;
/// The most tracks that can end in one frame: all that were open, and those that its trunks and two checks open.
pub const MAX_ENDED: usize = MAX_TRACKS + 3 * MAX_ANIMALS;

/// The record of a finished track.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Animal {
    pub track: u32,
    pub first_seen_s: f64,
    pub estimate: Option<Estimate>,
    /// Frames that gave a length.
    pub views: u32,
    /// Why there is no length; empty if there is one.
    pub flags: Flags,
}

/// One track in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sighting {
    pub track: u32,
    pub score: f32,
    pub bounds: Bounds,
    /// `None` for an animal that only the occlusion check saw.
    pub trunk: Option<Trunk>,
    /// The box of what lies over it.
    pub cover: Option<Bounds>,
    /// From this frame alone, or why it gave no length.
    pub view: Result<Estimate, Flags>,
    /// Fused over the track so far.
    pub so_far: Option<Estimate>,
    pub is_first_length: bool,
    pub position: Option<Point>,
}

impl Sighting {
    pub fn flags(&self) -> Flags {
        self.view.err().unwrap_or_default()
    }
}

/// Made once and filled again for each frame.
#[derive(Debug, PartialEq)]
pub struct Report {
    pub time_s: f64,
    pub faults: Faults,
    pub sightings: Vec<Sighting>,
    /// The tracks that ended with this frame.
    pub animals: Vec<Animal>,
    /// Sightings and tracks given up since the start, because there were more than the capacity.
    pub over_capacity: u32,
}

impl Report {
    pub fn new() -> Self {
        let sightings = Vec::with_capacity(MAX_ANIMALS);
        let animals = Vec::with_capacity(MAX_ENDED);
        Self { time_s: 0.0, faults: Faults::empty(), sightings, animals, over_capacity: 0 }
    }

    pub(crate) fn begin(&mut self, time_s: f64) {
        self.time_s = time_s;
        self.faults = Faults::empty();
        self.sightings.clear();
        self.animals.clear();
    }

    /// Allocates nothing, unlike a clone.
    pub fn copy_from(&mut self, Self { time_s, faults, sightings, animals, over_capacity }: &Self) {
        self.time_s = *time_s;
        self.faults = *faults;
        self.over_capacity = *over_capacity;
        self.sightings.clone_from(sightings);
        self.animals.clone_from(animals);
    }
}

impl Default for Report {
    fn default() -> Self {
        Self::new()
    }
}
