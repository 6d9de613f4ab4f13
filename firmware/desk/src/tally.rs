//! Sets a simulated dive's results beside its truth.

use std::collections::BTreeMap;

use trepang_engine::report::{Animal, Report};
use trepang_vision::geometry::Bounds;

use crate::simulator::Seen;

/// A sighting with less IoU than this is not of that true animal. By judgement.
const MIN_IOU: f64 = 0.3;

#[derive(Default)]
pub struct Tally {
    /// For each true animal that was ever wholly in view: its length, and its hidden share in those frames.
    animals: BTreeMap<u32, (f64, Vec<f64>)>,
    /// For each track, the frames in which it lay on each true animal.
    votes: BTreeMap<u32, BTreeMap<u32, u32>>,
    records: Vec<Animal>,
}

struct Pair {
    iou: f64,
    track: u32,
    animal: u32,
}

/// A true animal that has no record was missed; a record that has no true animal is false, or a second one.
pub struct Row {
    pub true_length: Option<f64>,
    /// The mean share of its trunk that was out of sight.
    pub hidden: f64,
    /// The frames in which it was wholly in view.
    pub whole_frames: usize,
    pub record: Option<Animal>,
}

impl Row {
    /// Signed, as a share of the true length.
    pub fn error(&self) -> Option<f64> {
        Some(self.record?.estimate?.length / self.true_length? - 1.0)
    }
}

impl Tally {
    pub fn add(&mut self, report: &Report, truth: &[Seen]) {
        self.add_frame(report.sightings.iter().map(|sighting| (sighting.track, sighting.bounds)), truth);
        self.records.extend(&report.animals);
    }

    /// Takes each sighting's track and box.
    pub fn add_frame(&mut self, sightings: impl Iterator<Item = (u32, Bounds)>, truth: &[Seen]) {
        for seen in truth.iter().filter(|seen| seen.whole) {
            let (_, hidden_shares) = self.animals.entry(seen.id).or_insert((seen.length, Vec::new()));
            hidden_shares.push(seen.hidden);
        }
        let mut pairs = Vec::new();
        for (track, bounds) in sightings {
            pairs.extend(truth.iter().map(|seen| Pair { iou: seen.bounds.overlap(&bounds), track, animal: seen.id }));
        }
        pairs.retain(|pair| pair.iou >= MIN_IOU);
        pairs.sort_by(|a, b| a.iou.total_cmp(&b.iou));
        // One to one, since the boxes of crossing animals are much alike.
        while let Some(best) = pairs.pop() {
            *self.votes.entry(best.track).or_default().entry(best.animal).or_default() += 1;
            pairs.retain(|pair| pair.track != best.track && pair.animal != best.animal);
        }
    }

    pub fn add_record(&mut self, record: Animal) {
        self.records.push(record);
    }

    /// Animals that never came wholly into view are left out, with their records.
    pub fn rows(mut self) -> Vec<Row> {
        let row = |(length, hidden): &(f64, Vec<f64>)| Row {
            true_length: Some(*length),
            hidden: hidden.iter().sum::<f64>() / hidden.len() as f64,
            whole_frames: hidden.len(),
            record: None,
        };
        let mut known: BTreeMap<_, _> = self.animals.iter().map(|(id, animal)| (id, row(animal))).collect();
        let mut extra = Vec::new();
        self.records.sort_by_key(|record| std::cmp::Reverse(record.views));
        for record in self.records {
            let votes = self.votes.get(&record.track).and_then(|votes| votes.iter().max_by_key(|(_, count)| **count));
            match votes.map(|(id, _)| known.get_mut(id)) {
                Some(Some(row)) if row.record.is_none() => row.record = Some(record),
                Some(None) => {}
                _ => extra.push(Row { true_length: None, hidden: 0.0, whole_frames: 0, record: Some(record) }),
            }
        }
        known.into_values().chain(extra).collect()
    }
}
