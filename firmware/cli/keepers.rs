//! Where a replay's results go besides standard output: overlays, the survey, a recording and the live view.

use std::{
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use trepang_footage::stamp::{self, Stamp};
use trepang_service::{
    recording::{self, Contents, Settings, Writer},
    replay::Event,
    report::Report,
    safekeeping::{self, OutputFolder},
    view::{View, ViewAddress},
};
use trepang_wire::{Faults, Provider, State};

use crate::{
    records::{StampedFrame, StatusRecord},
    report::SurveyOptions,
    survey_sink::{OverlayOption, SurveySink},
};

/// A longer gap between frames is not worth watching.
const LONGEST_PAUSE_S: f64 = 2.0;

#[derive(clap::Args)]
pub struct KeepingOptions {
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
    start: Option<Timestamp>,
    #[command(flatten)]
    survey: SurveyOptions,
}

fn recording_name(text: &str) -> Result<PathBuf, &'static str> {
    recording::is_at(text.as_ref()).then(|| text.into()).ok_or("a recording's name must end in .mcap")
}

fn gigabytes(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|size| *size > 0.0).map(|size: f64| (size * 1e9) as u64).ok_or("expected a number above 0")
}

pub struct Keepers<'a> {
    options: &'a KeepingOptions,
    recording: Option<&'a Contents>,
    survey: Option<SurveySink>,
    writer: Option<Writer>,
    view: Option<View>,
    status: StatusRecord,
    shown: Instant,
}

impl KeepingOptions {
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

    /// `recording` is the input's contents, if it is one.
    pub fn open<'a>(
        &'a self,
        input: &Path,
        recording: Option<&'a Contents>,
        settings: &Settings,
        curves: Option<&str>,
        provider: Provider,
    ) -> Result<Keepers<'a>> {
        let start_view = |address: Option<_>| View::start(address.unwrap_or_default(), settings.rig()?.size);
        let open_folder = |out: &PathBuf| {
            let folder = OutputFolder::at(out);
            let mut survey = SurveySink::open(&folder, &[input.into()], settings, provider, &self.overlays)?;
            survey.gathering.warnings = recording.map(Contents::warnings).unwrap_or_default();
            survey.gathering.is_partial = recording.is_some_and(Contents::is_partial);
            anyhow::Ok(survey)
        };
        let view = self.view.map(start_view).transpose()?;
        let survey = self.out.as_ref().map(open_folder).transpose()?;
        // Last, so that no other mistake leaves an empty recording in the way of the next try.
        let first = Stamp { utc: self.start.or(recording.and_then(|contents| contents.started)), ..Stamp::default() };
        let record = |path: &PathBuf| Writer::create(path, settings, curves, self.budget_gb.unwrap_or(u64::MAX), first);
        let writer = self.record.as_ref().map(record).transpose()?;
        let status = StatusRecord { state: State::Measuring, provider, ..StatusRecord::default() };
        Ok(Keepers { options: self, recording, survey, writer, view, status, shown: Instant::now() })
    }
}

impl Keepers<'_> {
    pub fn keep(&mut self, event: &Event) -> Result<()> {
        let frame = match *event {
            Event::Frame { index, name, stamp, image, left, report } => {
                let frame = self.stamped(index, name, stamp, report);
                self.status.frames += 1;
                self.view.iter().for_each(|view| view.show(name, frame.stamp, left, report));
                if let Some(writer) = &mut self.writer {
                    let pictures = writer.takes_pictures().then(|| recording::lossless(image)).transpose()?;
                    writer.frame(&frame, pictures.as_deref());
                }
                self.keep_animals(report);
                Some(frame)
            }
            Event::Skipped { index, name, stamp, .. } => {
                let frame = self.stamped(index, name, stamp, &Report { faults: Faults::BAD_FRAME, ..Report::new() });
                self.status.frames_dropped += 1;
                self.writer.iter_mut().for_each(|writer| writer.frame(&frame, Some::<&[Vec<u8>]>(&[])));
                Some(frame)
            }
            Event::End(report) => {
                let last = self.status.stamp;
                let utc = last.utc.and_then(|utc| stamp::later(utc, report.time_s - last.time_s));
                self.status.stamp = Stamp { time_s: report.time_s, utc, ..last };
                self.view.iter().for_each(|view| view.add_animals(&report.animals));
                self.keep_animals(report);
                None
            }
        };
        self.status.recorder = self.writer.as_ref().map(|writer| writer.losses);
        self.view.iter().for_each(|view| view.set_status(self.status));
        self.survey.as_mut().map_or(Ok(()), |survey| survey.keep(event, frame.as_ref()))
    }

    /// With a live view, it waits until the frame is due.
    fn stamped(&mut self, index: usize, name: &str, mut stamp: Stamp, report: &Report) -> StampedFrame {
        if self.view.is_some() {
            let pause_s = (stamp.time_s - self.status.stamp.time_s).clamp(0.0, LONGEST_PAUSE_S);
            sleep(Duration::from_secs_f64(pause_s).saturating_sub(self.shown.elapsed()));
            self.shown = Instant::now();
        }
        stamp.utc = self.options.start.map_or(stamp.utc, |start| stamp::later(start, stamp.time_s));
        (self.status.stamp, self.status.faults) = (stamp, report.faults);
        let name = self.recording.map_or_else(|| name.into(), |contents| contents.first_name(index));
        StampedFrame::new(name, stamp, report.faults, &report.sightings)
    }

    fn keep_animals(&mut self, report: &Report) {
        self.writer.iter_mut().for_each(|writer| writer.animals(report.time_s, &report.animals));
        for animal in &report.animals {
            self.status.animals += 1;
            self.status.measured += u32::from(animal.estimate.is_some());
        }
    }

    /// Each is finished even if another fails. `frames` is how many the input has.
    pub fn finish(mut self, frames: usize) -> Result<()> {
        let is_whole = (self.status.frames + self.status.frames_dropped) as usize == frames;
        let is_input_whole = !self.recording.is_some_and(Contents::is_partial);
        // A recording says by its last state whether it holds the whole dive.
        self.status.state = if is_whole && is_input_whole { State::Finished } else { State::Stopped };
        let recorded = self.writer.map(|writer| writer.finish(self.status)).transpose();
        let surveyed = self.survey.map(|survey| survey.finish(frames, self.options.survey.given()));
        self.status.state = State::Finished;
        self.view.iter().for_each(|view| view.finish(self.status));
        if let Some(losses) = recorded?.filter(|losses| *losses != Default::default()) {
            log::warn!("the recorder {losses}");
        }
        surveyed.unwrap_or(Ok(()))
    }
}
