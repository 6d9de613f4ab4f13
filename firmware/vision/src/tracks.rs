//! Follows animals from frame to frame, so that each gives one record.

use trepang_wire::Flags;

use crate::{
    MAX_ANIMALS,
    fusion::{Estimate, Fusion, View},
    geometry::{Bounds, Pixel, Size},
};

/// When full, the track that has gone unseen longest ends early, and is counted in `evicted`.
pub const MAX_TRACKS: usize = 4 * MAX_ANIMALS;
/// The most tracks that can end in one frame.
pub const MAX_ENDED: usize = MAX_TRACKS + MAX_ANIMALS;
/// A detection needs this score to start a track. Weaker ones only keep a track going.
pub const STARTING_SCORE: f32 = 0.35;
const CONFIRMING_SIGHTINGS: u32 = 3;
/// A track ends once it has been missed for both this long and this many frames.
pub const PATIENCE_S: f64 = 1.5;
const PATIENCE_FRAMES: u32 = 2;
const LEAST_OVERLAP: f64 = 0.2;

/// A finished track.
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

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub bounds: Bounds,
    pub score: f32,
    /// A track needs one such sighting to be an animal.
    pub is_sure: bool,
}

#[derive(Debug, Default)]
struct Track {
    id: u32,
    /// Where it should be now. `None` if the user names it in each frame.
    expected: Option<Bounds>,
    /// Its movement in a frame beyond the whole picture's: nearer things slide faster.
    parallax: Pixel,
    first_seen_s: f64,
    last_seen_s: f64,
    sightings: u32,
    was_sure: bool,
    missed: u32,
    fusion: Fusion,
    flags: Flags,
}

pub struct Tracker {
    frame: Bounds,
    tracks: Vec<Track>,
    /// Overlap, track and candidate.
    pairs: Vec<(f64, usize, usize)>,
    /// Records of the tracks that ended since [`Tracker::advance`].
    ended: Vec<Animal>,
    slide: Pixel,
    time_s: f64,
    frames: u32,
    next_id: u32,
    pub evicted: u32,
}

impl Tracker {
    pub fn new(size: Size) -> Self {
        Self {
            frame: size.bounds(),
            tracks: Vec::with_capacity(MAX_TRACKS),
            pairs: Vec::with_capacity(MAX_TRACKS * MAX_ANIMALS),
            ended: Vec::with_capacity(MAX_ENDED),
            slide: Pixel::zeros(),
            time_s: 0.0,
            frames: 0,
            next_id: 1,
            evicted: 0,
        }
    }

    /// Begins a frame: moves every track with the picture, and ends those that are gone.
    pub fn advance(&mut self, time_s: f64, slide: Option<Pixel>) {
        self.ended.clear();
        (self.time_s, self.frames) = (time_s, self.frames.saturating_add(1));
        self.slide = slide.unwrap_or(self.slide);
        self.end_where(CONFIRMING_SIGHTINGS, |track| {
            track.expected.is_some() && track.missed >= PATIENCE_FRAMES && time_s - track.last_seen_s > PATIENCE_S
        });
        for track in &mut self.tracks {
            track.missed = track.missed.saturating_add(1);
            track.expected = track.expected.map(|bounds| bounds.shifted(self.slide + track.parallax));
        }
    }

    /// Gives each candidate its track, best overlap first. A weak one that matches none gets `None`.
    pub fn associate(&mut self, candidates: &[Candidate]) -> [Option<u32>; MAX_ANIMALS] {
        let candidates = &candidates[..candidates.len().min(MAX_ANIMALS)];
        self.pairs.clear();
        for (index, track) in self.tracks.iter().enumerate() {
            let Some(expected) = track.expected else { continue };
            // A margin lets a thin box survive a slide of its own width.
            let margin = 0.1 * expected.extent().max();
            let visible = expected.clipped(&self.frame).grown(margin);
            let overlaps = candidates.iter().map(|candidate| visible.overlap(&candidate.bounds.grown(margin)));
            let close = overlaps.enumerate().filter(|(_, overlap)| *overlap >= LEAST_OVERLAP);
            // An established track has first claim, or a stray second box would take its animal from it.
            let seniority = if track.sightings >= CONFIRMING_SIGHTINGS { 0.25 } else { 0.0 };
            self.pairs.extend(close.map(|(candidate, overlap)| (overlap + seniority, index, candidate)));
        }
        self.pairs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut ids = [None; MAX_ANIMALS];
        for &(_, track, candidate) in &self.pairs {
            let (track, seen) = (&mut self.tracks[track], candidates[candidate].bounds);
            if ids[candidate].is_none() && track.missed > 0 {
                let surprise = track.expected.map(|bounds| seen.centre() - bounds.clipped(&self.frame).centre());
                track.parallax += surprise.unwrap_or_default() * (0.3 / f64::from(track.missed));
                (track.expected, track.missed, ids[candidate]) = (Some(seen), 0, Some(track.id));
            }
        }
        for (id, candidate) in ids.iter_mut().zip(candidates) {
            if id.is_none() && candidate.score >= STARTING_SCORE {
                *id = Some(self.next_id);
                self.open(self.next_id, Some(candidate.bounds));
                self.next_id = self.next_id.wrapping_add(1);
            }
            if let Some(track) = self.tracks.iter_mut().find(|track| Some(track.id) == *id) {
                track.was_sure |= candidate.is_sure;
            }
        }
        ids
    }

    /// Makes sure of a track that the user has named. It lasts until [`Tracker::end`].
    pub fn name(&mut self, id: u32) {
        if !self.tracks.iter().any(|track| track.id == id) {
            self.open(id, None);
        }
    }

    fn open(&mut self, id: u32, expected: Option<Bounds>) {
        if self.tracks.len() == MAX_TRACKS
            && let Some(stalest) = self.tracks.iter().max_by_key(|track| track.missed).map(|track| track.id)
        {
            self.evicted = self.evicted.saturating_add(1);
            self.end(stalest);
        }
        self.tracks.push(Track {
            id,
            expected,
            first_seen_s: self.time_s,
            last_seen_s: self.time_s,
            ..Track::default()
        });
    }

    /// Adds this frame's result to a track, and gives its length so far.
    pub fn observe(&mut self, id: u32, result: Result<View, Flags>) -> Option<Estimate> {
        let track = self.tracks.iter_mut().find(|track| track.id == id)?;
        (track.last_seen_s, track.missed, track.sightings) = (self.time_s, 0, track.sightings.saturating_add(1));
        match result {
            Ok(view) => track.fusion.add(view),
            Err(flags) => track.flags |= flags,
        }
        track.fusion.estimate()
    }

    /// How many frames have given this track a length.
    pub fn views(&self, id: u32) -> u32 {
        self.tracks.iter().find(|track| track.id == id).map_or(0, |track| track.fusion.views())
    }

    pub fn end(&mut self, id: u32) {
        self.end_where(CONFIRMING_SIGHTINGS, |track| track.id == id);
    }

    /// Ends every track. In an input too short to confirm one, being in every frame is enough.
    pub fn finish(&mut self) {
        self.ended.clear();
        self.end_where(CONFIRMING_SIGHTINGS.min(self.frames), |_| true);
    }

    pub fn ended(&self) -> &[Animal] {
        &self.ended
    }

    fn end_where(&mut self, least_sightings: u32, is_over: impl Fn(&Track) -> bool) {
        let over = self.tracks.extract_if(.., |track| is_over(track));
        let real =
            over.filter(|track| track.expected.is_none() || track.was_sure && track.sightings >= least_sightings);
        self.ended.extend(real.map(|track| {
            let (estimate, views) = (track.fusion.estimate(), track.fusion.views());
            let flags = match estimate {
                Some(_) => Flags::empty(),
                None if views > 0 => track.flags | Flags::AMBIGUOUS,
                None => track.flags,
            };
            Animal { track: track.id, first_seen_s: track.first_seen_s, estimate, views, flags }
        }));
    }
}
