//! Reads an Ultralytics set: a `data.yaml`, and a text file of labels for each image.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use trepang_footage::{folder, text};
use walkdir::WalkDir;

use super::{
    description::Description,
    keypoints::{self, CONTROL_POINTS},
    labels::{self, Labels, Photo, Scale},
    rows::{self, Keypoints},
    search,
};

const NAMES_FOR_VAL: [&str; 3] = ["val", "valid", "validation"];

pub fn read(path: &Path, split: &str) -> Result<Labels> {
    let description = Description::parse(&text::read(path, 1)?)?;
    let (numbers, classes): (Vec<_>, _) = description.names()?.into_iter().unzip();
    let keypoints = keypoints_of(&description);
    let home = path.parent().unwrap_or(path);
    let root = labels::under(home, description.values("path").first().map_or("", |root| root));
    let mut photos = Vec::new();
    let mut bare = Vec::new();
    for entry in entries_of(&description, split)? {
        for image in images(home, &root, entry).with_context(|| format!("{split}: {entry}"))? {
            let expected = labels_beside(&std::path::absolute(&image)?);
            let read = |file: &PathBuf| {
                let labels = text::read(file, 16).and_then(|text| rows::parse(&text, &numbers, keypoints));
                labels.with_context(|| file.display().to_string())
            };
            let labels = [expected.clone(), expected.with_extension("TXT")].iter().find(|file| file.exists()).map(read);
            bare.extend(labels.is_none().then_some(expected));
            photos.push(Photo { path: image, scale: Scale::Shares, labels: labels.transpose()?.unwrap_or_default() });
        }
    }
    if let [first, ..] = &bare[..] {
        log::warn!("{} images have no label file, such as {}, and count as empty", bare.len(), first.display());
    }
    Ok(Labels { classes, photos })
}

fn keypoints_of(description: &Description) -> Keypoints {
    let [count, rest @ ..] = description.values("kpt_shape") else { return Keypoints::Unstated };
    // `kpt_names` maps each class to its keypoints' names. The last class stands for all.
    let names = description.values("kpt_names");
    let names = &names[names.len().saturating_sub(CONTROL_POINTS)..];
    if count.parse() != Ok(CONTROL_POINTS as f64) {
        keypoints::warn_of_others(&format!("{count} for each animal"));
    } else if keypoints::are_landmarks(names) {
        keypoints::warn_of_others(&names.join(", "));
    } else {
        let has_visibility = rest.first().is_none_or(|numbers| numbers.parse() != Ok(2.0));
        return Keypoints::Trunk(CONTROL_POINTS * if has_visibility { 3 } else { 2 });
    }
    Keypoints::Other
}

fn entries_of<'a>(description: &'a Description, split: &str) -> Result<&'a [String]> {
    let synonyms = if NAMES_FOR_VAL.contains(&split) { &NAMES_FOR_VAL[..] } else { &[] };
    let mut lists = [split].into_iter().chain(synonyms.iter().copied()).map(|name| description.values(name));
    lists.find(|entries| !entries.is_empty()).with_context(|| {
        format!("it has no `{split}`, only {:.200}; --split chooses another", description.keys().join(", "))
    })
}

/// Roboflow writes `../valid/images` for the folder beside the file, and a path may be that of another machine.
/// So the front of a path is dropped until the rest is found.
fn find(home: &Path, root: &Path, entry: &str) -> Result<PathBuf> {
    let stated = labels::under(root, entry);
    if stated.exists() {
        return Ok(stated);
    }
    let parts: Vec<_> = entry.trim().split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part)).collect();
    let whole = stated.to_string_lossy();
    let with_root: Vec<_> = whole.split('/').filter(|part| !["", ".", ".."].contains(part)).collect();
    let tails = (0..with_root.len()).map(|dropped| with_root[dropped..].join("/"));
    // A bare `images` may hold every split, so it never stands in for `valid/images`.
    let tails: Vec<_> = tails.filter(|tail| !tail.eq_ignore_ascii_case("images") || parts.len() == 1).collect();
    for tail in &tails {
        if let Some(found) = [root, home].map(|base| base.join(tail)).into_iter().find(|path| path.exists()) {
            if *tail != parts.join("/") {
                log::info!("{} is not there, so {} is used", stated.display(), found.display());
            }
            return Ok(found);
        }
    }
    bail!("{} is not there, nor beside the data.yaml; give its path from that file's folder", stated.display())
}

/// A folder with all that lies under it, or a text file that lists images.
fn images(home: &Path, root: &Path, entry: &str) -> Result<Vec<PathBuf>> {
    let path = find(home, root, entry)?;
    if !path.is_dir() {
        let list = text::read(&path, 64).with_context(|| format!("cannot read {}", path.display()))?;
        let names: Vec<_> = list.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
        return search::locate(&names, &[root, path.parent().unwrap_or(home), home], &path);
    }
    let mut images = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_dir() {
            // A folder may hold only other folders.
            images.extend(folder::images(entry.path()).into_iter().flatten().map(|image| image.path));
        }
    }
    Ok(images)
}

/// Under `labels`, where the image lies under `images`.
fn labels_beside(image: &Path) -> PathBuf {
    let mut parts: Vec<_> = image.iter().collect();
    if let Some(part) = parts.iter_mut().rev().find(|part| **part == "images") {
        *part = "labels".as_ref();
    }
    PathBuf::from_iter(parts).with_extension("txt")
}
