//! Finds and reads a calibration on disk.

mod binary;
mod files;
mod mat;
mod npz;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use trepang_vision::{camera::Rig, geometry::Size, optics::Optics};

use crate::calibration::{Calibration, Unit};

pub struct CalibrationFile {
    path: PathBuf,
    pub calibration: Calibration,
}

impl CalibrationFile {
    /// `path` is the file, or a folder with just one calibration in it, which may be several files.
    pub fn read(path: &Path, unit: Option<Unit>) -> Result<Self> {
        let calibration = if path.is_dir() { files::read_folder(path, unit) } else { files::read_file(path, unit) };
        let calibration = calibration.with_context(|| format!("cannot read the calibration {}", path.display()))?;
        if calibration.exchanged {
            log::warn!(
                "the eyes were exchanged when {} was made: its second camera is on the left, so it is the left eye",
                path.display()
            );
        }
        Ok(Self { path: path.to_owned(), calibration })
    }

    pub fn rig(&self, eye: Size, optics: Option<Optics>) -> Result<Rig> {
        let rig = self.bare_rig(eye)?;
        if !self.calibration.states_size {
            log::warn!("{} states no picture size, and is taken to be for {eye}", self.path.display());
        }
        Ok(rig.behind(self.optics(optics)?))
    }

    /// As it was calibrated, whatever it is used behind.
    pub fn bare_rig(&self, eye: Size) -> Result<Rig> {
        self.calibration.rig(eye).with_context(|| self.unusable())
    }

    pub fn optics(&self, given: Option<Optics>) -> Result<Optics> {
        self.calibration.choose_optics(given).with_context(|| self.unusable())
    }

    fn unusable(&self) -> String {
        format!("cannot use the calibration {}", self.path.display())
    }
}
