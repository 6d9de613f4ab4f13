//! Gathers a survey from the results that a recording holds. Nothing is measured again.

use std::path::Path;

use anyhow::Result;
use trepang_footage::{
    decode::ImageReading,
    recording::{Contents, Entry, Reader},
    safekeeping::OutputFolder,
    source::StereoImage,
};
use trepang_vision::image::Picture;

use super::Gathering;

struct Decoder {
    reading: ImageReading,
    image: StereoImage,
}

impl Decoder {
    /// `files` are one side-by-side picture, one for each eye, or none.
    fn eyes(&mut self, files: &[Vec<u8>]) -> Option<[Picture<'_>; 2]> {
        if files.is_empty() {
            return None;
        }
        self.image.side_by_side = files.len() == 1;
        for (file, image) in files.iter().zip(&mut self.image.images) {
            self.reading.decode(file, image).ok()?;
        }
        self.image.eyes().ok()
    }
}

impl Gathering {
    pub fn of_recording(path: &Path, contents: &Contents, folder: &Path, mut progress: impl FnMut()) -> Result<Self> {
        let mut gathering = Self::new(&OutputFolder::at(folder), contents.settings.clone())?;
        gathering.warnings = contents.warnings();
        gathering.is_partial = contents.is_partial();
        let mut reader = Reader::open(path)?;
        let mut decoder = Decoder { reading: ImageReading::new(true)?, image: StereoImage::default() };
        // The last frame's pictures, if it had no need of them. A fault is judged beside the frame before.
        let mut passed_over = Vec::new();
        while let Some(entry) = reader.next_entry()? {
            match entry {
                Entry::Frame(frame, files) => {
                    if !frame.faults.is_empty()
                        && let Some([left, _]) = decoder.eyes(&passed_over)
                    {
                        gathering.look_back_at(&left);
                    }
                    if gathering.wants_pictures(&frame) {
                        gathering.frame(&frame, decoder.eyes(&files).as_ref())?;
                        passed_over.clear();
                    } else {
                        gathering.frame(&frame, None)?;
                        passed_over = files;
                    }
                    progress();
                }
                Entry::Animal(animal) => gathering.animal(animal)?,
                // A recorder that has stopped still writes a last status, long after its last frame.
                Entry::Status(status) if status.recorder.is_some_and(|losses| losses.stopped) => {
                    gathering.provider = status.provider.to_string();
                }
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
}
