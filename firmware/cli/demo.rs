//! `trepang demo`

use std::path::PathBuf;

use anyhow::Result;
use trepang_board::Uart;
use trepang_desk::{
    simulator::Dive,
    survey::Options,
    tally::{Row, Tally},
};
use trepang_footage::{recording::Settings, safekeeping::OutputFolder};
use trepang_service::{
    event::{Event, Sink},
    link::{Link, packets},
    occlusion::Pace,
    replay::Replay,
    sinks::SerialSink,
};

use crate::{
    interruption,
    model::MeasuringOptions,
    output,
    records::Lengths,
    simulate::DiveOptions,
    survey_sink::{OverlayOption, Replayed, SurveySink},
    terminal::Progress,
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
        let loader = self.model.loader();
        let trunks = loader.trunks(Pace::Replay)?;
        let provider = trunks.provider();
        let dive = self.dive.dive(FRAMES_PER_SECOND)?;
        let rig = dive.calibrated_rig()?;
        let settings =
            Settings::new("Simulated dive".into(), FRAMES_PER_SECOND, loader.identities()?, "simulated", &rig);
        let input = Replayed { path: None, recording: None, frames: dive.frames, settings: &settings, provider };
        let mut replay = Replay::new(rig, FRAMES_PER_SECOND);
        replay.should_stop = interruption::has_come;
        let folder = self.out.as_deref().map(OutputFolder::at);
        let start_survey = |folder| SurveySink::start(folder, &input, &self.overlays, Options::default());
        let mut survey = folder.as_ref().map(start_survey).transpose()?;
        let link = folder.as_ref().map(open_link).transpose()?;
        let mut serial = link.map(|link| SerialSink::new(link, provider, replay.transect.clone()));
        let mut progress = Progress::new(dive.frames);
        let mut comparison = Comparison { dive: &dive, tally: Tally::default() };
        interruption::catch()?;
        replay.run(&mut dive.film(), trunks, &mut [&mut serial, &mut progress, &mut comparison, &mut survey])?;
        interruption::fail_if_interrupted()?;
        print_table(&comparison.tally.rows())?;
        self.out.iter().try_for_each(|out| output::line(format_args!("Pictures and packets are in {}.", out.display())))
    }
}

/// A sink that sets what was measured beside the truth.
struct Comparison<'a> {
    dive: &'a Dive,
    tally: Tally,
}

impl Sink for Comparison<'_> {
    fn accept(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Frame { frame, report, .. } => self.tally.add(report, &self.dive.truth(frame.index)),
            Event::Interruption(report) | Event::End { report, .. } => self.tally.add(report, &[]),
            Event::Skipped(_) => {}
        }
        Ok(())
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
