//! Sets a simulated dive's results beside its truth.

use std::collections::BTreeMap;

use trepang_service::report::Report;
use trepang_vision::tracks::Animal;

use crate::simulator::Seen;

const LEAST_OVERLAP: f64 = 0.3;

#[derive(Default)]
pub struct Tally {
    /// The length of each true animal that was ever wholly in view.
    lengths: BTreeMap<u32, f64>,
    /// For each track, the frames in which it lay on each true animal.
    votes: BTreeMap<u32, BTreeMap<u32, u32>>,
    records: Vec<Animal>,
}

/// A true animal that has no record was missed; a record that has no true animal is false, or a second one.
pub struct Row {
    pub true_length: Option<f64>,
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
        self.lengths.extend(truth.iter().filter(|seen| seen.whole).map(|seen| (seen.id, seen.length)));
        for sighting in &report.sightings {
            let overlaps = truth.iter().map(|seen| (seen.bounds.overlap(&sighting.bounds), seen.id));
            if let Some((LEAST_OVERLAP.., id)) = overlaps.max_by(|a, b| a.0.total_cmp(&b.0)) {
                *self.votes.entry(sighting.track).or_default().entry(id).or_default() += 1;
            }
        }
        self.records.extend(&report.animals);
    }

    /// Animals that never came wholly into view are left out, with their records.
    pub fn rows(mut self) -> Vec<Row> {
        let mut known: BTreeMap<_, _> =
            self.lengths.iter().map(|(id, length)| (id, Row { true_length: Some(*length), record: None })).collect();
        let mut extra = Vec::new();
        self.records.sort_by_key(|record| std::cmp::Reverse(record.views));
        for record in self.records {
            let votes = self.votes.get(&record.track).and_then(|votes| votes.iter().max_by_key(|(_, count)| **count));
            match votes.map(|(id, _)| known.get_mut(id)) {
                Some(Some(row)) if row.record.is_none() => row.record = Some(record),
                Some(None) => {}
                _ => extra.push(Row { true_length: None, record: Some(record) }),
            }
        }
        known.into_values().chain(extra).collect()
    }
}
