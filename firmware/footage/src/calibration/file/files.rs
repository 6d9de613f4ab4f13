//! Reads a calibration from its file, or from the files of a folder.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::{mat, npz};
use crate::{
    calibration::{Array, Calibration, CalibrationError, Part, Unit},
    folder::{self, ImageFile, sides},
    text,
};

const TEXT_ENDINGS: [&str; 5] = ["conf", "yml", "yaml", "xml", "json"];
const BINARY_ENDINGS: [&str; 2] = ["npz", "mat"];
const SEAGIS_ENDINGS: [&str; 3] = ["cam", "camcal", "ptscal"];
const MOST_TEXT_MEGABYTES: u64 = 1;

enum Contents {
    Text(String),
    Arrays(Vec<Array>),
}

impl Contents {
    fn read(path: &Path) -> Result<Self> {
        ensure!(
            !folder::has_ending(path, &SEAGIS_ENDINGS),
            "it is from SeaGIS's CAL, whose format is not published and whose lens model is not OpenCV's. \
             Film a chessboard with the rig in water, and run `trepang calibrate` on those frames"
        );
        if folder::has_ending(path, &["npz"]) {
            npz::arrays(path).map(Self::Arrays)
        } else if folder::has_ending(path, &["mat"]) {
            mat::arrays(path).map(Self::Arrays)
        } else {
            text::read(path, MOST_TEXT_MEGABYTES).map(Self::Text)
        }
    }

    fn recognise(&self) -> Result<Part<'_>, CalibrationError> {
        match self {
            Self::Text(text) => Part::recognise(text),
            Self::Arrays(arrays) => Part::of_arrays(arrays),
        }
    }
}

pub fn read_file(path: &Path, unit: Option<Unit>) -> Result<Calibration> {
    Ok(Calibration::join(&[Contents::read(path)?.recognise()?], unit)?)
}

/// Other files, such as curves, are passed over, and named only if something is missing.
pub fn read_folder(path: &Path, unit: Option<Unit>) -> Result<Calibration> {
    let files = candidates(path)?;
    let contents: Vec<_> = files.iter().map(|file| Contents::read(&file.path)).collect();
    let mut parts = Vec::new();
    let mut reserves = Vec::new();
    let mut passed_over = Vec::new();
    for (ImageFile { name, .. }, contents) in files.iter().zip(&contents) {
        let contents = contents.as_ref().map_err(|cause| anyhow!("{cause:#}"));
        let is_binary = matches!(contents, Ok(Contents::Arrays(_)));
        match contents.and_then(|contents| Ok(contents.recognise()?)) {
            Ok(mut part) => {
                part.name = name;
                let list = if is_binary || part.is_from_oak() { &mut reserves } else { &mut parts };
                list.push(part);
            }
            Err(cause) => passed_over.push(format!("{name} (passed over: {cause})")),
        }
    }
    // A binary file beside a whole calibration is mostly a copy of it, and an OAK's factory file is what it replaces.
    let mut joined = join(&mut parts, unit);
    if joined.as_ref().is_err_and(CalibrationError::is_incomplete) {
        parts.append(&mut reserves);
        joined = join(&mut parts, unit);
    }
    if joined.is_ok() && !reserves.is_empty() {
        log::warn!("using {}, not {}; name that file to use it", listed(&parts), listed(&reserves));
    }
    let mut found: Vec<_> = parts.iter().map(|part| part.name.to_owned()).collect();
    if joined.as_ref().is_err_and(CalibrationError::is_incomplete) {
        found.append(&mut passed_over);
    }
    joined.with_context(|| format!("found {:.2000}", found.join(", ")))
}

fn candidates(path: &Path) -> Result<Vec<ImageFile>> {
    let endings = [&TEXT_ENDINGS[..], &BINARY_ENDINGS].concat();
    let is_candidate = |file: &ImageFile| {
        folder::has_ending(&file.path, &endings)
            || folder::has_ending(&file.path, &SEAGIS_ENDINGS)
            || file.name.eq_ignore_ascii_case("calib.txt")
    };
    let (files, others): (Vec<_>, Vec<_>) = folder::entries(path)?.into_iter().partition(is_candidate);
    ensure!(
        !files.is_empty(),
        "the folder holds no calib.txt and no file that ends in {}; it holds {}",
        endings.join(", "),
        folder::some_names(&others)
    );
    Ok(files)
}

fn join(parts: &mut [Part], unit: Option<Unit>) -> Result<Calibration, CalibrationError> {
    let stems: Vec<_> = parts.iter().map(|part| sides::stem(part.name)).collect();
    let numbered = sides::numbered_pair(&stems);
    for (part, stem) in parts.iter_mut().zip(stems) {
        part.side = sides::split(stem).side.or(numbered.as_ref().and_then(|pair| pair.split(stem).side));
    }
    Calibration::join(parts, unit)
}

fn listed(parts: &[Part]) -> String {
    parts.iter().map(|part| part.name).collect::<Vec<_>>().join(", ")
}
