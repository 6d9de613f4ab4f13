//! Finds a whole chessboard's inner corners.

mod grey;
mod grid;
mod pattern;
mod refine;
mod saddles;

use grey::Grey;
use grid::Grid;
pub use pattern::Pattern;
use trepang_vision::{
    geometry::{Pixel, Point},
    image::Plane,
};

/// A smaller picture cannot hold a board whose squares can be told apart.
const SMALLEST_SIDE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Board {
    pub pattern: Pattern,
    pub square_mm: f64,
}

impl Board {
    /// Row by row, about the board's middle.
    pub fn points(&self) -> Vec<Point> {
        let Pattern { columns, rows } = self.pattern;
        let place = |index: usize, count: usize| (index as f64 - (count - 1) as f64 / 2.0) * self.square_mm;
        let point = |index| Point::new(place(index % columns, columns), place(index / columns, rows), 0.0);
        (0..self.pattern.corners()).map(point).collect()
    }
}

/// The corners row by row, or else the largest other grid that was seen.
///
/// A board looks the same upside down, so the first corner is the one from which the last lies most along `diagonal`.
pub fn find(plane: &Plane, pattern: Pattern, diagonal: Pixel) -> Result<Vec<Pixel>, Pattern> {
    let mut levels = vec![Grey::of(plane).blurred()];
    while let Some(last) = levels.last().filter(|last| last.size.width.min(last.size.height) >= 2 * SMALLEST_SIDE) {
        levels.push(last.halved().blurred());
    }
    let mut largest = Pattern::default();
    // Coarse levels come first: they are quick, and blur and specks vanish in them.
    for (level, grey) in levels.iter().enumerate().rev() {
        for grid in Grid::all_among(&saddles::find(&grey.blurred())) {
            if grid.pattern() == pattern {
                let corners: Vec<_> =
                    grid.corners_along(diagonal).iter().map(|at| at * f64::from(1 << level)).collect();
                if let Some(corners) = refine::corners(&levels[0], &corners, pattern) {
                    return Ok(corners);
                }
            }
            largest = std::cmp::max_by_key(largest, grid.pattern(), |pattern| pattern.corners());
        }
    }
    Err(largest)
}
