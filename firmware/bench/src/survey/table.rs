//! `animals.csv`, as Trepang writes it and as a spreadsheet gives it back.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    io::Write,
};

use anyhow::{Context, Result, ensure};
use csv::{ByteRecord, ReaderBuilder, WriterBuilder};
use encoding_rs::Encoding;

use super::{Animal, Options};

const COLUMNS: &str = "track,length_mm,sigma_mm,breadth_mm,views,flags,utc,time_s,transect,\
    latitude_deg,longitude_deg,depth_m,frame,size_class,weight_g";
/// A spreadsheet may save lengths rounded to whole millimetres, which is no edit.
const ROUNDING_MM: f64 = 0.501;

/// Every cell is kept as it came, so that a person's order, notes and columns survive a rewrite.
pub struct Table {
    rows: Vec<ByteRecord>,
    header: usize,
    delimiter: u8,
    has_mark: bool,
    /// The row of each animal.
    places: Vec<usize>,
    pub animals: Vec<Animal>,
}

impl Table {
    pub fn fresh<'a>(animals: impl Iterator<Item = &'a Animal>, options: &Options) -> Result<Vec<u8>> {
        let mut out = csv::Writer::from_writer(Vec::new());
        out.write_record(COLUMNS.split(','))?;
        for animal in animals {
            let (stamp, vehicle) = (animal.stamp, animal.stamp.vehicle);
            let [size_class, weight_g] = computed(animal, options);
            out.write_record([
                animal.track.to_string(),
                decimal(animal.length_mm, 1),
                decimal(animal.sigma_mm, 1),
                decimal(animal.breadth_mm, 1),
                animal.views.to_string(),
                inert(&animal.flags),
                stamp.utc.map(|utc| format!("{utc:.3}")).unwrap_or_default(),
                decimal(Some(stamp.time_s), 3),
                stamp.transect.to_string(),
                decimal(vehicle.and_then(|fix| fix.latitude_deg), 7),
                decimal(vehicle.and_then(|fix| fix.longitude_deg), 7),
                decimal(vehicle.map(|fix| fix.depth_m), 2),
                inert(&animal.frame),
                size_class,
                weight_g,
            ])?;
        }
        Ok(out.into_inner()?)
    }

    /// `measured` fills in what the table does not hold.
    pub fn parse(bytes: &[u8], measured: &[Animal]) -> Result<Self> {
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0.into_owned().into_bytes());
        let (has_mark, bytes) = (marked.is_some(), marked.map_or(Cow::Borrowed(bytes), Cow::Owned));
        let split = |delimiter| {
            let mut reader =
                ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(&*bytes);
            let rows: Vec<_> = reader.byte_records().map_while(Result::ok).collect();
            let header =
                rows.iter().position(|row| ["track", "length_mm"].iter().all(|name| column(row, name).is_some()))?;
            Some(Self { rows, header, delimiter, has_mark, places: Vec::new(), animals: Vec::new() })
        };
        let table = [b',', b';', b'\t'].into_iter().find_map(split);
        let mut table =
            table.context("no row names the columns track and length_mm; save it as CSV, with its header")?;
        let header = &table.rows[table.header];
        for name in COLUMNS.split(',') {
            ensure!(header.iter().filter(|cell| is_named(cell, name)).count() < 2, "it has two columns {name}");
        }
        let measured: HashMap<_, _> = measured.iter().map(|animal| (animal.track, animal)).collect();
        let mut tracks = HashSet::new();
        for (place, row) in table.rows.iter().enumerate().skip(table.header + 1) {
            if row.iter().all(|cell| cell.trim_ascii().is_empty()) {
                continue;
            }
            let at = || format!("line {}", line(&bytes, row));
            let animal = Row { header, row, delimiter: table.delimiter }.animal(&measured).with_context(at)?;
            ensure!(tracks.insert(animal.track), "{}: track {} comes a second time", at(), animal.track);
            table.places.push(place);
            table.animals.push(animal);
        }
        Ok(table)
    }

    /// Fills the columns that follow from the options, unless they never had any. Gives whether a cell changed.
    pub fn compute(&mut self, before: &Options, now: &Options) -> bool {
        let lengths = column(&self.rows[self.header], "length_mm").unwrap_or_default();
        let has_commas =
            self.places.iter().any(|&place| self.rows[place].get(lengths).is_some_and(|cell| cell.contains(&b',')));
        let wanted = [before.size_limit_mm.or(now.size_limit_mm).is_some(), before.weight.or(now.weight).is_some()];
        let mut changed = false;
        for (index, name) in ["size_class", "weight_g"].into_iter().enumerate().filter(|(index, _)| wanted[*index]) {
            let header = &mut self.rows[self.header];
            let at = column(header, name).unwrap_or_else(|| {
                header.push_field(name.as_bytes());
                header.len() - 1
            });
            for (&place, animal) in self.places.iter().zip(&self.animals) {
                let value = computed(animal, now)[index].replace('.', if has_commas { "," } else { "." });
                let mut cells: Vec<&[u8]> = self.rows[place].iter().collect();
                cells.resize(cells.len().max(at + 1), b"");
                let number = |cell: &[u8]| String::from_utf8_lossy(cell).trim().replace(',', ".").parse::<f64>().ok();
                let is_same_number = number(cells[at]).is_some_and(|old| Some(old) == number(value.as_bytes()));
                if !is_same_number && !cells[at].trim_ascii().eq_ignore_ascii_case(value.as_bytes()) {
                    cells[at] = value.as_bytes();
                    (self.rows[place], changed) = (cells.into(), true);
                }
            }
        }
        changed
    }

    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        out.write_all(if self.has_mark { "\u{feff}" } else { "" }.as_bytes())?;
        let mut out = WriterBuilder::new().flexible(true).delimiter(self.delimiter).from_writer(out);
        self.rows.iter().try_for_each(|row| out.write_byte_record(row))?;
        Ok(out.flush()?)
    }
}

struct Row<'a> {
    header: &'a ByteRecord,
    row: &'a ByteRecord,
    delimiter: u8,
}

impl Row<'_> {
    fn animal(&self, measured: &HashMap<u32, &Animal>) -> Result<Animal> {
        let (cells, columns) = (self.row.len(), self.header.len());
        ensure!(
            cells <= columns,
            "it has {cells} cells under {columns} columns; a decimal comma needs quotes or semicolons"
        );
        // A note may have several lines, but one that holds whole rows has lost its closing quote.
        let has_rows = |cell: &[u8]| {
            cell.split(|&byte| byte == b'\n' || byte == b'\r').skip(1).any(|line| {
                line.iter().filter(|&&byte| byte == self.delimiter).count() + 1
                    >= columns.min(COLUMNS.split(',').count() / 2)
            })
        };
        ensure!(!self.row.iter().any(has_rows), "a quotation mark is never closed");
        let track =
            self.whole("track", u32::MAX)?.context("it has no track; to strike an animal out, delete its whole row")?;
        ensure!(column(self.header, "length_mm") < Some(cells), "it has too few cells");
        let unknown = Animal { track, is_edited: true, ..Animal::default() };
        let mut animal = measured.get(&track).map_or(unknown, |&animal| animal.clone());
        for (name, value) in [
            ("length_mm", &mut animal.length_mm),
            ("sigma_mm", &mut animal.sigma_mm),
            ("breadth_mm", &mut animal.breadth_mm),
        ] {
            let given = if self.cell(name).is_some() { self.number(name)? } else { *value };
            ensure!(given.is_none_or(|given| given < 1e5), "{name} is over 100 m");
            if given.zip(*value).map_or(given != *value, |(given, measured)| (given - measured).abs() > ROUNDING_MM) {
                (*value, animal.is_edited) = (given, true);
            }
        }
        ensure!(animal.length_mm != Some(0.0), "length_mm is 0; leave it empty for an animal with no length");
        if let Some(transect) = self.whole("transect", u16::MAX.into())? {
            animal.stamp.transect = transect as u16;
        }
        animal.flags = self.cell("flags").map_or(animal.flags, |flags| flags.to_lowercase());
        Ok(animal)
    }

    /// `None` if there is no such column. Excel may leave out empty cells at a row's end, and R writes them as `NA`.
    fn cell(&self, name: &str) -> Option<String> {
        let cell = String::from_utf8_lossy(self.row.get(column(self.header, name)?).unwrap_or_default());
        Some(if cell.trim() == "NA" { "" } else { cell.trim() }.into())
    }

    fn number(&self, name: &str) -> Result<Option<f64>> {
        let Some(cell) = self.cell(name).filter(|cell| !cell.is_empty()) else { return Ok(None) };
        let may_be_thousands = cell
            .split_once([',', '.'])
            .is_some_and(|(whole, rest)| whole.len() == 1 && whole != "0" && rest.len() == 3);
        ensure!(
            !may_be_thousands || name == "sigma_mm",
            "{name} is {cell:?}, which may have a thousands separator; write it without one, or with fewer decimals"
        );
        let number = cell.replace(',', ".").parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
        number.map(Some).with_context(|| format!("{name} is \"{cell:.40}\", which is not a number from 0 up"))
    }

    fn whole(&self, name: &str, most: u32) -> Result<Option<u32>> {
        let number = self.number(name)?;
        let fits = |number: f64| number.fract() == 0.0 && number <= most.into();
        ensure!(number.is_none_or(fits), "{name} is not a whole number up to {most}");
        Ok(number.map(|number| number as u32))
    }
}

/// The reader's own count is off after a blank line or a carriage return.
fn line(bytes: &[u8], row: &ByteRecord) -> usize {
    let (before, after) =
        bytes.split_at(row.position().map_or(0, |position| position.byte() as usize).min(bytes.len()));
    let gap = after.iter().take_while(|byte| b"\r\n".contains(byte));
    1 + before.iter().chain(gap).filter(|&&byte| byte == b'\n').count()
}

/// Letter case, spaces and brackets do not matter.
fn is_named(cell: &[u8], name: &str) -> bool {
    let letters = cell.iter().copied().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    letters.eq(name.bytes().filter(u8::is_ascii_alphanumeric))
}

fn column(header: &ByteRecord, name: &str) -> Option<usize> {
    header.iter().position(|cell| is_named(cell, name))
}

fn computed(animal: &Animal, options: &Options) -> [String; 2] {
    [options.size_class(animal).unwrap_or_default().into(), decimal(options.weight_g(animal), 1)]
}

fn decimal(value: Option<f64>, decimals: usize) -> String {
    value.map(|value| format!("{value:.decimals$}")).unwrap_or_default()
}

/// Keeps a spreadsheet from running a name as a formula.
fn inert(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("{}{}", if is_formula { "'" } else { "" }, text.replace(char::is_control, " "))
}
