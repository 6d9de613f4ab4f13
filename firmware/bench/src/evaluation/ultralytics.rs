//! Reads an Ultralytics set: a `data.yaml`, and a text file of labels for each image.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use trepang_service::{folder, text};
use trepang_vision::geometry::{Bounds, Pixel};
use walkdir::WalkDir;

use super::{
    description::Description,
    labels::{self, Label, Labels, Photo, Scale},
};

pub fn read(path: &Path, split: &str) -> Result<Labels> {
    let description = Description::parse(&text::read(path, 1)?)?;
    let (numbers, classes): (Vec<_>, _) = description.names()?.into_iter().unzip();
    let root = labels::under(path.parent().unwrap_or(path), description.values("path").first().map_or("", |root| root));
    ensure!(!description.values(split).is_empty(), "it has no `{split}`; --split chooses another");
    let (mut photos, mut bare) = (Vec::new(), Vec::new());
    for entry in description.values(split) {
        for image in images(&root, entry).with_context(|| format!("{split}: {entry}"))? {
            let expected = labels_beside(&std::path::absolute(&image)?);
            let read = |file: &PathBuf| {
                let labels = text::read(file, 16).and_then(|text| parse(&text, &numbers));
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

/// A folder with all that lies under it, or a text file that lists images.
fn images(root: &Path, entry: &str) -> Result<Vec<PathBuf>> {
    let path = labels::under(root, entry);
    if !path.is_dir() {
        let list = text::read(&path, 64).with_context(|| format!("cannot read {}", path.display()))?;
        return Ok(list.lines().filter(|line| !line.trim().is_empty()).map(|line| labels::under(root, line)).collect());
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

fn parse(text: &str, class_numbers: &[u32]) -> Result<Vec<Label>> {
    let mut labels = Vec::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let label = numbers(line).and_then(|values| label(&values, class_numbers));
        labels.extend(label.with_context(|| format!("line {number}"))?);
    }
    Ok(labels)
}

/// A spreadsheet may have put in tabs, semicolons or commas. Beside another separator, a comma is a decimal mark.
fn numbers(line: &str) -> Result<Vec<f64>> {
    let separators = if line.trim().contains([' ', '\t', ';']) { &[' ', '\t', ';'][..] } else { &[','] };
    let words = line.trim().split(separators).map(|word| word.trim_matches(['"', ','])).filter(|word| !word.is_empty());
    let number = |word: &str| {
        let number = word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        number.with_context(|| format!("\"{word:.40}\" is not a number"))
    };
    words.map(number).collect()
}

fn label(values: &[f64], class_numbers: &[u32]) -> Result<Option<Label>> {
    let (&[class, x, y, width, height], keypoints) = match values.split_first_chunk() {
        Some(parts) => parts,
        None if values.is_empty() => return Ok(None),
        None => bail!("expected a class and the four numbers of a box"),
    };
    let place = class_numbers.iter().position(|number| f64::from(*number) == class);
    let class = place.with_context(|| format!("class {class} is not among the names"))?;
    ensure!(
        [x, y, width, height].iter().all(|share| (0.0..=1.5).contains(share)),
        "a box is in shares of the picture, from 0 to 1"
    );
    let (centre, half) = (Pixel::new(x, y), Pixel::new(width, height) / 2.0);
    let bounds = Bounds { min: centre - half, max: centre + half };
    Ok(Some(Label { class, bounds, area: None, controls: labels::controls(keypoints)?, is_crowd: false }))
}
