//! Where a replay's results go besides standard output: overlays, the survey, a recording and the live view.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use trepang_footage::{
    recording::{self, Writer},
    safekeeping::{self, OutputFolder},
    stamp::Stamp,
};
use trepang_service::{
    sinks::{Background, RecordingSink, ViewSink},
    view::{LiveView, ViewAddress},
};

use crate::{
    report::SurveyOptions,
    survey_sink::{OverlayOption, Replayed, SurveySink},
};

#[derive(clap::Args)]
pub struct SinkOptions {
    /// Save the survey in DIR, as animals.csv and report.html, and a picture of each second in DIR/overlays. What
    /// is in the way is kept in DIR/earlier-N
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    overlays: OverlayOption,
    /// Record frames, settings and results in a new MCAP file
    #[arg(long, value_name = "FILE.mcap", value_parser = recording_name)]
    record: Option<PathBuf>,
    /// The most that the recording may take [default: no limit]
    #[arg(long, value_name = "GB", requires = "record", value_parser = gigabytes)]
    budget_gb: Option<u64>,
    /// Show it in a browser, at the pace that it was filmed. A bare port is on this machine alone [default port: 8370]
    #[arg(long, value_name = "[IP:]PORT")]
    view: Option<Option<ViewAddress>>,
    /// When time zero was, such as 2026-03-14T09:30:00Z or 2026-03-14T17:30+08:00 [default: a recording's own]
    #[arg(long, value_name = "TIME")]
    pub start: Option<Timestamp>,
    #[command(flatten)]
    survey: SurveyOptions,
}

fn recording_name(text: &str) -> Result<PathBuf, &'static str> {
    recording::is_at(text.as_ref()).then(|| text.into()).ok_or("a recording's name must end in .mcap")
}

fn gigabytes(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|size| *size > 0.0).map(|size: f64| (size * 1e9) as u64).ok_or("expected a number above 0")
}

/// Each is `None` unless it was asked for.
pub struct Sinks {
    pub recording: Option<Background>,
    pub survey: Option<Background>,
    pub view: Option<ViewSink>,
}

impl SinkOptions {
    pub fn keeps_settings(&self) -> bool {
        self.out.is_some() || self.record.is_some()
    }

    /// Before anything is written, so that a refusal costs nothing.
    pub fn check_recording_name(&self, serial: Option<&Path>) -> Result<()> {
        let Some(record) = &self.record else { return Ok(()) };
        let serial = serial.map(std::path::absolute).transpose()?;
        ensure!(serial != Some(std::path::absolute(record)?), "--serial and --record name the same file");
        safekeeping::ensure_unused(record)
    }

    /// `curves` is the text of the drawn trunks, if there are any.
    pub fn open(&self, input: &Replayed, curves: Option<&str>) -> Result<Sinks> {
        let view = self.view.map(|address| LiveView::start(address.unwrap_or_default(), input.settings.rig()?.size));
        let view = view.transpose()?;
        let survey = self.out.as_ref().map(|out| self.open_survey(out, input)).transpose()?;
        // Last, so that no other mistake leaves an empty recording in the way of the next try.
        let recording = self.record.as_ref().map(|path| self.open_recording(path, input, curves)).transpose()?;
        let losses = recording.as_ref().map(|recording| recording.losses.clone());
        Ok(Sinks {
            recording: recording.map(|sink| Background::start("recorder", sink)).transpose()?,
            survey,
            view: view.map(|view| ViewSink::new(view, input.provider, losses)),
        })
    }

    fn open_survey(&self, out: &Path, input: &Replayed) -> Result<Background> {
        SurveySink::start(&OutputFolder::at(out), input, &self.overlays, self.survey.given())
    }

    fn open_recording(&self, path: &Path, input: &Replayed, curves: Option<&str>) -> Result<RecordingSink> {
        let utc = self.start.or(input.recording.and_then(|contents| contents.started));
        let budget = self.budget_gb.unwrap_or(u64::MAX);
        let writer = Writer::create(path, input.settings, curves, budget, Stamp { utc, ..Stamp::default() })?;
        Ok(RecordingSink::new(writer, input.provider, input.recording.cloned(), input.frames))
    }
}
