//! An animal's midline in the left picture, from tip to tip.

use nalgebra::{SMatrix, SVector};

use crate::geometry::{Bounds, Pixel};

/// The points that users are given.
pub const REPORTED_POINTS: usize = 20;
const POINTS: usize = 3 * (REPORTED_POINTS - 1) + 1;
/// Control points for a drawn curve: enough for a coiled animal or a rope, too few to follow a shaky hand.
const DRAWN_CONTROLS: usize = 10;

/// A Bézier curve, held as points at equal steps of t.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trunk {
    points: [Pixel; POINTS],
}

/// The Bernstein polynomials of degree `N - 1` at `t`.
pub fn bernstein<const N: usize>(t: f64) -> SVector<f64, N> {
    let mut terms = SVector::zeros();
    terms[0] = 1.0;
    for degree in 1..N {
        for index in (1..=degree).rev() {
            terms[index] = terms[index] * (1.0 - t) + terms[index - 1] * t;
        }
        terms[0] *= 1.0 - t;
    }
    terms
}

pub fn path_length<const D: usize>(points: &[SVector<f64, D>]) -> f64 {
    points.windows(2).map(|pair| (pair[1] - pair[0]).norm()).sum()
}

/// Takes out points that a slip of the hand put off the line.
///
/// A stray point bends the line away and back, so most of that turning goes with it. A true corner's turning stays.
pub fn drop_strays(points: &mut Vec<Pixel>) {
    const LEAST_POINTS: usize = 7;
    const MOST_STRAYS: usize = 3;
    const LEAST_SAVED_RADIANS: f64 = 1.0;
    let turning = |line: &[Pixel]| line.windows(3).map(|at| (at[1] - at[0]).angle(&(at[2] - at[1]))).sum::<f64>();
    for _ in 0..MOST_STRAYS.min(points.len() / LEAST_POINTS) {
        let savings = (1..points.len() - 1).filter_map(|index| {
            let (first, end) = (index.saturating_sub(2), points.len().min(index + 3));
            let without = [&points[first..index], &points[index + 1..end]].concat();
            let (before, after) = (turning(&points[first..end]), turning(&without));
            (before > 2.0 * after + LEAST_SAVED_RADIANS).then_some((before - after, index))
        });
        let Some((_, stray)) = savings.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        points.remove(stray);
    }
}

impl Trunk {
    pub fn from_controls<const N: usize>(controls: &[Pixel; N]) -> Self {
        let controls = SMatrix::<f64, 2, N>::from_columns(controls);
        Self { points: std::array::from_fn(|index| controls * bernstein(index as f64 / (POINTS - 1) as f64)) }
    }

    /// The least bent curve through points that lie on it, in order. `None` if they are all the same point.
    pub fn through(points: &[Pixel]) -> Option<Self> {
        const STIFFNESS: f64 = 2e-5;
        let total = Some(path_length(points)).filter(|total| total.is_normal())?;
        let mut normal = SMatrix::<f64, DRAWN_CONTROLS, DRAWN_CONTROLS>::zeros();
        let mut sums = SMatrix::<f64, DRAWN_CONTROLS, 2>::zeros();
        let mut along = 0.0;
        for (index, point) in points.iter().enumerate() {
            along += (point - points[index.saturating_sub(1)]).norm();
            // The tips decide the length, so the curve is held to them.
            let weight = if index == 0 || index + 1 == points.len() { 1e3 } else { 1.0 / points.len() as f64 };
            let terms = bernstein::<DRAWN_CONTROLS>(along / total);
            normal += terms * terms.transpose() * weight;
            sums += terms * point.transpose() * weight;
        }
        for first in 0..DRAWN_CONTROLS - 2 {
            let mut bend = SVector::<f64, DRAWN_CONTROLS>::zeros();
            bend.fixed_rows_mut::<3>(first).copy_from_slice(&[1.0, -2.0, 1.0]);
            normal += bend * bend.transpose() * STIFFNESS;
        }
        let controls = normal.cholesky()?.solve(&sums);
        Some(Self::from_controls::<DRAWN_CONTROLS>(&std::array::from_fn(|index| controls.row(index).transpose())))
    }

    pub fn reported_points(&self) -> [Pixel; REPORTED_POINTS] {
        std::array::from_fn(|index| self.points[3 * index])
    }

    pub fn tips(&self) -> [Pixel; 2] {
        [self.points[0], self.points[POINTS - 1]]
    }

    pub fn chord(&self) -> Pixel {
        self.points[POINTS - 1] - self.points[0]
    }

    /// Where the tips would be if the animal went straight on for this share of its length.
    pub fn beyond_tips(&self, share: f64) -> [Pixel; 2] {
        [(0, POINTS / 4), (POINTS - 1, POINTS - 1 - POINTS / 4)].map(|(tip, inner)| {
            let outwards = (self.points[tip] - self.points[inner]).try_normalize(0.0).unwrap_or_default();
            self.points[tip] + outwards * share * self.length()
        })
    }

    pub fn length(&self) -> f64 {
        path_length(&self.points)
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::around(self.points)
    }

    /// Of the line between the tips, clockwise from the x axis, from 0 up to 180.
    pub fn heading_degrees(&self) -> f64 {
        let chord = self.chord();
        chord.y.atan2(chord.x).to_degrees().rem_euclid(180.0)
    }

    /// `N` points at equal distances along the curve, tips included.
    pub fn evenly<const N: usize>(&self) -> [Pixel; N] {
        let mut reached = [0.0; POINTS];
        for index in 1..POINTS {
            reached[index] = reached[index - 1] + (self.points[index] - self.points[index - 1]).norm();
        }
        std::array::from_fn(|index| self.point_at(&reached, reached[POINTS - 1] * index as f64 / (N - 1) as f64))
    }

    // Inlined into the unrolled loop above, this takes LLVM many minutes to optimise.
    #[inline(never)]
    fn point_at(&self, reached: &[f64; POINTS], distance: f64) -> Pixel {
        let end = reached.partition_point(|&reached| reached < distance).clamp(1, POINTS - 1);
        let share = (distance - reached[end - 1]) / (reached[end] - reached[end - 1]).max(1e-12);
        self.points[end - 1].lerp(&self.points[end], share)
    }

    /// The mean distance from this trunk to the nearest part of another.
    pub fn distance_to(&self, other: &Self) -> f64 {
        let nearest =
            |point: &Pixel| other.points.iter().map(|other| (other - point).norm_squared()).fold(f64::MAX, f64::min);
        self.reported_points().iter().map(|point| nearest(point).sqrt()).sum::<f64>() / REPORTED_POINTS as f64
    }
}
