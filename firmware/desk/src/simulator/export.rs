//! Saves a dive as files that `replay` and training read.

use std::path::Path;

use anyhow::Result;
use nalgebra::{Matrix5, SMatrix};
use serde_json::{Value, json};
use trepang_footage::{
    safekeeping::{self, OutputFolder},
    source::{Source, StereoImage},
};
use trepang_vision::{
    geometry::{Bounds, Size},
    trunk::bernstein,
};

use super::{
    CALIBRATION_ERROR, Dive, Seen,
    bodies::{AXIS_POINTS, Kind},
    calibration_text,
};
use crate::{FRAME_QUALITY, jpeg};

impl Dive {
    /// Writes `left/`, `right/`, `SN0.conf`, `curves.json` with the true lengths, and COCO `labels.json`.
    pub fn save(&self, folder: &Path, mut progress: impl FnMut()) -> Result<()> {
        safekeeping::ensure_empty(folder)?;
        let folder = OutputFolder::at(folder);
        let eye = self.true_rig.size;
        let (mut film, mut image) = (self.film(), StereoImage::default());
        let (mut curves, mut images, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        for (index, name) in film.names().iter().enumerate() {
            film.read(index, &mut image)?;
            for (side, image) in ["left", "right"].into_iter().zip(&image.images) {
                folder.save(Path::new(side).join(name), &jpeg(image, FRAME_QUALITY)?)?;
            }
            let truth = self.truth(index);
            let clear = truth.iter().filter(|seen| seen.whole && seen.hidden == 0.0);
            curves.push(json!({"frame": name, "animals": clear.map(curve).collect::<Vec<_>>()}));
            images.push(
                json!({"id": index, "file_name": format!("left/{name}"), "width": eye.width, "height": eye.height}),
            );
            let label_id = |body: u32| json!(index * self.bodies.len() + body as usize + 1);
            let others = self.nearby(index).filter_map(|(body, id)| {
                let category = match body.kind {
                    Kind::SeaCucumber { .. } => return None,
                    Kind::Urchin => 2,
                    Kind::Stone => 3,
                };
                Some((box_label(category, &self.bounds_of(body, &self.pose(index))?), id))
            });
            let animals = truth.iter().map(|seen| {
                let mut label = trunk_label(seen, eye);
                (label["track"], label["length_mm"], label["whole"]) =
                    (json!(seen.id), json!(seen.length), json!(seen.whole));
                (label["hidden"], label["covered_by"]) = (json!(seen.hidden), seen.covered_by.map(label_id).into());
                (label, seen.id)
            });
            for (mut label, id) in animals.chain(others) {
                (label["id"], label["image_id"]) = (label_id(id), json!(index));
                labels.push(label);
            }
            progress();
        }
        let categories =
            json!([{"id": 1, "name": "sea_cucumber"}, {"id": 2, "name": "urchin"}, {"id": 3, "name": "background"}]);
        folder.save("SN0.conf", calibration_text(eye, CALIBRATION_ERROR)?.as_bytes())?;
        folder.save("curves.json", json!({"frames": curves}).to_string().as_bytes())?;
        let coco = json!({"images": images, "annotations": labels, "categories": categories});
        folder.save("labels.json", coco.to_string().as_bytes())
    }
}

fn curve(seen: &Seen) -> Value {
    let points: Vec<[f64; 2]> = seen.points.iter().step_by(4).map(|&point| point.into()).collect();
    json!({"id": seen.id, "points": points, "breadth_px": seen.breadth_px, "length_mm": seen.length})
}

/// COCO counts from the picture's corner.
fn box_label(category: u8, bounds: &Bounds) -> Value {
    let bbox = [bounds.min.x + 0.5, bounds.min.y + 0.5, bounds.extent().x, bounds.extent().y];
    json!({"category_id": category, "bbox": bbox, "area": bounds.area(), "iscrowd": 0})
}

fn trunk_label(seen: &Seen, eye: Size) -> Value {
    let mut label = box_label(1, &seen.bounds);
    let on_curve = SMatrix::<f64, 5, 2>::from_fn(|point, axis| seen.points[point * (AXIS_POINTS / 4)][axis] + 0.5);
    let controls = Matrix5::from_fn(|point, term| bernstein::<5>(point as f64 / 4.0)[term]).lu().solve(&on_curve);
    if let Some(controls) = controls.filter(|_| seen.points.iter().all(|&point| eye.bounds().inset(point) > 0.0)) {
        label["keypoints"] = controls.row_iter().flat_map(|point| [point[0], point[1], 2.0]).collect();
        (label["num_keypoints"], label["breadth"]) = (json!(5), json!(seen.breadth_px));
    }
    label
}
