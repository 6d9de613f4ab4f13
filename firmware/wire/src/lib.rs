//! Trepang's serial protocol, for both ends of the line. `docs/wire.md` is the specification.
//!
//! ```
//! use trepang_wire::{Decoder, MAX_FRAME, Message, Packet};
//!
//! let packet = Packet { sequence: 1, message: Message::Start };
//! let mut buffer = [0; MAX_FRAME];
//! let mut decoder = Decoder::new();
//! let heard = packet.encode(&mut buffer)?.iter().find_map(|&byte| decoder.feed(byte));
//! assert_eq!(heard, Some(Ok(packet)));
//! # Ok::<(), trepang_wire::Error>(())
//! ```
#![no_std]

mod flags;
mod framing;
mod messages;
mod summary;
mod units;

pub use flags::{Faults, Flags};
pub use framing::{Decoder, Error, MAX_FRAME};
pub use messages::{Animal, Message, Packet, Provider, Sighting, State, Status};
pub use units::{Position, Tenths};

/// Changes whenever an existing message's layout does. New kinds of message and new flags leave it alone.
pub const VERSION: u8 = 1;
