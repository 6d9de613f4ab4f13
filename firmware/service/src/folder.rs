//! Lists the frames in a folder, and pairs left with right by name, never by position.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::video;

const IMAGE_ENDINGS: [&str; 8] = ["jpg", "jpeg", "png", "bmp", "tif", "tiff", "pgm", "ppm"];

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

pub(crate) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let ending = path.extension().unwrap_or_default();
    endings.iter().any(|known| ending.eq_ignore_ascii_case(known)) && !path.is_dir()
}

fn refuse_svo(path: &Path) -> Result<()> {
    ensure!(
        !has_ending(path, &["svo", "svo2"]),
        "{0} is a ZED recording, which only the ZED SDK opens. Export its frames with the SDK's sample: \
         `ZED_SVO_Export {0} FOLDER/ 2`. For the raw frames that an SN*.conf describes, first change the sample's views \
         to LEFT_UNRECTIFIED and RIGHT_UNRECTIFIED",
        path.display()
    );
    Ok(())
}

pub(crate) fn entries(folder: &Path) -> Result<Vec<ImageFile>> {
    let mut found = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot open the folder {}", folder.display()))? {
        let entry = entry?;
        found.push(ImageFile { name: entry.file_name().to_string_lossy().into_owned(), path: entry.path() });
    }
    found.retain(|file| !file.name.starts_with('.'));
    found.sort_by(|a, b| natord::compare_ignore_case(&a.name, &b.name).then_with(|| a.name.cmp(&b.name)));
    Ok(found)
}

/// One file, or a folder's images in natural order: `2.jpg` comes before `10.jpg`.
pub fn images(path: &Path) -> Result<Vec<ImageFile>> {
    if path.is_file() {
        refuse_svo(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        return Ok(vec![ImageFile { name, path: path.to_owned() }]);
    }
    let (files, others): (Vec<_>, Vec<_>) =
        entries(path)?.into_iter().partition(|file| has_ending(&file.path, &IMAGE_ENDINGS));
    for other in others.iter().filter(|_| files.is_empty()) {
        refuse_svo(&other.path)?;
        ensure!(!has_ending(&other.path, &video::ENDINGS), "name a video itself, such as {}", other.path.display());
    }
    ensure!(!files.is_empty(), "{} holds no images ({})", path.display(), IMAGE_ENDINGS.join(", "));
    Ok(files)
}

/// Side-by-side images, `left` and `right` folders, or left and right names in one folder.
pub fn stereo_frames(input: &Path) -> Result<Vec<StereoFiles>> {
    let inside = if input.is_dir() { entries(input)? } else { Vec::new() };
    let subfolder = |name| inside.iter().find(|entry| entry.name.eq_ignore_ascii_case(name) && entry.path.is_dir());
    if let (Some(left), Some(right)) = (subfolder("left"), subfolder("right")) {
        return pair(images(&left.path)?, images(&right.path)?);
    }
    let files = images(input)?;
    let of_side =
        |side| files.iter().filter(|file| split_name(&file.name).0 == Some(side)).cloned().collect::<Vec<_>>();
    let (lefts, rights) = (of_side(Side::Left), of_side(Side::Right));
    if lefts.is_empty() || rights.is_empty() || 2 * (lefts.len() + rights.len()) <= files.len() {
        return Ok(files.into_iter().map(|first| StereoFiles { first, right: None }).collect());
    }
    for stray in files.iter().filter(|file| split_name(&file.name).0.is_none()) {
        log::warn!("skipped {}: its name says neither left nor right", stray.name);
    }
    pair(lefts, rights)
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

/// The last word in a name that gives a side, and the rest of the name, which both of a pair share.
fn split_name(name: &str) -> (Option<Side>, String) {
    let mut stem: Vec<char> = name.rsplit_once('.').map_or(name, |(stem, _)| stem).chars().collect();
    let (mut start, mut found) = (0, None);
    let in_one_word =
        |a: &char, b: &char| a.is_alphabetic() == b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase());
    for run in stem.chunk_by(in_one_word) {
        match run.iter().collect::<String>().to_lowercase().as_str() {
            "left" | "l" => found = Some((Side::Left, start..start + run.len())),
            "right" | "r" => found = Some((Side::Right, start..start + run.len())),
            _ => {}
        }
        start += run.len();
    }
    let side = found.map(|(side, word)| {
        stem.drain(word);
        side
    });
    (side, stem.into_iter().flat_map(char::to_lowercase).collect())
}

fn pair(lefts: Vec<ImageFile>, rights: Vec<ImageFile>) -> Result<Vec<StereoFiles>> {
    let mut waiting = HashMap::new();
    for right in &rights {
        if let Some(twin) = waiting.insert(split_name(&right.name).1, right) {
            bail!("{} and {} are both the right eye of one frame", twin.name, right.name);
        }
    }
    let (mut frames, mut alone) = (Vec::new(), Vec::new());
    for first in &lefts {
        match waiting.remove(&split_name(&first.name).1) {
            Some(right) => frames.push(StereoFiles { first: first.clone(), right: Some(right.path.clone()) }),
            None => alone.push(first),
        }
    }
    ensure!(!frames.is_empty(), "no left image has a right one of the same name, such as {}", lefts[0].name);
    for file in alone.into_iter().chain(rights.iter().filter(|right| waiting.contains_key(&split_name(&right.name).1)))
    {
        log::warn!("skipped {}: the other eye's image is missing", file.path.display());
    }
    Ok(frames)
}
