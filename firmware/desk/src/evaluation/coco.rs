//! Reads COCO's JSON.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use trepang_footage::text::{self, Number};
use trepang_vision::geometry::{Bounds, Pixel, Size};

use super::{
    keypoints,
    labels::{Label, Labels, Photo, Scale},
    search,
};

const MOST_MEGABYTES: u64 = 512;
const ADVICE: &str = "export the labels as COCO, or as Ultralytics YOLO";

#[derive(Deserialize)]
struct File {
    images: Vec<Image>,
    annotations: Vec<Annotation>,
    categories: Vec<Category>,
}

/// Tools write the same id as 3, 3.0 or "3", even within one file.
#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(from = "Value")]
struct Id(String);

impl From<Value> for Id {
    fn from(id: Value) -> Self {
        let text = id.as_str().map_or_else(|| id.to_string(), str::to_owned);
        Self(if id.is_f64() { text.trim_end_matches(".0").to_owned() } else { text })
    }
}

#[derive(Deserialize)]
struct Image {
    id: Id,
    file_name: String,
    width: Option<Number>,
    height: Option<Number>,
}

#[derive(Deserialize)]
struct Category {
    id: Id,
    name: String,
    #[serde(default)]
    supercategory: Value,
    /// Their names.
    #[serde(default)]
    keypoints: Value,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Id,
    category_id: Id,
    bbox: Option<Vec<Number>>,
    segmentation: Option<Segmentation>,
    area: Option<Number>,
    keypoints: Option<Keypoints>,
    #[serde(default)]
    iscrowd: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Segmentation {
    Outlines(Vec<Vec<f64>>),
    Mask(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "keypoints must be a list of numbers, or of named points")]
enum Keypoints {
    Flat(Vec<Number>),
    Rows(Vec<Vec<Number>>),
    /// As kwcoco, and so VIAME, writes them.
    Named(Vec<NamedKeypoint>),
}

#[derive(Deserialize)]
struct NamedKeypoint {
    keypoint_category: Option<String>,
}

pub fn read(path: &Path) -> Result<Labels> {
    let mut file = parse(&text::read(path, MOST_MEGABYTES)?)?;
    file.drop_umbrella_category();
    let images = places("image", file.images.iter().map(|image| &image.id))?;
    let classes = places("category", file.categories.iter().map(|category| &category.id))?;
    let keypoint_names: Vec<_> = file.categories.iter().map(Category::keypoint_names).collect();
    let mut labels = vec![Vec::new(); file.images.len()];
    let mut other_keypoints = BTreeSet::new();
    for (number, annotation) in (1..).zip(&file.annotations) {
        let mut add = || {
            let Annotation { image_id, category_id, .. } = annotation;
            let photo = *images.get(image_id).with_context(|| format!("no image has the id {}", image_id.0))?;
            let class =
                *classes.get(category_id).with_context(|| format!("no category has the id {}", category_id.0))?;
            let controls = match annotation.trunk_values(&keypoint_names[class]) {
                Ok(values) => keypoints::controls(&values),
                Err(description) => {
                    other_keypoints.insert(description);
                    None
                }
            };
            let area = annotation.area.map(|area| area.0).filter(|area| *area > 0.0);
            let is_crowd = annotation.iscrowd == 1 || annotation.iscrowd == 1.0 || annotation.iscrowd == true;
            labels[photo].push(Label { class, bounds: annotation.bounds()?, area, controls, is_crowd });
            anyhow::Ok(())
        };
        add().with_context(|| format!("annotation {number}"))?;
    }
    if !other_keypoints.is_empty() {
        keypoints::warn_of_others(&Vec::from_iter(other_keypoints).join("; "));
    }
    let names: Vec<_> = file.images.iter().map(|image| image.file_name.as_str()).collect();
    let paths = search::locate(&names, &[path.parent().unwrap_or(path)], path)?;
    let mut photos = Vec::new();
    for ((image, path), labels) in file.images.iter().zip(paths).zip(labels) {
        photos.push(Photo { path, scale: Scale::Pixels(image.size()), labels });
    }
    Ok(Labels { classes: file.categories.into_iter().map(|category| category.name).collect(), photos })
}

/// Names what a file of another format holds, which serde's own message would not.
fn parse(text: &str) -> Result<File> {
    ensure!(!text.trim_start().starts_with('['), "it is a list, as Label Studio's own JSON is, and not COCO; {ADVICE}");
    serde_json::from_str(text).or_else(|error| {
        let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(text)?;
        let missing = ["images", "annotations", "categories"].into_iter().find(|key| !keys.contains_key(*key));
        let Some(missing) = missing else { bail!(error) };
        let keys = Vec::from_iter(keys.into_keys()).join(", ");
        bail!("it is not COCO: it has no `{missing}`, and its keys are {keys:.200}; {ADVICE}")
    })
}

fn places<'a>(kind: &str, ids: impl Iterator<Item = &'a Id>) -> Result<HashMap<&'a Id, usize>> {
    let mut places = HashMap::new();
    for (place, id) in ids.enumerate() {
        ensure!(places.insert(id, place).is_none(), "the {kind} id {} is used twice", id.0);
    }
    Ok(places)
}

impl File {
    /// Roboflow puts first a category with no labels, which only stands over the others.
    fn drop_umbrella_category(&mut self) {
        let [first, others @ ..] = &self.categories[..] else { return };
        let used: HashSet<_> = self.annotations.iter().map(|annotation| &annotation.category_id).collect();
        let stands_over_all = !others.is_empty() && others.iter().all(|other| other.supercategory == first.name);
        if first.supercategory == "none" && stands_over_all && !used.contains(&first.id) {
            self.categories.remove(0);
        }
    }
}

impl Image {
    /// Tools that do not open the pictures write a size of 0 or null.
    fn size(&self) -> Option<Size> {
        Some(Size::new(self.width?.0 as usize, self.height?.0 as usize)).filter(|size| size.width > 0)
    }
}

impl Category {
    fn keypoint_names(&self) -> Vec<String> {
        Deserialize::deserialize(&self.keypoints).unwrap_or_default()
    }
}

impl Annotation {
    fn bounds(&self) -> Result<Bounds> {
        match (self.bbox.as_deref().unwrap_or_default(), &self.segmentation) {
            (&[Number(x), Number(y), Number(width @ 0.0..), Number(height @ 0.0..)], _) => {
                Ok(Bounds { min: Pixel::new(x, y), max: Pixel::new(x + width, y + height) })
            }
            ([], Some(Segmentation::Outlines(outlines))) if outlines.iter().any(|outline| outline.len() >= 2) => {
                let corners = outlines.iter().flat_map(|outline| outline.as_chunks::<2>().0);
                Ok(Bounds::around(corners.map(|corner| Pixel::from(*corner))))
            }
            ([], _) => bail!("it has neither a bbox nor an outline"),
            _ => bail!("its bbox must be four numbers, with decimal points: x, y, width and height"),
        }
    }

    /// The numbers of its trunk, if it has one. The error describes keypoints that are something else.
    fn trunk_values(&self, names: &[String]) -> Result<Vec<f64>, String> {
        let values: Vec<_> = match &self.keypoints {
            None => Vec::new(),
            Some(Keypoints::Flat(values)) => values.iter().map(|value| value.0).collect(),
            Some(Keypoints::Rows(rows)) => rows.iter().flatten().map(|value| value.0).collect(),
            Some(Keypoints::Named(points)) => {
                let names = points.iter().map(|point| point.keypoint_category.as_deref().unwrap_or("unnamed"));
                return Err(names.collect::<Vec<_>>().join(", "));
            }
        };
        let is_unlabelled = values.iter().all(|value| *value == 0.0);
        if is_unlabelled || keypoints::fits_a_trunk(values.len()) && !keypoints::are_landmarks(names) {
            return Ok(values);
        }
        Err(if names.is_empty() { format!("{} values", values.len()) } else { names.join(", ") })
    }
}
