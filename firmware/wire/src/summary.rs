//! The dive so far in 8 or 2 bytes, for acoustic modems.
//!
//! Each is a running total, so a lost one costs nothing, and has its top bit set, since some modems
//! drop a packet of zeros.

use crate::{Faults, State, Status};

const MARK: u8 = 0x80;

impl Status {
    /// A header byte, animals, measured animals, their mean length in tenths of a millimetre, and temperature.
    pub fn summary_8(&self) -> [u8; 8] {
        let any = |faults: Faults| u8::from(self.faults.intersects(faults));
        let groups = any(Faults::CAPTURE) << 3
            | any(Faults::PICTURE) << 2
            | any(Faults::MODEL_FAILED | Faults::STALLED) << 1
            | any(Faults::HOT);
        let [animals, measured, mean] =
            [self.animals as u16, self.measured as u16, self.mean_length_mm.0].map(u16::to_le_bytes);
        let header = MARK | (self.state as u8) << 4 | groups;
        [header, animals[0], animals[1], measured[0], measured[1], mean[0], mean[1], self.temperature_c as u8]
    }

    /// Whether it is measuring, with the mean length in centimetres up to 63; then animals, modulo 256.
    pub fn summary_2(&self) -> [u8; 2] {
        let centimetres = (self.mean_length_mm.0.saturating_add(50) / 100).min(63) as u8;
        [MARK | u8::from(self.state == State::Measuring) << 6 | centimetres, self.animals as u8]
    }
}
