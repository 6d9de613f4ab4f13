//! Recorded frames, from wherever they are kept.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use trepang_vision::{
    geometry::Size,
    image::{Image, Picture},
};

use crate::{
    decode::{ImageReading, JPEG_START},
    folder::{self, StereoFiles},
    stamp::{FrameTime, Stamp},
    video::{Timeline, Video},
};

/// A stereo frame's memory: one image with both eyes side by side, or an image for each.
#[derive(Default)]
pub struct StereoImage {
    pub images: [Image; 2],
    pub side_by_side: bool,
    /// Each image's file if that was a JPEG, which a recording keeps as it is. Otherwise empty.
    pub jpegs: [Vec<u8>; 2],
    /// Only a recording gives one, and it does so even for a frame that cannot be read.
    pub stamp: Option<Stamp>,
    /// Only a video whose frames are unevenly spaced gives one, and it too does so for a frame that cannot be read.
    pub time: Option<FrameTime>,
}

impl StereoImage {
    /// Enough for both eyes side by side in any format, with padded rows.
    pub fn most_bytes(eye: Size) -> usize {
        8 * eye.area()
    }

    /// Filling it never allocates. Untouched pages cost nothing.
    pub fn with_room_for(eye: Size) -> Self {
        let room = Self::most_bytes(eye);
        let images = [(); 2].map(|()| Image::with_capacity(room));
        let jpegs = [(); 2].map(|()| Vec::with_capacity(room));
        Self { images, jpegs, ..Self::default() }
    }

    pub fn images_in_use(&self) -> usize {
        if self.side_by_side { 1 } else { 2 }
    }

    /// Copies the pictures, and allocates only to grow.
    pub fn copy_from(&mut self, other: &Self) {
        self.side_by_side = other.side_by_side;
        for index in 0..other.images_in_use() {
            self.images[index].copy_from(&other.images[index]);
            self.jpegs[index].clone_from(&other.jpegs[index]);
        }
    }

    /// The same, but with only what a recording needs: no pixels where there is a JPEG.
    pub fn copy_for_recording(&mut self, other: &Self) {
        self.side_by_side = other.side_by_side;
        for index in 0..other.images_in_use() {
            self.jpegs[index].clone_from(&other.jpegs[index]);
            if other.jpegs[index].is_empty() {
                self.images[index].copy_from(&other.images[index]);
            }
        }
    }

    pub fn keep_jpeg(&mut self, eye: usize, file: &[u8]) {
        let jpeg = &mut self.jpegs[eye];
        jpeg.clear();
        if file.starts_with(JPEG_START) {
            // More than a later frame's file will need, so that none allocates.
            jpeg.reserve(self.images[eye].bytes().len());
            jpeg.extend_from_slice(file);
        }
    }

    pub fn eyes(&self) -> Result<[Picture<'_>; 2]> {
        let picture = |eye: usize| self.images[eye].picture().context("the image is empty");
        if self.side_by_side {
            let both = picture(0)?;
            return both.halves().with_context(|| format!("{} cannot be two eyes side by side", both.size()));
        }
        let (left, right) = (picture(0)?, picture(1)?);
        ensure!(left.size() == right.size(), "the left eye is {} but the right is {}", left.size(), right.size());
        Ok([left, right])
    }
}

pub trait Source: Send {
    /// One for each frame.
    fn names(&self) -> Vec<String>;
    fn read(&mut self, index: usize, out: &mut StereoImage) -> Result<()>;

    /// Also refuses a frame whose eyes are not of this size.
    fn read_sized(&mut self, index: usize, eye: Size, out: &mut StereoImage) -> Result<()> {
        self.read(index, out)?;
        let found = out.eyes()?[0].size();
        ensure!(found == eye, "its eyes are {found}, not {eye}");
        Ok(())
    }

    /// The rate that the frames were taken at, if the source knows it.
    fn frames_per_second(&self) -> Option<f64> {
        None
    }

    /// Sets a video's own timestamps aside, for a user who knows the true rate.
    fn space_evenly(&mut self) {}
}

/// A video, or a folder of frames.
pub fn open(path: &Path) -> Result<Box<dyn Source>> {
    Ok(if Video::is_at(path) { Box::new(Video::open(path)?) } else { Box::new(Folder::open(path)?) })
}

/// What the first frames of a source say about it.
pub struct Preview {
    pub eye: Size,
    /// The same for the same input, so that a replay repeats exactly, and different for another dive.
    pub fingerprint: u32,
}

impl Preview {
    /// Looks at a few frames, so that a damaged first one or a stray picture does not decide the size.
    pub fn of(source: &mut dyn Source, is_usual: impl Fn(Size) -> bool) -> Result<Self> {
        const READABLE_TRIES: usize = 8;
        let (names, mut image) = (source.names(), StereoImage::default());
        let (mut unusual, mut first_error) = (Vec::new(), None);
        for (index, name) in names.iter().enumerate() {
            match source.read(index, &mut image).and_then(|()| Ok(image.eyes()?[0].size())) {
                Ok(eye) => {
                    let mut hasher = DefaultHasher::new();
                    (&names, image.images[0].bytes()).hash(&mut hasher);
                    let preview = Self { eye, fingerprint: hasher.finish() as u32 };
                    if is_usual(eye) {
                        return Ok(preview);
                    }
                    unusual.push(preview);
                }
                Err(error) => {
                    first_error = first_error.or(Some(error.context(format!("no frame can be read; {name}"))))
                }
            }
            if unusual.len() == READABLE_TRIES {
                break;
            }
        }
        unusual.pop().ok_or_else(|| first_error.unwrap_or_else(|| anyhow::anyhow!("there are no frames")))
    }
}

pub struct Folder {
    frames: Vec<StereoFiles>,
    reading: ImageReading,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { frames: folder::stereo_frames(path)?, reading: ImageReading::new(true)? })
    }
}

impl Source for Folder {
    fn names(&self) -> Vec<String> {
        self.frames.iter().map(|frame| frame.first.name.clone()).collect()
    }

    fn read(&mut self, index: usize, out: &mut StereoImage) -> Result<()> {
        let StereoFiles { first, right } = self.frames.get(index).context("no such frame")?;
        out.side_by_side = right.is_none();
        self.reading.read(&first.path, &mut out.images[0])?;
        out.keep_jpeg(0, self.reading.file());
        if let Some(right) = right {
            self.reading.read(right, &mut out.images[1]).context("its right eye")?;
            out.keep_jpeg(1, self.reading.file());
        }
        Ok(())
    }
}

impl Source for Video {
    fn names(&self) -> Vec<String> {
        (0..self.frames).map(|index| index.to_string()).collect()
    }

    fn read(&mut self, index: usize, out: &mut StereoImage) -> Result<()> {
        out.side_by_side = true;
        out.time = self.timeline.time_of(index);
        Video::read(self, index, &mut out.images[0])
    }

    fn frames_per_second(&self) -> Option<f64> {
        self.timeline.frames_per_second
    }

    fn space_evenly(&mut self) {
        self.timeline = Timeline::default();
    }
}
