//! `trepang demo`

use std::path::PathBuf;

use anyhow::Result;
use trepang_board::Uart;
use trepang_desk::{
    survey::Options,
    tally::{Row, Tally},
};
use trepang_service::{
    link::Link,
    occlusion::Pace,
    recording::Settings,
    replay::{Event, Replay},
    safekeeping::{OutputFolder, packets},
};

use crate::{
    interruption,
    model::MeasuringOptions,
    output,
    records::{Lengths, StampedFrame},
    simulate::DiveOptions,
    survey_sink::{OverlayOption, SurveySink},
    terminal,
};

const FRAMES_PER_SECOND: f64 = 15.0;
/// Hidden shares of a trunk.
const CLEAR: f64 = 0.02;
const COVERED: f64 = 0.2;
const BAUD: u32 = 115_200;
const PACKETS: &str = "packets.bin";

/// Fly a simulated dive through the real pipeline, and print measured lengths beside true ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang demo --out demo-out")]
pub struct Demo {
    /// Save the survey in DIR, a picture of each second in DIR/overlays, and the packets in DIR/packets.bin
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    overlays: OverlayOption,
    #[command(flatten)]
    dive: DiveOptions,
    #[command(flatten)]
    model: MeasuringOptions,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        let trunks = self.model.trunks(Pace::Replay)?;
        let dive = self.dive.dive(FRAMES_PER_SECOND)?;
        let rig = dive.calibrated_rig()?;
        let settings =
            Settings::new("Simulated dive".into(), FRAMES_PER_SECOND, self.model.identities()?, "simulated", &rig);
        let folder = self.out.as_deref().map(OutputFolder::at);
        let open_survey = |folder| SurveySink::open(folder, &[], &settings, trunks.provider(), &self.overlays);
        let mut survey = folder.as_ref().map(open_survey).transpose()?;
        let link = folder.as_ref().map(open_link).transpose()?;
        let progress = terminal::progress(dive.frames);
        let mut tally = Tally::default();
        interruption::catch()?;
        let flown = Replay::new(rig, trunks, FRAMES_PER_SECOND, link)?.run(&mut dive.film(), |event| {
            progress.inc(1);
            interruption::watch(event, |event| {
                let mut frame = None;
                match event {
                    Event::Frame { index, name, stamp, report, .. } => {
                        tally.add(report, &dive.truth(index));
                        frame = Some(StampedFrame::new(name.into(), stamp, report.faults, &report.sightings));
                    }
                    Event::Skipped { name, cause, .. } => log::warn!("skipped {name}: {cause:#}"),
                    Event::End(report) => tally.add(report, &[]),
                }
                survey.as_mut().map_or(Ok(()), |survey| survey.keep(&event, frame.as_ref()))
            })
        });
        drop(progress);
        let printed = flown.and_then(|()| print_table(&tally.rows()));
        survey.map_or(Ok(()), |survey| survey.finish(dive.frames, Options::default())).and(printed)?;
        self.out.iter().try_for_each(|out| output::line(format_args!("Pictures and packets are in {}.", out.display())))
    }
}

fn open_link(folder: &OutputFolder) -> Result<Link<Uart>> {
    let path = folder.join(PACKETS);
    if !packets::may_be_overwritten(&path)? {
        folder.set_aside(PACKETS)?;
    }
    Ok(Link::new(packets::connect(&path, BAUD)?, BAUD, 1))
}

fn print_table(rows: &[Row]) -> Result<()> {
    let line = |[track, truth, hidden, measured, error, views]: [&str; 6]| {
        output::line(format_args!("{track:>5}  {truth:>7}  {hidden:>6}  {measured:>17}  {error:>7}  {views:>5}"))
    };
    line(["track", "true", "hidden", "measured", "error", "views"])?;
    for row in rows {
        let truth = row.true_length.map_or("none".into(), |length| format!("{length:.0} mm"));
        let error = row.error().map(|error| format!("{:+.1}%", 100.0 * error)).unwrap_or_default();
        let hidden = if row.hidden < CLEAR { String::new() } else { format!("{:.2}", row.hidden) };
        match row.record {
            Some(record) => {
                let measured = Lengths::new(record.estimate, record.flags).to_string();
                line([&record.track.to_string(), &truth, &hidden, &measured, &error, &record.views.to_string()])?;
            }
            None => line(["", &truth, &hidden, "missed", "", ""])?,
        }
    }
    let errors: Vec<f64> = rows.iter().filter_map(Row::error).map(f64::abs).collect();
    let animals = rows.iter().filter(|row| row.true_length.is_some()).count();
    output::line(format_args!(
        "\nMeasured {} of {animals} simulated animals. Extra records: {}.",
        errors.len(),
        rows.len() - animals
    ))?;
    print_cover(rows)?;
    if errors.is_empty() {
        return Ok(());
    }
    let mean = 100.0 * errors.iter().sum::<f64>() / errors.len() as f64;
    output::line(format_args!("Mean error {mean:.1}%. Real animals are harder: see docs/accuracy.md."))
}

fn print_cover(rows: &[Row]) -> Result<()> {
    let covered: Vec<_> = rows.iter().filter(|row| row.hidden >= COVERED).collect();
    if covered.is_empty() {
        return Ok(());
    }
    let clear: Vec<_> = rows.iter().filter(|row| row.true_length.is_some() && row.hidden < CLEAR).collect();
    output::line(format_args!(
        "Over 10% short: {} of {} with a fifth or more hidden. No length: {} of {} clear ones. Counted: {}.",
        covered.iter().filter(|row| row.error().is_some_and(|error| error < -0.1)).count(),
        covered.len(),
        clear.iter().filter(|row| row.error().is_none()).count(),
        clear.len(),
        rows.iter().filter(|row| row.record.is_some()).count(),
    ))
}
