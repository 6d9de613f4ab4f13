//! Follows animals from frame to frame, so that each gives one record.

mod evidence;
mod track;

pub use evidence::{Evidence, Opinion, log_odds};
use track::Track;
use trepang_wire::Flags;

use crate::{
    MAX_ANIMALS,
    correction::Corrections,
    fusion::{Estimate, View},
    geometry::{Bounds, Pixel, Size},
    stereo::Disparities,
    views::{Cover, Views},
};

/// When full, the track that has gone unseen longest ends early, and is counted in `evicted`.
pub const MAX_TRACKS: usize = 4 * MAX_ANIMALS;
/// The most tracks that can end in one frame.
pub const MAX_ENDED: usize = MAX_TRACKS + 3 * MAX_ANIMALS;
/// After this many sightings, a track has first claim on a box.
const ESTABLISHED_SIGHTINGS: u32 = 3;
/// A box that comes this near the picture's edge, as a share of its own size, may show only a part of the body.
const NEAR_EDGE: f64 = 0.02;
/// A track ends once it has been missed for both this long and this many frames.
pub const PATIENCE_S: f64 = 1.5;
const PATIENCE_FRAMES: u32 = 2;
/// Frames between searches of every depth, which alone can show that a match has a rival.
const FULL_SEARCH_FRAMES: u32 = 8;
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
    /// Its log odds above the score that its model is sure of.
    pub margin: f32,
}

impl Candidate {
    pub fn new(bounds: Bounds, score: f32, sure_score: f32) -> Self {
        Self { bounds, score, margin: log_odds(score) - log_odds(sure_score) }
    }
}

/// A track after one more frame.
#[derive(Clone, Copy)]
pub struct Observed {
    /// That frame's view, if it may be reported.
    pub view: Result<View, Flags>,
    pub so_far: Option<Estimate>,
    pub is_first_length: bool,
}

pub struct Tracker {
    frame: Bounds,
    /// How a new track starts.
    first_cover: Cover,
    /// A detection needs this score to start a track. Weaker ones only keep a track going.
    starting_score: f32,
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
    pub fn new(size: Size, first_cover: Cover, starting_score: f32) -> Self {
        Self {
            frame: size.bounds(),
            first_cover,
            starting_score,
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
        self.end_where(|track| {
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
            let overlaps = candidates.iter().map(|candidate| track.fit(&candidate.bounds, &self.frame));
            let close = overlaps.enumerate().filter(|(_, overlap)| *overlap >= LEAST_OVERLAP);
            // An established track has first claim, or a stray second box would take its animal from it.
            let is_established = track.evidence.sightings() >= ESTABLISHED_SIGHTINGS && !track.evidence.is_doubted();
            let seniority = if is_established { 0.25 } else { 0.0 };
            self.pairs.extend(close.map(|(candidate, overlap)| (overlap + seniority, index, candidate)));
        }
        self.pairs.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut ids = [None; MAX_ANIMALS];
        for &(_, track, candidate) in &self.pairs {
            let (track, seen) = (&mut self.tracks[track], candidates[candidate].bounds);
            if ids[candidate].is_none() && track.missed > 0 {
                track.follow(&seen, &self.frame);
                ids[candidate] = Some(track.id);
            }
        }
        for (id, candidate) in ids.iter_mut().zip(candidates) {
            if id.is_none() && candidate.score >= self.starting_score {
                *id = Some(self.open_next(candidate.bounds));
            }
            let time_s = self.time_s;
            if let Some(track) = id.and_then(|id| self.track_mut(id)) {
                track.last_seen_s = time_s;
                track.evidence.add_traced(candidate.margin);
            }
        }
        for track in self.tracks.iter_mut().filter(|track| track.missed > 0) {
            if track.expected.is_some_and(|expected| self.frame.inset(expected.centre()) > 0.0) {
                track.evidence.add_miss();
            }
        }
        ids
    }

    /// Gives a track to an animal that only the occlusion check saw. `is_taken` names those that it saw otherwise.
    ///
    /// `None` if the box is on an animal that is taken, or on a part of one.
    pub fn sight_untraced(&mut self, candidate: Candidate, is_taken: impl Fn(u32) -> bool) -> Option<u32> {
        if self.tracks.iter().any(|track| is_taken(track.id) && track.holds(&candidate.bounds)) {
            return None;
        }
        let free = self.tracks.iter().filter(|track| !is_taken(track.id));
        let fits = free.map(|track| (track.fit(&candidate.bounds, &self.frame), track.id));
        let best = fits.filter(|fit| fit.0 >= LEAST_OVERLAP).max_by(|a, b| a.0.total_cmp(&b.0));
        let id = best.map_or_else(|| self.open_next(candidate.bounds), |(_, id)| id);
        let track = self.track_mut(id)?;
        if track.missed > 0 && !track.holds(&candidate.bounds) {
            track.expected = Some(candidate.bounds);
        }
        track.evidence.add_untraced(candidate.margin);
        Some(id)
    }

    pub fn add_opinion(&mut self, id: u32, opinion: Opinion) {
        if let Some(track) = self.track_mut(id) {
            track.evidence.add_opinion(opinion);
        }
    }

    /// Takes the second look's log odds for a box of this track.
    pub fn add_look(&mut self, id: u32, log_odds: f32, bounds: &Bounds) {
        let room = self.frame.inset(bounds.min).min(self.frame.inset(bounds.max));
        let time_s = self.time_s;
        if let Some(track) = self.track_mut(id) {
            track.evidence.add_look(log_odds, room < NEAR_EDGE * bounds.extent().max());
            track.looked_s = Some(time_s);
        }
    }

    pub fn evidence(&self, id: u32) -> Option<&Evidence> {
        Some(&self.track(id)?.evidence)
    }

    pub fn looked_s(&self, id: u32) -> Option<f64> {
        self.track(id)?.looked_s
    }

    /// Such a track is followed, but not measured or reported.
    pub fn is_doubted(&self, id: u32) -> bool {
        self.evidence(id).is_some_and(Evidence::is_doubted)
    }

    pub fn check(&mut self, id: u32, is_covered: bool) {
        if let Some(track) = self.track_mut(id) {
            track.views.check(is_covered);
        }
    }

    fn track(&self, id: u32) -> Option<&Track> {
        self.tracks.iter().find(|track| track.id == id)
    }

    fn track_mut(&mut self, id: u32) -> Option<&mut Track> {
        self.tracks.iter_mut().find(|track| track.id == id)
    }

    pub fn cover(&self, id: u32) -> Option<Cover> {
        Some(self.track(id)?.views.cover())
    }

    pub fn corrections(&self, id: u32) -> Option<&Corrections> {
        Some(&self.track(id)?.corrections)
    }

    pub fn keep_corrections(&mut self, id: u32, corrections: Corrections) {
        if let Some(track) = self.track_mut(id) {
            track.corrections = corrections;
        }
    }

    /// Where to look for a track in the right eye. `None` means everywhere.
    pub fn depth_hint(&self, id: u32) -> Option<Disparities> {
        let (disparities, searched) = self.track(id)?.depth?;
        // Tracks take turns, so that no one frame pays for all of them.
        let is_due = self.frames.wrapping_add(id).is_multiple_of(FULL_SEARCH_FRAMES);
        (!is_due && self.frames - searched < FULL_SEARCH_FRAMES).then_some(disparities)
    }

    pub fn remember_depth(&mut self, id: u32, found: Option<Disparities>, was_hinted: bool) {
        let frames = self.frames;
        if let Some(track) = self.track_mut(id) {
            let searched = track.depth.filter(|_| was_hinted).map_or(frames, |(_, searched)| searched);
            track.depth = found.map(|found| (found, searched));
        }
    }

    /// Where a track should be now, if that is in the picture.
    pub fn expected(&self, id: u32) -> Option<Bounds> {
        Some(self.track(id)?.expected?.clipped(&self.frame)).filter(|bounds| bounds.area() > 0.0)
    }

    /// How far the picture moved in this frame.
    pub fn slide(&self) -> Pixel {
        self.slide
    }

    fn open_next(&mut self, bounds: Bounds) -> u32 {
        let id = self.next_id;
        self.open(id, Some(bounds));
        self.next_id = id.wrapping_add(1);
        id
    }

    /// Makes sure of a track that the user has named. It lasts until [`Tracker::end`].
    pub fn name(&mut self, id: u32) {
        if self.track(id).is_none() {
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
            views: Views::new(self.first_cover),
            ..Track::default()
        });
    }

    /// Adds this frame's result to a track.
    pub fn observe(&mut self, id: u32, result: Result<View, Flags>) -> Option<Observed> {
        let (time_s, track) = (self.time_s, self.track_mut(id)?);
        track.last_seen_s = time_s;
        track.missed = 0;
        let view = track.views.add(result);
        let is_first_length = view.is_ok() && !std::mem::replace(&mut track.had_length, true);
        Some(Observed { view, so_far: track.views.estimate().ok(), is_first_length })
    }

    pub fn end(&mut self, id: u32) {
        self.end_where(|track| track.id == id);
    }

    /// Ends every track.
    pub fn finish(&mut self) {
        self.ended.clear();
        self.end_where(|_| true);
    }

    pub fn ended(&self) -> &[Animal] {
        &self.ended
    }

    fn end_where(&mut self, is_over: impl Fn(&Track) -> bool) {
        let is_only_frame = self.frames <= 1;
        let over = self.tracks.extract_if(.., |track| is_over(track));
        self.ended.extend(over.filter(|track| track.is_animal(is_only_frame)).map(|track| {
            let (estimate, views) = (track.views.estimate(), track.views.count());
            let (estimate, flags) = (estimate.ok(), estimate.err().unwrap_or_default());
            Animal { track: track.id, first_seen_s: track.first_seen_s, estimate, views, flags }
        }));
    }
}
