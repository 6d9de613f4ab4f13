//! Carries a person's edits over to a new measurement of the same dive.
//!
//! The latest earlier table is the pattern: its titles, columns, order and added rows stay. Each animal takes its row,
//! or its absence, from the latest survey that had it. In that row, every cell that the person left alone is renewed.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use csv::ByteRecord;

use super::{
    Animal, Options, Origin, Survey, TABLE,
    columns::{COLUMNS, LENGTHS},
    identity,
    row::Row,
    sheet::{self, Sheet},
    table::{self, Table},
};

/// They say which sighting a row is about, so a new value always wins.
const CAMERA_COLUMNS: [&str; 5] = ["track", "views", "utc", "time_s", "frame"];

/// An earlier survey, with its table as a person left it.
pub struct Earlier {
    pub survey: Survey,
    pub table: Table,
}

/// A row of the new table.
struct NewRow {
    track: u32,
    /// Where it stood in the pattern. Rows from elsewhere have no place, and come last.
    place: Option<usize>,
    cells: ByteRecord,
}

/// Gives the new survey its options and history, and gives its table. `earlier` is latest first.
pub fn edits(new: &mut Survey, earlier: Vec<Earlier>) -> Result<Option<Vec<u8>>> {
    let Some(latest) = earlier.first() else { return Ok(None) };
    new.options = latest.survey.options.clone();
    let mut history = latest.survey.history.clone();
    history.update(&latest.survey.animals, &latest.table.animals);
    new.history.thinned_transects = history.thinned_transects;

    let mut sheet = latest.table.sheet.clone();
    let mut rows = Vec::new();
    let mut waiting: BTreeMap<usize, &Animal> = new.animals.iter().enumerate().collect();
    for (age, source) in earlier.iter().enumerate() {
        let places = source.places();
        let same = identity::same_animals(&source.survey.animals, &new.animals, |track| !places.contains_key(&track));
        for then in &source.survey.animals {
            let Some(now) = same.get(&then.track).and_then(|index| waiting.remove(index)) else { continue };
            let Some(&place) = places.get(&then.track) else { continue };
            let mut cells = source.renewed_row(place, then, now, &new.options);
            if age > 0 {
                cells = rearranged(&cells, &source.table.sheet, fresh_row(&sheet, now, &new.options), &mut sheet);
            }
            rows.push(NewRow { track: now.track, place: (age == 0).then_some(place), cells });
        }
        if age == 0 {
            source.tell_of_edits_left_behind(&same);
        }
    }
    for animal in waiting.into_values() {
        rows.push(NewRow { track: animal.track, place: None, cells: fresh_row(&sheet, animal, &new.options) });
    }
    rows.extend(latest.added_rows(&new.animals));

    if latest.table.animals.is_sorted_by_key(|animal| animal.track) {
        rows.sort_by_key(|row| row.track);
    } else {
        rows.sort_by_key(|row| row.place.unwrap_or(usize::MAX));
    }
    sheet.rows = rows.into_iter().map(|row| row.cells).collect();
    let mut bytes = Vec::new();
    sheet.write(&mut bytes)?;
    Ok(Some(bytes))
}

impl Earlier {
    /// The row of each of the camera's tracks that is not struck out.
    fn places(&self) -> HashMap<u32, usize> {
        let rows = self.table.animals.iter().zip(&self.table.places);
        rows.filter(|(animal, _)| animal.origin != Origin::Added)
            .map(|(animal, &place)| (animal.track, place))
            .collect()
    }

    /// `then` and `now` are what the camera said of one animal.
    fn renewed_row(&self, place: usize, then: &Animal, now: &Animal, options: &Options) -> ByteRecord {
        let sheet = &self.table.sheet;
        let row = Row { sheet, cells: &sheet.rows[place] };
        let mut cells = row.cells.clone();
        for name in COLUMNS {
            let Some((column, cell)) = sheet.column(name).zip(row.text(name)) else { continue };
            let old = table::cell(then, &self.survey.options, name);
            let new = table::cell(now, options, name);
            let is_edited = if LENGTHS.contains(&name) {
                row.changes_length(name, sheet::number(&old), &self.table.rounded)
            } else {
                !CAMERA_COLUMNS.contains(&name) && !sheet::is_saved_form(&cell, &old)
            };
            if new != old && !is_edited {
                sheet::set_cell(&mut cells, column, sheet.spell(&new).as_bytes());
            }
        }
        cells
    }

    /// One whose number the camera has now taken gets a new one.
    fn added_rows(&self, measured: &[Animal]) -> Vec<NewRow> {
        let Table { sheet, animals, places, .. } = &self.table;
        let measured: HashSet<_> = measured.iter().map(|animal| animal.track).collect();
        let mut used = measured.clone();
        used.extend(animals.iter().map(|animal| animal.track));
        let mut free = (1..=u32::MAX).filter(|track| !used.contains(track));
        let mut rows = Vec::new();
        for (animal, &place) in animals.iter().zip(places).filter(|(animal, _)| animal.origin == Origin::Added) {
            let mut row = NewRow { track: animal.track, place: Some(place), cells: sheet.rows[place].clone() };
            if measured.contains(&row.track)
                && let Some((track, column)) = free.next().zip(sheet.column("track"))
            {
                log::info!("the row that was added to {TABLE} as track {} is now track {track}", row.track);
                sheet::set_cell(&mut row.cells, column, track.to_string().as_bytes());
                row.track = track;
            }
            rows.push(row);
        }
        rows
    }

    /// `same` holds the tracks that were found again.
    fn tell_of_edits_left_behind(&self, same: &BTreeMap<u32, usize>) {
        let listed = self.table.animals.iter().filter(|animal| animal.origin == Origin::Camera);
        let unedited: HashSet<_> = listed.map(|animal| animal.track).collect();
        let tracks = self.survey.animals.iter().map(|animal| animal.track);
        let left_behind = tracks.filter(|track| !unedited.contains(track) && !same.contains_key(track)).count();
        if left_behind > 0 {
            log::warn!(
                "{left_behind} animals that were edited or struck out are not found again: \
                 their edits stay with the earlier {TABLE}"
            );
        }
    }
}

fn fresh_row(sheet: &Sheet, animal: &Animal, options: &Options) -> ByteRecord {
    let cell = |heading: &[u8]| {
        let name = COLUMNS.into_iter().find(|name| sheet::is_named(heading, name));
        name.map(|name| sheet.spell(&table::cell(animal, options, name))).unwrap_or_default()
    };
    sheet.header.iter().map(cell).collect()
}

/// Lays the cells of a row of `from` over `row`, a row of `to`. A person's column that `to` lacks is added to it.
fn rearranged(cells: &ByteRecord, from: &Sheet, mut row: ByteRecord, to: &mut Sheet) -> ByteRecord {
    for (heading, cell) in from.header.iter().zip(cells) {
        let known = COLUMNS.into_iter().find(|name| sheet::is_named(heading, name));
        let column = match known {
            Some(name) => to.column(name),
            None => to.header.iter().position(|other| other == heading),
        };
        let is_own_note = known.is_none() && !cell.is_empty();
        if let Some(column) = column.or_else(|| is_own_note.then(|| to.add_column(heading))) {
            sheet::set_cell(&mut row, column, cell);
        }
    }
    row
}
