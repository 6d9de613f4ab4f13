//! The formats in which messages can cross a line.

use trepang_footage::stamp::Fix;
use trepang_wire::{Decoder, Error, MAX_FRAME, Message, Packet};

/// Room for whatever one message turns into.
pub type Bytes = heapless::Vec<u8, 256>;

pub struct Outgoing {
    pub packet: Packet,
    /// An animal that has been sent before.
    pub is_repeat: bool,
    pub now_s: f64,
}

pub trait Codec: Send {
    /// A format may have nothing to say for a message.
    fn encode(&mut self, outgoing: &Outgoing, out: &mut Bytes);

    fn feed(&mut self, _byte: u8) -> Option<Result<Message, Error>> {
        None
    }

    /// The vehicle's position, if one has come since this was last asked.
    fn take_fix(&mut self) -> Option<Fix> {
        None
    }
}

/// Every packet has a byte that is not text, its kind, well before this.
const SHORTEST_TEXT: usize = 6;

#[derive(Default)]
pub struct Postcard {
    decoder: Decoder,
    zeros: usize,
    /// Bytes since the last zero, and whether they are all text.
    run: (usize, bool),
}

impl Codec for Postcard {
    fn encode(&mut self, outgoing: &Outgoing, out: &mut Bytes) {
        out.extend_from_slice(outgoing.packet.encode(&mut [0; MAX_FRAME]).unwrap_or_default()).ok();
    }

    fn feed(&mut self, byte: u8) -> Option<Result<Message, Error>> {
        let is_text = byte.is_ascii_graphic() || b" \r\n".contains(&byte);
        (self.zeros, self.run) = match byte {
            0 => (self.zeros.saturating_add(1), (0, true)),
            _ => (0, (self.run.0.saturating_add(1), is_text && (self.run.1 || self.run.0 == 0))),
        };
        // A stuck line and a login prompt never end a frame, so the decoder alone would not notice them.
        let is_noise = self.zeros.max(self.run.0) >= MAX_FRAME || self.run.1 && self.run.0 >= SHORTEST_TEXT;
        let packet = self.decoder.feed(byte).map(|packet| packet.map(|packet| packet.message));
        packet.or(is_noise.then_some(Err(Error::Damaged)))
    }
}

/// Only running totals, for an acoustic modem that sends whatever bytes it is given.
pub struct Summaries {
    two_bytes: bool,
    next_s: f64,
}

impl Summaries {
    /// The slowest modems take 1.6 s for each.
    const EVERY_S: f64 = 2.0;

    pub fn new(two_bytes: bool) -> Self {
        Self { two_bytes, next_s: 0.0 }
    }
}

impl Codec for Summaries {
    fn encode(&mut self, outgoing: &Outgoing, out: &mut Bytes) {
        if let Message::Status(status) = outgoing.packet.message
            && (outgoing.now_s >= self.next_s || status.state == trepang_wire::State::Finished)
        {
            self.next_s = outgoing.now_s.floor() + Self::EVERY_S;
            if self.two_bytes { out.extend(status.summary_2()) } else { out.extend(status.summary_8()) }
        }
    }
}
