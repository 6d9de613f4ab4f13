//! What the engine learned from one input.

use std::fmt;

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

/// Tracks that ended with no record, each under the first reason that fits it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uncounted {
    /// The second look took it for something else.
    pub doubted: u32,
    /// O2RNet kept missing it, or found it to be a part of another animal.
    pub vetoed: u32,
    /// It scored too low, or was seen too seldom.
    pub weak: u32,
}

impl fmt::Display for Uncounted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { doubted, vetoed, weak } = self;
        write!(
            out,
            "tracks not counted: {doubted} doubted by the second look, {vetoed} vetoed by O2RNet, {weak} too weak or brief"
        )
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
    /// Since the start.
    pub uncounted: Uncounted,
}

impl Report {
    pub fn new() -> Self {
        let sightings = Vec::with_capacity(MAX_ANIMALS);
        let animals = Vec::with_capacity(MAX_ENDED);
        Self {
            time_s: 0.0,
            faults: Faults::empty(),
            sightings,
            animals,
            over_capacity: 0,
            uncounted: Uncounted::default(),
        }
    }

    pub(crate) fn begin(&mut self, time_s: f64) {
        self.time_s = time_s;
        self.faults = Faults::empty();
        self.sightings.clear();
        self.animals.clear();
    }

    /// Allocates nothing, unlike a clone.
    pub fn copy_from(&mut self, Self { time_s, faults, sightings, animals, over_capacity, uncounted }: &Self) {
        self.time_s = *time_s;
        self.faults = *faults;
        self.over_capacity = *over_capacity;
        self.uncounted = *uncounted;
        self.sightings.clone_from(sightings);
        self.animals.clone_from(animals);
    }
}

impl Default for Report {
    fn default() -> Self {
        Self::new()
    }
}
