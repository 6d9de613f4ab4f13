//! A better trunk, told in terms of the detector's, so that it can be carried to frames that are not refined.

use std::ops::{Add, Mul, Sub};

use crate::{
    geometry::Pixel,
    trunk::{Trunk, path_length},
};

pub const CORRECTED_POINTS: usize = 7;
const COURSE_POINTS: usize = 49;
/// A heading is taken over this share of the length to each side.
const HEADING_REACH: f64 = 0.08;

/// Interpolates values that are evenly spread from 0 to 1, and goes straight on beyond the ends.
pub(crate) fn extended<T, const N: usize>(values: &[T; N], along: f64) -> T
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f64, Output = T>,
{
    let (last, place) = (N - 1, along * (N - 1) as f64);
    let (from, to) = match place {
        ..0.0 => (0, last / 6),
        _ if place >= last as f64 => (last - last / 6, last),
        _ => (place as usize, place as usize + 1),
    };
    values[from] + (values[to] - values[from]) * ((place - from as f64) / (to - from) as f64)
}

/// Coordinates that follow a trunk: x runs from 0 at one tip to 1 at the other, and y across in the same unit.
pub struct Course {
    points: [Pixel; COURSE_POINTS],
    length: f64,
}

impl Course {
    pub fn of(trunk: &Trunk) -> Self {
        Self { points: trunk.evenly(), length: trunk.length() }
    }

    fn of_points(points: &[Pixel; CORRECTED_POINTS]) -> Self {
        let along = |index: usize| extended(points, index as f64 / (COURSE_POINTS - 1) as f64);
        Self { points: std::array::from_fn(along), length: path_length(points) }
    }

    pub fn pixel(&self, place: Pixel) -> Pixel {
        let [behind, here, ahead] = [-HEADING_REACH, 0.0, HEADING_REACH].map(|by| extended(&self.points, place.x + by));
        let heading = (ahead - behind).try_normalize(0.0).unwrap_or_default();
        here + Pixel::new(-heading.y, heading.x) * (place.y * self.length)
    }
}

/// Everything is on the detected trunk's [`Course`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correction {
    pub points: [Pixel; CORRECTED_POINTS],
    pub breadth: f64,
    /// Of the length.
    pub sigma: f64,
}

impl Correction {
    /// The trunk, and its breadth in pixels.
    pub fn applied_to(&self, detected: &Trunk) -> Option<(Trunk, f64)> {
        let course = Course::of(detected);
        Some((Trunk::through(&self.points.map(|place| course.pixel(place)))?, self.breadth * course.length))
    }

    /// Only relief makes the refiner this sure.
    pub fn shows_tips(&self) -> bool {
        self.sigma < 0.045
    }

    /// Half of the way from the detected trunk, with the other half added to its sigma.
    pub fn halved(&self) -> Self {
        let unmoved = |index: usize| Pixel::x() * index as f64 / (CORRECTED_POINTS - 1) as f64;
        let points = std::array::from_fn(|index| unmoved(index).lerp(&self.points[index], 0.5));
        Self { points, sigma: self.sigma.hypot(path_length(&self.points) - path_length(&points)), ..*self }
    }

    /// This and then `next`, which is told on the trunk that this one gives.
    pub fn then(&self, next: &Self) -> Self {
        let course = Course::of_points(&self.points);
        let points = next.points.map(|place| course.pixel(place));
        Self { points, breadth: next.breadth * course.length, sigma: next.sigma * course.length }
    }

    /// The same for a trunk that runs the other way.
    fn reversed(mut self) -> Self {
        self.points.reverse();
        Self { points: self.points.map(|place| Pixel::x() - place), ..self }
    }
}

/// The running mean of one track's corrections. The detector errs in much the same way in every frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Corrections {
    /// With the chord of the trunk that it was last told on: a detector may give either tip first.
    mean: Option<(Correction, Pixel)>,
    count: u32,
    /// The frame of the track's latest turn.
    pub tried: Option<u32>,
    /// The length that the latest fresh correction gave.
    pub length: Option<f64>,
}

impl Corrections {
    /// Older ones fade, because the view changes.
    const REMEMBERED: u32 = 3;

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn show_a_body(&self) -> bool {
        self.mean.is_some_and(|(mean, _)| mean.shows_tips())
    }

    pub fn mean_for(&self, detected: &Trunk) -> Option<Correction> {
        let (mean, chord) = self.mean?;
        Some(if chord.dot(&detected.chord()) < 0.0 { mean.reversed() } else { mean })
    }

    pub fn add(&mut self, new: Correction, detected: &Trunk) {
        self.count = self.count.saturating_add(1);
        let (old, share) = (self.mean_for(detected).unwrap_or(new), 1.0 / f64::from(self.count.min(Self::REMEMBERED)));
        let mean = Correction {
            points: std::array::from_fn(|index| old.points[index].lerp(&new.points[index], share)),
            breadth: old.breadth + (new.breadth - old.breadth) * share,
            sigma: old.sigma + (new.sigma - old.sigma) * share,
        };
        self.mean = Some((mean, detected.chord()));
    }
}
