//! Reads COCO's JSON.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use trepang_service::text;
use trepang_vision::geometry::{Bounds, Pixel, Size};

use super::labels::{self, Label, Labels, Photo, Scale};

#[derive(Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    categories: Vec<Category>,
}

/// Tools write ids as numbers or as strings.
type Id = Value;

#[derive(Deserialize)]
struct Image {
    id: Id,
    file_name: String,
    width: Option<f64>,
    height: Option<f64>,
}

#[derive(Deserialize)]
struct Category {
    id: Id,
    name: String,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Id,
    category_id: Id,
    bbox: Vec<f64>,
    area: Option<f64>,
    keypoints: Option<Vec<f64>>,
    #[serde(default)]
    iscrowd: Value,
}

pub fn read(path: &Path) -> Result<Labels> {
    let file: File = serde_json::from_str(&text::read(path, 512)?)?;
    let folder = path.parent().unwrap_or(path);
    let photo = |image: &Image| {
        let size = image.width.zip(image.height).map(|(width, height)| Size::new(width as usize, height as usize));
        Photo { path: labels::under(folder, &image.file_name), scale: Scale::Pixels(size), labels: Vec::new() }
    };
    let mut photos: Vec<_> = file.images.iter().map(photo).collect();
    let images = places("image", file.images.iter().map(|image| &image.id))?;
    let classes = places("category", file.categories.iter().map(|category| &category.id))?;
    for (number, annotation) in (1..).zip(&file.annotations) {
        let mut add = || {
            let Annotation { image_id, category_id, .. } = annotation;
            let photo = *images.get(image_id).with_context(|| format!("no image has the id {image_id}"))?;
            let class = *classes.get(category_id).with_context(|| format!("no category has the id {category_id}"))?;
            photos[photo].labels.push(label(annotation, class)?);
            anyhow::Ok(())
        };
        add().with_context(|| format!("annotation {number}"))?;
    }
    Ok(Labels { classes: file.categories.iter().map(|category| category.name.clone()).collect(), photos })
}

fn places<'a>(kind: &str, ids: impl Iterator<Item = &'a Id>) -> Result<HashMap<&'a Id, usize>> {
    let mut places = HashMap::new();
    for (place, id) in ids.enumerate() {
        ensure!(places.insert(id, place).is_none(), "the {kind} id {id} is used twice");
    }
    Ok(places)
}

fn label(annotation: &Annotation, class: usize) -> Result<Label> {
    let [x, y, width @ (0.0..), height @ (0.0..)] = annotation.bbox[..] else {
        bail!("its bbox must be four numbers, with decimal points: x, y, width and height");
    };
    Ok(Label {
        class,
        bounds: Bounds { min: Pixel::new(x, y), max: Pixel::new(x + width, y + height) },
        area: annotation.area.filter(|area| *area > 0.0),
        controls: labels::controls(annotation.keypoints.as_deref().unwrap_or_default())?,
        is_crowd: annotation.iscrowd == 1 || annotation.iscrowd == true,
    })
}
