//! The records that commands print and recordings keep. Outside scripts depend on the JSON fields: add, but never rename.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize, Serializer};
use trepang_engine::{
    fusion::Estimate,
    report::{Animal, Report, Sighting},
};
use trepang_vision::{
    geometry::Bounds,
    trunk::{REPORTED_POINTS, Trunk},
};
use trepang_wire::{Faults, Flags, Provider, State};

use crate::stamp::Stamp;

/// Only this class is tracked.
const SIGHTED_CLASS: &str = "sea_cucumber";

pub fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}

pub fn flag_names(flags: Flags) -> Vec<String> {
    flags.iter_names().map(|(name, _)| name.to_lowercase()).collect()
}

pub fn fault_names(faults: Faults) -> Vec<String> {
    faults.iter_names().map(|(name, _)| name.to_lowercase()).collect()
}

/// A video's frames are named by their index, which prints as a number.
fn name_or_index<S: Serializer>(frame: &str, out: S) -> Result<S::Ok, S::Error> {
    match frame.parse() {
        Ok(index) => out.serialize_u64(index),
        Err(_) => out.serialize_str(frame),
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "frame")]
pub struct FrameRecord<'a, A> {
    #[serde(serialize_with = "name_or_index")]
    pub frame: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_s: Option<f64>,
    pub faults: Vec<String>,
    pub animals: Vec<A>,
}

impl<'a> FrameRecord<'a, SightingRecord> {
    pub fn new(frame: &'a str, report: &Report) -> Self {
        let animals = report.sightings.iter().map(SightingRecord::new).collect();
        Self { frame, time_s: Some(rounded(report.time_s, 3)), faults: fault_names(report.faults), animals }
    }
}

/// A frame's record as recordings, surveys and the live view have it.
#[derive(Serialize, Deserialize)]
pub struct StampedFrame {
    pub frame: String,
    #[serde(flatten)]
    pub stamp: Stamp,
    pub faults: Vec<String>,
    pub animals: Vec<SightingRecord>,
}

impl StampedFrame {
    pub fn new(frame: String, stamp: Stamp, faults: Faults, sightings: &[Sighting]) -> Self {
        Self { frame, stamp, faults: fault_names(faults), animals: sightings.iter().map(SightingRecord::new).collect() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct DetectionRecord<'a> {
    #[serde(skip_deserializing)]
    class: &'a str,
    score: f64,
    #[serde(rename = "box")]
    pub corners: [f64; 4],
    pub points: Option<[[f64; 2]; REPORTED_POINTS]>,
    /// The box of what lies over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    covered_by: Option<[f64; 4]>,
}

impl<'a> DetectionRecord<'a> {
    pub fn new(class: &'a str, score: f32, bounds: Bounds, trunk: Option<Trunk>, cover: Option<Bounds>) -> Self {
        let corners = |Bounds { min, max }| [min.x, min.y, max.x, max.y].map(|edge| rounded(edge, 2));
        Self {
            class,
            score: rounded(score.into(), 5),
            corners: corners(bounds),
            covered_by: cover.map(corners),
            points: trunk.map(|trunk| trunk.reported_points().map(|point| point.map(|axis| rounded(axis, 2)).into())),
        }
    }
}

/// A length, or the flags that say why there is none.
#[derive(Serialize, Deserialize)]
pub struct Lengths {
    pub length_mm: Option<f64>,
    pub sigma_mm: Option<f64>,
    pub breadth_mm: Option<f64>,
    pub flags: Vec<String>,
}

impl Lengths {
    pub fn new(estimate: Option<Estimate>, flags: Flags) -> Self {
        Self {
            length_mm: estimate.map(|estimate| rounded(estimate.length, 1)),
            sigma_mm: estimate.map(|estimate| rounded(estimate.sigma.max(0.1), 1)),
            breadth_mm: estimate.and_then(|estimate| estimate.breadth).map(|breadth| rounded(breadth, 1)),
            flags: flag_names(flags),
        }
    }
}

impl Display for Lengths {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.length_mm.zip(self.sigma_mm) {
            Some((length, sigma)) => out.pad(&format!("{length:.0} ± {sigma:.0} mm")),
            None => out.pad(&self.flags.join(", ")),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct SightingRecord {
    pub track: u32,
    #[serde(flatten)]
    pub detection: DetectionRecord<'static>,
    #[serde(flatten)]
    pub lengths: Lengths,
    position_mm: Option<[f64; 3]>,
}

impl SightingRecord {
    fn new(sighting: &Sighting) -> Self {
        Self {
            track: sighting.track,
            detection: DetectionRecord::new(
                SIGHTED_CLASS,
                sighting.score,
                sighting.bounds,
                sighting.trunk,
                sighting.cover,
            ),
            lengths: Lengths::new(sighting.view.ok(), sighting.flags()),
            position_mm: sighting.position.map(|point| point.map(|axis| rounded(axis, 1)).into()),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "animal")]
pub struct AnimalRecord {
    pub track: u32,
    pub time_s: f64,
    #[serde(flatten)]
    pub lengths: Lengths,
    pub views: u32,
}

impl From<&Animal> for AnimalRecord {
    fn from(animal: &Animal) -> Self {
        let lengths = Lengths::new(animal.estimate, animal.flags);
        Self { track: animal.track, time_s: rounded(animal.first_seen_s, 3), lengths, views: animal.views }
    }
}

impl Display for AnimalRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:8.2} s  animal   #{:<5} {:<14}", self.time_s, self.track, self.lengths)?;
        if let Some(breadth) = self.lengths.breadth_mm {
            write!(out, " {breadth:3.0} mm across ")?;
        }
        match self.lengths.length_mm {
            Some(_) => write!(out, " views: {}", self.views),
            None => Ok(()),
        }
    }
}

/// The camera's health, for recordings and the live view. Counts are since the start.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StatusRecord {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub state: State,
    #[serde(serialize_with = "named_faults", skip_deserializing)]
    pub faults: Faults,
    pub provider: Provider,
    pub frames: u32,
    pub frames_dropped: u32,
    pub animals: u32,
    pub measured: u32,
    pub temperature_c: Option<i8>,
    /// `None` if nothing is being recorded.
    pub recorder: Option<Losses>,
}

fn named_faults<S: Serializer>(faults: &Faults, out: S) -> Result<S::Ok, S::Error> {
    fault_names(*faults).serialize(out)
}

/// What a recorder has left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Losses {
    /// Frames whose results were kept without their picture.
    pub pictures_dropped: u32,
    /// Frames, statuses and endings of tracks that were not kept at all.
    pub results_dropped: u32,
    /// Its budget is spent, or its disk has failed.
    pub stopped: bool,
}

impl Display for Losses {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let ending = if self.stopped { ", and stopped early" } else { "" };
        write!(out, "dropped {} pictures and {} results{ending}", self.pictures_dropped, self.results_dropped)
    }
}
