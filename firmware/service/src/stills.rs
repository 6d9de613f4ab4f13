//! Single pictures, with no stereo, from any mix of files, folders and videos.

use std::path::PathBuf;

use anyhow::{Context, Result};
use trepang_vision::image::{Image, Picture};

use crate::{
    decode::ImageReading,
    folder::{self, ImageFile},
    video::Video,
};

enum Still {
    File(ImageFile),
    Frame { video: usize, index: usize },
}

pub struct Stills {
    stills: Vec<Still>,
    videos: Vec<Video>,
    reading: ImageReading,
    image: Image,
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
        Ok(Self { stills, videos, reading: ImageReading::new(false)?, image: Image::default() })
    }

    pub fn count(&self) -> usize {
        self.stills.len()
    }

    /// The file's name, or the index in its video, and the picture.
    pub fn read(&mut self, index: usize) -> (String, Result<Picture<'_>>) {
        let (name, outcome) = match &self.stills[index] {
            Still::File(file) => (file.name.clone(), self.reading.read(&file.path, &mut self.image)),
            &Still::Frame { video, index } => (index.to_string(), self.videos[video].read(index, &mut self.image)),
        };
        (name, outcome.and_then(|()| self.image.picture().context("the image is empty")))
    }
}
