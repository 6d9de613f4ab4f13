//! `--out` for `replay` and `demo`: the survey and its overlays.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use trepang_desk::{
    overlay::{OverlayRate, Overlays},
    survey::{Gathering, Options, PICTURES},
};
use trepang_footage::{
    recording::{Contents, Settings},
    safekeeping::OutputFolder,
    stamp::Stamp,
};
use trepang_service::{
    event::{Event, Sink},
    sinks::{Background, stamped_frame},
};
use trepang_wire::Provider;

use crate::records;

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

/// What a sink needs to know about the dive that it will be told of.
pub struct Replayed<'a> {
    /// `None` for a simulated one.
    pub path: Option<&'a Path>,
    /// Its contents, if it is a recording.
    pub recording: Option<&'a Contents>,
    pub frames: usize,
    pub settings: &'a Settings,
    pub provider: Provider,
}

pub struct SurveySink {
    /// `None` once it is finished.
    outputs: Option<(Gathering, Overlays)>,
    options: Options,
    recording: Option<Contents>,
    input_frames: usize,
    frames: usize,
    last_stamp: Stamp,
}

impl SurveySink {
    /// Drawing and saving pictures is slow, so it gets a thread of its own.
    pub fn start(
        folder: &OutputFolder,
        input: &Replayed,
        overlays: &OverlayOption,
        options: Options,
    ) -> Result<Background> {
        let inputs: Vec<PathBuf> = input.path.into_iter().map(Into::into).collect();
        let pictures = folder.join(PICTURES).canonicalize().ok();
        for input in &inputs {
            let is_pictures = Some(input.canonicalize()?) == pictures;
            ensure!(!is_pictures, "the survey's pictures would go among the frames; choose another --out");
        }
        let overlays = Overlays::create(folder, &inputs, overlays.rate())?;
        let mut gathering = Gathering::new(folder, input.settings.clone())?;
        gathering.provider = input.provider.to_string();
        gathering.warnings = input.recording.map(Contents::warnings).unwrap_or_default();
        gathering.is_partial = input.recording.is_some_and(Contents::is_partial);
        let sink = Self {
            outputs: Some((gathering, overlays)),
            options,
            recording: input.recording.cloned(),
            input_frames: input.frames,
            frames: 0,
            last_stamp: Stamp::default(),
        };
        Background::start("survey", sink)
    }

    fn gather(&mut self, event: Event) -> Result<()> {
        let Some((gathering, overlays)) = &mut self.outputs else { return Ok(()) };
        if let Some(record) = stamped_frame(event, self.recording.as_ref()) {
            let eyes = if let Event::Frame { frame, .. } = event { Some(&frame.eyes) } else { None };
            gathering.frame(&record, eyes)?;
            self.last_stamp = record.stamp;
            self.frames += 1;
        }
        for animal in event.animals() {
            gathering.animal(animal.into())?;
        }
        match event {
            Event::Frame { frame, report, .. } => {
                let marks = report.sightings.iter().map(records::mark);
                overlays.save(frame.name, Some(frame.stamp.time_s), &frame.eyes[0], marks)?;
            }
            Event::End { stamp, .. } => gathering.advance(Stamp { time_s: stamp.time_s, ..self.last_stamp }),
            Event::Skipped(_) | Event::Interruption(_) => {}
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let Some((mut gathering, overlays)) = self.outputs.take() else { return Ok(()) };
        if self.frames < self.input_frames {
            gathering.is_partial = true;
            gathering.warnings.push(format!("it was stopped after {} of {} frames", self.frames, self.input_frames));
        }
        let swept = overlays.set_others_aside();
        gathering.finish(std::mem::take(&mut self.options)).and(swept)
    }
}

impl Sink for SurveySink {
    fn accept(&mut self, event: Event) -> Result<()> {
        let gathered = self.gather(event);
        match event {
            Event::End { .. } => self.finish().and(gathered),
            _ => gathered,
        }
    }
}
