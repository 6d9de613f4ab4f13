//! `trepang replay`

use std::path::PathBuf;

use anyhow::{Context, Result};
use trepang_footage::source::Preview;
use trepang_service::{
    curves,
    link::Link,
    occlusion::Pace,
    recording::{self, Contents, Identity, Models, Settings},
    replay::{self, Event},
    report::{Report, Uncounted},
    safekeeping::packets,
    trunks::Trunks,
};
use trepang_vision::{MAX_ANIMALS, camera::Rig};

use crate::{
    calibration::CalibrationOptions,
    identity::Typed,
    interruption,
    keepers::KeepingOptions,
    model::MeasuringOptions,
    monitor::Baud,
    numbers::{FRAME_RATES, within},
    output,
    records::{AnimalRecord, FrameRecord},
    terminal,
};

/// Measure the sea cucumbers in recorded stereo frames
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trepang replay dive --calib SN1234.conf --optics flat-port --out results\n  \
    trepang replay dive.mcap --view")]
#[command(mut_group("SurveyOptions", |group| group.requires("out")))]
pub struct Replay {
    // First, since clap takes each value away as it fills a field.
    #[command(flatten)]
    typed: Typed,
    /// A folder of side-by-side images, of `left` and `right` folders, or of left and right files; a video; or a
    /// recording, which holds its own calibration and settings
    input: PathBuf,
    #[command(flatten)]
    calibration: CalibrationOptions,
    /// Measure the trunks drawn in this JSON file, and run no model
    #[arg(long, value_name = "FILE")]
    curves: Option<PathBuf>,
    /// Send packets to this serial port, pseudo-terminal or plain file. A file is overwritten only if it holds packets
    #[arg(long, value_name = "PATH")]
    serial: Option<PathBuf>,
    #[command(flatten)]
    baud: Baud,
    /// The rate at which the frames were taken [default: a video's own, or 15]
    #[arg(long, value_parser = within(FRAME_RATES))]
    fps: Option<f64>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    keeping: KeepingOptions,
    #[command(flatten)]
    model: MeasuringOptions,
}

#[derive(Default)]
struct Totals {
    frames: usize,
    skipped: usize,
    faulty: usize,
    animals: usize,
    measured: usize,
    over_capacity: u32,
    uncounted: Uncounted,
}

impl Replay {
    pub fn run(mut self) -> Result<()> {
        self.keeping.check_recording_name(self.serial.as_deref())?;
        output::outlive_reader_if(self.keeping.keeps_settings() || self.serial.is_some());
        let calibration = (!recording::is_at(&self.input)).then(|| self.calibration.read()).transpose()?;
        let (mut source, recording) = recording::open_any(&self.input)?;
        let names = source.names();
        let fits = |eye| calibration.as_ref().is_none_or(|(file, _)| file.calibration.rig(eye).is_ok());
        let preview = Preview::of(&mut *source, fits)?;
        let rig = match calibration {
            Some((file, optics)) => file.rig(preview.eye, Some(optics))?,
            None => self.calibration.rig_for(&recording.as_ref().context("it is not a recording")?.settings)?,
        };
        if recording.is_some() && self.fps.take().is_some() {
            log::warn!("--fps is not used: a recording has the time of each frame");
        }
        if self.fps.is_some() {
            source.space_evenly();
        }
        let (trunks, models, curves) = self.trunks(&names, recording.as_ref())?;
        let fps = self.fps.or(source.frames_per_second()).unwrap_or(15.0);
        let settings = self.settings(recording.as_ref(), fps, models, &rig)?;
        let connect = |path: &PathBuf| {
            let port =
                packets::connect(path, self.baud.baud).with_context(|| format!("cannot open {}", path.display()))?;
            anyhow::Ok(Link::new(port, self.baud.baud, preview.fingerprint))
        };
        interruption::catch()?;
        let link = self.serial.as_ref().map(connect).transpose()?;
        let mut keepers =
            self.keeping.open(&self.input, recording.as_ref(), &settings, curves.as_deref(), trunks.provider())?;
        let (progress, mut totals) = (terminal::progress(names.len()), Totals::default());
        let replayed = replay::Replay::new(rig, trunks, fps, link)?.run(&mut *source, |event| {
            progress.inc(1);
            interruption::watch(event, |event| {
                let kept = keepers.keep(&event);
                self.print(&event, &mut totals).and(kept)
            })
        });
        drop(progress);
        let replayed = replayed.map(|()| totals.announce());
        keepers.finish(names.len()).and(replayed)
    }

    fn print(&self, event: &Event, totals: &mut Totals) -> Result<()> {
        match *event {
            Event::Frame { name, report, .. } => {
                totals.frames += 1;
                totals.faulty += usize::from(!report.faults.is_empty());
                if self.json {
                    output::json(&FrameRecord::new(name, report))?;
                }
                totals.note_faults(name, report);
                self.print_animals(report, totals)
            }
            Event::Skipped { name, cause, .. } => {
                totals.skipped += 1;
                log::warn!("skipped {name}: {cause:#}");
                Ok(())
            }
            Event::End(report) => self.print_animals(report, totals),
        }
    }

    /// Gives their identity too, and the text of the curves if there are any.
    fn trunks(&mut self, names: &[String], recording: Option<&Contents>) -> Result<(Trunks, Models, Option<String>)> {
        let recorded = recording.filter(|_| !self.typed.has("model"));
        let drawn = match &self.curves {
            Some(path) => Some((curves::read_text(path)?, path.display().to_string())),
            None => recorded.and_then(|it| it.curves.clone().zip(Some(it.settings.models.curves.clone()?.name))),
        };
        let Some((text, name)) = drawn else {
            let models = match recording {
                Some(contents) => self.model.adopt(&contents.settings.models, &self.typed)?,
                None if self.keeping.keeps_settings() => self.model.identities()?,
                None => Models::default(),
            };
            return Ok((self.model.trunks(Pace::Replay)?, models, None));
        };
        // In a recording, curves may name a frame by the file that it was, or by its index.
        let first_names = recording.map(|it| (0..names.len()).map(|index| it.first_name(index)).collect::<Vec<_>>());
        let curves = first_names.and_then(|names| curves::parse(&text, &names).ok());
        let curves = curves.map_or_else(|| curves::parse(&text, names), Ok);
        let trunks = Trunks::drawn(curves.with_context(|| format!("cannot use the curves {name}"))?);
        Ok((trunks, Models { curves: Some(Identity::new(name, text.as_bytes())), ..Models::default() }, Some(text)))
    }

    fn settings(&self, recording: Option<&Contents>, fps: f64, models: Models, rig: &Rig) -> Result<Settings> {
        let recorded = recording.map(|contents| &contents.settings);
        let own_name = self.input.canonicalize()?.file_name().unwrap_or_default().display().to_string();
        let calibration = self.calibration.calib.as_ref().map(|path| path.display().to_string());
        let calibration = calibration.or(recorded.map(|it| it.calibration_file.name.clone())).unwrap_or_default();
        Ok(Settings::new(recorded.map_or(own_name, |it| it.input.clone()), fps, models, &calibration, rig))
    }

    fn print_animals(&self, report: &Report, totals: &mut Totals) -> Result<()> {
        totals.animals += report.animals.len();
        totals.measured += report.animals.iter().filter(|animal| animal.estimate.is_some()).count();
        totals.over_capacity = report.over_capacity;
        totals.uncounted = report.uncounted;
        report.animals.iter().try_for_each(|animal| output::record(self.json, &AnimalRecord::from(animal)))
    }
}

impl Totals {
    /// Names the first faulty frame; the summary counts the rest.
    fn note_faults(&self, name: &str, report: &Report) {
        if self.faulty == 1 && !report.faults.is_empty() {
            log::warn!("{name} gives no lengths: {}", report.faults);
        }
    }

    fn announce(&self) {
        let Self { frames, skipped, faulty, animals, measured, over_capacity, uncounted } = self;
        if *over_capacity > 0 {
            log::warn!(
                "{over_capacity} sightings or tracks were left out: the capacity is {MAX_ANIMALS} animals a frame"
            );
        }
        if *uncounted != Uncounted::default() {
            log::info!("{uncounted}");
        }
        log::info!(
            "{frames} frames ({faulty} with faults, {skipped} more skipped): {animals} animals, {measured} measured"
        );
    }
}
