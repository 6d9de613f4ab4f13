//! `trepang calibrate`

use std::{
    fmt::{self, Display},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use serde::Serialize;
use trepang_desk::{
    calibration::{Calibrated, views},
    chessboard::{Board, Pattern},
};
use trepang_footage::{recording, source::Preview};
use trepang_vision::optics::Optics;

use crate::{output, records::rounded, terminal};

/// Calibrate a stereo camera from pairs that show a chessboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang calibrate boards --board 9x6 --square 25 --optics as-calibrated")]
pub struct Calibrate {
    /// Stereo frames, in any form that `replay` takes
    input: PathBuf,
    /// The board's inner corners, where four squares meet
    #[arg(long, value_name = "COLUMNSxROWS")]
    board: Pattern,
    /// The side of one square
    #[arg(long, value_name = "MM", value_parser = positive)]
    square: f64,
    /// `as-calibrated` (the pairs were taken as the camera will be used), or
    /// `flat-port[:GAP_MM,GLASS_MM[,WATER_INDEX[,GLASS_INDEX]]]` (taken in air, for use behind a flat port)
    #[arg(long, value_parser = optics_text)]
    optics: String,
    /// The calibration to write; its picture goes beside it
    #[arg(long, value_name = "FILE", default_value = "calibration.json")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (1e-6..1e6).contains(number)).ok_or("expected a positive number, such as 24.5")
}

fn optics_text(text: &str) -> Result<String, String> {
    text.parse::<Optics>().map(|_| text.to_owned())
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        self.spare_existing()?;
        let board = Board { pattern: self.board, square_mm: self.square };
        let (mut source, _) = recording::open_any(&self.input)?;
        let (eye, frames) = (Preview::of(&mut *source, |_| false)?.eye, views::spread(source.names().len()));
        let progress = terminal::progress(frames.len());
        let views = views::gather(&mut *source, eye, frames.progress_with(progress), board.pattern)?;
        log::info!("fitting {} pairs", views.len());
        let calibrated = Calibrated::from_views(&views, &board, eye, &self.optics)?;
        let trust = calibrated.trust();
        let picture = self.out.with_extension(if trust.is_ok() { "fit.svg" } else { "refused.svg" });
        output::file(&picture, &calibrated.picture)?;
        trust.with_context(|| format!("no calibration was written (see {})", picture.display()))?;
        self.spare_existing()?;
        output::file(&self.out, &calibrated.file)?;
        output::record(self.json, &CalibratedRecord::new(&calibrated, &self.out, &picture))
    }

    fn spare_existing(&self) -> Result<()> {
        let exists = fs::symlink_metadata(&self.out).is_ok();
        ensure!(self.force || !exists, "{} exists: choose another --out, or give --force", self.out.display());
        Ok(())
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "calibration")]
struct CalibratedRecord {
    baseline_mm: f64,
    focal_px: f64,
    pairs: usize,
    rms_px: f64,
    coverage: f64,
    unused_median_error: f64,
    file: String,
    picture: String,
}

impl CalibratedRecord {
    fn new(calibrated: &Calibrated, file: &Path, picture: &Path) -> Self {
        Self {
            baseline_mm: rounded(calibrated.rig.baseline(), 2),
            focal_px: rounded(calibrated.rig.left.focal.x, 2),
            pairs: calibrated.views,
            rms_px: rounded(calibrated.rms_px, 3),
            coverage: rounded(calibrated.coverage, 3),
            unused_median_error: rounded(calibrated.unused.median_error, 5),
            file: file.display().to_string(),
            picture: picture.display().to_string(),
        }
    }
}

impl Display for CalibratedRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { baseline_mm, focal_px, pairs, rms_px, file, picture, .. } = self;
        writeln!(out, "baseline {baseline_mm:.1} mm, focal length {focal_px:.1} px")?;
        writeln!(out, "{pairs} pairs cover {:.0}% of the picture and fit to {rms_px:.2} px", 100.0 * self.coverage)?;
        writeln!(out, "lengths on unused pairs are off by {:.2}% at the median", 100.0 * self.unused_median_error)?;
        write!(out, "wrote {file} and {picture}")
    }
}
