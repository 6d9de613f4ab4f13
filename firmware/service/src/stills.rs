//! Single pictures, with no stereo, from any mix of files, folders and videos.

use std::{path::PathBuf, thread};

use anyhow::{Context, Result};
use trepang_footage::{
    decode::ImageReading,
    folder::{self, ImageFile},
    video::Video,
};
use trepang_infer::{Detection, Rescoring};
use trepang_vision::image::{Image, Picture};

use crate::{handoff::handoff, lanes::lanes};

enum Still {
    File(ImageFile),
    Frame { video: usize, index: usize },
}

pub struct Stills {
    stills: Vec<Still>,
    videos: Vec<Video>,
    reading: ImageReading,
}

impl Stills {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let (mut stills, mut videos) = (Vec::new(), Vec::new());
        for path in paths {
            if Video::is_at(path) {
                let video = Video::open(path)?;
                stills.extend((0..video.frames).map(|index| Still::Frame { video: videos.len(), index }));
                videos.push(video);
            } else {
                stills.extend(folder::images(path)?.into_iter().map(Still::File));
            }
        }
        Ok(Self { stills, videos, reading: ImageReading::new(false)? })
    }

    /// Exactly these pictures, each named by its path. One that is missing fails only when it is read.
    pub fn listed(paths: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let stills = paths.map(|path| Still::File(ImageFile { name: path.display().to_string(), path })).collect();
        Ok(Self { stills, videos: Vec::new(), reading: ImageReading::new(false)? })
    }

    pub fn count(&self) -> usize {
        self.stills.len()
    }

    /// For each picture, its time in its video, if it has one.
    pub fn times_s(&self) -> Vec<Option<f64>> {
        let time_s = |still: &Still| match *still {
            Still::File(_) => None,
            Still::Frame { video, index } => self.videos[video].timeline.time_s(index),
        };
        self.stills.iter().map(time_s).collect()
    }

    /// Reads on one thread and detects on one for each detector, and tells `watch` of each picture in order.
    pub fn detect(
        mut self,
        detectors: Vec<Rescoring>,
        least_score: f32,
        mut watch: impl FnMut(&str, Result<(Picture, &[Detection])>) -> Result<()>,
    ) -> Result<()> {
        let (slots, detectors) = (detectors.len() + 2, detectors.into_iter());
        thread::scope(|scope| {
            let (to_reader, empty) = handoff(slots);
            (0..slots).all(|_| to_reader.give(Slot::default()));
            let (mut to_detectors, detected) = lanes(scope, detectors, slots, move |detector, slot: &mut Slot| {
                slot.failure = slot.failure.take().or_else(|| slot.detect(detector, least_score).err());
            });
            scope.spawn(move || {
                (0..self.count()).zip(empty).all(|(index, mut slot)| {
                    self.read(index, &mut slot);
                    to_detectors.give(slot)
                })
            });
            for mut slot in detected {
                let outcome = slot.failure.take().map_or_else(|| slot.picture(), Err);
                watch(&slot.name, outcome.map(|picture| (picture, &slot.found[..])))?;
                to_reader.give(slot);
            }
            Ok(())
        })
    }

    fn read(&mut self, index: usize, Slot { name, image, failure, .. }: &mut Slot) {
        (*name, *failure) = match &self.stills[index] {
            Still::File(file) => (file.name.clone(), self.reading.read(&file.path, image).err()),
            &Still::Frame { video, index } => (index.to_string(), self.videos[video].read(index, image).err()),
        };
    }
}

#[derive(Default)]
struct Slot {
    /// The file's name, or the index in its video.
    name: String,
    image: Image,
    found: Vec<Detection>,
    failure: Option<anyhow::Error>,
}

impl Slot {
    fn picture(&self) -> Result<Picture<'_>> {
        self.image.picture().context("the image is empty")
    }

    fn detect(&mut self, detector: &mut Rescoring, least_score: f32) -> Result<()> {
        self.found = detector.detect(&self.picture()?, least_score)?;
        Ok(())
    }
}
