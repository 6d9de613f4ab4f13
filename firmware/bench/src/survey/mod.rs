//! A dive as a table and a report. `docs/survey.md` states the files.
//!
//! `survey.json` is what was measured. `animals.csv` is the person's: the report follows it, and it is never
//! replaced without a copy once it has been edited.

mod gather;
mod histogram;
mod options;
mod page;
mod table;
mod time;

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
pub use gather::Gathering;
pub use options::{Options, TransectSize, Weight};
use serde::{Deserialize, Serialize};
use table::Table;
use time::Time;
use trepang_service::{recording::Settings, stamp::Stamp, text};

const FORMAT: u32 = 1;
const MEASURED: &str = "survey.json";
const TABLE: &str = "animals.csv";
const PAGE: &str = "report.html";
const PICTURES: &str = "pictures";
const MOST_MEGABYTES: u64 = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Animal {
    track: u32,
    length_mm: Option<f64>,
    sigma_mm: Option<f64>,
    breadth_mm: Option<f64>,
    views: u32,
    /// With a space between them.
    flags: String,
    /// Of its first sighting.
    stamp: Stamp,
    /// The frame that its picture is from, and that picture's file.
    frame: String,
    picture: Option<String>,
    /// The table says otherwise than the camera did.
    #[serde(skip)]
    is_edited: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    format: u32,
    settings: Settings,
    /// What ran the model, in words. The CPU takes the built-in one in INT8.
    provider: String,
    options: Options,
    time: Time,
    warnings: Vec<String>,
    animals: Vec<Animal>,
}

impl Survey {
    /// Makes a folder's report again, from its table as it now stands.
    pub fn remake(folder: &Path, given: Options) -> Result<()> {
        let survey = Self::read(folder)?;
        let table = read_table(folder)?;
        survey.write(folder, table, given)
    }

    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MEASURED);
        let read = || {
            let text = text::read(&path, MOST_MEGABYTES)?;
            let format = serde_json::from_str::<Format>(&text)?.format;
            ensure!(format == FORMAT, "its format is {format}, and this release reads up to {FORMAT}");
            Ok(serde_json::from_str(&text)?)
        };
        read().with_context(|| format!("cannot read {}, which `trepang replay --out` makes", path.display()))
    }

    /// Puts a newly measured survey in a folder that may hold an earlier one.
    fn publish(mut self, folder: &Path, given: Options) -> Result<()> {
        let (earlier, table) = (Self::read(folder).ok(), read_table(folder)?);
        let is_same =
            |earlier: &&Self| earlier.settings.input == self.settings.input || earlier.animals == self.animals;
        let same_dive = earlier.as_ref().filter(is_same);
        self.options = same_dive.map(|earlier| earlier.options.clone()).unwrap_or_default();
        let Some(table) = table else { return self.write(folder, None, given) };
        let unedited = earlier.as_ref().map(Self::unedited_table).transpose()?;
        if unedited.as_ref() == Some(&table) {
            return self.write(folder, None, given);
        }
        if unedited == Some(self.unedited_table()?) {
            return self.write(folder, Some(table), given);
        }
        // Other results may number their tracks otherwise, so only a strike on the very same sighting carries over.
        let struck = same_dive.and_then(|earlier| earlier.struck(&table).ok()).unwrap_or_default();
        let kept =
            self.animals.iter().filter(|animal| !struck.contains(&(animal.track, animal.stamp.time_s.to_bits())));
        let fresh = Table::fresh(kept, &self.options)?;
        let aside = keep_copies(folder)?;
        log::warn!(
            "{TABLE} was edited, and these results differ from those: the earlier survey is in {}",
            aside.display()
        );
        save(&folder.join(TABLE), |out| Ok(out.write_all(&fresh)?))?;
        self.write(folder, Some(fresh), given)
    }

    fn unedited_table(&self) -> Result<Vec<u8>> {
        Table::fresh(self.animals.iter(), &self.options)
    }

    fn struck(&self, table: &[u8]) -> Result<HashSet<(u32, u64)>> {
        let kept: HashSet<_> = Table::parse(table, &self.animals)?.animals.iter().map(|animal| animal.track).collect();
        let struck = self.animals.iter().filter(|animal| !kept.contains(&animal.track));
        Ok(struck.map(|animal| (animal.track, animal.stamp.time_s.to_bits())).collect())
    }

    /// `on_disk` is the folder's table, unless a fresh one is wanted.
    fn write(mut self, folder: &Path, on_disk: Option<Vec<u8>>, given: Options) -> Result<()> {
        let (path, unedited) = (folder.join(TABLE), self.unedited_table()?);
        let bytes = on_disk.as_ref().unwrap_or(&unedited);
        let mut table = Table::parse(bytes, &self.animals).with_context(|| format!("cannot use {}", path.display()))?;
        let before = self.options.clone();
        self.options.update(given);
        let changed = table.compute(&before, &self.options);
        if changed && *bytes != unedited {
            let aside = keep_copies(folder)?;
            log::info!("size_class or weight_g has changed in {TABLE}; the table as it was is in {}", aside.display());
        }
        if changed || on_disk.is_none() {
            save(&path, |out| table.write(out))?;
        }
        table.animals.sort_by_key(|animal| animal.track);
        save(&folder.join(MEASURED), |out| Ok(serde_json::to_writer_pretty(out, &self)?))?;
        save(&folder.join(PAGE), |out| page::write(&self, &table.animals, &folder.join(PICTURES), out))?;
        log::info!("the survey of {} animals is in {} and {PAGE}", table.animals.len(), path.display());
        Ok(())
    }
}

#[derive(Deserialize)]
struct Format {
    format: u32,
}

/// As bytes, so that a note in a spreadsheet's own encoding is written back as it was.
fn read_table(folder: &Path) -> Result<Option<Vec<u8>>> {
    let path = folder.join(TABLE);
    let read = || match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => {
            ensure!(file?.len() <= MOST_MEGABYTES << 20, "it is larger than the limit of {MOST_MEGABYTES} MB");
            Ok(Some(fs::read(&path)?))
        }
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn keep_copies(folder: &Path) -> Result<PathBuf> {
    let aside = (1..).map(|number| folder.join(format!("earlier-{number}"))).find(|aside| !aside.exists());
    let aside = aside.context("there are too many earlier surveys")?;
    fs::create_dir(&aside).with_context(|| format!("cannot create {}", aside.display()))?;
    for name in [TABLE, MEASURED, PAGE].into_iter().filter(|name| folder.join(name).exists()) {
        save(&aside.join(name), |out| Ok(std::io::copy(&mut File::open(folder.join(name))?, out).map(drop)?))?;
    }
    Ok(aside)
}

/// A full disk or an interruption leaves the old file whole.
fn save(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    let draft = path.with_added_extension("draft");
    let save = || {
        let mut out = BufWriter::new(File::create(&draft)?);
        write(&mut out)?;
        out.into_inner()?.sync_all()?;
        anyhow::Ok(fs::rename(&draft, path)?)
    };
    save().inspect_err(|_| drop(fs::remove_file(&draft))).with_context(|| format!("cannot write {}", path.display()))
}
