//! Reads one row of `animals.csv`, beside what the camera said of that animal.

use anyhow::{Context, Result, ensure};
use csv::ByteRecord;

use super::{
    Animal, Origin,
    columns::{COLUMNS, LENGTHS, measured_cell},
    flags::FlagsCell,
    sheet::{self, Sheet},
};

/// A spreadsheet may write 208.1 as 208.09999999999999.
const NOISE_MM: f64 = 1e-4;
const LONGEST_MM: f64 = 1e5;

pub struct Row<'a> {
    pub sheet: &'a Sheet,
    pub cells: &'a ByteRecord,
}

impl Row<'_> {
    pub fn check_shape(&self) -> Result<()> {
        let cells = self.cells.len();
        let columns = self.sheet.header.len();
        ensure!(
            cells <= columns,
            "it has {cells} cells under {columns} columns; a decimal comma needs quotes or semicolons"
        );
        // A note may have several lines, but one that holds whole rows has lost its closing quote.
        let is_row = |line: &[u8]| {
            line.iter().filter(|&&byte| byte == self.sheet.delimiter).count() + 1 >= columns.min(COLUMNS.len() / 2)
        };
        let has_rows = |cell: &[u8]| cell.split(|&byte| byte == b'\n' || byte == b'\r').skip(1).any(is_row);
        ensure!(!self.cells.iter().any(has_rows), "a quotation mark is never closed");
        self.track()?;
        ensure!(self.sheet.column("length_mm") < Some(cells), "it has too few cells");
        Ok(())
    }

    pub fn track(&self) -> Result<u32> {
        self.whole("track", u32::MAX)?.context("it has no track; to strike an animal out, delete its whole row")
    }

    /// Whether the row is about the camera's animal of its number. A person may reuse the number of one struck out.
    pub fn describes(&self, measured: &Animal, was_struck: bool) -> bool {
        let agrees = |name: &str| {
            let original = Some(measured_cell(measured, name)).filter(|cell| !cell.is_empty())?;
            Some(sheet::is_saved_form(&self.text(name)?, &original))
        };
        let sighting: Vec<_> = ["time_s", "frame"].into_iter().filter_map(agrees).collect();
        if was_struck {
            // It may have been pasted back.
            let is_same_sighting = !sighting.contains(&false) && agrees("views") != Some(false);
            is_same_sighting && (!sighting.is_empty() || agrees("length_mm") == Some(true))
        } else {
            // A row copied from a neighbour may share its frame, but nothing that was measured.
            let is_all_new = LENGTHS.into_iter().chain(["views"]).all(|name| agrees(name) == Some(false));
            let is_same_sighting = sighting.is_empty() || sighting.contains(&true);
            is_same_sighting && !is_all_new || agrees("length_mm") == Some(true)
        }
    }

    /// Whether a person changed a length. `rounded` are the columns that a spreadsheet saved in whole millimetres.
    pub fn changes_length(&self, name: &str, measured: Option<f64>, rounded: &[&str]) -> bool {
        let Some(cell) = self.text(name) else { return false };
        let tolerance = if rounded.contains(&name) { 0.5 + NOISE_MM } else { NOISE_MM };
        match (sheet::number(&cell), measured) {
            (Some(given), Some(measured)) => (given - measured).abs() > tolerance,
            (given, measured) => given != measured,
        }
    }

    /// The animal as the row has it. `measured` fills in what the table does not hold.
    pub fn animal(&self, measured: Option<&Animal>, rounded: &[&str]) -> Result<Animal> {
        let added = Animal { track: self.track()?, origin: Origin::Added, ..Animal::default() };
        let mut animal = measured.cloned().unwrap_or(added);
        let mut is_edited = false;
        let lengths = [&mut animal.length_mm, &mut animal.sigma_mm, &mut animal.breadth_mm];
        for (name, value) in LENGTHS.into_iter().zip(lengths).filter(|(name, _)| self.text(name).is_some()) {
            is_edited |= self.changes_length(name, *value, rounded);
            *value = self.number(name)?;
            ensure!(value.is_none_or(|value| value < LONGEST_MM), "{name} is over 100 m");
        }
        ensure!(animal.length_mm != Some(0.0), "length_mm is 0; leave it empty for an animal with no length");
        if let Some(transect) = self.whole("transect", u16::MAX.into())? {
            is_edited |= transect != u32::from(animal.stamp.transect);
            animal.stamp.transect = transect as u16;
        }
        if let Some(cell) = self.text("flags") {
            let FlagsCell { flags, remark } = FlagsCell::parse(&cell, &animal.flags);
            // A flag says why there is no length. The camera's own give way to a length that a person has typed.
            if flags.iter().any(|flag| !animal.flags.split(' ').any(|own| own == flag)) {
                animal.length_mm = None;
            }
            is_edited |= flags.join(" ") != animal.flags || !remark.is_empty();
            animal.flags = flags.join(" ");
            animal.remark = remark;
        }
        if is_edited && animal.origin == Origin::Camera {
            animal.origin = Origin::Edited;
        }
        Ok(animal)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.sheet.text(self.cells, name)
    }

    fn number(&self, name: &str) -> Result<Option<f64>> {
        let Some(cell) = self.text(name).filter(|cell| !cell.is_empty()) else { return Ok(None) };
        let may_be_thousands = cell
            .split_once([',', '.'])
            .is_some_and(|(whole, rest)| whole.len() == 1 && whole != "0" && rest.len() == 3);
        ensure!(
            !may_be_thousands || name == "sigma_mm",
            "{name} is {cell:?}, which may have a thousands separator; write it without one, or with fewer decimals"
        );
        let number = sheet::number(&cell).filter(|number| (0.0..f64::INFINITY).contains(number));
        number.map(Some).with_context(|| format!("{name} is \"{cell:.40}\", which is not a number from 0 up"))
    }

    fn whole(&self, name: &str, most: u32) -> Result<Option<u32>> {
        let number = self.number(name)?;
        let fits = |number: f64| number.fract() == 0.0 && number <= most.into();
        ensure!(number.is_none_or(fits), "{name} is not a whole number up to {most}");
        Ok(number.map(|number| number as u32))
    }
}
