//! `--out` for `replay` and `demo`: the survey and its overlays.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use trepang_desk::{
    overlay::{OverlayRate, Overlays},
    survey::{Gathering, Options, PICTURES},
};
use trepang_footage::stamp::Stamp;
use trepang_service::{recording::Settings, replay::Event, safekeeping::OutputFolder};
use trepang_wire::Provider;

use crate::records::{self, StampedFrame};

#[derive(clap::Args)]
pub struct OverlayOption {
    /// Which frames get a picture in DIR/overlays
    #[arg(long, value_enum, default_value = "second", requires = "out")]
    overlays: OverlayChoice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OverlayChoice {
    /// The first of each second, and every single image
    Second,
    /// Every frame, which takes about 18 GB an hour
    All,
    /// No frame
    None,
}

impl OverlayOption {
    pub fn rate(&self) -> OverlayRate {
        match self.overlays {
            OverlayChoice::Second => OverlayRate::EachSecond,
            OverlayChoice::All => OverlayRate::All,
            OverlayChoice::None => OverlayRate::None,
        }
    }
}

pub struct SurveySink {
    pub gathering: Gathering,
    overlays: Overlays,
    frames: usize,
    last_stamp: Stamp,
}

impl SurveySink {
    pub fn open(
        folder: &OutputFolder,
        inputs: &[PathBuf],
        settings: &Settings,
        provider: Provider,
        overlays: &OverlayOption,
    ) -> Result<Self> {
        let pictures = folder.join(PICTURES).canonicalize().ok();
        for input in inputs {
            let is_pictures = Some(input.canonicalize()?) == pictures;
            ensure!(!is_pictures, "the survey's pictures would go among the frames; choose another --out");
        }
        let overlays = Overlays::create(folder, inputs, overlays.rate())?;
        let mut gathering = Gathering::new(folder, settings.clone())?;
        gathering.provider = provider.to_string();
        Ok(Self { gathering, overlays, frames: 0, last_stamp: Stamp::default() })
    }

    /// `frame` is the record of the event's frame, if it has one.
    pub fn keep(&mut self, event: &Event, frame: Option<&StampedFrame>) -> Result<()> {
        if let Some(frame) = frame {
            let eyes = if let Event::Frame { image, .. } = event { Some(image.eyes()?) } else { None };
            self.gathering.frame(frame, eyes.as_ref())?;
            self.last_stamp = frame.stamp;
            self.frames += 1;
        }
        if let Event::Frame { report, .. } | Event::End(report) = event {
            report.animals.iter().try_for_each(|animal| self.gathering.animal(animal.into()))?;
        }
        match *event {
            Event::Frame { name, stamp, left, report, .. } => {
                self.overlays.save(name, Some(stamp.time_s), left, report.sightings.iter().map(records::mark))?
            }
            Event::End(report) => self.gathering.advance(Stamp { time_s: report.time_s, ..self.last_stamp }),
            Event::Skipped { .. } => {}
        }
        Ok(())
    }

    /// `frames` is how many the input has.
    pub fn finish(mut self, frames: usize, given: Options) -> Result<()> {
        if self.frames < frames {
            self.gathering.is_partial = true;
            self.gathering.warnings.push(format!("it was stopped after {} of {frames} frames", self.frames));
        }
        let swept = self.overlays.set_others_aside();
        self.gathering.finish(given).and(swept)
    }
}
