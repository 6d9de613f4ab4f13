//! Trepang's hardware, behind the embedded traits.

mod uart;

pub use uart::Uart;
