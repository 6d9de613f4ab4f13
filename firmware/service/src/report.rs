//! What the pipeline learned from one frame.

use trepang_vision::{
    MAX_ANIMALS,
    fusion::Estimate,
    geometry::{Bounds, Point},
    tracks::{Animal, MAX_ENDED},
    trunk::Trunk,
};
use trepang_wire::{Faults, Flags};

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
        let (sightings, animals) = (Vec::with_capacity(MAX_ANIMALS), Vec::with_capacity(MAX_ENDED));
        Self { time_s: 0.0, faults: Faults::empty(), sightings, animals, over_capacity: 0 }
    }

    pub(crate) fn begin(&mut self, time_s: f64) {
        (self.time_s, self.faults) = (time_s, Faults::empty());
        self.sightings.clear();
        self.animals.clear();
    }

    /// Allocates nothing, unlike a clone.
    pub(crate) fn copy_from(&mut self, Self { time_s, faults, sightings, animals, over_capacity }: &Self) {
        (self.time_s, self.faults, self.over_capacity) = (*time_s, *faults, *over_capacity);
        self.sightings.clone_from(sightings);
        self.animals.clone_from(animals);
    }
}

impl Default for Report {
    fn default() -> Self {
        Self::new()
    }
}
