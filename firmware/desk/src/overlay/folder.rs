//! The `overlays` folder: which frames get a picture, and under which names.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use trepang_footage::safekeeping::OutputFolder;
use trepang_vision::image::{Image, Picture};

use super::Mark;

const OVERLAYS: &str = "overlays";
const ENDING: &str = ".jpg";
/// A frame's time may fall this far short of a whole second, by rounding alone.
const ROUNDING_S: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq)]
pub enum OverlayRate {
    All,
    EachSecond,
    None,
}

pub struct Overlays {
    out: OutputFolder,
    rate: OverlayRate,
    /// The second of the dive that was last given a picture.
    last_second: Option<f64>,
    saved: HashSet<PathBuf>,
    image: Image,
}

impl Overlays {
    /// Pictures go in `overlays` under `out`, so that they never mix with frames.
    pub fn create(out: &OutputFolder, inputs: &[PathBuf], rate: OverlayRate) -> Result<Self> {
        let folder = if rate == OverlayRate::None { out.join(OVERLAYS) } else { out.create_subfolder(OVERLAYS)? };
        if let Ok(real) = folder.canonicalize() {
            for input in inputs {
                let input = input.canonicalize()?;
                let leads_into_input = folder.is_symlink() && real.starts_with(&input);
                let is_mixed = input.starts_with(&real) || leads_into_input;
                ensure!(!is_mixed, "the overlays would replace the input; choose another --out");
            }
        }
        Ok(Self { out: out.clone(), rate, last_second: None, saved: HashSet::new(), image: Image::default() })
    }

    fn is_due(&mut self, time_s: Option<f64>) -> bool {
        let second = time_s.map(|time_s| (time_s + ROUNDING_S).floor());
        let is_new_second = std::mem::replace(&mut self.last_second, second) != second;
        match self.rate {
            OverlayRate::All => true,
            OverlayRate::EachSecond => is_new_second || time_s.is_none(),
            OverlayRate::None => false,
        }
    }

    /// Takes every frame in order, and saves those that are due. A single picture has no time.
    pub fn save(
        &mut self,
        name: &str,
        time_s: Option<f64>,
        picture: &Picture,
        marks: impl Iterator<Item = Mark>,
    ) -> Result<()> {
        if !self.is_due(time_s) {
            return Ok(());
        }
        let stem = name.strip_suffix(ENDING).unwrap_or(name);
        let mut path = Path::new(OVERLAYS).join(format!("{stem}{ENDING}"));
        // Two folders of pictures, or two videos, may have the same names.
        let mut copy = 1;
        while !self.saved.insert(path.clone()) {
            copy += 1;
            path = Path::new(OVERLAYS).join(format!("{stem}-{copy}{ENDING}"));
        }
        self.out.save(path, &super::marked(picture, marks, &mut self.image)?)
    }

    /// Sets aside every picture that was there before and has not been drawn again, so that two dives never mix.
    pub fn set_others_aside(&self) -> Result<()> {
        let Ok(entries) = self.out.join(OVERLAYS).read_dir() else { return Ok(()) };
        for entry in entries.collect::<Result<Vec<_>, _>>()? {
            let path = Path::new(OVERLAYS).join(entry.file_name());
            let is_picture = path.to_string_lossy().ends_with(ENDING) && entry.file_type()?.is_file();
            if is_picture && !self.saved.contains(&path) {
                self.out.set_aside(path)?;
            }
        }
        Ok(())
    }
}
