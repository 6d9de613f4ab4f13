//! The options that name a calibration, for every command that takes one.

use std::{fmt, path::PathBuf};

use anyhow::{Context, Result};
use trepang_footage::{
    calibration::{CalibrationError, CalibrationFile, Unit},
    recording::Settings,
};
use trepang_vision::{camera::Rig, optics::Optics};

#[derive(clap::Args)]
pub struct CalibrationOptions {
    /// A file from Trepang, ZED, OAK, OpenCV, VIAME, MATLAB, Kalibr or Middlebury, or a folder that holds one
    /// calibration, such as OpenCV's or ROS's several files. Needed unless a recording is replayed
    #[arg(long, value_name = "PATH")]
    pub calib: Option<PathBuf>,
    #[command(flatten)]
    unit: UnitOption,
    /// `as-calibrated` (calibrated in water, a dome, or used in air), or
    /// `flat-port[:GAP_MM,GLASS_MM[,WATER_INDEX[,GLASS_INDEX]]]` (calibrated in air, used behind a flat port).
    /// Needed unless the calibration is Trepang's own or a recording's
    #[arg(long)]
    optics: Option<Optics>,
}

#[derive(clap::Args)]
pub struct UnitOption {
    /// The unit of T in OpenCV's, VIAME's and MATLAB's files: mm, cm, m, in, or the side of a chessboard square, such as 24.5mm
    #[arg(long)]
    pub unit: Option<Unit>,
}

#[derive(Debug)]
struct NoCalibration;

impl fmt::Display for NoCalibration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("give the camera's calibration with --calib")
    }
}

impl CalibrationOptions {
    fn file(&self) -> Result<CalibrationFile> {
        CalibrationFile::read(self.calib.as_ref().context(NoCalibration)?, self.unit.unit)
    }

    pub fn read(&self) -> Result<(CalibrationFile, Optics)> {
        let file = self.file()?;
        let optics = file.optics(self.optics)?;
        Ok((file, optics))
    }

    /// A recording's own calibration and optics, less whichever was given in their place.
    pub fn rig_for(&self, recorded: &Settings) -> Result<Rig> {
        let rig = recorded.rig()?;
        if self.calib.is_none() {
            return Ok(rig.behind(self.optics.unwrap_or(rig.left.optics)));
        }
        let file = self.file()?;
        file.rig(rig.size, self.optics.or(file.calibration.optics).or(Some(rig.left.optics)))
    }
}

/// Only the files can tell whether `--calib`, `--unit` and `--optics` are needed, so clap cannot require them.
pub fn lacks_argument(error: &anyhow::Error) -> bool {
    error.is::<NoCalibration>()
        || matches!(error.downcast_ref(), Some(CalibrationError::NoUnit { .. } | CalibrationError::NoOptics))
}
