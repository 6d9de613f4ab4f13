//! Joins saddles into grids, a whole row at a time, so that clutter beside a board cannot join it.

use trepang_vision::geometry::Pixel;

use super::{pattern::Pattern, saddles::Saddle};
use crate::statistics::quantile;

/// How far from where it is expected a corner may lie, as a share of a square.
const REACH: f64 = 0.3;
/// Nearer than this, two saddles are one corner, or too close to be told apart.
const SMALLEST_SQUARE: f64 = 5.0;
/// A board with larger squares is found at a coarser level.
const LARGEST_SQUARE: f64 = 50.0;
/// Two corners of one board differ less than this in contrast.
const CONTRAST_RATIO: f64 = 3.0;
/// Above any board's side, and an end to a grid that curls back on itself.
const LONGEST_SIDE: usize = 64;

/// Rows of corners. Along a row and then down is clockwise, as on a page seen from the front.
#[derive(Clone)]
pub struct Grid(Vec<Vec<Saddle>>);

impl Grid {
    pub fn all_among(saddles: &[Saddle]) -> Vec<Self> {
        let mut grids: Vec<Self> = Vec::new();
        for seed in saddles {
            if !grids.iter().flat_map(|grid| grid.0.iter().flatten()).any(|corner| corner.at == seed.at) {
                let grown = Self::square_at(*seed, saddles).map(|square| square.grown(saddles));
                grids.extend(grown.filter(|grid| grid.pattern().rows >= 3));
            }
        }
        grids
    }

    pub fn pattern(&self) -> Pattern {
        let (first, second) = (self.0.len(), self.0[0].len());
        Pattern { columns: first.max(second), rows: first.min(second) }
    }

    /// Row by row along the longer side.
    pub fn corners_along(&self, diagonal: Pixel) -> Vec<Pixel> {
        let turns = std::iter::successors(Some(self.clone()), |grid| Some(grid.turned())).take(4);
        let orders = turns.filter(|grid| grid.0[0].len() >= grid.0.len());
        let along = |corners: &Vec<Pixel>| (corners[corners.len() - 1] - corners[0]).normalize().dot(&diagonal);
        orders
            .map(|grid| grid.0.iter().flatten().map(|corner| corner.at).collect())
            .max_by(|a, b| along(a).total_cmp(&along(b)))
            .unwrap_or_default()
    }

    fn square_at(seed: Saddle, saddles: &[Saddle]) -> Option<Self> {
        let is_near = |other: &&Saddle| (other.at - seed.at).amax() < LARGEST_SQUARE;
        let neighbours = || saddles.iter().filter(is_near).filter(|other| could_adjoin(&seed, other));
        let first = nearest(neighbours(), seed.at)?;
        let turn = |other: &Saddle| (first.at - seed.at).normalize().perp(&(other.at - seed.at).normalize());
        let second = nearest(neighbours().filter(|other| turn(other).abs() > 0.5), seed.at)?;
        let (across, down) = if turn(&second) > 0.0 { (first, second) } else { (second, first) };
        let far = next_to(&down, down.at + across.at - seed.at, saddles)?;
        Some(Self(vec![vec![seed, across], vec![down, far]]))
    }

    fn grown(mut self, saddles: &[Saddle]) -> Self {
        let mut closed_sides = 0;
        while closed_sides < 4 && self.0.len() < LONGEST_SIDE {
            let row = self.next_row(saddles);
            closed_sides = if row.is_some() { 0 } else { closed_sides + 1 };
            self.0.extend(row);
            self = self.turned();
        }
        self
    }

    fn next_row(&self, saddles: &[Saddle]) -> Option<Vec<Saddle>> {
        let [.., before, last] = &self.0[..] else { return None };
        let step = |column: usize| last[column].at - before[column].at;
        // Perspective and the lens change each step much as they changed the one before. The median passes over a
        // corner that a speck has shifted.
        let change = self.0.iter().rev().nth(2).map_or_else(Pixel::zeros, |third| {
            let changes = (0..last.len()).map(|column| step(column) - (before[column].at - third[column].at));
            Pixel::from_fn(|axis, _| quantile(changes.clone().map(|change| change[axis]), 0.5).unwrap_or_default())
        });
        let corner = |(column, last): (usize, &Saddle)| {
            let expected = Saddle { at: last.at + step(column) + change, polarity: -last.polarity, ..*last };
            (next_to(last, expected.at, saddles), expected)
        };
        let row: Vec<_> = last.iter().enumerate().map(corner).collect();
        // A speck may hide a saddle. Refining finds that corner from its surroundings, or refuses the board.
        let hidden = row.iter().filter(|(found, _)| found.is_none()).count();
        (4 * hidden <= row.len()).then(|| row.iter().map(|(found, expected)| found.unwrap_or(*expected)).collect())
    }

    /// By a quarter turn.
    fn turned(&self) -> Self {
        Self((0..self.0[0].len()).map(|column| self.0.iter().rev().map(|row| row[column]).collect()).collect())
    }
}

fn could_adjoin(first: &Saddle, second: &Saddle) -> bool {
    first.polarity.dot(&second.polarity) < -0.5
        && first.swing.max(second.swing) < CONTRAST_RATIO * first.swing.min(second.swing)
        && (first.at - second.at).norm_squared() > SMALLEST_SQUARE * SMALLEST_SQUARE
}

fn next_to(corner: &Saddle, expected: Pixel, saddles: &[Saddle]) -> Option<Saddle> {
    let reach = REACH * REACH * (expected - corner.at).norm_squared();
    let near = saddles.iter().filter(|other| (other.at - expected).norm_squared() < reach);
    nearest(near.filter(|other| could_adjoin(corner, other)), expected)
}

fn nearest<'a>(saddles: impl Iterator<Item = &'a Saddle>, to: Pixel) -> Option<Saddle> {
    saddles.min_by(|a, b| (a.at - to).norm_squared().total_cmp(&(b.at - to).norm_squared())).copied()
}
