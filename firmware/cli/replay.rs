//! `trepang replay`

use std::path::PathBuf;

use anyhow::{Context, Result};
use trepang_board::Uart;
use trepang_footage::{
    clock::USUAL_FRAMES_PER_SECOND,
    curves,
    recording::{self, Contents, Identity, Models, Settings},
    source::Preview,
};
use trepang_service::{
    event::Sink,
    link::{Link, packets},
    occlusion::Pace,
    replay,
    sinks::SerialSink,
    trunks::Trunks,
};
use trepang_vision::camera::Rig;

use crate::{
    calibration::CalibrationOptions,
    identity::Typed,
    interruption,
    model::MeasuringOptions,
    monitor::Baud,
    numbers::{FRAME_RATES, within},
    output,
    printer::Printer,
    sinks::{SinkOptions, Sinks},
    survey_sink::Replayed,
    terminal::Progress,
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
    sinks: SinkOptions,
    #[command(flatten)]
    model: MeasuringOptions,
}

impl Replay {
    pub fn run(mut self) -> Result<()> {
        self.sinks.check_recording_name(self.serial.as_deref())?;
        output::outlive_reader_if(self.sinks.keeps_settings() || self.serial.is_some());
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
        let fps = self.fps.or(source.frames_per_second()).unwrap_or(USUAL_FRAMES_PER_SECOND);
        let settings = self.settings(recording.as_ref(), fps, models, &rig)?;
        let provider = trunks.provider();
        let input = Replayed {
            path: Some(&self.input),
            recording: recording.as_ref(),
            frames: names.len(),
            settings: &settings,
            provider,
        };
        let mut replay = replay::Replay::new(rig, fps);
        replay.start = self.sinks.start;
        replay.should_stop = interruption::has_come;
        interruption::catch()?;
        let link = self.open_link(preview.fingerprint)?;
        let mut serial = link.map(|link| SerialSink::new(link, provider, replay.transect.clone()));
        let Sinks { mut recording, mut survey, mut view } = self.sinks.open(&input, curves.as_deref())?;
        let mut progress = Progress::new(names.len());
        let mut printer = Printer::new(self.json);
        let sinks: &mut [&mut dyn Sink] =
            &mut [&mut serial, &mut progress, &mut printer, &mut recording, &mut survey, &mut view];
        replay.run(&mut *source, trunks, sinks)?;
        interruption::fail_if_interrupted()
    }

    fn open_link(&self, boot_id: u32) -> Result<Option<Link<Uart>>> {
        let Some(path) = &self.serial else { return Ok(None) };
        let port = packets::connect(path, self.baud.baud).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Some(Link::new(port, self.baud.baud, boot_id)))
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
                None if self.sinks.keeps_settings() => self.model.loader().identities()?,
                None => Models::default(),
            };
            return Ok((self.model.loader().trunks(Pace::Replay)?, models, None));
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
}
