//! `trepang detect`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use trepang_desk::overlay::{Mark, Overlays};
use trepang_footage::safekeeping::OutputFolder;
use trepang_infer::{Detection, Detector};
use trepang_service::stills::Stills;
use trepang_vision::trunk::Trunk;

use crate::{
    model::ModelOptions,
    numbers::{SHARES, within},
    output,
    records::{DetectionRecord, FrameRecord},
    survey_sink::OverlayOption,
    terminal,
};

/// Find animals and their trunks in single images, with no stereo
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang detect photos --out results")]
pub struct Detect {
    /// Image files, folders of them, or videos
    #[arg(required = true)]
    images: Vec<PathBuf>,
    /// The least score to report
    #[arg(long, default_value = "0.25", value_parser = within(SHARES))]
    conf: f32,
    /// Save a picture of each image in DIR/overlays
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    overlays: OverlayOption,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

impl Detect {
    pub fn run(self) -> Result<()> {
        output::outlive_reader_if(self.out.is_some());
        let stills = Stills::open(&self.images)?;
        let detectors = self.model.loader().detectors()?;
        let classes = Classes::of(&detectors[0].detector);
        let out = self.out.as_deref().map(OutputFolder::at);
        let mut overlays = out.map(|out| Overlays::create(&out, &self.images, self.overlays.rate())).transpose()?;
        let mut times_s = stills.times_s().into_iter();
        let (progress, mut done) = (terminal::progress(stills.count()), 0);
        stills.detect(detectors, self.conf, |name, outcome| {
            progress.inc(1);
            let time_s = times_s.next().flatten();
            let Ok((picture, found)) = outcome.inspect_err(|cause| log::warn!("skipped {name}: {cause:#}")) else {
                return Ok(());
            };
            done += 1;
            self.print(name, found, &classes)?;
            let mark = |one: &Detection| {
                let (trunk, cover) = (classes.trunk(one), one.cover(found));
                let doubtful = trunk.is_none() && one.controls.is_some() || cover.is_some();
                Mark { bounds: one.bounds, trunk, cover, label: classes.describe(one), doubtful }
            };
            overlays.iter_mut().try_for_each(|overlays| overlays.save(name, time_s, &picture, found.iter().map(mark)))
        })?;
        ensure!(done > 0, "every image was skipped");
        Ok(())
    }

    fn print(&self, frame: &str, found: &[Detection], classes: &Classes) -> Result<()> {
        if !self.json {
            let list: Vec<_> = found.iter().map(|found| classes.describe(found)).collect();
            return output::line(format_args!(
                "{frame}: {}",
                if found.is_empty() { "nothing".into() } else { list.join(", ") }
            ));
        }
        let record = |one: &Detection| {
            DetectionRecord::new(&classes.names[one.class], one.score, one.bounds, classes.trunk(one), one.cover(found))
        };
        output::json(&FrameRecord {
            frame,
            time_s: None,
            faults: Vec::new(),
            animals: found.iter().map(record).collect(),
        })
    }
}

/// What a model's class numbers mean.
pub struct Classes {
    names: Vec<String>,
    sea_cucumber: Option<usize>,
}

impl Classes {
    pub fn of(detector: &Detector) -> Self {
        Self { names: detector.classes().to_vec(), sea_cucumber: detector.sea_cucumber() }
    }

    fn describe(&self, found: &Detection) -> String {
        format!("{} {:.2}", self.names[found.class], found.score)
    }

    /// A model gives every class a trunk, but beside sea cucumbers the others were never taught one.
    pub fn trunk(&self, found: &Detection) -> Option<Trunk> {
        found.trunk().filter(|_| self.sea_cucumber.is_none_or(|class| class == found.class))
    }
}
