//! A folder's entries, and what their names' endings say.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const IMAGE_ENDINGS: [&str; 8] = ["jpg", "jpeg", "png", "bmp", "tif", "tiff", "pgm", "ppm"];
pub const VIDEO_ENDINGS: [&str; 6] = ["mp4", "m4v", "mov", "mkv", "webm", "avi"];
const MOST_NAMES_SHOWN: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct ImageFile {
    pub name: String,
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StereoFiles {
    /// The left eye, or both side by side.
    pub first: ImageFile,
    pub right: Option<PathBuf>,
}

/// For each left image, the index of its right one.
pub type Partners = Vec<Option<usize>>;

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let ending = path.extension().unwrap_or_default();
    endings.iter().any(|known| ending.eq_ignore_ascii_case(known)) && !path.is_dir()
}

pub fn entries(folder: &Path) -> Result<Vec<ImageFile>> {
    let mut found = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot open the folder {}", folder.display()))? {
        let entry = entry?;
        found.push(ImageFile { name: entry.file_name().to_string_lossy().into_owned(), path: entry.path() });
    }
    found.retain(|file| !file.name.starts_with('.'));
    found.sort_by(|a, b| natord::compare_ignore_case(&a.name, &b.name).then_with(|| a.name.cmp(&b.name)));
    Ok(found)
}

pub fn is_image(entry: &ImageFile) -> bool {
    has_image_ending(&entry.path)
}

pub fn has_image_ending(path: &Path) -> bool {
    has_ending(path, &IMAGE_ENDINGS)
}

pub fn subfolders(entries: &[ImageFile]) -> Vec<ImageFile> {
    entries.iter().filter(|entry| entry.path.is_dir()).cloned().collect()
}

/// The first few names, for a message.
pub fn some_names(entries: &[ImageFile]) -> String {
    let names: Vec<_> = entries.iter().take(MOST_NAMES_SHOWN).map(|entry| entry.name.as_str()).collect();
    match entries.len() {
        0 => "nothing".to_owned(),
        1..=MOST_NAMES_SHOWN => names.join(", "),
        count => format!("{} and {} more", names.join(", "), count - MOST_NAMES_SHOWN),
    }
}
