//! `trepang eval`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use trepang_desk::evaluation::{Evaluation, Found, classes, labels::Labels, picture};
use trepang_infer::{Detection, InferError, Rescoring};
use trepang_service::stills::Stills;

use crate::{
    detect::Classes,
    model::ModelOptions,
    output,
    scores::{ClassRecord, MeanRecord},
    terminal,
};

/// Average precision needs the whole curve, down to detections that nobody would keep.
const LEAST_SCORE: f32 = 0.001;

/// Score a model's boxes, trunks and lengths against labelled images
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang eval val.json --model reef.onnx --out results")]
pub struct Eval {
    /// A COCO .json file or an Ultralytics data.yaml
    labels: PathBuf,
    /// The part of an Ultralytics set
    #[arg(long, default_value = "val")]
    split: String,
    /// Pair a labelled class with a class of the model that has another name; may be repeated
    #[arg(long, value_name = "LABEL=MODEL", value_parser = renaming)]
    class: Vec<(String, String)>,
    /// Plot the length errors in DIR/length-errors.svg
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
}

fn renaming(text: &str) -> Result<(String, String), &'static str> {
    let (label, model) = text.split_once('=').ok_or("expected two names, as in holothurian=sea_cucumber")?;
    Ok((label.into(), model.into()))
}

impl Eval {
    pub fn run(self) -> Result<()> {
        output::outlive_reader_if(self.out.is_some());
        let labels = Labels::read(&self.labels, &self.split)?;
        let detectors = self.model.loader().detectors()?;
        let pairs = classes::pair(&labels.classes, detectors[0].detector.classes(), &self.class)?;
        let (evaluations, images) = evaluate(&labels, detectors, &pairs)?;
        let mut scored = Vec::new();
        for ((class, evaluation), pair) in labels.classes.iter().zip(&evaluations).zip(pairs) {
            match pair {
                _ if evaluation.boxes.wanted == 0 => {}
                Some(_) => scored.push((class.as_str(), evaluation)),
                None => log::warn!("the model has no class {class}, so it is not scored; see --class"),
            }
        }
        ensure!(!scored.is_empty(), "no class of the model has a label; see --class");
        for (class, evaluation) in &scored {
            output::record(self.json, &ClassRecord::new(class, evaluation))?;
        }
        output::record(self.json, &MeanRecord::new(images, &scored))?;
        self.out.as_ref().map_or(Ok(()), |out| plot(&scored, out))
    }
}

/// An evaluation for each labelled class, and the number of images in them.
fn evaluate(labels: &Labels, detectors: Vec<Rescoring>, pairs: &[Option<usize>]) -> Result<(Vec<Evaluation>, usize)> {
    let mut evaluations: Vec<_> = pairs.iter().map(|_| Evaluation::default()).collect();
    let (classes, stills) =
        (Classes::of(&detectors[0].detector), Stills::listed(labels.photos.iter().map(|it| it.path.clone()))?);
    let (mut photos, mut done) = (terminal::progress(labels.photos.len()).wrap_iter(labels.photos.iter()), 0);
    stills.detect(detectors, LEAST_SCORE, |name, outcome| {
        let photo = photos.next().context("there are more pictures than labels")?;
        let (detections, truths) =
            match outcome.and_then(|(picture, found)| Ok((found, photo.labels_at(picture.size())?))) {
                Ok(both) => both,
                // A model that fails on an image must not score the better for it.
                Err(cause) if cause.is::<InferError>() => return Err(cause.context(name.to_owned())),
                Err(cause) => {
                    log::warn!("skipped {name}: {cause:#}");
                    return Ok(());
                }
            };
        let found = |one: &Detection| Found { score: one.score, bounds: one.bounds, trunk: classes.trunk(one) };
        for (class, (evaluation, pair)) in evaluations.iter_mut().zip(pairs).enumerate() {
            let found: Vec<_> = detections.iter().filter(|one| Some(one.class) == *pair).map(found).collect();
            evaluation.add(&found, &truths.iter().copied().filter(|label| label.class == class).collect::<Vec<_>>());
        }
        done += 1;
        Ok(())
    })?;
    ensure!(done > 0, "every image was skipped; images are looked for relative to the label file");
    Ok((evaluations, done))
}

fn plot(scored: &[(&str, &Evaluation)], out: &Path) -> Result<()> {
    let errors: Vec<_> = scored.iter().filter_map(|(class, one)| Some((*class, one.length_errors()?))).collect();
    if errors.is_empty() {
        log::warn!("no found trunk matched a labelled one, so there is nothing to plot");
        return Ok(());
    }
    output::file(&out.join("length-errors.svg"), &picture::draw(&errors)?)
}
