//! `trepang demo`

use std::path::PathBuf;

use anyhow::Result;
use trepang_bench::{
    overlay::Overlays,
    survey::{Gathering, Options},
    tally::{Row, Tally},
};
use trepang_board::Uart;
use trepang_service::{
    link::Link,
    occlusion::Pace,
    recording::Settings,
    replay::{Event, Replay},
    report::Report,
    stamp::Stamp,
};

use crate::{
    model::MeasuringOptions,
    output,
    records::{self, Lengths, StampedFrame},
    simulate::DiveOptions,
    terminal,
};

const FRAMES_PER_SECOND: f64 = 15.0;
/// Hidden shares of a trunk.
const CLEAR: f64 = 0.02;
const COVERED: f64 = 0.2;
const BAUD: u32 = 115_200;
const FRAMES_PER_PICTURE: usize = 15;

/// Fly a simulated dive through the real pipeline, and print measured lengths beside true ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang demo --out demo-out")]
pub struct Demo {
    /// Save the survey in DIR, a picture of each second in DIR/overlays, and the packets in DIR/packets.bin
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    dive: DiveOptions,
    #[command(flatten)]
    model: MeasuringOptions,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        let trunks = self.model.trunks(Pace::Replay)?;
        let dive = self.dive.dive(FRAMES_PER_SECOND)?;
        let mut overlays = self.out.as_ref().map(|out| Overlays::create(out, &[])).transpose()?;
        let port = self.out.as_ref().map(|out| Uart::connect(&out.join("packets.bin"), BAUD)).transpose()?;
        let name = "Simulated dive".into();
        let settings =
            Settings::new(name, FRAMES_PER_SECOND, self.model.identities()?, "simulated", &dive.calibrated_rig()?);
        let mut survey = self.out.as_ref().map(|out| Gathering::new(out, settings)).transpose()?;
        survey.iter_mut().for_each(|survey| survey.provider = trunks.provider().to_string());
        let replay =
            Replay::new(dive.calibrated_rig()?, trunks, FRAMES_PER_SECOND, port.map(|port| Link::new(port, BAUD, 1)))?;
        let (progress, mut tally) = (terminal::progress(dive.frames), Tally::default());
        replay.run(&mut dive.film(), |event| {
            progress.inc(1);
            survey.iter_mut().try_for_each(|survey| gather(survey, &event))?;
            match event {
                Event::Frame { index, name, left, report, .. } => {
                    tally.add(report, &dive.truth(index));
                    if let Some(overlays) = overlays.as_mut().filter(|_| index % FRAMES_PER_PICTURE == 0) {
                        overlays.save(name, left, report.sightings.iter().map(records::mark))?;
                    }
                }
                Event::Skipped { name, cause, .. } => log::warn!("skipped {name}: {cause:#}"),
                Event::End(report) => tally.add(report, &[]),
            }
            Ok(())
        })?;
        drop(progress);
        print_table(&tally.rows())?;
        survey.map_or(Ok(()), |survey| survey.finish(Options::default()))?;
        self.out.iter().try_for_each(|out| output::line(format_args!("Pictures and packets are in {}.", out.display())))
    }
}

fn gather(survey: &mut Gathering, event: &Event) -> Result<()> {
    match *event {
        Event::Frame { name, stamp, left, report, .. } => {
            survey.frame(&StampedFrame::new(name.into(), stamp, report.faults, &report.sightings), Some(left))?
        }
        Event::End(&Report { time_s, .. }) => survey.advance(Stamp { time_s, ..Stamp::default() }),
        Event::Skipped { .. } => {}
    }
    let (Event::Frame { report, .. } | Event::End(report)) = event else { return Ok(()) };
    report.animals.iter().try_for_each(|animal| survey.animal(animal.into()))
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
