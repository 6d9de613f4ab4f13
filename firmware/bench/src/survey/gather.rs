//! Collects a survey from a dive's records, as they are measured or as a recording gives them back.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use trepang_service::{
    decode::ImageReading,
    recording::{Contents, Entry, Identity, Reader, Settings},
    records::{AnimalRecord, SightingRecord, StampedFrame},
    stamp::Stamp,
};
use trepang_vision::{
    geometry::{Bounds, Pixel},
    image::{Image, Picture},
    tracks::MAX_TRACKS,
    trunk::Trunk,
};

use super::{Animal, FORMAT, Options, PICTURES, Survey, Time};
use crate::overlay;

/// Flickers never end in a record, so past this many tracks the stalest is forgotten.
const MOST_OPEN: usize = 2 * MAX_TRACKS;
/// A view must be this much further from the frame's edge to be worth a new picture, as a share of its height.
const BETTER_BY: f64 = 0.05;

struct Open {
    first: Stamp,
    last_seen_s: f64,
    frame: String,
    /// The best view so far: its merit, and a JPEG of it.
    portrait: Option<(f64, Vec<u8>)>,
}

pub struct Gathering {
    folder: PathBuf,
    settings: Settings,
    eye: Bounds,
    time: Time,
    open: HashMap<u32, Open>,
    animals: BTreeMap<u32, Animal>,
    pub provider: String,
    pub warnings: Vec<String>,
}

impl Gathering {
    pub fn new(folder: &Path, settings: Settings) -> Result<Self> {
        let (pictures, eye) = (folder.join(PICTURES), settings.rig()?.size.bounds());
        fs::create_dir_all(&pictures).with_context(|| format!("cannot create {}", pictures.display()))?;
        let (time, open, animals, provider, warnings) = Default::default();
        Ok(Self { folder: folder.to_owned(), settings, eye, time, open, animals, provider, warnings })
    }

    /// Takes the results that the recording holds. Nothing is measured again.
    pub fn of_recording(path: &Path, contents: &Contents, folder: &Path, mut progress: impl FnMut()) -> Result<Self> {
        let mut gathering = Self { warnings: contents.warnings(), ..Self::new(folder, contents.settings.clone())? };
        let (mut reader, mut reading, mut image) = (Reader::open(path)?, ImageReading::new(true)?, Image::default());
        while let Some(entry) = reader.next_entry()? {
            match entry {
                Entry::Frame(frame, files) => {
                    let is_wanted = frame.animals.iter().any(|sighting| gathering.is_better(sighting));
                    let decoded =
                        files.first().is_some_and(|file| is_wanted && reading.decode(file, &mut image).is_ok());
                    let picture = image.picture().filter(|_| decoded);
                    let left =
                        if files.len() == 1 { picture.and_then(|both| Some(both.halves()?[0])) } else { picture };
                    gathering.frame(&frame, left.as_ref())?;
                    progress();
                }
                Entry::Animal(animal) => gathering.animal(animal)?,
                Entry::Status(status) => {
                    gathering.advance(status.stamp);
                    gathering.provider = status.provider.to_string();
                }
                Entry::Settings(_) | Entry::Curves(_) => {}
            }
        }
        if contents.damage.is_some() || contents.losses.stopped {
            gathering.warnings.push("animals that were still in view when it ended are not counted".into());
        }
        Ok(gathering)
    }

    /// A view that gave a length is best, and then one that is far from the edges.
    fn merit(&self, sighting: &SightingRecord) -> f64 {
        let Bounds { min, max } = bounds(sighting);
        let room = self.eye.inset(min).min(self.eye.inset(max)) / self.eye.extent().y;
        room + f64::from(
            2 * u8::from(sighting.lengths.length_mm.is_some()) + u8::from(sighting.detection.points.is_some()),
        )
    }

    fn is_better(&self, sighting: &SightingRecord) -> bool {
        let best = self.open.get(&sighting.track).and_then(|open| open.portrait.as_ref());
        best.is_none_or(|(merit, _)| self.merit(sighting) > merit + BETTER_BY)
    }

    pub fn frame(&mut self, frame: &StampedFrame, left: Option<&Picture>) -> Result<()> {
        self.time.add_frame(frame.stamp, &frame.faults);
        for sighting in &frame.animals {
            let (left, merit) = (left.filter(|_| self.is_better(sighting)), self.merit(sighting));
            let first = || Open { first: frame.stamp, last_seen_s: 0.0, frame: frame.frame.clone(), portrait: None };
            let open = self.open.entry(sighting.track).or_insert_with(first);
            open.last_seen_s = frame.stamp.time_s;
            if let Some(left) = left {
                let trunk = sighting.detection.points.and_then(|points| Trunk::through(&points.map(Pixel::from)));
                let jpeg = overlay::portrait(left, bounds(sighting), trunk, sighting.lengths.length_mm.is_none())?;
                (open.portrait, open.frame) = (Some((merit, jpeg)), frame.frame.clone());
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
        let (stamp, frame, portrait) = match self.open.remove(&track) {
            Some(open) => (open.first, open.frame, open.portrait),
            None => Default::default(),
        };
        let animal = Animal {
            track,
            length_mm: lengths.length_mm,
            sigma_mm: lengths.sigma_mm,
            breadth_mm: lengths.breadth_mm,
            views,
            flags: lengths.flags.join(" "),
            stamp: Stamp { time_s, ..stamp },
            frame,
            picture: portrait.map(|(_, jpeg)| self.save_picture(track, &jpeg)).transpose()?,
            is_edited: false,
        };
        // A drawn track that was ended for want of room comes a second time.
        if self.animals.get(&track).is_none_or(|first| first.views < views) {
            self.animals.insert(track, animal);
        }
        Ok(())
    }

    /// Named by its contents, so that it never replaces a picture of an earlier survey.
    fn save_picture(&self, track: u32, jpeg: &[u8]) -> Result<String> {
        let name = format!("{track}-{:.8}.jpg", Identity::new("", jpeg).sha256);
        let path = self.folder.join(PICTURES).join(&name);
        fs::write(&path, jpeg).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(name)
    }

    pub fn finish(self, given: Options) -> Result<()> {
        let Self { folder, settings, time, animals, provider, warnings, .. } = self;
        let (animals, options) = (animals.into_values().collect(), Options::default());
        Survey { format: FORMAT, settings, provider, options, time, warnings, animals }.publish(&folder, given)
    }
}

fn bounds(sighting: &SightingRecord) -> Bounds {
    let [left, top, right, bottom] = sighting.detection.corners;
    Bounds { min: Pixel::new(left, top), max: Pixel::new(right, bottom) }
}
