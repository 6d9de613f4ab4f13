//! Whether something lies over an animal, and which of its lengths then count.
//!
//! O2RNet's boxes are set beside the trunks of the same frame, which gives each a [`Verdict`]. That happens only now
//! and then. So a length counts if the checks on both sides of it found the animal clear, or if none ever found it
//! covered.

use heapless::Vec;
use trepang_vision::{MAX_ANIMALS, geometry::Bounds, trunk::Trunk};
use trepang_wire::Flags;

use crate::fusion::{Estimate, Fusion, Observation};

/// A box with this score is a real thing, and may be an animal that has no trunk. By judgement.
const LIKELY_SCORE: f32 = 0.45;
/// An animal is covered if O2RNet finds that this likely. On transects, rubble beside a clear animal gave 0.5 to 0.67,
/// and in simulation true covers gave 0.75 and more.
const COVERED_CHANCE: f32 = 0.65;
/// A box with less IoU than this is not on a trunk's animal. By judgement.
const MIN_IOU: f64 = 0.25;
/// A trunk with no box of its own, and more than this share inside a covered animal's, is a part of it. By judgement.
const FRAGMENT_SHARE: f64 = 0.8;
/// How far a tip may lie outside a box and still belong to it, in lengths of the trunk. By judgement.
const TIP_SLACK: f64 = 0.1;
/// A track with fewer lengths than this for each frame with an overhang has none that count. Stereo sees an overhang
/// only where it has texture, so the frames in which it saw none prove little. By judgement.
const LENGTHS_PER_OVERHANG: u64 = 2;

/// One of O2RNet's boxes. It gives every class, since any can cover a sea cucumber.
#[derive(Clone, Copy, Debug)]
pub struct OcclusionBox {
    pub is_sea_cucumber: bool,
    pub score: f32,
    pub bounds: Bounds,
    /// The chance that something lies over it, and the index of the box that does.
    pub covered: f32,
    pub covered_by: Option<usize>,
}

/// A track as it was in the frame that O2RNet saw.
#[derive(Clone, Copy)]
pub struct CheckedTrunk {
    pub track: u32,
    pub bounds: Bounds,
    pub trunk: Trunk,
    pub has_length: bool,
    pub is_cut_off: bool,
}

impl CheckedTrunk {
    /// O2RNet cannot tell whether a cut animal is covered. And a clear check vouches for lengths, so it needs one.
    pub fn takes(&self, verdict: Verdict) -> bool {
        !self.is_cut_off && (self.has_length || verdict.is_covered())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Clear,
    /// O2RNet has no box there.
    Unseen,
    /// By this box, if O2RNet saw what by. A trunk that runs through two animals is covered too.
    Covered(Option<Bounds>),
    /// A second trunk on an animal whose middle is hidden.
    Fragment,
}

impl Verdict {
    pub fn is_covered(self) -> bool {
        matches!(self, Self::Covered(_) | Self::Fragment)
    }

    pub fn covered_by(self) -> Option<Bounds> {
        if let Self::Covered(bounds) = self { bounds } else { None }
    }
}

/// One frame's trunks, paired with O2RNet's boxes of it.
pub struct Comparison<'a> {
    trunks: &'a [CheckedTrunk],
    boxes: &'a [OcclusionBox],
    /// For each trunk, the index of its box.
    box_of: Vec<Option<usize>, MAX_ANIMALS>,
}

impl<'a> Comparison<'a> {
    /// Pairs them one to one, best first.
    pub fn new(trunks: &'a [CheckedTrunk], boxes: &'a [OcclusionBox]) -> Self {
        let box_of = trunks.iter().map(|_| None).take(MAX_ANIMALS).collect();
        let mut comparison = Self { trunks, boxes, box_of };
        while let Some((trunk, index)) = comparison.best_free_pair() {
            comparison.box_of[trunk] = Some(index);
        }
        comparison
    }

    fn is_paired(&self, index: usize) -> bool {
        self.box_of.contains(&Some(index))
    }

    /// A trunk and a box.
    fn best_free_pair(&self) -> Option<(usize, usize)> {
        let mut best = None;
        let mut best_fit = 0.0;
        for (index, found) in self.boxes.iter().enumerate() {
            if !found.is_sea_cucumber || self.is_paired(index) {
                continue;
            }
            for trunk in (0..self.box_of.len()).filter(|&trunk| self.box_of[trunk].is_none()) {
                let iou = self.trunks[trunk].bounds.overlap(&found.bounds);
                let fit = iou * f64::from(found.score);
                if iou >= MIN_IOU && fit >= best_fit {
                    best = Some((trunk, index));
                    best_fit = fit;
                }
            }
        }
        best
    }

    /// O2RNet's score for the animal under a trunk.
    pub fn score(&self, trunk: usize) -> f32 {
        self.box_of[trunk].map_or(0.0, |index| self.boxes[index].score)
    }

    pub fn verdict(&self, trunk: usize) -> Verdict {
        let line = &self.trunks[trunk].trunk;
        match self.box_of[trunk] {
            Some(own) => match self.second_animal_under(line, own) {
                Some(other) => Verdict::Covered(Some(other)),
                None => self.verdict_on(&self.boxes[own]),
            },
            None if self.lies_on_covered_animal(line) => Verdict::Fragment,
            None => Verdict::Unseen,
        }
    }

    /// The animals that no trunk stands for.
    pub fn untraced(&self) -> impl Iterator<Item = (&'a OcclusionBox, Verdict)> {
        let alone = self.likely_animals().filter(|(index, _)| !self.is_paired(*index));
        alone.map(|(_, found)| (found, self.verdict_on(found)))
    }

    fn likely_animals(&self) -> impl Iterator<Item = (usize, &'a OcclusionBox)> {
        self.boxes.iter().enumerate().filter(|(_, found)| found.is_sea_cucumber && found.score >= LIKELY_SCORE)
    }

    fn verdict_on(&self, found: &OcclusionBox) -> Verdict {
        if found.covered < COVERED_CHANCE {
            return Verdict::Clear;
        }
        let named = found.covered_by.and_then(|index| self.boxes.get(index));
        let cover = named.or_else(|| self.most_overlapping(found));
        Verdict::Covered(cover.map(|cover| cover.bounds))
    }

    fn most_overlapping(&self, found: &OcclusionBox) -> Option<&'a OcclusionBox> {
        let iou = |other: &OcclusionBox| other.bounds.overlap(&found.bounds);
        let others = self.boxes.iter().filter(|other| other.score >= LIKELY_SCORE && other.bounds != found.bounds);
        others.filter(|other| iou(other) > 0.0).max_by(|a, b| iou(a).total_cmp(&iou(b)))
    }

    fn lies_on_covered_animal(&self, trunk: &Trunk) -> bool {
        let points = trunk.reported_points();
        self.likely_animals().any(|(_, found)| {
            let inside = points.iter().filter(|&&point| found.bounds.inset(point) >= 0.0).count();
            found.covered >= COVERED_CHANCE && inside as f64 / points.len() as f64 > FRAGMENT_SHARE
        })
    }

    /// The box of another animal in which a trunk ends, after it has left its own.
    fn second_animal_under(&self, trunk: &Trunk, own: usize) -> Option<Bounds> {
        let slack = TIP_SLACK * trunk.length();
        let mut strayed_tips = trunk.tips().into_iter().filter(|&tip| self.boxes[own].bounds.inset(tip) < -slack);
        let other_at = |tip| self.likely_animals().find(|(index, it)| *index != own && it.bounds.inset(tip) > -slack);
        strayed_tips.find_map(other_at).map(|(_, other)| other.bounds)
    }
}

/// What the checks have made of one track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cover {
    /// Nothing checks.
    Ignored,
    Unchecked,
    /// No check has found it covered.
    Clear,
    Covered,
    /// Clear at the latest check, but covered at an earlier one.
    ClearAgain,
}

/// One track's lengths, and which of them count.
#[derive(Debug)]
pub struct Lengths {
    cover: Cover,
    all: Fusion,
    /// `all` as it stood at the second of the latest two clear checks in a row.
    vouched_for: Fusion,
    /// Frames in which stereo saw a nearer surface at a tip.
    overhangs: u32,
    /// Every reason that a frame has had to give no length.
    flags: Flags,
}

impl Lengths {
    pub fn new(cover: Cover) -> Self {
        Self { cover, all: Fusion::default(), vouched_for: Fusion::default(), overhangs: 0, flags: Flags::empty() }
    }

    pub fn cover(&self) -> Cover {
        self.cover
    }

    /// Takes one frame's result, and gives it back if it may be reported.
    pub fn add(&mut self, mut result: Result<Observation, Flags>) -> Result<Observation, Flags> {
        if result == Err(Flags::COVERED) {
            self.overhangs = self.overhangs.saturating_add(1);
        }
        if self.cover == Cover::Covered {
            result = Err(result.err().unwrap_or_default() | Flags::COVERED);
        }
        match result {
            Ok(observation) => self.all.add(observation),
            Err(flags) => self.flags |= flags,
        }
        match (result, self.withheld()) {
            (Ok(_), Some(flags)) => Err(flags),
            _ => result,
        }
    }

    pub fn check(&mut self, verdict: Verdict) {
        if verdict.is_covered() {
            // The cover may have come at any time since the previous check.
            self.all = self.vouched_for.clone();
            self.flags |= Flags::COVERED;
            self.cover = Cover::Covered;
            return;
        }
        match self.cover {
            Cover::Ignored | Cover::Unchecked => self.cover = Cover::Clear,
            // O2RNet misses species that it does not know, so a miss is not held against an animal. But it saw this
            // one covered, and a miss cannot show that the cover has gone.
            Cover::Covered | Cover::ClearAgain if verdict == Verdict::Unseen => {}
            Cover::Covered => self.cover = Cover::ClearAgain,
            Cover::Clear | Cover::ClearAgain => self.vouched_for = self.all.clone(),
        }
    }

    fn was_ever_covered(&self) -> bool {
        matches!(self.cover, Cover::Covered | Cover::ClearAgain)
    }

    fn counted(&self) -> &Fusion {
        if self.was_ever_covered() { &self.vouched_for } else { &self.all }
    }

    /// Why none of its lengths may be reported yet.
    fn withheld(&self) -> Option<Flags> {
        let is_overhung = LENGTHS_PER_OVERHANG * u64::from(self.overhangs) > u64::from(self.all.count());
        let was_never_clear = self.was_ever_covered() && self.vouched_for.count() == 0;
        if is_overhung || was_never_clear {
            Some(Flags::COVERED)
        } else if self.cover == Cover::Unchecked && self.all.count() > 0 {
            Some(Flags::OCCLUSION_UNCHECKED)
        } else {
            None
        }
    }

    /// The frames that gave a length that counts.
    pub fn count(&self) -> u32 {
        if self.withheld().is_some() { 0 } else { self.counted().count() }
    }

    /// The length so far, or every reason why there is none.
    pub fn estimate(&self) -> Result<Estimate, Flags> {
        match self.withheld() {
            Some(flags) => Err(self.flags | flags),
            None if self.counted().count() == 0 => Err(self.flags),
            None => self.counted().estimate().ok_or(self.flags | Flags::AMBIGUOUS),
        }
    }
}
