//! Sets O2RNet's boxes beside the trunks of the same frame.

use heapless::Vec;
use trepang_infer::Detection;
use trepang_vision::{MAX_ANIMALS, geometry::Bounds, trunk::Trunk};

/// A box this sure is an animal, and may be one that has no trunk.
pub const LIKELY: f32 = 0.45;
const COVERED: f32 = 0.5;
const LEAST_FIT: f64 = 0.25;

/// A track as it was in the frame that O2RNet saw.
#[derive(Clone, Copy)]
pub struct Traced {
    pub track: u32,
    pub bounds: Bounds,
    pub trunk: Trunk,
    pub measured: bool,
    /// O2RNet cannot tell whether such an animal is covered.
    pub cut_off: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Clear,
    /// By this box, if O2RNet saw what by. A trunk that runs through two animals is covered too.
    Covered(Option<Bounds>),
    /// A second trunk on an animal whose middle is hidden.
    Fragment,
}

pub struct Comparison<'a> {
    traced: &'a [Traced],
    found: &'a [Detection],
    class: usize,
    /// For each trunk, its box.
    boxes: Vec<Option<usize>, MAX_ANIMALS>,
}

fn share_within(trunk: &Trunk, bounds: &Bounds) -> f64 {
    let points = trunk.reported_points();
    points.iter().filter(|&&point| bounds.inset(point) >= 0.0).count() as f64 / points.len() as f64
}

impl<'a> Comparison<'a> {
    /// Pairs trunks with boxes of `class`, one to one, best first.
    pub fn new(traced: &'a [Traced], found: &'a [Detection], class: usize) -> Self {
        let mut boxes: Vec<_, MAX_ANIMALS> = traced.iter().map(|_| None).take(MAX_ANIMALS).collect();
        let mut taken = [false; trepang_infer::MAX_DETECTIONS];
        loop {
            let free = found.iter().enumerate().filter(|(index, found)| found.class == class && !taken[*index]);
            let pairs = free.flat_map(|(index, found)| {
                let open = traced.iter().zip(&boxes).enumerate().filter(|(_, (_, paired))| paired.is_none());
                let fits = open.map(|(trunk, (traced, _))| (traced.bounds.overlap(&found.bounds), trunk));
                fits.filter(|fit| fit.0 >= LEAST_FIT)
                    .map(move |(fit, trunk)| (fit * f64::from(found.score), trunk, index))
            });
            let Some((_, trunk, index)) = pairs.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            (boxes[trunk], taken[index]) = (Some(index), true);
        }
        Self { traced, found, class, boxes }
    }

    /// O2RNet's score for the animal under a trunk.
    pub fn score(&self, trunk: usize) -> f32 {
        self.boxes[trunk].map_or(0.0, |index| self.found[index].score)
    }

    fn animals(&self) -> impl Iterator<Item = (usize, &'a Detection)> {
        let class = self.class;
        self.found.iter().enumerate().filter(move |(_, found)| found.class == class && found.score >= LIKELY)
    }

    /// The animals that no trunk stands for.
    pub fn untraced(&self) -> impl Iterator<Item = (&'a Detection, Verdict)> {
        let alone = self.animals().filter(|(index, _)| !self.boxes.contains(&Some(*index)));
        alone.map(|(_, found)| (found, self.cover_of(found)))
    }

    fn cover_of(&self, found: &Detection) -> Verdict {
        if found.covered < COVERED {
            return Verdict::Clear;
        }
        let others = self.found.iter().filter(|other| other.score >= LIKELY && other.bounds != found.bounds);
        let fit = |other: &Detection| other.bounds.overlap(&found.bounds);
        let nearest = || others.filter(|other| fit(other) > 0.0).max_by(|a, b| fit(a).total_cmp(&fit(b)));
        Verdict::Covered(found.cover(self.found).or_else(|| Some(nearest()?.bounds)))
    }

    pub fn verdict(&self, trunk: usize) -> Verdict {
        let Traced { trunk: line, .. } = &self.traced[trunk];
        let Some(own) = self.boxes[trunk] else {
            let holds =
                |(_, found): (_, &Detection)| found.covered >= COVERED && share_within(line, &found.bounds) > 0.8;
            return if self.animals().any(holds) { Verdict::Fragment } else { Verdict::Clear };
        };
        let own_bounds = self.found[own].bounds;
        let slack = 0.1 * line.length();
        let mut strayed = line.tips().into_iter().filter(|&tip| own_bounds.inset(tip) < -slack);
        let joined = |tip| self.animals().find(|(index, other)| *index != own && other.bounds.inset(tip) > -slack);
        match strayed.find_map(joined) {
            Some((_, other)) => Verdict::Covered(Some(other.bounds)),
            None => self.cover_of(&self.found[own]),
        }
    }
}
