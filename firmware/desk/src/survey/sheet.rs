//! The cells of a CSV file, as a spreadsheet gives it back. Each is kept as it came, so that a person's order, notes
//! and columns survive a rewrite.

use std::{borrow::Cow, io::Write};

use anyhow::{Context, Result};
use csv::{ByteRecord, ReaderBuilder, WriterBuilder};
use encoding_rs::Encoding;

#[derive(Clone)]
pub struct Sheet {
    /// What stands above the header.
    titles: Vec<ByteRecord>,
    pub header: ByteRecord,
    pub rows: Vec<ByteRecord>,
    pub delimiter: u8,
    has_byte_order_mark: bool,
    has_decimal_commas: bool,
}

impl Sheet {
    /// Each row's position says which line of the file it begins on.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let decoded = Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0.into_owned().into_bytes());
        let has_byte_order_mark = decoded.is_some();
        let bytes = decoded.map_or(Cow::Borrowed(bytes), Cow::Owned);
        let split = |delimiter| {
            let mut reader =
                ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(&*bytes);
            let mut titles: Vec<_> = reader.byte_records().map_while(Result::ok).collect();
            let is_header = |row: &ByteRecord| ["track", "length_mm"].iter().all(|name| column(row, name).is_some());
            let rows = titles.split_off(titles.iter().position(is_header)? + 1);
            let header = titles.pop()?;
            Some(Self { titles, header, rows, delimiter, has_byte_order_mark, has_decimal_commas: false })
        };
        let sheet = [b',', b';', b'\t'].into_iter().find_map(split);
        let mut sheet =
            sheet.context("no row names the columns track and length_mm; save it as CSV, with its header")?;
        count_lines(&bytes, &mut sheet.rows);
        let has_comma = |row, name| sheet.text(row, name).is_some_and(|cell| cell.contains(','));
        let numbers = ["length_mm", "sigma_mm", "breadth_mm", "time_s"];
        sheet.has_decimal_commas = sheet.rows.iter().any(|row| numbers.iter().any(|name| has_comma(row, name)));
        Ok(sheet)
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        column(&self.header, name)
    }

    pub fn add_column(&mut self, name: &[u8]) -> usize {
        self.header.push_field(name);
        self.header.len() - 1
    }

    /// `None` if there is no such column. Excel may leave out empty cells at a row's end, and R writes them as `NA`.
    pub fn text(&self, row: &ByteRecord, name: &str) -> Option<String> {
        let cell = String::from_utf8_lossy(row.get(self.column(name)?).unwrap_or_default());
        Some(if cell.trim() == "NA" { "" } else { cell.trim() }.into())
    }

    /// Gives a number the sheet's own decimal mark. Other text stays as it is.
    pub fn spell(&self, value: &str) -> String {
        if self.has_decimal_commas && value.parse::<f64>().is_ok() { value.replace('.', ",") } else { value.into() }
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        out.write_all(if self.has_byte_order_mark { "\u{feff}" } else { "" }.as_bytes())?;
        let mut out = WriterBuilder::new().flexible(true).delimiter(self.delimiter).from_writer(out);
        for row in self.titles.iter().chain([&self.header]).chain(&self.rows) {
            out.write_byte_record(row)?;
        }
        Ok(out.flush()?)
    }
}

pub fn set_cell(row: &mut ByteRecord, column: usize, value: &[u8]) {
    let mut cells: Vec<&[u8]> = row.iter().collect();
    cells.resize(cells.len().max(column + 1), b"");
    cells[column] = value;
    *row = cells.into();
}

pub fn is_blank(row: &ByteRecord) -> bool {
    row.iter().all(|cell| cell.trim_ascii().is_empty())
}

/// With a decimal point or a decimal comma.
pub fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").parse().ok()
}

/// Whether `cell` could be `original` as a spreadsheet saved it: in another letter case, or with fewer decimals.
pub fn is_saved_form(cell: &str, original: &str) -> bool {
    let Some((saved, exact)) = number(cell).zip(number(original)) else {
        return cell.trim_start_matches('\'').eq_ignore_ascii_case(original.trim().trim_start_matches('\''));
    };
    let decimals = cell.split_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len());
    (saved - exact).abs() <= 0.501 / 10_f64.powi(decimals as i32)
}

/// Letter case, spaces and brackets do not matter.
pub fn is_named(cell: &[u8], name: &str) -> bool {
    let letters = cell.iter().copied().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    letters.eq(name.bytes().filter(u8::is_ascii_alphanumeric))
}

fn column(header: &ByteRecord, name: &str) -> Option<usize> {
    header.iter().position(|cell| is_named(cell, name))
}

/// The reader's own count is off after a blank line or a carriage return. A line ends in LF, CR LF or a lone CR.
fn count_lines(bytes: &[u8], rows: &mut [ByteRecord]) {
    let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
    let mut line = 1;
    let mut counted = 0;
    for row in rows {
        let Some(mut position) = row.position().cloned() else { continue };
        let mut start = (position.byte() as usize).min(bytes.len());
        while bytes.get(start).is_some_and(|byte| b"\r\n".contains(byte)) {
            start += 1;
        }
        line += (counted..start).filter(ends_line).count() as u64;
        counted = start;
        position.set_line(line);
        row.set_position(Some(position));
    }
}
