//! Writes NumPy's and MATLAB's binary files.

use std::io::{Cursor, Write};

use flate2::{Compression, write::ZlibEncoder};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// A name, the number of rows, and the elements row by row.
pub type Matrix<'a> = (&'a str, usize, &'a [f64]);

fn by_columns(rows: usize, elements: &[f64]) -> Vec<f64> {
    let columns = elements.len() / rows;
    (0..elements.len()).map(|index| elements[index % rows * columns + index / rows]).collect()
}

fn doubles(elements: &[f64]) -> Vec<u8> {
    elements.iter().flat_map(|element| element.to_le_bytes()).collect()
}

/// With `is_packed` it is compressed, in single precision and in Fortran's order.
pub fn npz(matrices: &[Matrix], is_packed: bool) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let method = if is_packed { CompressionMethod::Deflated } else { CompressionMethod::Stored };
    for &(name, rows, elements) in matrices {
        let singles = by_columns(rows, elements).into_iter().flat_map(|element| (element as f32).to_le_bytes());
        let (kind, order, data) =
            if is_packed { ("<f4", "True", singles.collect()) } else { ("<f8", "False", doubles(elements)) };
        let columns = elements.len() / rows;
        let header = format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': ({rows}, {columns}), }}");
        archive.start_file(format!("{name}.npy"), SimpleFileOptions::default().compression_method(method)).unwrap();
        archive
            .write_all(&[b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &data].concat())
            .unwrap();
    }
    archive.finish().unwrap().into_inner()
}

const TEXT: u32 = 1;
const INT32: u32 = 5;
const UINT32: u32 = 6;
const DOUBLE: u32 = 9;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

fn element(kind: u32, data: &[u8]) -> Vec<u8> {
    let mut bytes = [&kind.to_le_bytes(), &(data.len() as u32).to_le_bytes(), data].concat();
    if kind != COMPRESSED {
        bytes.resize(bytes.len().next_multiple_of(8), 0);
    }
    bytes
}

fn flags(class: u8) -> Vec<u8> {
    element(UINT32, &[class, 0, 0, 0, 0, 0, 0, 0])
}

fn variable(class: u8, sides: [usize; 2], name: &str, body: &[u8]) -> Vec<u8> {
    let sides = element(INT32, &sides.map(|side| (side as u32).to_le_bytes()).concat());
    element(MATRIX, &[&flags(class)[..], &sides, &element(TEXT, name.as_bytes()), body].concat())
}

pub fn mat_matrix(&(name, rows, elements): &Matrix) -> Vec<u8> {
    variable(6, [rows, elements.len() / rows], name, &element(DOUBLE, &doubles(&by_columns(rows, elements))))
}

pub fn mat_structure(name: &str, fields: &[Matrix]) -> Vec<u8> {
    let names: Vec<_> = fields.iter().map(|(name, ..)| format!("{name:\0<32}")).collect();
    // The length of the names is a short element, which lies within its own tag.
    let mut body = [vec![5, 0, 4, 0, 32, 0, 0, 0], element(TEXT, names.concat().as_bytes())].concat();
    body.extend(fields.iter().flat_map(|&(_, rows, elements)| mat_matrix(&("", rows, elements))));
    variable(2, [1, 1], name, &body)
}

pub fn mat_object(name: &str, class: &str) -> Vec<u8> {
    let texts = [name, "MCOS", class].map(|text| element(TEXT, text.as_bytes())).concat();
    element(MATRIX, &[flags(17), texts].concat())
}

pub fn mat(variables: impl IntoIterator<Item = Vec<u8>>, is_packed: bool) -> Vec<u8> {
    let mut file = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file").into_bytes();
    for variable in variables {
        let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(&variable).unwrap();
        file.extend(if is_packed { element(COMPRESSED, &packer.finish().unwrap()) } else { variable });
    }
    file
}
