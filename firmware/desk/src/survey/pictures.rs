//! The `pictures` folder: one picture an animal, named by its contents, so that none ever replaces another.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use trepang_footage::{recording::Identity, safekeeping::OutputFolder};

use super::{Animal, PAGE, PICTURES};

/// How a picture begins inside the report.
pub const EMBEDDED: &str = "data:image/jpeg;base64,";

fn ending(jpeg: &[u8]) -> String {
    format!("{:.8}.jpg", Identity::new("", jpeg).sha256)
}

/// Gives the picture's name.
pub fn save(folder: &OutputFolder, track: u32, jpeg: &[u8]) -> Result<String> {
    let name = format!("{track}-{}", ending(jpeg));
    folder.save(Path::new(PICTURES).join(&name), jpeg)?;
    Ok(name)
}

/// From the survey's folder. A name in `survey.json` cannot lead out of `pictures`.
pub fn path(animal: &Animal) -> Option<PathBuf> {
    Some(Path::new(PICTURES).join(Path::new(animal.picture.as_ref()?).file_name()?))
}

/// An earlier survey takes its pictures with it, and leaves those that the new one shares.
pub fn set_aside(folder: &OutputFolder, earlier: &[Animal], new: &[Animal]) -> Result<()> {
    let shared: HashSet<_> = new.iter().filter_map(path).collect();
    let leaving: HashSet<_> = earlier.iter().filter_map(path).collect();
    for path in leaving {
        if shared.contains(&path) { folder.copy_aside(path)? } else { folder.set_aside(path)? }
    }
    Ok(())
}

/// Takes missing pictures back from the report, which may hold the only copy and is about to be replaced.
pub fn restore(folder: &OutputFolder, animals: &[Animal]) -> Result<()> {
    let mut missing: Vec<_> = animals.iter().filter_map(path).filter(|path| !folder.join(path).exists()).collect();
    let were_missing = missing.len();
    if were_missing == 0 {
        return Ok(());
    }
    if let Ok(page) = File::open(folder.join(PAGE)) {
        for line in BufReader::new(page).lines().map_while(Result::ok) {
            let Some(jpeg) = embedded_in(&line) else { continue };
            let ending = ending(&jpeg);
            for path in missing.extract_if(.., |path| path.to_string_lossy().ends_with(&ending)) {
                folder.save(path, &jpeg)?;
            }
        }
    }
    log::warn!(
        "{were_missing} pictures were missing from {}, and {} of them are restored from {PAGE}",
        folder.join(PICTURES).display(),
        were_missing - missing.len()
    );
    Ok(())
}

/// The report has a line for each animal.
fn embedded_in(line: &str) -> Option<Vec<u8>> {
    let (_, rest) = line.split_once(&format!("src=\"{EMBEDDED}"))?;
    let (encoded, _) = rest.split_once('"')?;
    BASE64_STANDARD.decode(encoded).ok()
}
