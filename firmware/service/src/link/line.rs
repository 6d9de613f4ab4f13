//! Moves packets over a port without waiting, and no faster than its baud rate carries them.

use embedded_io::{Read, ReadReady, Write, WriteReady};
use trepang_wire::{Decoder, MAX_FRAME, Message, Packet};

/// Sending further ahead than this would only let sightings go stale in the port's buffer.
const BURST_S: f64 = 0.2;
/// Read in one go at most, so that a babbling line cannot hold up a frame.
const MOST_INCOMING: usize = 4096;

pub trait Port: Read + ReadReady + Write + WriteReady {}
impl<P: Read + ReadReady + Write + WriteReady> Port for P {}

pub struct Line<P> {
    port: P,
    sequence: u16,
    /// What the port has not yet taken of the current packet.
    pending: heapless::Vec<u8, MAX_FRAME>,
    bytes_per_second: f64,
    credit: f64,
    earned_until_s: f64,
    decoder: Decoder,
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
            sequence: 0,
            pending: heapless::Vec::new(),
            bytes_per_second,
            credit: bytes_per_second * BURST_S,
            earned_until_s: 0.0,
            decoder: Decoder::new(),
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
        let packet = self.unread.find_map(|index| self.decoder.feed(self.incoming[index])?.ok());
        self.may_read = packet.is_none();
        Ok(packet.map(|packet| packet.message))
    }

    /// Credits the bytes that the line could have carried since the last call.
    pub fn earn(&mut self, now_s: f64) {
        let elapsed_s = (now_s - self.earned_until_s).max(0.0);
        self.earned_until_s += elapsed_s;
        self.credit = (self.credit + elapsed_s * self.bytes_per_second)
            .min(BURST_S.max(elapsed_s.min(1.0)) * self.bytes_per_second);
    }

    /// Whether another packet may be sent now.
    pub fn is_free(&mut self) -> Result<bool, P::Error> {
        Ok(self.write_pending()? && self.credit > 0.0)
    }

    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// Returns whether the port has now taken all of the current packet.
    pub fn write_pending(&mut self) -> Result<bool, P::Error> {
        while !self.is_idle() && self.port.write_ready()? {
            let taken = self.port.write(&self.pending)?;
            self.pending.drain(..taken);
        }
        Ok(self.is_idle())
    }

    /// The line must be idle.
    pub fn send(&mut self, message: Message) {
        let mut frame = [0; MAX_FRAME];
        if let Ok(bytes) = (Packet { sequence: self.sequence, message }).encode(&mut frame) {
            self.pending.extend_from_slice(bytes).ok();
            self.credit -= bytes.len() as f64;
            self.sequence = self.sequence.wrapping_add(1);
        }
    }
}
