//! `trepang check`

use std::{
    fmt::{self, Display},
    path::PathBuf,
};

use anyhow::{Context, Result};
use indicatif::ProgressIterator;
use serde::Serialize;
use trepang_desk::{
    calibration::{
        check::{Accuracy, Reading},
        views,
    },
    chessboard::{Board, Pattern},
};
use trepang_footage::{
    curves, recording,
    source::{Preview, Source},
};
use trepang_vision::{camera::Rig, optics::Optics};

use crate::{calibrate::positive, calibration::CalibrationOptions, output, records::rounded, terminal};

/// Pass or fail a calibration by measuring a chessboard or a scale bar of known size
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  trepang check boards --calib calibration.json --board 9x6 --square 25\n  \
                  trepang check dive --calib calibration.json --curves bar.json --length 500",
    group = clap::ArgGroup::new("target").required(true).args(["board", "curves"])
)]
pub struct Check {
    /// Stereo frames, in any form that `replay` takes
    input: PathBuf,
    #[command(flatten)]
    calibration: CalibrationOptions,
    /// The board's inner corners, where four squares meet
    #[arg(long, value_name = "COLUMNSxROWS", requires = "square")]
    board: Option<Pattern>,
    /// The side of one square
    #[arg(long, value_name = "MM", value_parser = positive, conflicts_with = "curves")]
    square: Option<f64>,
    /// The scale bar, drawn from end to end in a curves file
    #[arg(long, value_name = "FILE", requires = "length")]
    curves: Option<PathBuf>,
    /// The scale bar's true length
    #[arg(long, value_name = "MM", value_parser = positive, conflicts_with = "board")]
    length: Option<f64>,
    /// To pass, nine lengths in ten must be within this
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = positive)]
    tolerance: f64,
    /// The frames were taken in air, so a flat port bends no rays
    #[arg(long)]
    in_air: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let (calibration, optics) = self.calibration.read()?;
        let (mut source, _) = recording::open_any(&self.input)?;
        let eye = Preview::of(&mut *source, |eye| calibration.calibration.rig(eye).is_ok())?.eye;
        let rig = calibration.rig(eye, Some(optics))?.behind(if self.in_air { Optics::AsCalibrated } else { optics });
        let readings = self.measure(&rig, &mut *source)?;
        let accuracy = Accuracy::of(&readings);
        let verdict = accuracy.within(self.tolerance / 100.0);
        let mut records = readings
            .chunks(1)
            .map(|one| CheckRecord::Reading { frame: &one[0].name, errors: Errors::new(&Accuracy::of(one)) });
        let printed = records.try_for_each(|record| output::record(self.json, &record)).and_then(|()| {
            output::record(self.json, &CheckRecord::Check { passed: verdict.is_ok(), errors: Errors::new(&accuracy) })
        });
        // A failure must reach the exit code even if nothing reads the output.
        verdict.context("the calibration fails").and(printed)
    }

    fn measure(&self, rig: &Rig, source: &mut dyn Source) -> Result<Vec<Reading>> {
        let names = source.names();
        if let Some((pattern, square_mm)) = self.board.zip(self.square) {
            let frames = views::spread(names.len());
            let progress = terminal::progress(frames.len());
            let views = views::gather(source, rig.size, frames.progress_with(progress), pattern)?;
            return Ok(views.iter().map(|view| Reading::of_board(rig, &Board { pattern, square_mm }, view)).collect());
        }
        let (path, length) = self.curves.as_ref().zip(self.length).context("give --board or --curves")?;
        let curves = curves::read(path, &names)?;
        let frames: Vec<_> = (0..names.len()).filter(|index| !curves[*index].is_empty()).collect();
        let progress = terminal::progress(frames.len());
        Reading::of_bars(rig, source, frames.into_iter().progress_with(progress), &curves, length)
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum CheckRecord<'a> {
    Reading {
        frame: &'a str,
        #[serde(flatten)]
        errors: Errors,
    },
    Check {
        passed: bool,
        #[serde(flatten)]
        errors: Errors,
    },
}

/// As shares of the true length.
#[derive(Serialize)]
struct Errors {
    lengths: usize,
    bias: Option<f64>,
    median_error: Option<f64>,
    p90_error: Option<f64>,
    row_error_px: Option<f64>,
}

impl Errors {
    fn new(accuracy: &Accuracy) -> Self {
        let share = |error: f64| error.is_finite().then(|| rounded(error, 5));
        Self {
            lengths: accuracy.lengths,
            bias: share(accuracy.bias),
            median_error: share(accuracy.median_error),
            p90_error: share(accuracy.most_error),
            row_error_px: accuracy.row_error_px.map(|error| rounded(error, 2)),
        }
    }
}

impl Display for CheckRecord<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (subject, errors) = match self {
            Self::Reading { frame, errors } => (*frame, errors),
            Self::Check { passed, errors } => (if *passed { "PASS" } else { "FAIL" }, errors),
        };
        let Some(bias) = errors.bias else { return write!(out, "{subject}: not measured") };
        write!(out, "{subject}: lengths read {:+.2}%", 100.0 * bias)?;
        if let Some(error) = errors.p90_error.filter(|_| errors.lengths > 1) {
            write!(out, ", and 90% of {} are within {:.2}%", errors.lengths, 100.0 * error)?;
        }
        errors.row_error_px.map_or(Ok(()), |error| write!(out, "; row error {error:.2} px"))
    }
}
