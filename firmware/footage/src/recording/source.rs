//! A recording as a source of frames.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use trepang_wire::State;

use super::{Entry, Reader, Settings};
use crate::{
    decode::ImageReading,
    records::Losses,
    source::{self, Source, StereoImage},
};

/// What one pass through a recording finds.
#[derive(Clone)]
pub struct Contents {
    pub settings: Settings,
    pub curves: Option<String>,
    pub frames: usize,
    pub pictures: usize,
    pub animals: usize,
    pub started: Option<Timestamp>,
    pub duration_s: f64,
    pub losses: Losses,
    /// Why it ends early, as after a power cut.
    pub damage: Option<String>,
    /// Its last status says that the input ended, or that the service was stopped.
    is_finished: bool,
    /// Up to the last frame that has its picture.
    playable: usize,
    /// The frames that were files, by their index.
    file_names: BTreeMap<usize, String>,
}

impl Contents {
    pub fn read(path: &Path) -> Result<Self> {
        let contents = Self::scan(path).with_context(|| format!("cannot read the recording {}", path.display()))?;
        contents.warnings().iter().for_each(|warning| log::warn!("{}: {warning}", path.display()));
        Ok(contents)
    }

    fn scan(path: &Path) -> Result<Self> {
        if let gigabytes @ 1.. = path.metadata()?.len() / 1_000_000_000 {
            log::info!("checking the {gigabytes} GB of {}", path.display());
        }
        let mut reader = Reader::open(path)?;
        let Some(Entry::Settings(settings)) = reader.next_entry()? else {
            anyhow::bail!("it does not begin with Trepang's settings: it is another program's, empty or damaged");
        };
        let mut found = Self {
            settings: *settings,
            curves: None,
            frames: 0,
            pictures: 0,
            animals: 0,
            started: None,
            duration_s: 0.0,
            losses: Losses::default(),
            damage: None,
            is_finished: false,
            playable: 0,
            file_names: BTreeMap::new(),
        };
        while let Some(entry) = reader.next_entry()? {
            found.add(entry);
        }
        Ok(Self { damage: reader.damage, ..found })
    }

    fn add(&mut self, entry: Entry) {
        let stamp = match entry {
            Entry::Settings(_) => return,
            Entry::Curves(curves) => return self.curves = Some(curves),
            Entry::Animal(_) => return self.animals += 1,
            Entry::Status(status) => {
                self.losses = status.recorder.unwrap_or_default();
                self.is_finished = status.state == State::Finished;
                status.stamp
            }
            Entry::Frame(frame, pictures) => {
                if frame.frame != self.frames.to_string() {
                    self.file_names.insert(self.frames, frame.frame);
                }
                self.frames += 1;
                if !pictures.is_empty() {
                    (self.pictures, self.playable) = (self.pictures + 1, self.frames);
                }
                frame.stamp
            }
        };
        (self.started, self.duration_s) = (self.started.or(stamp.utc), self.duration_s.max(stamp.time_s));
    }

    /// What the frame was called when it was recorded.
    pub fn first_name(&self, index: usize) -> String {
        self.file_names.get(&index).cloned().unwrap_or_else(|| index.to_string())
    }

    /// It was closed properly, but before its input ended.
    fn is_interrupted(&self) -> bool {
        !self.is_finished && self.damage.is_none()
    }

    /// Whether the dive is known to have gone on after the recording ends.
    pub fn is_partial(&self) -> bool {
        self.is_interrupted() || self.losses.stopped
    }

    pub fn warnings(&self) -> Vec<String> {
        let cut = self.damage.as_ref().map(|damage| {
            format!(
                "the recording is cut short or damaged after {:.1} s, and is read that far ({damage})",
                self.duration_s
            )
        });
        let interrupted = self.is_interrupted().then(|| "the replay that recorded it was interrupted".into());
        cut.into_iter()
            .chain(interrupted)
            .chain((self.losses != Losses::default()).then(|| format!("the recorder {}", self.losses)))
            .collect()
    }
}

pub struct Recording {
    path: PathBuf,
    contents: Contents,
    reader: Reader,
    next: usize,
    reading: ImageReading,
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self> {
        let (contents, reader) = (Contents::read(path)?, Reader::open(path)?);
        ensure!(contents.playable > 0, "{} holds no pictures; `trepang report` can use its results", path.display());
        Ok(Self { path: path.to_owned(), contents, reader, next: 0, reading: ImageReading::new(true)? })
    }
}

impl Source for Recording {
    fn names(&self) -> Vec<String> {
        (0..self.contents.playable).map(|index| index.to_string()).collect()
    }

    /// Quick only in order: going back starts the file again.
    fn read(&mut self, index: usize, out: &mut StereoImage) -> Result<()> {
        if index < self.next {
            (self.reader, self.next) = (Reader::open(&self.path)?, 0);
        }
        let mut files = Vec::new();
        while self.next <= index {
            if let Entry::Frame(frame, pictures) = self.reader.next_entry()?.context("the recording has changed")? {
                (self.next, out.stamp, files) = (self.next + 1, Some(frame.stamp), pictures);
            }
        }
        ensure!(!files.is_empty(), "it was recorded without its picture");
        out.side_by_side = files.len() == 1;
        for (eye, file) in files.iter().enumerate() {
            self.reading.decode(file, &mut out.images[eye])?;
            out.keep_jpeg(eye, file);
        }
        Ok(())
    }

    fn frames_per_second(&self) -> Option<f64> {
        Some(self.contents.settings.frames_per_second)
    }
}

/// Opens a recording, a video or a folder of frames. Only a recording has contents.
pub fn open_any(path: &Path) -> Result<(Box<dyn Source>, Option<Contents>)> {
    if !super::is_at(path) {
        return Ok((source::open(path)?, None));
    }
    let recording = Recording::open(path)?;
    let contents = recording.contents.clone();
    Ok((Box::new(recording), Some(contents)))
}
