//! Collects a survey from a dive's records, as they are measured or as a recording gives them back.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use trepang_engine::report::MAX_TRACKS;
use trepang_footage::{
    recording::Settings,
    records::{AnimalRecord, SightingRecord, StampedFrame},
    safekeeping::OutputFolder,
    stamp::Stamp,
};
use trepang_vision::{
    geometry::{Bounds, Pixel},
    image::Picture,
    trunk::Trunk,
};

use super::{
    Animal, FORMAT, History, Options, PICTURES, Survey, Time,
    animal::Sighting,
    identity::bounds,
    pictures,
    sight::{self, Sample},
};
use crate::overlay;

/// Flickers never end in a record, so past this many tracks the stalest is forgotten.
const MOST_OPEN: usize = 2 * MAX_TRACKS;
/// A view must be this much further from the frame's edge to be worth a new picture, as a share of its height.
const BETTER_BY: f64 = 0.05;

#[derive(Default)]
struct Open {
    first_stamp: Stamp,
    first_sighting: Option<Sighting>,
    last_sighting: Option<Sighting>,
    last_seen_s: f64,
    frame: String,
    /// The best view so far: its merit, and a JPEG of it.
    portrait: Option<(f64, Vec<u8>)>,
}

pub struct Gathering {
    folder: OutputFolder,
    settings: Settings,
    eye: Bounds,
    time: Time,
    first_frame: Option<String>,
    previous_left: Option<Sample>,
    open: HashMap<u32, Open>,
    animals: BTreeMap<u32, Animal>,
    pub provider: String,
    pub warnings: Vec<String>,
    /// The survey ends before the dive does.
    pub is_partial: bool,
}

impl Gathering {
    pub fn new(folder: &OutputFolder, settings: Settings) -> Result<Self> {
        let eye = settings.rig()?.size.bounds();
        Survey::check_table(folder.path())?;
        folder.create_subfolder(PICTURES)?;
        Ok(Self {
            folder: folder.clone(),
            settings,
            eye,
            time: Time::default(),
            first_frame: None,
            previous_left: None,
            open: HashMap::new(),
            animals: BTreeMap::new(),
            provider: String::new(),
            warnings: Vec::new(),
            is_partial: false,
        })
    }

    /// A view that gave a length is best, and then one that is far from the edges.
    fn merit(&self, sighting: &SightingRecord) -> f64 {
        let Bounds { min, max } = bounds(sighting.detection.corners);
        let room = self.eye.inset(min).min(self.eye.inset(max)) / self.eye.extent().y;
        room + f64::from(
            2 * u8::from(sighting.lengths.length_mm.is_some()) + u8::from(sighting.detection.points.is_some()),
        )
    }

    fn is_better(&self, sighting: &SightingRecord) -> bool {
        let best = self.open.get(&sighting.track).and_then(|open| open.portrait.as_ref());
        best.is_none_or(|(merit, _)| self.merit(sighting) > merit + BETTER_BY)
    }

    /// Whether [`Gathering::frame`] would use this frame's pictures, so that others need not be decoded.
    pub(super) fn wants_pictures(&self, frame: &StampedFrame) -> bool {
        let has_better_view = frame.animals.iter().any(|sighting| self.is_better(sighting));
        has_better_view || self.first_frame.is_none() || !frame.faults.is_empty()
    }

    /// Supplies the left eye of the last frame, if that was given without its pictures.
    pub(super) fn look_back_at(&mut self, left: &Picture) {
        self.previous_left = Some(Sample::of(left));
    }

    pub fn frame(&mut self, frame: &StampedFrame, eyes: Option<&[Picture; 2]>) -> Result<()> {
        let left = eyes.map(|[left, _]| left);
        let is_blind = sight::is_blind(frame, eyes, self.previous_left.as_ref());
        self.time.add_frame(frame.stamp, &frame.faults, is_blind);
        self.previous_left = left.map(Sample::of);
        let digest = self.previous_left.as_ref().map(|sample| sample.digest.clone());
        if self.first_frame.is_none() && !is_blind {
            self.first_frame = digest.clone();
        }
        for sighting in &frame.animals {
            let corners = sighting.detection.corners;
            let better_view = left.filter(|_| self.is_better(sighting));
            let merit = self.merit(sighting);
            let open = self.open.entry(sighting.track).or_insert_with(|| Open {
                first_stamp: frame.stamp,
                first_sighting: Some(Sighting { frame: frame.frame.clone(), digest: digest.clone(), corners }),
                frame: frame.frame.clone(),
                ..Open::default()
            });
            open.last_seen_s = frame.stamp.time_s;
            open.last_sighting = Some(Sighting { frame: frame.frame.clone(), digest: None, corners });
            if let Some(left) = better_view {
                let trunk = sighting.detection.points.and_then(|points| Trunk::through(&points.map(Pixel::from)));
                let jpeg = overlay::portrait(left, bounds(corners), trunk, sighting.lengths.length_mm.is_none())?;
                open.portrait = Some((merit, jpeg));
                open.frame = frame.frame.clone();
            }
            if self.open.len() > MOST_OPEN {
                let stalest = self.open.iter().min_by(|a, b| a.1.last_seen_s.total_cmp(&b.1.last_seen_s));
                stalest.map(|(track, _)| *track).and_then(|track| self.open.remove(&track));
            }
        }
        Ok(())
    }

    pub fn advance(&mut self, stamp: Stamp) {
        self.time.advance(stamp);
    }

    pub fn animal(&mut self, AnimalRecord { track, time_s, lengths, views }: AnimalRecord) -> Result<()> {
        let open = self.open.remove(&track).unwrap_or_default();
        // A drawn track that was ended for want of room comes a second time.
        if self.animals.get(&track).is_some_and(|first| first.views >= views) {
            return Ok(());
        }
        let animal = Animal {
            track,
            length_mm: lengths.length_mm,
            sigma_mm: lengths.sigma_mm,
            breadth_mm: lengths.breadth_mm,
            views,
            flags: lengths.flags.join(" "),
            stamp: Stamp { time_s, ..open.first_stamp },
            frame: open.frame,
            picture: open.portrait.map(|(_, jpeg)| pictures::save(&self.folder, track, &jpeg)).transpose()?,
            first_sighting: open.first_sighting,
            last_sighting: open.last_sighting,
            ..Animal::default()
        };
        self.animals.insert(track, animal);
        Ok(())
    }

    pub fn finish(self, given: Options) -> Result<()> {
        let survey = Survey {
            format: FORMAT,
            settings: self.settings,
            provider: self.provider,
            options: Options::default(),
            time: self.time,
            warnings: self.warnings,
            partial: self.is_partial,
            first_frame: self.first_frame,
            animals: self.animals.into_values().collect(),
            history: History::default(),
            report_sha256: None,
        };
        survey.publish(&self.folder, given)
    }
}
