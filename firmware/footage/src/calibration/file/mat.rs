//! Reads the small matrices in a MATLAB file of level 5, which `save` writes unless it is given `-v7.3` or `-v4`.
//!
//! Such a file is a header and a run of tagged elements. The `matfile` crate is not used, since it skips structures
//! and unpacks without a limit.

use std::{io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::ZlibDecoder;

use super::binary::{self, MOST_ELEMENTS, MOST_MEGABYTES};
use crate::calibration::{Array, CalibrationError};

const HEADER_BYTES: usize = 128;
/// The version and the byte order, with which the header ends.
const LEVEL_5_LITTLE_ENDIAN: &[u8] = b"\x00\x01IM";
const DAMAGED: &str = "it is damaged or cut short";

/// The types of element.
mod kind {
    pub const INT8: u32 = 1;
    pub const UINT8: u32 = 2;
    pub const INT16: u32 = 3;
    pub const UINT16: u32 = 4;
    pub const INT32: u32 = 5;
    pub const UINT32: u32 = 6;
    pub const SINGLE: u32 = 7;
    pub const DOUBLE: u32 = 9;
    pub const INT64: u32 = 12;
    pub const UINT64: u32 = 13;
    pub const MATRIX: u32 = 14;
    pub const COMPRESSED: u32 = 15;
}

/// The classes of matrix.
mod class {
    pub const STRUCTURE: u8 = 2;
    pub const TEXT: u8 = 4;
    pub const FIRST_NUMERIC: u8 = 6;
    pub const LAST_NUMERIC: u8 = 15;
    pub const OPAQUE_OBJECT: u8 = 17;
}

struct Element<'a> {
    kind: u32,
    data: &'a [u8],
}

#[derive(Default)]
struct Variables {
    arrays: Vec<Array>,
    has_stereo_parameters: bool,
}

pub fn arrays(path: &Path) -> Result<Vec<Array>> {
    let mut bytes = Vec::new();
    binary::open(path)?.read_to_end(&mut bytes)?;
    let mut rest = match bytes.split_at_checked(HEADER_BYTES) {
        Some((header, rest)) if header.ends_with(LEVEL_5_LITTLE_ENDIAN) => rest,
        _ if bytes.starts_with(b"MATLAB 7.3") => {
            bail!("it is in MATLAB's format 7.3; load it, and save it again with `save('rig.mat','-v7')`")
        }
        _ => bail!("it is not in MATLAB's usual format; load it, and save it again with `save('rig.mat','-v7')`"),
    };
    let mut variables = Variables::default();
    let mut room = MOST_MEGABYTES << 20;
    let mut count = 0;
    while !rest.is_empty() {
        count += 1;
        binary::check_count(count)?;
        let element = next(&mut rest)?;
        if element.kind != kind::COMPRESSED {
            variables.add(&element, None)?;
            continue;
        }
        let mut unpacked = Vec::new();
        ZlibDecoder::new(element.data).take(room).read_to_end(&mut unpacked).context(DAMAGED)?;
        room -= unpacked.len() as u64;
        ensure!(room > 0, "it unpacks to more than the limit of {MOST_MEGABYTES} MB");
        variables.add(&next(&mut &unpacked[..])?, None)?;
    }
    // A whole workspace may have been saved, with the exported matrices beside the object.
    let has_export = variables.arrays.iter().any(|array| array.name == "T");
    ensure!(has_export || !variables.has_stereo_parameters, CalibrationError::MatlabObject);
    Ok(variables.arrays)
}

/// Takes one element off the front of `bytes`.
fn next<'a>(bytes: &mut &'a [u8]) -> Result<Element<'a>> {
    let (tag, after_tag) = bytes.split_at_checked(8).context(DAMAGED)?;
    let kind = word(tag)?;
    // Up to four bytes are kept in the tag itself, with their count in the upper half of the type.
    let short_size = (kind >> 16) as usize;
    if short_size > 0 {
        *bytes = after_tag;
        return Ok(Element { kind: kind & 0xffff, data: tag.get(4..4 + short_size).context(DAMAGED)? });
    }
    let size = word(&tag[4..])? as usize;
    let padded_size = if kind == kind::COMPRESSED { size } else { size.next_multiple_of(8) };
    *bytes = after_tag.get(padded_size..).unwrap_or_default();
    Ok(Element { kind, data: after_tag.get(..size).context(DAMAGED)? })
}

fn word(bytes: &[u8]) -> Result<u32> {
    Ok(u32::from_le_bytes(*bytes.first_chunk().context(DAMAGED)?))
}

/// Names are padded with zeros, and the ASCII in a wide string has zeros between its letters.
fn text(bytes: &[u8]) -> String {
    bytes.iter().filter(|byte| **byte != 0).take(MOST_ELEMENTS).map(|byte| char::from(*byte)).collect()
}

impl Variables {
    /// A field of a structure has no name of its own, so it is given `field_name`.
    fn add(&mut self, element: &Element, field_name: Option<String>) -> Result<()> {
        let mut rest = element.data;
        if element.kind != kind::MATRIX || rest.is_empty() {
            return Ok(());
        }
        let class = *next(&mut rest)?.data.first().context(DAMAGED)?;
        if class == class::OPAQUE_OBJECT {
            let [_name, _system, class_name] = [next(&mut rest)?, next(&mut rest)?, next(&mut rest)?];
            self.has_stereo_parameters |= text(class_name.data).contains("stereo");
            return Ok(());
        }
        let sides = next(&mut rest)?.data;
        let own_name = text(next(&mut rest)?.data);
        let is_field = field_name.is_some();
        let name = field_name.unwrap_or(own_name);
        let is_one_structure = class == class::STRUCTURE && sides == [1, 0, 0, 0, 1, 0, 0, 0];
        let elements = match class {
            _ if is_one_structure && !is_field => return self.add_fields(&name, rest),
            class::TEXT => text(next(&mut rest)?.data),
            class::FIRST_NUMERIC..=class::LAST_NUMERIC => {
                binary::row_by_row(&numbers(&next(&mut rest)?), word(sides)? as usize).join(" ")
            }
            _ => String::new(),
        };
        self.arrays.push(Array { name, elements });
        binary::check_count(self.arrays.len())
    }

    fn add_fields(&mut self, structure: &str, mut rest: &[u8]) -> Result<()> {
        let name_bytes = word(next(&mut rest)?.data)? as usize;
        for name in next(&mut rest)?.data.chunks(name_bytes.max(1)) {
            self.add(&next(&mut rest)?, Some(format!("{structure}/{}", text(name))))?;
        }
        Ok(())
    }
}

/// MATLAB stores a matrix of whole numbers in the smallest type that holds them, whatever its class.
fn numbers(element: &Element) -> Vec<String> {
    fn each<const N: usize, T: ToString>(data: &[u8], convert: fn([u8; N]) -> T) -> Vec<String> {
        let (chunks, _) = data.as_chunks();
        if chunks.len() > MOST_ELEMENTS {
            return Vec::new();
        }
        chunks.iter().map(|chunk| convert(*chunk).to_string()).collect()
    }
    match element.kind {
        kind::INT8 => each(element.data, i8::from_le_bytes),
        kind::UINT8 => each(element.data, u8::from_le_bytes),
        kind::INT16 => each(element.data, i16::from_le_bytes),
        kind::UINT16 => each(element.data, u16::from_le_bytes),
        kind::INT32 => each(element.data, i32::from_le_bytes),
        kind::UINT32 => each(element.data, u32::from_le_bytes),
        kind::INT64 => each(element.data, i64::from_le_bytes),
        kind::UINT64 => each(element.data, u64::from_le_bytes),
        kind::SINGLE => each(element.data, f32::from_le_bytes),
        kind::DOUBLE => each(element.data, f64::from_le_bytes),
        _ => Vec::new(),
    }
}
