//! Measures things of known size. A knock that turns a lens along the baseline shows in nothing else.

use anyhow::{Result, bail, ensure};
use trepang_footage::{curves::Curve, source::Source};
use trepang_vision::{
    camera::Rig,
    geometry::{Pixel, median},
    stereo::Stereo,
};

use super::views::{self, BoardView};
use crate::{chessboard::Board, statistics::quantile};

/// A tenth of the lengths may miss: few enough that a fault at the picture's edge alone still fails.
const PASSING_SHARE: f64 = 0.9;
/// The matcher corrects no more than this.
const MOST_ROW_ERROR_PX: f64 = 3.0;

/// What one frame's known lengths measured.
pub struct Reading {
    pub name: String,
    /// Signed, as shares of the true lengths. Infinite where there was no length.
    pub errors: Vec<f64>,
    pub row_error_px: Option<f64>,
}

impl Reading {
    /// Each row and column of corners, from end to end.
    pub fn of_board(rig: &Rig, board: &Board, view: &BoardView) -> Self {
        let ([left, right], truth, columns) = (&view.corners, board.points(), board.pattern.columns);
        let points: Vec<_> = left.iter().zip(right).map(|(left, right)| rig.triangulate(*left, *right)).collect();
        let rows = (0..truth.len()).step_by(columns).map(|first| (first, first + columns - 1));
        let ends = rows.chain((0..columns).map(|first| (first, truth.len() - columns + first)));
        let error = |(from, to): (usize, usize)| {
            Some((points[to]? - points[from]?).norm() / (truth[to] - truth[from]).norm() - 1.0)
        };
        let off_row = |(point, seen): (&Option<_>, &Pixel)| Some((rig.project_right((*point)?)? - seen).norm());
        Self {
            name: view.name.clone(),
            errors: ends.map(|ends| error(ends).unwrap_or(f64::INFINITY)).collect(),
            row_error_px: median(&mut points.iter().zip(right).filter_map(off_row).collect::<Vec<_>>()),
        }
    }

    /// Scale bars drawn in the left eye, measured as `replay` would.
    pub fn of_bars(
        rig: &Rig,
        source: &mut dyn Source,
        frames: impl Iterator<Item = usize>,
        curves: &[Vec<Curve>],
        length_mm: f64,
    ) -> Result<Vec<Self>> {
        let (mut stereo, mut readings) = (Stereo::new(*rig), Vec::new());
        views::each_frame(source, rig.size, frames, |index, name, eyes| {
            let error = |bar: &Curve| {
                let measured = stereo.measure(&eyes, &bar.trunk, bar.breadth_px);
                for (flag, _) in measured.err().iter().flat_map(|why| why.flags.iter_names()) {
                    log::warn!("{name}, id {} has no length: {}", bar.id, flag.to_lowercase());
                }
                measured.map_or(f64::INFINITY, |measured| measured.length / length_mm - 1.0)
            };
            readings.push(Self {
                name: name.into(),
                errors: curves[index].iter().map(error).collect(),
                row_error_px: None,
            });
            Ok(())
        });
        ensure!(!readings.is_empty(), "no readable frame has a scale bar drawn in it");
        Ok(readings)
    }
}

/// Errors are shares of the true length.
pub struct Accuracy {
    pub lengths: usize,
    /// The median, with its sign.
    pub bias: f64,
    pub median_error: f64,
    /// Nine lengths in ten are within this.
    pub most_error: f64,
    pub row_error_px: Option<f64>,
}

impl Accuracy {
    pub fn of(readings: &[Reading]) -> Self {
        let errors = || readings.iter().flat_map(|reading| &reading.errors).copied();
        let size_at = |share| quantile(errors().map(f64::abs), share).unwrap_or(f64::INFINITY);
        Self {
            lengths: errors().count(),
            bias: quantile(errors(), 0.5).unwrap_or(f64::INFINITY),
            median_error: size_at(0.5),
            most_error: size_at(PASSING_SHARE),
            row_error_px: quantile(readings.iter().filter_map(|reading| reading.row_error_px), 0.5),
        }
    }

    pub fn within(&self, tolerance: f64) -> Result<()> {
        if let Some(rows) = self.row_error_px.filter(|rows| *rows > MOST_ROW_ERROR_PX) {
            bail!("the eyes' rows are {rows:.1} px apart, and the limit is {MOST_ROW_ERROR_PX}");
        }
        ensure!(self.most_error.is_finite(), "over a tenth of the lengths could not be measured");
        ensure!(
            self.most_error <= tolerance,
            "a tenth of the lengths are off by {:.2}% or more, and the tolerance is {:.2}%",
            100.0 * self.most_error,
            100.0 * tolerance
        );
        Ok(())
    }
}
