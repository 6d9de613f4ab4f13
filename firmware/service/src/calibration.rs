//! Finds and reads a calibration on disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use trepang_vision::{
    calibration::{Calibration, CalibrationError, Part, Unit},
    camera::Rig,
    geometry::Size,
    optics::Optics,
};

use crate::{folder, text};

const ENDINGS: [&str; 5] = ["conf", "yml", "yaml", "xml", "json"];
const MOST_MEGABYTES: u64 = 1;

pub struct CalibrationFile {
    path: PathBuf,
    pub calibration: Calibration,
}

impl CalibrationFile {
    /// `path` is the file, or a folder with just one calibration in it, which may be a pair of files.
    pub fn read(path: &Path, unit: Option<Unit>) -> Result<Self> {
        let read_file = || Ok(Calibration::join(&[Part::recognise(&text::read(path, MOST_MEGABYTES)?)?], unit)?);
        let calibration = if path.is_dir() { read_folder(path, unit) } else { read_file() };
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

/// Other files, such as curves or one camera's calibration, are passed over, and named only if something is missing.
fn read_folder(path: &Path, unit: Option<Unit>) -> Result<Calibration> {
    let mut files = folder::entries(path)?;
    files.retain(|file| folder::has_ending(&file.path, &ENDINGS) || file.name.eq_ignore_ascii_case("calib.txt"));
    ensure!(!files.is_empty(), "the folder holds no calib.txt and no file that ends in {}", ENDINGS.join(", "));
    let texts: Vec<_> = files.iter().map(|file| text::read(&file.path, MOST_MEGABYTES)).collect();
    let (mut parts, mut found, mut passed_over) = (Vec::new(), Vec::new(), Vec::new());
    for (file, text) in files.iter().zip(&texts) {
        let text = text.as_ref().map_err(ToString::to_string);
        match text.and_then(|text| Part::recognise(text).map_err(|cause| cause.to_string())) {
            Ok(part) => {
                found.push(file.name.clone());
                parts.push(part);
            }
            Err(cause) => passed_over.push(format!("{} (passed over: {cause})", file.name)),
        }
    }
    let joined = Calibration::join(&parts, unit);
    if matches!(joined, Err(CalibrationError::UnknownDialect | CalibrationError::Half(_))) {
        found.append(&mut passed_over);
    }
    joined.with_context(|| format!("found {:.1000}", found.join(", ")))
}
