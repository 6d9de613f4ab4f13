//! Counts each animal once and acknowledges it, with no heap.
#![no_std]
#![no_main]

mod usart;

use heapless::HistoryBuf;
use panic_halt as _;
use trepang_wire::{Decoder, MAX_FRAME, Message, Packet};
use usart::Usart;

#[cortex_m_rt::entry]
fn main() -> ! {
    let (usart, mut decoder, mut sequence) = (Usart::start(), Decoder::new(), 0_u16);
    // An animal comes again if its acknowledgement is lost, so the latest ones are remembered.
    let mut counted = HistoryBuf::<(u32, u32), 512>::new();
    loop {
        let Some(Ok(Packet { message: Message::Animal(animal), .. })) = decoder.feed(usart.read()) else { continue };
        let (boot_id, track) = (animal.boot_id, animal.track);
        if !counted.contains(&(boot_id, track)) {
            counted.write((boot_id, track));
            // A real controller would log `animal.length_mm` with its own position here.
        }
        sequence = sequence.wrapping_add(1);
        if let Ok(bytes) =
            (Packet { sequence, message: Message::Acknowledge { boot_id, track } }).encode(&mut [0; MAX_FRAME])
        {
            bytes.iter().for_each(|&byte| usart.write(byte));
        }
    }
}
