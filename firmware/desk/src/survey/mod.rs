//! A dive as a table and a report. `docs/survey.md` states the files.
//!
//! `survey.json` is what was measured. `animals.csv` is the person's: the report follows it, and its edits follow
//! their animals when the dive is measured again.

mod animal;
mod carry;
mod columns;
mod figures;
mod flags;
mod folder;
mod gather;
mod histogram;
mod identity;
mod options;
mod page;
mod pictures;
mod recorded;
mod row;
mod sheet;
mod sight;
mod table;
mod time;
mod transects;

use std::collections::{BTreeMap, BTreeSet};

use animal::{Animal, Origin};
pub use gather::Gathering;
pub use options::{Options, TransectSize, Weight};
use serde::{Deserialize, Serialize};
use time::Time;
use trepang_footage::recording::Settings;

const FORMAT: u32 = 1;
const MEASURED: &str = "survey.json";
const TABLE: &str = "animals.csv";
const PAGE: &str = "report.html";
pub const PICTURES: &str = "pictures";

#[derive(Serialize, Deserialize)]
pub struct Survey {
    format: u32,
    settings: Settings,
    /// What ran the model, in words. The CPU takes the built-in one in INT8.
    provider: String,
    options: Options,
    time: Time,
    warnings: Vec<String>,
    /// It ends before the dive does.
    #[serde(default)]
    partial: bool,
    /// The digest of the first frame that showed the seabed.
    first_frame: Option<String>,
    animals: Vec<Animal>,
    #[serde(default)]
    history: History,
    /// Of the report as it was written. A report that differs is a person's own.
    report_sha256: Option<String>,
}

/// What the table has said before, and can no longer show once a row is deleted.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct History {
    /// The tracks that were struck out when the report was last made.
    struck: BTreeSet<u32>,
    /// The transects that a person typed, by track.
    typed_transects: BTreeMap<u32, u16>,
    /// Typed transects that have lost a row. They were surveyed, even if no animal is left in them.
    thinned_transects: BTreeSet<u16>,
}

impl History {
    /// `listed` are the animals of the table as it now stands.
    fn update(&mut self, measured: &[Animal], listed: &[Animal]) {
        let listed_tracks: BTreeSet<_> = listed.iter().map(|animal| animal.track).collect();
        for (track, transect) in std::mem::take(&mut self.typed_transects) {
            if !listed_tracks.contains(&track) {
                self.thinned_transects.insert(transect);
            }
        }
        self.struck = measured.iter().map(|animal| animal.track).collect();
        for animal in listed {
            if animal.origin != Origin::Added {
                self.struck.remove(&animal.track);
            }
            if animal.origin != Origin::Camera && animal.stamp.transect != 0 {
                self.typed_transects.insert(animal.track, animal.stamp.transect);
            }
        }
    }
}
