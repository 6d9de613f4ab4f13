//! `trepang replay`

use std::path::PathBuf;

use anyhow::{Context, Result};
use trepang_bench::overlay::Overlays;
use trepang_board::Uart;
use trepang_service::{
    curves,
    link::Link,
    pipeline::Trunks,
    replay::{self, Event},
    report::Report,
    source::{self, Preview},
};
use trepang_vision::MAX_ANIMALS;

use crate::{
    calibration::CalibrationOptions,
    model::ModelOptions,
    monitor::Baud,
    output,
    records::{self, AnimalRecord, FrameRecord},
    terminal,
};

/// Measure the sea cucumbers in recorded stereo frames
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang replay dive --calib SN1234.conf --optics flat-port --out results")]
pub struct Replay {
    /// A folder of side-by-side images, of `left` and `right` folders, or of left and right files; or a video
    input: PathBuf,
    #[command(flatten)]
    calibration: CalibrationOptions,
    /// Measure the trunks drawn in this JSON file, and run no model
    #[arg(long, value_name = "FILE")]
    curves: Option<PathBuf>,
    /// Send packets to this serial port, pseudo-terminal or plain file
    #[arg(long, value_name = "PATH")]
    serial: Option<PathBuf>,
    #[command(flatten)]
    baud: Baud,
    /// Save a picture of each frame in DIR/overlays
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The rate at which the frames were taken [default: a video's own, or 15]
    #[arg(long, value_parser = frame_rate)]
    fps: Option<f64>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn frame_rate(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|rate| (0.001..=1000.0).contains(rate)).ok_or("expected a number from 0.001 to 1000")
}

#[derive(Default)]
struct Totals {
    frames: usize,
    skipped: usize,
    faulty: usize,
    animals: usize,
    measured: usize,
    over_capacity: u32,
}

impl Replay {
    pub fn run(self) -> Result<()> {
        let (calibration, optics) = self.calibration.read()?;
        let mut source = source::open(&self.input)?;
        let names = source.names();
        let preview = Preview::of(&mut *source, |eye| calibration.calibration.rig(eye).is_ok())?;
        let rig = calibration.rig(preview.eye, Some(optics))?;
        let trunks = match &self.curves {
            Some(path) => Trunks::Drawn(curves::read(path, &names)?),
            None => Trunks::network(self.model.detector()?)?,
        };
        let mut overlays =
            self.out.as_ref().map(|out| Overlays::create(out, std::slice::from_ref(&self.input))).transpose()?;
        let connect = |path: &PathBuf| {
            let port =
                Uart::connect(path, self.baud.baud).with_context(|| format!("cannot open {}", path.display()))?;
            anyhow::Ok(Link::new(port, self.baud.baud, preview.fingerprint))
        };
        let link = self.serial.as_ref().map(connect).transpose()?;
        let (progress, mut totals) = (terminal::progress(names.len()), Totals::default());
        let fps = self.fps.or(source.frames_per_second()).unwrap_or(15.0);
        replay::Replay::new(rig, trunks, fps, link).run(&mut *source, |event| {
            progress.inc(1);
            match event {
                Event::Frame { name, left, report, .. } => {
                    totals.frames += 1;
                    totals.faulty += usize::from(!report.faults.is_empty());
                    if self.json {
                        output::json(&FrameRecord::new(name, report))?;
                    }
                    if let Some(overlays) = &mut overlays {
                        overlays.save(name, left, report.sightings.iter().map(records::mark))?;
                    }
                    totals.note_faults(name, report);
                    self.print_animals(report, &mut totals)
                }
                Event::Skipped { name, cause } => {
                    totals.skipped += 1;
                    log::warn!("skipped {name}: {cause:#}");
                    Ok(())
                }
                Event::End(report) => self.print_animals(report, &mut totals),
            }
        })?;
        drop(progress);
        totals.announce();
        Ok(())
    }

    fn print_animals(&self, report: &Report, totals: &mut Totals) -> Result<()> {
        totals.animals += report.animals.len();
        totals.measured += report.animals.iter().filter(|animal| animal.estimate.is_some()).count();
        totals.over_capacity = report.over_capacity;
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
        let Self { frames, skipped, faulty, animals, measured, over_capacity } = self;
        if *over_capacity > 0 {
            log::warn!(
                "{over_capacity} sightings or tracks were left out: the capacity is {MAX_ANIMALS} animals a frame"
            );
        }
        log::info!(
            "{frames} frames ({faulty} with faults, {skipped} more skipped): {animals} animals, {measured} measured"
        );
    }
}
