//! `trepang detect`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use trepang_bench::overlay::{Mark, Overlays};
use trepang_infer::{Detection, Detector};
use trepang_service::stills::Stills;
use trepang_vision::trunk::Trunk;

use crate::{
    model::ModelOptions,
    output,
    records::{DetectionRecord, FrameRecord},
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
    #[arg(long, default_value = "0.25", value_parser = share)]
    conf: f32,
    /// Save a picture of each image in DIR/overlays
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

pub fn share(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

impl Detect {
    pub fn run(self) -> Result<()> {
        let mut stills = Stills::open(&self.images)?;
        let mut detector = self.model.detector()?;
        let mut overlays = self.out.as_ref().map(|out| Overlays::create(out, &self.images)).transpose()?;
        let mut done = 0;
        for index in terminal::progress(stills.count()).wrap_iter(0..stills.count()) {
            let (name, picture) = stills.read(index);
            let outcome = picture
                .and_then(|picture| Ok((picture, detector.detect(&picture, self.conf, None)?.collect::<Vec<_>>())));
            let Ok((picture, found)) = outcome.inspect_err(|cause| log::warn!("skipped {name}: {cause:#}")) else {
                continue;
            };
            self.print(&name, &found, &detector)?;
            if let Some(overlays) = &mut overlays {
                let mark = |one: &Detection| {
                    let (label, trunk, cover) = (describe(one, &detector), trunk(one, &detector), one.cover(&found));
                    let doubtful = if detector.has_trunks() { trunk.is_none() } else { cover.is_some() };
                    Mark { bounds: one.bounds, trunk, cover, label, doubtful }
                };
                overlays.save(&name, &picture, found.iter().map(mark))?;
            }
            done += 1;
        }
        ensure!(done > 0, "every image was skipped");
        Ok(())
    }

    fn print(&self, frame: &str, found: &[Detection], detector: &Detector) -> Result<()> {
        if !self.json {
            let list: Vec<_> = found.iter().map(|found| describe(found, detector)).collect();
            return output::line(format_args!(
                "{frame}: {}",
                if found.is_empty() { "nothing".into() } else { list.join(", ") }
            ));
        }
        let record = |one: &Detection| {
            DetectionRecord::new(
                &detector.classes()[one.class],
                one.score,
                one.bounds,
                trunk(one, detector),
                one.cover(found),
            )
        };
        output::json(&FrameRecord {
            frame,
            time_s: None,
            faults: Vec::new(),
            animals: found.iter().map(record).collect(),
        })
    }
}

fn describe(found: &Detection, detector: &Detector) -> String {
    format!("{} {:.2}", detector.classes()[found.class], found.score)
}

/// A model gives every class a trunk, but beside sea cucumbers the others were never taught one.
pub fn trunk(found: &Detection, detector: &Detector) -> Option<Trunk> {
    detector.sea_cucumber().is_none_or(|class| class == found.class).then(|| found.trunk())?
}
