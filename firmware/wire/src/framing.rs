//! postcard, then a CRC-32, then COBS between two zeros.

use core::fmt;

use crc::{CRC_32_ISO_HDLC, Crc};

use crate::{Message, Packet, VERSION};

/// No frame is longer, both zeros included.
pub const MAX_FRAME: usize = 64;
const MAX_BODY: usize = MAX_FRAME - 3;
static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// Line noise, or a packet that did not arrive whole.
    Damaged,
    /// A sound packet of a kind that this crate does not know.
    Unknown,
    /// The sender speaks this other version of the protocol.
    Version(u8),
    TooLong,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Damaged => write!(out, "damaged packet"),
            Self::Unknown => write!(out, "packet of an unknown kind"),
            Self::Version(version) => write!(out, "the sender speaks protocol version {version}, not {VERSION}"),
            Self::TooLong => write!(out, "packet longer than {MAX_FRAME} bytes"),
        }
    }
}

impl core::error::Error for Error {}

impl Packet {
    /// The bytes for the line. Each frame brings its own opening zero, so damage to one never reaches the next.
    pub fn encode<'a>(&self, frame: &'a mut [u8; MAX_FRAME]) -> Result<&'a [u8], Error> {
        let mut body = [0; MAX_BODY];
        let size = postcard::to_slice(self, &mut body[..MAX_BODY - 4]).map_err(|_| Error::TooLong)?.len();
        let checksum = CRC.checksum(&body[..size]);
        body[size..size + 4].copy_from_slice(&checksum.to_le_bytes());
        let size = cobs::try_encode_including_sentinels(&body[..size + 4], frame).map_err(|_| Error::TooLong)?;
        Ok(&frame[..size])
    }
}

/// Turns a stream of bytes into packets. It may join the stream anywhere.
#[derive(Clone, Debug)]
pub struct Decoder {
    stuffed: [u8; MAX_FRAME - 2],
    filled: usize,
    senders_version: u8,
}

impl Decoder {
    pub const fn new() -> Self {
        Self { stuffed: [0; MAX_FRAME - 2], filled: 0, senders_version: VERSION }
    }

    /// Gives a result at the end of each frame.
    pub fn feed(&mut self, byte: u8) -> Option<Result<Packet, Error>> {
        if byte == 0 {
            let filled = core::mem::take(&mut self.filled);
            return (filled > 0).then(|| self.open(filled));
        }
        if let Some(slot) = self.stuffed.get_mut(self.filled) {
            *slot = byte;
        }
        self.filled = self.filled.saturating_add(1);
        None
    }

    fn open(&mut self, filled: usize) -> Result<Packet, Error> {
        let stuffed = self.stuffed.get_mut(..filled).ok_or(Error::Damaged)?;
        let size = cobs::decode_in_place(stuffed).map_err(|_| Error::Damaged)?;
        let (payload, checksum) = stuffed[..size].split_last_chunk().ok_or(Error::Damaged)?;
        if payload.is_empty() || CRC.checksum(payload) != u32::from_le_bytes(*checksum) {
            return Err(Error::Damaged);
        }
        if let [_, _, Message::STATUS_KIND, version, ..] = *payload {
            self.senders_version = version;
        }
        if self.senders_version != VERSION {
            return Err(Error::Version(self.senders_version));
        }
        match postcard::take_from_bytes(payload) {
            Ok((packet, [])) => Ok(packet),
            _ => Err(Error::Unknown),
        }
    }
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new()
    }
}

impl Message {
    const STATUS_KIND: u8 = 0;
}
