//! `make accuracy`: the whole job, with default settings, on seeded dives of the simulator.

use serde_json::Value;
use trepang_desk::{
    simulator::{Dive, OPTICS},
    tally::{Row, Tally},
};
use trepang_engine::{fusion::Estimate, report::Animal};
use trepang_vision::geometry::{Bounds, Pixel, Size};
use trepang_wire::Flags;

use crate::harness::*;

const EYE: Size = Size::new(1280, 720);
/// Far from the seeds that the documented training runs use.
const FIRST_SEED: u64 = 9000;
/// A length is wrong if it is out by both this share and this many of its sigmas.
const WRONG_SHARE: f64 = 0.1;
const WRONG_SIGMAS: f64 = 3.0;

struct Kind {
    name: &'static str,
    frames: usize,
    frames_per_second: f64,
    alter: fn(Dive) -> Dive,
}

const KINDS: [Kind; 4] = [
    Kind { name: "spiny, 5 Hz", frames: 40, frames_per_second: 5.0, alter: |dive| dive },
    Kind { name: "other species, 5 Hz", frames: 40, frames_per_second: 5.0, alter: Dive::with_other_species },
    Kind { name: "overlaps, 5 Hz", frames: 40, frames_per_second: 5.0, alter: |dive| dive.with_overlaps(0.5) },
    Kind { name: "spiny, 2 Hz", frames: 30, frames_per_second: 2.0, alter: |dive| dive },
];

/// Each record is set beside the true animal that its track's boxes lay on.
pub fn replay_and_tally(dive: &Dive) -> Vec<Row> {
    let folder = tempfile::tempdir().unwrap();
    dive.save(folder.path(), || {}).unwrap();
    let mut command = trepang("replay");
    command.arg(folder.path()).arg("--calib").arg(folder.path());
    command.args(["--optics", OPTICS, "--fps", &dive.frames_per_second.to_string(), "--json"]);
    let outcome = succeed(&mut command);
    let mut tally = Tally::default();
    for (index, frame) in outcome.records("frame").iter().enumerate() {
        tally.add_frame(frame["animals"].as_array().unwrap().iter().map(track_and_box), &dive.truth(index));
    }
    for record in outcome.records("animal") {
        tally.add_record(animal(&record));
    }
    tally.rows()
}

fn track_and_box(sighting: &Value) -> (u32, Bounds) {
    let [min, max] = [0, 2].map(|first| Pixel::from_fn(|axis, _| number(&sighting["box"][first + axis])));
    (number(&sighting["track"]) as u32, Bounds { min, max })
}

fn animal(record: &Value) -> Animal {
    let estimate = |length| Estimate { length, sigma: number(&record["sigma_mm"]), breadth: None };
    Animal {
        track: number(&record["track"]) as u32,
        first_seen_s: number(&record["time_s"]),
        estimate: record["length_mm"].as_f64().map(estimate),
        views: number(&record["views"]) as u32,
        flags: Flags::empty(),
    }
}

#[derive(Default)]
struct Score {
    animals: usize,
    counted: usize,
    extra: usize,
    measured: usize,
    within_two_sigma: usize,
    wrong: usize,
    summed_errors: f64,
}

impl Score {
    const HEADINGS: [&str; 7] = ["animals", "counted", "extra", "measured", "error", "within 2σ", "wrong"];

    fn add(&mut self, row: &Row) {
        let Some(true_length) = row.true_length else {
            self.extra += 1;
            return;
        };
        self.animals += 1;
        self.counted += usize::from(row.record.is_some());
        let Some(estimate) = row.record.and_then(|record| record.estimate) else { return };
        let error_mm = (estimate.length - true_length).abs();
        self.measured += 1;
        self.summed_errors += error_mm / true_length;
        self.within_two_sigma += usize::from(error_mm <= 2.0 * estimate.sigma);
        self.wrong += usize::from(error_mm > WRONG_SHARE * true_length && error_mm > WRONG_SIGMAS * estimate.sigma);
    }

    fn mean_error(&self) -> f64 {
        self.summed_errors / self.measured as f64
    }

    fn print(&self, name: &str) {
        let error = format!("{:.1}%", 100.0 * self.mean_error());
        print_line(
            name,
            [&self.animals, &self.counted, &self.extra, &self.measured, &error, &self.within_two_sigma, &self.wrong],
        );
    }
}

fn print_line(name: &str, cells: [&dyn std::fmt::Display; 7]) {
    println!("{name:<20}{}", cells.map(|cell| format!("{cell:>11}")).concat());
}

#[test]
#[ignore = "`make accuracy` runs it"]
fn score_of_the_whole_job() {
    let dives: u64 = std::env::var("TREPANG_ACCURACY_DIVES").map_or(1, |count| count.parse().unwrap());
    // The test harness may have left its own line open.
    println!();
    print_line("", Score::HEADINGS.each_ref().map(|heading| heading as _));
    let mut total = Score::default();
    for (offset, kind) in (0..).zip(&KINDS) {
        let mut score = Score::default();
        for seed in (0..dives).map(|dive| FIRST_SEED + offset + dive * KINDS.len() as u64) {
            let dive = Dive::new(seed, kind.frames, kind.frames_per_second, EYE).unwrap();
            for row in replay_and_tally(&(kind.alter)(dive)) {
                score.add(&row);
                total.add(&row);
            }
        }
        score.print(kind.name);
    }
    total.print("all");
    // The table is the result. These bounds catch only a pipeline that is broken.
    assert!(2 * total.measured > total.animals && total.mean_error() < 0.05);
}
