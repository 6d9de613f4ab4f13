//! The table of open tracks: which box continues which, and when one opens or ends.

use trepang_vision::{
    MAX_ANIMALS,
    geometry::{Bounds, Pixel, Size},
};

use crate::{
    cover::Cover,
    detection::Candidate,
    edge,
    report::{Animal, MAX_ENDED, MAX_TRACKS, Uncounted},
    track::{MIN_IOU, Moment, Place, Track},
};

/// Detections this weak still keep a track going. By judgement.
pub const CONTINUING_SCORE: f32 = 0.07;
/// A detection needs this score to start a track. By judgement.
pub(crate) const STARTING_SCORE: f32 = 0.35;
/// An unfamiliar species scores low, and the second look can tell it from the weed that does too. Of 13 real
/// animals in other water, 11 scored this much or more.
pub(crate) const STARTING_SCORE_WITH_SECOND_LOOK: f32 = 0.08;
/// After this many sightings a track has first claim on a box, or a stray second box would take its animal from it.
/// The claim is worth `ESTABLISHED_BONUS` of IoU. Both by judgement.
const ESTABLISHED_SIGHTINGS: u32 = 3;
const ESTABLISHED_BONUS: f64 = 0.25;

/// A track's claim on a candidate, each by its index.
struct Claim {
    strength: f64,
    track: usize,
    candidate: usize,
}

pub struct Tracker {
    picture: Bounds,
    /// How a new track starts.
    first_cover: Cover,
    starting_score: f32,
    tracks: Vec<Track>,
    claims: Vec<Claim>,
    /// Records that have yet to be taken.
    ended: Vec<Animal>,
    slide: Pixel,
    now: Moment,
    next_id: u32,
    /// Tracks that were ended early since the start, because the table was full.
    pub evicted: u32,
    pub uncounted: Uncounted,
}

impl Tracker {
    pub fn new(size: Size, first_cover: Cover, starting_score: f32) -> Self {
        Self {
            picture: size.bounds(),
            first_cover,
            starting_score,
            tracks: Vec::with_capacity(MAX_TRACKS),
            claims: Vec::with_capacity(MAX_TRACKS * MAX_ANIMALS),
            ended: Vec::with_capacity(MAX_ENDED),
            slide: Pixel::zeros(),
            now: Moment::default(),
            next_id: 1,
            evicted: 0,
            uncounted: Uncounted::default(),
        }
    }

    pub fn get(&self, id: u32) -> Option<&Track> {
        self.tracks.iter().find(|track| track.id == id)
    }

    pub fn get_mut(&mut self, id: u32) -> Option<&mut Track> {
        self.tracks.iter_mut().find(|track| track.id == id)
    }

    /// Begins a frame: ends the tracks that are gone, and moves the rest with the picture.
    ///
    /// Gives the slide that it used. Where none was found, the picture is taken to slide as it last did.
    pub fn advance(&mut self, time_s: f64, slide: Option<Pixel>) -> Pixel {
        self.now = Moment { time_s, frame: self.now.frame.saturating_add(1) };
        self.slide = slide.unwrap_or(self.slide);
        self.end_where(|track| track.is_gone(time_s));
        for track in &mut self.tracks {
            track.advance(self.now, self.slide);
        }
        self.slide
    }

    /// Gives each candidate its track. A weak one that continues none gets `None`.
    pub fn associate(&mut self, candidates: &[Candidate]) -> [Option<u32>; MAX_ANIMALS] {
        let candidates = &candidates[..candidates.len().min(MAX_ANIMALS)];
        let mut ids = self.continue_tracks(candidates);
        for (id, candidate) in ids.iter_mut().zip(candidates) {
            if id.is_none() && candidate.score >= self.starting_score {
                *id = Some(self.open_at(candidate.bounds));
            }
            if let Some(track) = id.and_then(|id| self.get_mut(id)) {
                track.evidence.add_traced(candidate.margin);
            }
        }
        for track in self.tracks.iter_mut().filter(|track| track.missed_frames > 0) {
            if track.expected().is_some_and(|expected| edge::should_be_found(&expected, &self.picture)) {
                track.evidence.add_miss();
            }
        }
        ids
    }

    /// Pairs open tracks with candidates, strongest claim first.
    fn continue_tracks(&mut self, candidates: &[Candidate]) -> [Option<u32>; MAX_ANIMALS] {
        self.claims.clear();
        for (track_index, track) in self.tracks.iter().enumerate() {
            let is_established = track.evidence.sightings() >= ESTABLISHED_SIGHTINGS && !track.evidence.is_doubted();
            let bonus = if is_established { ESTABLISHED_BONUS } else { 0.0 };
            for (index, candidate) in candidates.iter().enumerate() {
                let iou = track.fit(&candidate.bounds, self.slide, &self.picture);
                if iou >= MIN_IOU {
                    self.claims.push(Claim { strength: iou + bonus, track: track_index, candidate: index });
                }
            }
        }
        self.claims.sort_unstable_by(|a, b| b.strength.total_cmp(&a.strength));
        let mut ids = [None; MAX_ANIMALS];
        for claim in &self.claims {
            let track = &mut self.tracks[claim.track];
            let are_both_free = ids[claim.candidate].is_none() && track.missed_frames > 0;
            if are_both_free {
                track.follow(&candidates[claim.candidate].bounds, &self.picture);
                ids[claim.candidate] = Some(track.id);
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
        let fits = free.map(|track| (track.fit(&candidate.bounds, self.slide, &self.picture), track.id));
        let best = fits.filter(|(iou, _)| *iou >= MIN_IOU).max_by(|(a, _), (b, _)| a.total_cmp(b));
        let id = match best {
            Some((_, id)) => id,
            None => self.open_at(candidate.bounds),
        };
        let track = self.get_mut(id)?;
        track.follow_untraced(&candidate.bounds);
        track.evidence.add_untraced(candidate.margin);
        Some(id)
    }

    /// Makes sure of a track that the user has drawn. It lasts until [`Tracker::end`].
    pub fn open_drawn(&mut self, id: u32) {
        if self.get(id).is_none() {
            self.open(id, Place::Drawn);
        }
    }

    fn open_at(&mut self, bounds: Bounds) -> u32 {
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        self.open(id, Place::Expected { bounds, parallax: Pixel::zeros() });
        id
    }

    fn open(&mut self, id: u32, place: Place) {
        if self.tracks.len() == MAX_TRACKS
            && let Some(stalest) = self.tracks.iter().max_by_key(|track| track.missed_frames)
        {
            self.end(stalest.id);
            self.evicted = self.evicted.saturating_add(1);
        }
        self.tracks.push(Track::new(id, place, self.first_cover, self.now));
    }

    pub fn end(&mut self, id: u32) {
        self.end_where(|track| track.id == id);
    }

    /// Ends every track that is followed by its place in the picture, and forgets how the picture was sliding.
    pub fn lose_sight(&mut self) {
        self.end_where(|track| !track.is_drawn());
        self.slide = Pixel::zeros();
    }

    /// Ends every track.
    pub fn finish(&mut self) {
        self.end_where(|_| true);
    }

    /// The records of the tracks that have ended since this was last called.
    pub fn take_ended(&mut self) -> impl Iterator<Item = Animal> {
        self.ended.drain(..)
    }

    fn end_where(&mut self, is_over: impl Fn(&Track) -> bool) {
        let is_only_frame = self.now.frame <= 1;
        for track in self.tracks.extract_if(.., |track| is_over(track)) {
            if track.is_animal(is_only_frame) {
                self.ended.push(record_of(&track));
                continue;
            }
            let reason = if track.evidence.is_doubted() {
                &mut self.uncounted.doubted
            } else if track.evidence.is_vetoed() {
                &mut self.uncounted.vetoed
            } else {
                &mut self.uncounted.weak
            };
            *reason = reason.saturating_add(1);
        }
    }
}

fn record_of(track: &Track) -> Animal {
    let estimate = track.lengths.estimate();
    Animal {
        track: track.id,
        first_seen_s: track.first_seen_s,
        estimate: estimate.ok(),
        views: track.lengths.count(),
        flags: estimate.err().unwrap_or_default(),
    }
}
