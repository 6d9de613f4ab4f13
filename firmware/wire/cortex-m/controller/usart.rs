//! USART1 on pins PA9 and PA10, at 115200 baud from the 16 MHz reset clock.
//!
//! It polls, and so misses bytes while it writes; the camera repeats what matters. Use your HAL's buffered UART.

const RCC_AHB1ENR: usize = 0x4002_3830;
const RCC_APB2ENR: usize = 0x4002_3844;
const GPIOA_MODER: usize = 0x4002_0000;
const GPIOA_AFRH: usize = 0x4002_0024;
const STATUS: usize = 0x4001_1000;
const DATA: usize = 0x4001_1004;
const BAUD_RATE: usize = 0x4001_1008;
const CONTROL: usize = 0x4001_100c;

fn get(register: usize) -> u32 {
    // SAFETY: every address above is a register of this chip.
    unsafe { (register as *const u32).read_volatile() }
}

fn set(register: usize, value: u32) {
    // SAFETY: as above, and nothing else uses them.
    unsafe { (register as *mut u32).write_volatile(value) }
}

pub struct Usart;

impl Usart {
    pub fn start() -> Self {
        let bits = [
            (RCC_AHB1ENR, 1),
            (RCC_APB2ENR, 1 << 4),
            (GPIOA_MODER, 0b1010 << 18),
            (GPIOA_AFRH, 0x77 << 4),
            (BAUD_RATE, 139),
            (CONTROL, 1 << 13 | 1 << 3 | 1 << 2),
        ];
        bits.into_iter().for_each(|(register, bits)| set(register, get(register) | bits));
        Self
    }

    pub fn read(&self) -> u8 {
        while get(STATUS) & 1 << 5 == 0 {}
        get(DATA) as u8
    }

    pub fn write(&self, byte: u8) {
        while get(STATUS) & 1 << 7 == 0 {}
        set(DATA, byte.into());
    }
}
