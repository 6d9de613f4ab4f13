//! A plain file may stand in for a serial port, and a slip of the hand may name any file. Only packets are written on.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    os::unix::fs::FileTypeExt,
    path::Path,
};

use trepang_board::Uart;
use trepang_wire::{Decoder, Status};

use crate::config::LinkFormat;

/// Enough of a file's start to tell its format.
const START_BYTES: usize = 512;
/// A MAVLink 2 frame begins with this byte and its payload's length, and has this many bytes besides the payload.
const MAVLINK_START: u8 = 0xfd;
const MAVLINK_OVERHEAD: usize = 12;
/// Every acoustic summary has this bit set in its first byte.
const SUMMARY_MARK: u8 = 0x80;

/// Opens a port, or starts a file of packets afresh.
pub fn connect(path: &Path, baud: u32) -> io::Result<Uart> {
    if !may_be_overwritten(path)? {
        return Err(refusal());
    }
    Uart::connect(path, baud)
}

/// Opens a port, or adds to a file that begins in the link's format. A power cut may have spoiled its end.
pub fn attach(path: &Path, baud: u32, format: LinkFormat) -> io::Result<Uart> {
    if let Some(mut file) = stored_bytes(path)? {
        let mut start = [0; START_BYTES];
        let size = file.read(&mut start)?;
        if !begins_as(format, &start[..size]) {
            return Err(refusal());
        }
    }
    Uart::attach(path, baud)
}

/// Whether `path` is a port, is free, or holds whole packets and nothing else.
pub fn may_be_overwritten(path: &Path) -> io::Result<bool> {
    let Some(file) = stored_bytes(path)? else { return Ok(true) };
    let mut decoder = Decoder::new();
    let mut has_packets = false;
    let mut unframed_bytes = 0;
    for byte in BufReader::new(file).bytes() {
        let byte = byte?;
        unframed_bytes = if byte == 0 { 0 } else { unframed_bytes + 1 };
        match decoder.feed(byte) {
            Some(Ok(_)) => has_packets = true,
            Some(Err(_)) => return Ok(false),
            None if unframed_bytes > trepang_wire::MAX_FRAME => return Ok(false),
            None => {}
        }
    }
    Ok(has_packets && unframed_bytes == 0)
}

/// The file or disk at `path`, unless there is nothing in it to lose.
fn stored_bytes(path: &Path) -> io::Result<Option<File>> {
    let has_bytes = path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0 || it.file_type().is_block_device());
    has_bytes.then(|| File::open(path)).transpose()
}

fn begins_as(format: LinkFormat, start: &[u8]) -> bool {
    let has_marks_every = |size: usize| start.iter().step_by(size).all(|byte| byte & SUMMARY_MARK != 0);
    match format {
        LinkFormat::Postcard => {
            let mut decoder = Decoder::new();
            matches!(start.iter().find_map(|&byte| decoder.feed(byte)), Some(Ok(_)))
        }
        LinkFormat::Mavlink => match *start {
            [MAVLINK_START, payload, ..] => {
                start.get(MAVLINK_OVERHEAD + usize::from(payload)).is_none_or(|&next| next == MAVLINK_START)
            }
            _ => false,
        },
        LinkFormat::Summary8 => has_marks_every(Status::default().summary_8().len()),
        LinkFormat::Summary2 => has_marks_every(Status::default().summary_2().len()),
    }
}

fn refusal() -> io::Error {
    let advice = "it holds something other than packets, and is never written on: name a port or a new file";
    io::Error::new(io::ErrorKind::AlreadyExists, advice)
}
