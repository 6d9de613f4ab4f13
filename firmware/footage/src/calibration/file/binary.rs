//! What the readers of NumPy's and MATLAB's files share.

use std::{fs::File, path::Path};

use anyhow::{Result, ensure};

/// Such a file often holds rectification maps or every chessboard corner besides the calibration.
pub const MOST_MEGABYTES: u64 = 256;
const MOST_VARIABLES: usize = 10_000;
/// A longer array is no part of a calibration, so its numbers are not read.
pub const MOST_ELEMENTS: usize = 64;

pub fn open(path: &Path) -> Result<File> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= MOST_MEGABYTES << 20, "it is larger than the limit of {MOST_MEGABYTES} MB");
    Ok(file)
}

pub fn check_count(variables: usize) -> Result<()> {
    ensure!(variables <= MOST_VARIABLES, "it holds more than the limit of {MOST_VARIABLES} variables");
    Ok(())
}

/// Puts the elements of a matrix that is stored column by column into the order of its rows.
pub fn row_by_row(elements: &[String], rows: usize) -> Vec<String> {
    let rows = rows.clamp(1, MOST_ELEMENTS);
    (0..rows).flat_map(|row| elements.iter().skip(row).step_by(rows).cloned()).collect()
}
