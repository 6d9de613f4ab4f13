//! The one rule that decides whether a track is an animal.
//!
//! Each network's evidence is a term in log odds, and a track is counted if their sum is not below zero.
//! "Swept" means chosen from a few values on one set of dives, one transect and a real reef, as the one that counted
//! the most animals for few false ones.

/// How much the second look counts, beside the trunk model's own score. Swept from 0.5 to 1, which changed little.
const LOOK_WEIGHT: f32 = 0.7;
/// The weight of a look at a body that the picture's edge cuts, which is easy to mistake either way. By judgement.
const CUT_OFF_LOOK: f32 = 0.3;
/// The log odds at which the second look is sure, so that O2RNet has no say against it. By judgement.
const SURE_LOOK: f32 = 2.0;
/// For a body that the refiner finds standing clear of the bed. Swept from 0 to 1.2.
const RELIEF: f32 = 1.0;
/// For an animal that O2RNet is sure of too. It makes many of the trunk model's own mistakes. Swept from 0 to 1.
const SECONDED: f32 = 0.2;
/// For one that O2RNet has missed in every check. It knows fewer species than the second look does. Swept from -0.3 to 0.
const UNSECONDED: f32 = -0.15;
/// Where there is no second look, O2RNet is the only other witness, and this many misses strike a track out.
/// By judgement.
const CHECKS_TO_MISS: u32 = 2;
/// For a track that rests on one frame, unless the input has no more. By judgement.
const SINGLE_VIEW: f32 = -2.0;
/// Scales the log of the share of frames in which it was found, which is the same at any frame rate. Swept from 0.8
/// to 1.5.
const PERSISTENCE_WEIGHT: f32 = 0.8;
/// Below these log odds a track is neither measured nor reported, though later looks may still raise it. It is a
/// little lower than relief and O2RNet could make up for. By judgement.
const DOUBTED: f32 = -1.6;
/// In a track's mean, a weak sighting counts as no worse than this, or it would be worse than a miss. By judgement.
const WEAKEST_MARGIN: f32 = -1.2;
/// Below these log odds a track gets no more looks, unless the detector's scores for it rise. By judgement.
const RULED_OUT: f32 = -3.0;

/// One network's scores for a track, in log odds above the score that the network is sure of.
#[derive(Clone, Copy, Debug, Default)]
struct Margins {
    count: u32,
    sum: f32,
    best: f32,
}

impl Margins {
    fn add(&mut self, margin: f32) {
        self.best = if self.count == 0 { margin } else { self.best.max(margin) };
        self.count = self.count.saturating_add(1);
        self.sum += margin.max(WEAKEST_MARGIN);
    }

    /// The mean alone would hold far and cut views against an animal. The best alone would let weed pass by luck.
    fn typical(&self) -> Option<f32> {
        (self.count > 0).then(|| (self.best + self.sum / self.count as f32) / 2.0)
    }
}

/// What O2RNet makes of a track that the trunk model found.
#[derive(Clone, Copy)]
pub struct Opinion {
    pub is_seen: bool,
    pub is_sure: bool,
    /// It is a part of another track's animal.
    pub is_fragment: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    traced: Margins,
    /// From O2RNet's checks, where it saw an animal and the trunk model did not.
    untraced: Margins,
    /// Frames in which it should have been in the picture, and the trunk model did not find it.
    misses: u32,
    look_sum: f32,
    look_weight: f32,
    checks: u32,
    was_seen: bool,
    was_seconded: bool,
    /// Checks that found it to be a part of another animal, less those that did not.
    fragment_votes: i32,
}

impl Evidence {
    pub fn add_traced(&mut self, margin: f32) {
        self.traced.add(margin);
    }

    pub fn add_untraced(&mut self, margin: f32) {
        self.untraced.add(margin);
        self.was_seen = true;
    }

    pub fn add_miss(&mut self) {
        self.misses = self.misses.saturating_add(1);
    }

    pub fn add_look(&mut self, log_odds: f32, is_cut_off: bool) {
        let weight = if is_cut_off { CUT_OFF_LOOK } else { 1.0 };
        self.look_sum += weight * log_odds;
        self.look_weight += weight;
    }

    pub fn add_opinion(&mut self, Opinion { is_seen, is_sure, is_fragment }: Opinion) {
        self.checks = self.checks.saturating_add(1);
        self.was_seen |= is_seen;
        self.was_seconded |= is_sure;
        self.fragment_votes = self.fragment_votes.saturating_add(if is_fragment { 1 } else { -1 });
    }

    /// How many clear views the second look has had. A cut one counts for less.
    pub fn looks(&self) -> f32 {
        self.look_weight
    }

    pub fn sightings(&self) -> u32 {
        self.traced.count.saturating_add(self.untraced.count)
    }

    /// Whether O2RNet speaks against it: it keeps missing it, or finds it to be a part of another animal.
    pub fn is_vetoed(&self) -> bool {
        self.occlusion_network() < 0.0 || self.fragment_votes > 0
    }

    fn look(&self) -> Option<f32> {
        (self.look_weight > 0.0).then(|| self.look_sum / self.look_weight)
    }

    /// What it looks like, to the network that found it and to the second look.
    fn appearance(&self) -> f32 {
        let look = self.look().unwrap_or(0.0);
        let by_trunk = self.traced.typical();
        // O2RNet adds nothing that the second look doubts.
        let by_box = self.untraced.typical().filter(|_| look >= 0.0);
        let found = by_trunk.into_iter().chain(by_box).fold(f32::NEG_INFINITY, f32::max);
        found + LOOK_WEIGHT * look
    }

    fn occlusion_network(&self) -> f32 {
        if self.was_seconded {
            return SECONDED;
        }
        if self.was_seen || self.checks < CHECKS_TO_MISS {
            return 0.0;
        }
        match self.look() {
            Some(SURE_LOOK..) => 0.0,
            Some(_) => UNSECONDED,
            None => f32::NEG_INFINITY,
        }
    }

    fn persistence(&self, is_only_frame: bool) -> f32 {
        if self.sightings() == 1 && !is_only_frame {
            // Seen once and then missed, it is a flicker, or the start of an animal that another track went on with.
            return if self.misses == 0 { SINGLE_VIEW } else { f32::NEG_INFINITY };
        }
        // O2RNet looks only now and then, so the frames between its checks say nothing.
        if self.untraced.count >= CHECKS_TO_MISS { 0.0 } else { self.found_share() }
    }

    fn found_share(&self) -> f32 {
        let sightings = self.sightings() as f32;
        PERSISTENCE_WEIGHT * (sightings / (sightings + self.misses as f32)).ln()
    }

    /// Only the second look can raise this doubt.
    pub fn is_doubted(&self) -> bool {
        self.look().is_some() && self.appearance() < DOUBTED
    }

    /// Whether a clear view was so unlike an animal that more looks would be wasted.
    pub fn is_ruled_out(&self) -> bool {
        self.look_weight >= 1.0 && self.appearance() < RULED_OUT
    }

    pub fn is_animal(&self, shows_relief: bool, is_only_frame: bool) -> bool {
        let relief = if shows_relief { RELIEF } else { 0.0 };
        let sum = self.appearance() + relief + self.occlusion_network() + self.persistence(is_only_frame);
        sum >= 0.0 && self.fragment_votes <= 0
    }
}
