//! `animals.csv`: its columns, and the animals that it lists.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, ensure};

use super::{
    Animal, Options,
    columns::{COLUMNS, LENGTHS, measured_cell},
    figures,
    row::Row,
    sheet::{self, Sheet},
};

pub struct Table {
    pub sheet: Sheet,
    pub animals: Vec<Animal>,
    /// For each animal, the index of its row in the sheet.
    pub places: Vec<usize>,
    /// The columns that a spreadsheet saved in whole millimetres, which is no edit.
    pub rounded: Vec<&'static str>,
}

impl Table {
    pub fn fresh(animals: &[Animal], options: &Options) -> Result<Vec<u8>> {
        let mut out = csv::Writer::from_writer(Vec::new());
        out.write_record(COLUMNS)?;
        for animal in animals {
            out.write_record(COLUMNS.map(|name| cell(animal, options, name)))?;
        }
        Ok(out.into_inner()?)
    }

    /// `struck` are the tracks of `measured` that had no row when the table was last read.
    pub fn parse(bytes: &[u8], measured: &[Animal], struck: &BTreeSet<u32>) -> Result<Self> {
        let sheet = Sheet::parse(bytes)?;
        for name in COLUMNS {
            let count = sheet.header.iter().filter(|cell| sheet::is_named(cell, name)).count();
            ensure!(count < 2, "it has two columns {name}");
        }
        let measured: HashMap<_, _> = measured.iter().map(|animal| (animal.track, animal)).collect();
        let places: Vec<_> = (0..sheet.rows.len()).filter(|&place| !sheet::is_blank(&sheet.rows[place])).collect();
        let mut rows = Vec::new();
        for &place in &places {
            let row = Row { sheet: &sheet, cells: &sheet.rows[place] };
            let of_its_number = row.track().ok().and_then(|track| measured.get(&track).copied());
            let its_animal = of_its_number.filter(|animal| row.describes(animal, struck.contains(&animal.track)));
            rows.push((row, its_animal));
        }
        let rounded: Vec<_> = LENGTHS.into_iter().filter(|name| is_rounded(&rows, name)).collect();
        let mut animals = Vec::new();
        let mut tracks = HashSet::new();
        for (row, measured) in &rows {
            let line = || format!("line {}", row.cells.position().map_or(0, csv::Position::line));
            row.check_shape().with_context(line)?;
            let animal = row.animal(*measured, &rounded).with_context(line)?;
            ensure!(tracks.insert(animal.track), "{}: track {} comes a second time", line(), animal.track);
            animals.push(animal);
        }
        Ok(Self { sheet, animals, places, rounded })
    }

    /// Fills the columns that follow from the options, unless they never had any. Gives whether a cell changed.
    pub fn compute(&mut self, before: &Options, now: &Options) -> bool {
        let mut is_changed = false;
        if before.size_limit_mm.or(now.size_limit_mm).is_some() {
            is_changed |= self.fill("size_class", now);
        }
        if before.weight.or(now.weight).is_some() {
            is_changed |= self.fill("weight_g", now);
        }
        is_changed
    }

    fn fill(&mut self, name: &str, options: &Options) -> bool {
        let column = self.sheet.column(name).unwrap_or_else(|| self.sheet.add_column(name.as_bytes()));
        let mut is_changed = false;
        for (&place, animal) in self.places.iter().zip(&self.animals) {
            let new = self.sheet.spell(&cell(animal, options, name));
            let old = self.sheet.text(&self.sheet.rows[place], name).unwrap_or_default();
            let is_same_number = sheet::number(&old).is_some_and(|old| Some(old) == sheet::number(&new));
            if !is_same_number && !old.eq_ignore_ascii_case(&new) {
                sheet::set_cell(&mut self.sheet.rows[place], column, new.as_bytes());
                is_changed = true;
            }
        }
        is_changed
    }
}

/// A person rounds a length or two. A spreadsheet's number format rounds them all.
fn is_rounded(rows: &[(Row, Option<&Animal>)], name: &str) -> bool {
    let mut rounded = 0;
    for (row, measured) in rows {
        let Some(given) = row.text(name).and_then(|cell| sheet::number(&cell)) else { continue };
        if given.fract() != 0.0 {
            return false;
        }
        let exact = measured.and_then(|animal| sheet::number(&measured_cell(animal, name)));
        rounded += usize::from(exact.is_some_and(|exact| exact != given && (exact - given).abs() <= 0.5));
    }
    rounded > 1
}

pub fn cell(animal: &Animal, options: &Options, column: &str) -> String {
    match column {
        "size_class" => options.size_class(animal).unwrap_or_default().into(),
        "weight_g" => options.weight_g(animal).map(|grams| figures::nonzero(grams, 1)).unwrap_or_default(),
        _ => measured_cell(animal, column),
    }
}
