//! Trunks drawn by a person or another tool, in place of the detector.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny},
};
use serde_json::Value;
use trepang_vision::{
    geometry::Pixel,
    trunk::{Trunk, drop_strays},
};

use crate::text::{self, Number};

#[derive(Deserialize)]
struct CurvesFile {
    frames: Vec<DrawnFrame>,
}

#[derive(Deserialize)]
struct DrawnFrame {
    /// A file's name, or an index in a video.
    frame: Value,
    animals: Vec<DrawnAnimal>,
}

#[derive(Deserialize)]
struct DrawnAnimal {
    #[serde(deserialize_with = "id")]
    id: u32,
    points: Vec<[Number; 2]>,
    breadth_px: Option<Number>,
    #[serde(flatten)]
    others: HashMap<String, IgnoredAny>,
}

/// Pandas, R and MATLAB write a whole number as 3.0, and other tools write it as "3".
fn whole_number(value: &Value) -> Option<u32> {
    let Number(number) = value.clone().try_into().ok()?;
    (f64::from(number as u32) == number).then_some(number as u32)
}

fn id<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    let value = Value::deserialize(input)?;
    whole_number(&value).ok_or_else(|| {
        Error::custom(format!("the id {:.40} is not a whole number from 0 to {}", value.to_string(), u32::MAX))
    })
}

pub struct Curve {
    pub id: u32,
    pub trunk: Trunk,
    /// Zero for a line on a surface.
    pub breadth_px: f64,
    /// No later frame has this id, so its track can end.
    pub is_last: bool,
}

/// The curves of each of `frames`, in their order.
pub fn read(path: &Path, frames: &[String]) -> Result<Vec<Vec<Curve>>> {
    parse(&read_text(path)?, frames).with_context(|| format!("cannot use the curves {}", path.display()))
}

pub fn read_text(path: &Path) -> Result<String> {
    text::read(path, 256).with_context(|| format!("cannot use the curves {}", path.display()))
}

pub fn parse(text: &str, frames: &[String]) -> Result<Vec<Vec<Curve>>> {
    arrange(serde_json::from_str(text)?, frames)
}

fn arrange(file: CurvesFile, frames: &[String]) -> Result<Vec<Vec<Curve>>> {
    let places: HashMap<&str, usize> = frames.iter().map(String::as_str).zip(0..).collect();
    let mut curves: Vec<Vec<Curve>> = frames.iter().map(|_| Vec::new()).collect();
    let (mut drawn, mut strays) = (HashSet::new(), Vec::new());
    for DrawnFrame { frame, animals } in &file.frames {
        let frame = match (frame.as_str(), whole_number(frame)) {
            (Some(name), _) => name.to_owned(),
            (None, Some(index)) => index.to_string(),
            (None, None) => frame.to_string(),
        };
        let Some(&place) = frame.rsplit(['/', '\\']).next().and_then(|name| places.get(name)) else {
            strays.push(frame);
            continue;
        };
        for animal in animals {
            ensure!(drawn.insert((place, animal.id)), "frame {frame} has id {} twice", animal.id);
            curves[place].push(fit(animal).with_context(|| format!("frame {frame}, id {}", animal.id))?);
        }
    }
    if let [first, ..] = &strays[..] {
        ensure!(strays.len() < file.frames.len(), "the input has none of its frames, such as {first}");
        log::warn!("the input lacks {} of the frames with curves, such as {first}", strays.len());
    }
    let mut seen_later = HashSet::new();
    for curve in curves.iter_mut().rev().flatten() {
        curve.is_last = seen_later.insert(curve.id);
    }
    Ok(curves)
}

fn fit(animal: &DrawnAnimal) -> Result<Curve> {
    let mut points: Vec<Pixel> = animal.points.iter().map(|[x, y]| Pixel::new(x.0, y.0)).collect();
    ensure!(points.iter().all(|point| point.amax() < 1e6), "a point is far outside any picture");
    drop_strays(&mut points);
    let trunk = Trunk::through(&points).context("a curve needs two or more different points")?;
    // Passed over like any other key, it would turn an animal into a line on a surface.
    let letters = |key: &str| key.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    if let Some(key) = animal.others.keys().find(|key| ["breadth", "breadthpx"].contains(&letters(key).as_str())) {
        bail!("{key} should be spelt breadth_px");
    }
    let breadth_px = animal.breadth_px.map_or(0.0, |breadth| breadth.0);
    ensure!((0.0..1e6).contains(&breadth_px), "breadth_px is negative, or broader than any picture");
    Ok(Curve { id: animal.id, trunk, breadth_px, is_last: false })
}
