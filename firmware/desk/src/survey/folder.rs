//! Reads and writes a survey's folder.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, ErrorKind},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use trepang_footage::{safekeeping::OutputFolder, text};

use super::{
    FORMAT, MEASURED, Options, PAGE, Survey, TABLE,
    carry::{self, Earlier},
    page, pictures,
    table::Table,
};

const MOST_MEGABYTES: u64 = 64;

#[derive(Deserialize)]
struct Format {
    format: u32,
}

/// Where the table to be used comes from.
enum TableSource {
    Fresh,
    OnDisk(Vec<u8>),
    /// New, with the edits of an earlier survey that has been set aside.
    Carried(Vec<u8>),
}

impl TableSource {
    fn in_folder(folder: &Path) -> Result<Self> {
        Ok(read_table(folder)?.map_or(Self::Fresh, Self::OnDisk))
    }
}

impl Survey {
    /// Makes a folder's report again, from its table as it now stands.
    pub fn remake(path: &Path, given: Options) -> Result<()> {
        let _turn = wait_for_turn(path);
        let survey = Self::read(path)?;
        let table = TableSource::in_folder(path)?;
        survey.write(&OutputFolder::at(path), table, given)
    }

    /// A mistake in an edited table is best told before a long replay, while its edits can still be carried over.
    pub(super) fn check_table(path: &Path) -> Result<()> {
        let Ok(survey) = Self::read(path) else { return Ok(()) };
        let advice = "mend the earlier survey's table or choose another --out, so that its edits are not lost";
        survey.with_table(path).context(advice)?;
        Ok(())
    }

    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MEASURED);
        let read = || {
            let text = text::read(&path, MOST_MEGABYTES)?;
            let format = serde_json::from_str::<Format>(&text)?.format;
            ensure!(format == FORMAT, "its format is {format}, and this release reads up to {FORMAT}");
            let mut survey: Self = serde_json::from_str(&text)?;
            survey.settings.rig()?;
            survey.time.sort_causes();
            Ok(survey)
        };
        read().with_context(|| format!("cannot read {}, which `trepang replay --out` makes", path.display()))
    }

    fn with_table(self, folder: &Path) -> Result<Earlier> {
        let bytes = read_table(folder)?.map_or_else(|| self.unedited_table(), Ok)?;
        let table = self.parse_table(&bytes, folder)?;
        Ok(Earlier { survey: self, table })
    }

    fn parse_table(&self, bytes: &[u8], folder: &Path) -> Result<Table> {
        Table::parse(bytes, &self.animals, &self.history.struck)
            .with_context(|| format!("cannot use {}", folder.join(TABLE).display()))
    }

    fn unedited_table(&self) -> Result<Vec<u8>> {
        Table::fresh(&self.animals, &self.options)
    }

    fn has_same_results(&self, other: &Self) -> bool {
        let results = |it: &Self| {
            serde_json::json!([it.settings, it.provider, it.time, it.warnings, it.partial, it.first_frame, it.animals])
        };
        results(self) == results(other)
    }

    /// Puts a newly measured survey in a folder that may hold an earlier one.
    pub(super) fn publish(mut self, folder: &OutputFolder, given: Options) -> Result<()> {
        let _turn = wait_for_turn(folder.path());
        let current = match Self::read(folder.path()) {
            Ok(current) if current.has_same_results(&self) => {
                return current.write(folder, TableSource::in_folder(folder.path())?, given);
            }
            current => current.ok(),
        };
        let earlier = if current.is_some() { self.earlier_of_this_dive(folder)? } else { Vec::new() };
        let carried = carry::edits(&mut self, earlier)?;
        // The table goes first: with no table, a survey is unedited, but with no survey, a table is a stranger's.
        for name in [TABLE, MEASURED, PAGE] {
            folder.set_aside(name)?;
        }
        if let Some(current) = current {
            pictures::set_aside(folder, &current.animals, &self.animals)?;
        }
        self.write(folder, carried.map_or(TableSource::Fresh, TableSource::Carried), given)
    }

    /// The surveys of this same dive in the folder and in its `earlier-N`, latest first.
    fn earlier_of_this_dive(&self, folder: &OutputFolder) -> Result<Vec<Earlier>> {
        let mut found = Vec::new();
        for path in [folder.path().to_owned()].into_iter().chain(folder.earlier()?) {
            let Some(survey) = Self::read(&path).ok().filter(|survey| survey.is_same_dive(self)) else { continue };
            match survey.with_table(&path) {
                Ok(earlier) => found.push(earlier),
                Err(error) => log::warn!("{error:#}; its edits are not carried over"),
            }
            // Deleting the table is how a person starts again.
            if !path.join(TABLE).exists() {
                break;
            }
        }
        Ok(found)
    }

    fn write(mut self, folder: &OutputFolder, source: TableSource, given: Options) -> Result<()> {
        let unedited = self.unedited_table()?;
        let bytes = match &source {
            TableSource::Fresh => &unedited,
            TableSource::OnDisk(bytes) | TableSource::Carried(bytes) => bytes,
        };
        let is_on_disk = matches!(source, TableSource::OnDisk(_));
        let mut table = self.parse_table(bytes, folder.path())?;
        self.history.update(&self.animals, &table.animals);
        if given.reset || matches!(source, TableSource::Fresh) {
            self.history.thinned_transects.clear();
        }
        let options_before = self.options.clone();
        self.options.update(given);
        let is_table_changed = table.compute(&options_before, &self.options);

        pictures::restore(folder, &self.animals)?;
        if digest(&folder.join(PAGE)).is_none_or(|digest| Some(digest) != self.report_sha256) {
            folder.set_aside(PAGE)?;
        }
        if is_table_changed && is_on_disk && *bytes != unedited {
            [TABLE, MEASURED, PAGE].into_iter().try_for_each(|name| folder.copy_aside(name))?;
            log::info!("size_class or weight_g has changed in {TABLE}");
        }
        if is_table_changed || !is_on_disk {
            folder.replace(TABLE, |out| table.sheet.write(out))?;
        }
        table.animals.sort_by_key(|animal| animal.track);
        // What was measured is saved even if the report, which is far larger, finds the disk full.
        let reported = folder.replace(PAGE, |out| page::write(&self, &table.animals, folder.path(), out));
        self.report_sha256 = digest(&folder.join(PAGE));
        folder.replace(MEASURED, |out| Ok(serde_json::to_writer_pretty(out, &self)?))?;
        reported?;
        let kind = if self.partial { "partial survey" } else { "survey" };
        log::info!("the {kind} of {} animals is in {} and {PAGE}", table.animals.len(), folder.join(TABLE).display());
        Ok(())
    }
}

/// Keeps two commands from writing one survey at once. Some network disks have no locks, and must still work.
fn wait_for_turn(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.lock().is_ok())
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

/// Reads a little at a time, since a report holds every picture.
fn digest(path: &Path) -> Option<String> {
    let mut file = BufReader::new(File::open(path).ok()?);
    let mut digest = Sha256::new();
    while let bytes @ [_, ..] = file.fill_buf().ok()? {
        digest.update(bytes);
        let size = bytes.len();
        file.consume(size);
    }
    Some(digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
