//! Reads the arrays that `numpy.savez` and `numpy.savez_compressed` write.

use std::{
    io::{self, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result};
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};
use zip::ZipArchive;

use super::binary::{self, MOST_ELEMENTS};
use crate::calibration::Array;

/// Room for a header and the longest array that is read. The rest of a larger one is never unpacked.
const MOST_BYTES: u64 = 4096;

pub fn arrays(path: &Path) -> Result<Vec<Array>> {
    let mut archive = ZipArchive::new(BufReader::new(binary::open(path)?)).context("it is not a whole .npz file")?;
    binary::check_count(archive.len())?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let Some(name) = entry.name()?.strip_suffix(".npy").map(str::to_owned) else { continue };
        let elements = elements(entry).with_context(|| format!("its array {name:.40} is damaged"))?;
        arrays.push(Array { name, elements: elements.join(" ") });
    }
    Ok(arrays)
}

fn elements(entry: impl Read) -> io::Result<Vec<String>> {
    // Reading to the end is what has the checksum checked.
    let mut bytes = Vec::new();
    entry.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let array = NpyFile::new(&bytes[..])?;
    let DType::Plain(kind) = array.dtype() else { return Ok(Vec::new()) };
    if array.len() > MOST_ELEMENTS as u64 || bytes.len() as u64 == MOST_BYTES {
        return Ok(Vec::new());
    }
    let order = array.order();
    let rows = array.shape().first().map_or(1, |rows| *rows as usize);
    let elements = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) => words::<f64>(array)?,
        (TypeChar::Float, 4) => words::<f32>(array)?,
        (TypeChar::Int, 8) => words::<i64>(array)?,
        (TypeChar::Int, 4) => words::<i32>(array)?,
        (TypeChar::Int, 2) => words::<i16>(array)?,
        (TypeChar::Uint, 8) => words::<u64>(array)?,
        (TypeChar::Uint, 4) => words::<u32>(array)?,
        (TypeChar::Uint, 2) => words::<u16>(array)?,
        (TypeChar::Uint, 1) => words::<u8>(array)?,
        (TypeChar::UnicodeStr, ..=MOST_BYTES) => words::<String>(array)?,
        _ => Vec::new(),
    };
    Ok(if order == Order::Fortran { binary::row_by_row(&elements, rows) } else { elements })
}

fn words<T: Deserialize + ToString>(array: NpyFile<&[u8]>) -> io::Result<Vec<String>> {
    Ok(array.into_vec::<T>()?.iter().map(T::to_string).collect())
}
