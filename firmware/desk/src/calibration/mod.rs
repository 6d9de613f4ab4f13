//! Calibrates a stereo pair from views of a chessboard, and judges whether the result can be trusted.

pub mod check;
mod coverage;
mod file;
mod fit;
mod picture;
mod start;
pub mod views;

use anyhow::{Context, Result, ensure};
use check::{Accuracy, Reading};
use fit::{Fit, rms};
use trepang_footage::calibration::Calibration;
use trepang_vision::{camera::Rig, geometry::Size};
use views::BoardView;

use crate::{chessboard::Board, statistics::quantile};

const FEWEST_VIEWS: usize = 6;
/// More add time, and no accuracy.
const MOST_VIEWS: usize = 60;
/// A board that moved less than this share of the picture's width tells nothing new.
const LEAST_MOVE: f64 = 0.01;
/// A view is left out if its residual is this many times the median, and over [`HARMLESS_RMS_PX`].
const OUTLIER_RATIO: f64 = 3.0;
const HARMLESS_RMS_PX: f64 = 0.4;
/// For eyes up to 1280 pixels wide, and more in proportion.
const MOST_RMS_PX: f64 = 1.0;
const LEAST_TILT_DEGREES: f64 = 20.0;
const MOST_FOCAL_SIGMA: f64 = 0.01;
const LEAST_COVERAGE: f64 = 0.35;
const GOOD_COVERAGE: f64 = 0.7;
const GOOD_REACH: f64 = 0.75;
const MOST_UNUSED_ERROR: f64 = 0.01;
const FOLDS: usize = 5;

/// A calibration, and the evidence for it.
pub struct Calibrated {
    pub rig: Rig,
    /// OpenCV's FileStorage JSON.
    pub file: String,
    /// SVG.
    pub picture: String,
    pub views: usize,
    pub rms_px: f64,
    /// The lesser of the two eyes' shares.
    pub coverage: f64,
    /// Of each view's board, by a calibration made without that view.
    pub unused: Accuracy,
    outliers: usize,
    reach: f64,
    tilt_degrees: f64,
    focal_sigma: f64,
}

impl Calibrated {
    /// The corners are fitted as they were seen. `optics` says what will lie before the lenses later.
    pub fn from_views(views: &[BoardView], board: &Board, eye: Size, optics: &str) -> Result<Self> {
        let (views, points) = (distinct(views, eye), board.points());
        ensure!(
            views.len() >= FEWEST_VIEWS,
            "both eyes see the board in only {} different positions; {FEWEST_VIEWS} are needed, and 20 are better",
            views.len()
        );
        let fit = without_outliers(Fit::new(&views, &points, eye).context("the corners do not lie on a flat board")?);
        let (rig, count, rms_px) = (fit.rig(), fit.views.len(), rms(&fit.residuals().concat()));
        let tilts =
            (0..count * count).map(|pair| fit.board_normal(pair / count).angle(&fit.board_normal(pair % count)));
        Ok(Self {
            rig,
            file: file::text(&fit, optics),
            picture: picture::draw(&fit)?,
            views: count,
            rms_px,
            coverage: coverage::share(&fit.views, 0, eye).min(coverage::share(&fit.views, 1, eye)),
            unused: on_unused_views(&fit, board),
            outliers: views.len() - count,
            reach: coverage::reach(&fit.views, 0, &rig).min(coverage::reach(&fit.views, 1, &rig)),
            tilt_degrees: tilts.fold(0.0, f64::max).to_degrees(),
            focal_sigma: fit.focal_sigma(rms_px),
        })
    }

    /// Fails with the cause, and what to do about it. Causes come before the symptoms that they would bring.
    pub fn trust(&self) -> Result<()> {
        const STEADY: &str = "hold a flat, stiff board still, with both eyes exposed at one moment and focus fixed";
        const TILT: &str = "bring the board nearer, and tilt it by about 30 degrees to each side, up and down";
        let Self { rig, views, outliers, rms_px, tilt_degrees, .. } = self;
        let (baseline, coverage) = (rig.baseline(), 100.0 * self.coverage);
        ensure!(
            *views >= FEWEST_VIEWS && 2 * outliers <= *views,
            "{outliers} of {} pairs disagree with the rest: {STEADY}",
            views + outliers
        );
        ensure!(
            *rms_px <= MOST_RMS_PX * (rig.size.width as f64 / 1280.0).max(1.0),
            "the corners lie {rms_px:.1} px from the best fit: {STEADY}"
        );
        ensure!(
            (5.0..=5000.0).contains(&baseline),
            "the eyes come out {baseline:.1} mm apart: --square must be in millimetres, and the eyes must differ"
        );
        ensure!(!rig.is_reversed(), "the eyes are exchanged: the right one's pictures are named left");
        ensure!(
            *tilt_degrees >= LEAST_TILT_DEGREES,
            "the board's tilt varies by only {tilt_degrees:.0} degrees: {TILT}"
        );
        ensure!(
            self.coverage >= LEAST_COVERAGE,
            "the board covers only {coverage:.0}% of the picture: take it to the edges and corners too"
        );
        ensure!(
            self.focal_sigma <= MOST_FOCAL_SIGMA,
            "the focal length is uncertain by {:.1}%: {TILT}",
            100.0 * self.focal_sigma
        );
        ensure!(
            self.unused.median_error <= MOST_UNUSED_ERROR,
            "the board's own lengths are off by {:.1}% on unused pairs: check that its squares are square, and {STEADY}",
            100.0 * self.unused.median_error
        );
        // What the other commands would refuse must not be written.
        Calibration::parse(&self.file)?.rig(rig.size)?;
        if self.coverage < GOOD_COVERAGE {
            log::warn!("the board covers {coverage:.0}% of the picture; lengths in the rest are less sure");
        }
        if self.reach < GOOD_REACH {
            log::warn!(
                "the board stayed far from the picture's corners; with a wide lens, lengths there may be far off"
            );
        }
        Ok(())
    }
}

/// Repeats would pass for independent evidence.
fn distinct(views: &[BoardView], eye: Size) -> Vec<&BoardView> {
    let mut kept: Vec<&BoardView> = Vec::new();
    for view in views {
        let moved = |other: &&BoardView| {
            let moves: Vec<_> = view.corners[0].iter().zip(&other.corners[0]).map(|(now, then)| now - then).collect();
            rms(&moves) > LEAST_MOVE * eye.width as f64
        };
        if kept.iter().all(moved) {
            kept.push(view);
        }
    }
    views::evenly(kept.len(), MOST_VIEWS).map(|index| kept[index]).collect()
}

/// One at a time, since the worst view drags the others' residuals up with it.
fn without_outliers(mut fit: Fit) -> Fit {
    while fit.views.len() >= FEWEST_VIEWS {
        let errors: Vec<_> = fit.residuals().iter().map(|residuals| rms(residuals)).collect();
        let limit = (OUTLIER_RATIO * quantile(errors.iter().copied(), 0.5).unwrap_or_default()).max(HARMLESS_RMS_PX);
        let worst = errors.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
        let Some((worst, error)) = worst.filter(|(_, error)| **error > limit) else { break };
        log::warn!("left out {}: its corners lie {error:.1} px from the fit", fit.views[worst].name);
        fit = fit.without(|view| view == worst);
    }
    fit
}

fn on_unused_views(fit: &Fit, board: &Board) -> Accuracy {
    let fold = |first: usize| {
        let rig = fit.without(|view| view % FOLDS == first).rig();
        fit.views.iter().skip(first).step_by(FOLDS).map(move |view| Reading::of_board(&rig, board, view))
    };
    Accuracy::of(&(0..FOLDS).flat_map(fold).collect::<Vec<_>>())
}
