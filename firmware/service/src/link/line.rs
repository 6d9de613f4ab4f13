//! Moves packets over a port without waiting, and no faster than its baud rate carries them.

use embedded_io::{Read, ReadReady, Write, WriteReady};
use trepang_wire::{Faults, Message, Packet};

use super::codec::{Bytes, Codec, Outgoing, Postcard};

/// Sending further ahead than this would only let sightings go stale in the port's buffer.
const BURST_S: f64 = 0.2;
const BLOCKED_AFTER_S: f64 = 1.0;
/// Read in one go at most, so that a babbling line cannot hold up a frame.
const MOST_INCOMING: usize = 4096;

pub trait Port: Read + ReadReady + Write + WriteReady {}
impl<P: Read + ReadReady + Write + WriteReady> Port for P {}

pub struct Line<P> {
    pub port: P,
    pub codec: Box<dyn Codec>,
    /// What has been wrong with the line. The link takes them for each status.
    pub faults: Faults,
    now_s: f64,
    /// When the current packet was begun.
    begun_s: f64,
    sequence: u16,
    /// What the port has not yet taken of the current packet.
    pending: Bytes,
    bytes_per_second: f64,
    credit: f64,
    incoming: [u8; MOST_INCOMING],
    unread: std::ops::Range<usize>,
    may_read: bool,
}

impl<P: Port> Line<P> {
    pub fn new(port: P, baud: u32) -> Self {
        // A start bit and a stop bit go with each byte.
        let bytes_per_second = f64::from(baud) / 10.0;
        Self {
            port,
            codec: Box::new(Postcard::default()),
            faults: Faults::empty(),
            now_s: 0.0,
            begun_s: 0.0,
            sequence: 0,
            pending: heapless::Vec::new(),
            bytes_per_second,
            credit: bytes_per_second * BURST_S,
            incoming: [0; MOST_INCOMING],
            unread: 0..0,
            may_read: true,
        }
    }

    /// The next sound packet that has arrived. Noise is passed over.
    pub fn receive(&mut self) -> Result<Option<Message>, P::Error> {
        if std::mem::take(&mut self.may_read) && self.port.read_ready()? {
            self.unread = 0..self.port.read(&mut self.incoming)?;
        }
        let message = self.unread.find_map(|index| {
            self.codec.feed(self.incoming[index])?.inspect_err(|_| self.faults |= Faults::LINE_NOISE).ok()
        });
        self.may_read = message.is_none();
        Ok(message)
    }

    /// Credits the bytes that the line could have carried since the last call.
    pub fn earn(&mut self, now_s: f64) {
        let elapsed_s = (now_s - self.now_s).max(0.0);
        self.now_s += elapsed_s;
        self.credit = (self.credit + elapsed_s * self.bytes_per_second)
            .min(BURST_S.max(elapsed_s.min(1.0)) * self.bytes_per_second);
    }

    /// Whether another packet may be sent now.
    pub fn is_free(&mut self) -> Result<bool, P::Error> {
        Ok(self.write_pending()? && self.credit > 0.0)
    }

    fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Returns whether the port has now taken all of the current packet.
    pub fn write_pending(&mut self) -> Result<bool, P::Error> {
        while !self.is_idle() && self.port.write_ready()? {
            let taken = self.port.write(&self.pending)?;
            if taken == 0 {
                break;
            }
            self.pending.drain(..taken);
        }
        if self.now_s - self.begun_s > BLOCKED_AFTER_S && !self.is_idle() {
            self.faults |= Faults::LINE_BLOCKED;
        }
        Ok(self.is_idle())
    }

    /// The line must be idle.
    pub fn send(&mut self, message: Message, is_repeat: bool) {
        let packet = Packet { sequence: self.sequence, message };
        self.codec.encode(&Outgoing { packet, is_repeat, now_s: self.now_s }, &mut self.pending);
        self.credit -= self.pending.len() as f64;
        self.sequence = self.sequence.wrapping_add(1);
        self.begun_s = self.now_s;
    }
}
