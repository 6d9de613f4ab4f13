//! The options that name a calibration, for every command that takes one.

use std::path::PathBuf;

use anyhow::Result;
use trepang_service::calibration::CalibrationFile;
use trepang_vision::{
    calibration::{CalibrationError, Unit},
    optics::Optics,
};

#[derive(clap::Args)]
pub struct CalibrationOptions {
    /// A file from Trepang, ZED, OpenCV, Kalibr or Middlebury, or a folder that holds one, or an OpenCV or ROS pair
    #[arg(long, value_name = "PATH")]
    calib: PathBuf,
    #[command(flatten)]
    unit: UnitOption,
    /// `as-calibrated` (calibrated in water, a dome, or used in air), or
    /// `flat-port[:GAP_MM,GLASS_MM[,WATER_INDEX[,GLASS_INDEX]]]` (calibrated in air, used behind a flat port).
    /// Needed unless the calibration is Trepang's own
    #[arg(long)]
    optics: Option<Optics>,
}

#[derive(clap::Args)]
pub struct UnitOption {
    /// The unit of T in OpenCV's files: mm, cm, m, in, or the side of a chessboard square, such as 24.5mm
    #[arg(long)]
    pub unit: Option<Unit>,
}

impl CalibrationOptions {
    pub fn read(&self) -> Result<(CalibrationFile, Optics)> {
        let file = CalibrationFile::read(&self.calib, self.unit.unit)?;
        let optics = file.optics(self.optics)?;
        Ok((file, optics))
    }
}

/// Only the file can tell whether `--unit` and `--optics` are needed, so clap cannot require them.
pub fn lacks_argument(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(CalibrationError::NoUnit { .. } | CalibrationError::NoOptics))
}
