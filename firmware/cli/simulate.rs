//! `trepang simulate`

use std::path::PathBuf;

use anyhow::Result;
use trepang_desk::simulator::{Dive, OPTICS};
use trepang_vision::geometry::Size;

use crate::{
    numbers::{FRAME_RATES, SHARES, within},
    terminal,
};

#[derive(clap::Args)]
pub struct DiveOptions {
    /// Each seed is another seabed, with other animals
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many frames to film, at 0.3 m/s
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    frames: u32,
    /// One eye's size: any of a ZED's
    #[arg(long, default_value = "1280x720")]
    size: Size,
    /// The share of sea cucumbers that have another, an urchin or a stone lying on them
    #[arg(long, default_value = "0", value_parser = within(SHARES))]
    overlaps: f32,
    /// Smooth sea cucumbers that are black, sandy, spotted or pale, in place of spiny ones
    #[arg(long)]
    other_species: bool,
    /// The camera's height above the bed [default: from 0.7 to 0.95, by the seed]
    #[arg(long, value_name = "METRES", value_parser = within(0.35..=2.0))]
    altitude: Option<f64>,
    /// How much light the water scatters. A dark object fades from sight at about 4 m over this [default: from
    /// 0.35 to 0.8, by the seed]
    #[arg(long, value_name = "PER_METRE", value_parser = within(0.0..=10.0))]
    murk: Option<f64>,
}

impl DiveOptions {
    pub fn dive(&self, frames_per_second: f64) -> Result<Dive> {
        let dive = Dive::new(self.seed, self.frames as usize, frames_per_second, self.size)?
            .with_altitude(self.altitude.map(|metres| 1000.0 * metres))
            .with_murk(self.murk)
            .with_overlaps(self.overlaps.into());
        Ok(if self.other_species { dive.with_other_species() } else { dive })
    }
}

/// Save a simulated dive with known lengths, to replay or to train on
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang simulate dive --frames 60")]
pub struct Simulate {
    /// A new or empty folder
    out: PathBuf,
    #[command(flatten)]
    dive: DiveOptions,
    /// Frames a second
    #[arg(long, default_value = "15", value_parser = within(FRAME_RATES))]
    fps: f64,
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        let dive = self.dive.dive(self.fps)?;
        let progress = terminal::progress(dive.frames);
        dive.save(&self.out, move || progress.inc(1))?;
        log::info!("saved {} frames; replay them with --optics {OPTICS} and the SN0.conf beside them", dive.frames);
        Ok(())
    }
}
