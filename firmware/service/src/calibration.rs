//! Finds and reads a calibration on disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use trepang_vision::{calibration::Calibration, camera::Rig, geometry::Size, optics::Optics};

use crate::text;

pub struct CalibrationFile {
    path: PathBuf,
    pub calibration: Calibration,
}

impl CalibrationFile {
    /// `path` is the file, or a folder with just one in it.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let path = if path.is_dir() { only_calibration_in(path)? } else { path.to_owned() };
            anyhow::Ok(Self { calibration: Calibration::parse(&text::read(&path, 1)?)?, path })
        };
        read().with_context(|| format!("cannot read the calibration {}", path.display()))
    }

    pub fn rig(&self, eye: Size, optics: Optics) -> Result<Rig> {
        let rig =
            self.calibration.rig(eye).with_context(|| format!("cannot use the calibration {}", self.path.display()))?;
        Ok(rig.behind(optics))
    }
}

fn only_calibration_in(folder: &Path) -> Result<PathBuf> {
    let mut found = Vec::new();
    for entry in folder.read_dir()? {
        let name = entry?.file_name();
        let lower = name.to_string_lossy().to_lowercase();
        if lower == "calib.txt" || lower.ends_with(".conf") && !lower.starts_with('.') {
            found.push(folder.join(name));
        }
    }
    match &found[..] {
        [only] => Ok(only.clone()),
        [] => bail!("the folder holds no .conf or calib.txt"),
        several => bail!("the folder holds {} calibrations; name one", several.len()),
    }
}
