//! A better trunk, told in terms of the detector's, so that it can be carried to frames that are not refined.

use std::ops::{Add, Mul, Sub};

use crate::{
    geometry::Pixel,
    trunk::{Trunk, path_length},
};

pub const CORRECTED_POINTS: usize = 7;
const COURSE_POINTS: usize = 49;
/// A heading is taken over this share of the length to each side. Training uses the same. By judgement.
const HEADING_REACH: f64 = 0.08;
/// Only relief brings the refiner's sigma below this share of the length. By judgement.
const RELIEF_SIGMA: f64 = 0.045;

/// Interpolates values that are evenly spread from 0 to 1, and goes straight on beyond the ends.
pub(crate) fn extended<T, const N: usize>(values: &[T; N], along: f64) -> T
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f64, Output = T>,
{
    let last = N - 1;
    let place = along * last as f64;
    // Beyond an end, the heading is that of the nearest sixth.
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

    /// Whether the refiner is as sure of both tips as only relief can make it.
    pub fn shows_tips(&self) -> bool {
        self.sigma < RELIEF_SIGMA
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
    pub fn reversed(mut self) -> Self {
        self.points.reverse();
        Self { points: self.points.map(|place| Pixel::x() - place), ..self }
    }
}

/// The refiner's answer for one trunk.
#[derive(Clone, Copy, Debug)]
pub struct Refined {
    pub correction: Correction,
    /// The chance that the body runs on past the picture's edge.
    pub cut_off: f32,
}
