//! The records that `trepang eval` prints.

use std::fmt::{self, Display};

use serde::Serialize;
use trepang_desk::evaluation::{Evaluation, ranking::Ranking};

use crate::records::rounded;

fn share(value: f64) -> f64 {
    rounded(value, 4)
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "class")]
pub struct ClassRecord<'a> {
    class: &'a str,
    boxes: BoxScores,
    trunks: Option<TrunkScores>,
    length_error: Option<LengthScores>,
}

#[derive(Serialize)]
struct BoxScores {
    labels: usize,
    ap50: f64,
    ap75: f64,
    ap50_95: f64,
    ar50: f64,
    ar75: f64,
    ar50_95: f64,
    f1: f64,
    precision: f64,
    recall: f64,
    score: f64,
}

#[derive(Serialize)]
struct TrunkScores {
    labels: usize,
    ap50: f64,
    ap50_95: f64,
    pck: Option<f64>,
}

#[derive(Serialize)]
struct LengthScores {
    trunks: usize,
    mean: f64,
    deviation: f64,
    mean_absolute: f64,
    median_absolute: f64,
}

impl<'a> ClassRecord<'a> {
    pub fn new(class: &'a str, evaluation: &Evaluation) -> Self {
        let boxes = &evaluation.boxes;
        let (ap, ar, cut) = (boxes.average_precision(), boxes.average_recall(), boxes.best_cut().unwrap_or_default());
        let boxes = BoxScores {
            labels: boxes.wanted,
            ap50: share(ap.at_50),
            ap75: share(ap.at_75),
            ap50_95: share(ap.all),
            ar50: share(ar.at_50),
            ar75: share(ar.at_75),
            ar50_95: share(ar.all),
            f1: share(cut.f1()),
            precision: share(cut.precision),
            recall: share(cut.recall),
            score: share(cut.score.into()),
        };
        let trunks = evaluation.trunks().map(|trunks| {
            let (ap, pck) = (trunks.average_precision(), evaluation.pck().map(share));
            TrunkScores { labels: trunks.wanted, ap50: share(ap.at_50), ap50_95: share(ap.all), pck }
        });
        let length_error = evaluation.length_errors().map(|errors| LengthScores {
            trunks: errors.signed.len(),
            mean: share(errors.mean),
            deviation: share(errors.deviation),
            mean_absolute: share(errors.mean_absolute),
            median_absolute: share(errors.median_absolute),
        });
        Self { class, boxes, trunks, length_error }
    }
}

impl Display for ClassRecord<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let BoxScores { labels, ap50, ap50_95, ar50_95, f1, score, .. } = self.boxes;
        write!(out, "{}\n{labels:7} boxes    AP50 {ap50:.3}  AP50-95 {ap50_95:.3}", self.class)?;
        write!(out, "  AR {ar50_95:.3}  F1 {f1:.3} at a score of {score:.2}")?;
        if let Some(TrunkScores { labels, ap50, ap50_95, pck }) = self.trunks {
            write!(out, "\n{labels:7} trunks   AP50 {ap50:.3}  AP50-95 {ap50_95:.3}")?;
            pck.map_or(Ok(()), |pck| write!(out, "  PCK {pck:.3}"))?;
        }
        if let Some(LengthScores { trunks, mean, deviation, mean_absolute, .. }) = self.length_error {
            let [mean, deviation, absolute] = [mean, deviation, mean_absolute].map(|share| 100.0 * share);
            write!(
                out,
                "\n{trunks:7} lengths  off by {absolute:.1}% on average: bias {mean:+.1}%, deviation {deviation:.1}%"
            )?;
        }
        Ok(())
    }
}

/// The boxes' scores, averaged over the classes.
#[derive(Serialize)]
#[serde(tag = "type", rename = "mean")]
pub struct MeanRecord {
    images: usize,
    classes: usize,
    ap50: f64,
    ap50_95: f64,
    ar50_95: f64,
    f1: f64,
}

impl MeanRecord {
    pub fn new(images: usize, scored: &[(&str, &Evaluation)]) -> Self {
        let mean = |of: fn(&Ranking) -> f64| {
            share(scored.iter().map(|(_, evaluation)| of(&evaluation.boxes)).sum::<f64>() / scored.len() as f64)
        };
        Self {
            images,
            classes: scored.len(),
            ap50: mean(|boxes| boxes.average_precision().at_50),
            ap50_95: mean(|boxes| boxes.average_precision().all),
            ar50_95: mean(|boxes| boxes.average_recall().all),
            f1: mean(|boxes| boxes.best_cut().unwrap_or_default().f1()),
        }
    }
}

impl Display for MeanRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { images, ap50, ap50_95, ar50_95, f1, .. } = self;
        writeln!(out, "mean over the classes, in {images} images")?;
        write!(out, "        boxes    AP50 {ap50:.3}  AP50-95 {ap50_95:.3}  AR {ar50_95:.3}  F1 {f1:.3}")
    }
}
