//! What the pins mean: a status LED, a pulse for each animal measured, and an enable input.

use anyhow::{Context, Result};
use trepang_board::pins::{Input, Output, PinName};
use trepang_wire::State;

use crate::config::PinsConfig;

/// The pulse is high for this long, and then low for as long.
const PULSE_S: f64 = 0.03;
/// The enable input must hold a level for this long.
const DEBOUNCE_S: f64 = 0.05;

#[derive(Default)]
pub struct Signals {
    led: Option<Box<dyn Output>>,
    pulse: Option<Box<dyn Output>>,
    enable: Option<Box<dyn Input>>,
    /// Whether the pulse pin is high, and until when it must stay as it is.
    pulse_phase: (bool, f64),
    disabled: bool,
    agreed_s: f64,
}

impl Signals {
    pub fn open(config: &PinsConfig) -> Result<Self> {
        fn claim<P>(pin: &Option<PinName>, open: fn(&PinName) -> std::io::Result<P>) -> Result<Option<P>> {
            pin.as_ref().map(|pin| open(pin).with_context(|| format!("cannot use the pin {pin}"))).transpose()
        }
        let (led, pulse) = (claim(&config.led, PinName::output)?, claim(&config.pulse, PinName::output)?);
        let enable = claim(&config.enable, PinName::input)?;
        Ok(Self { led, pulse, enable, pulse_phase: (false, 0.0), disabled: false, agreed_s: 0.0 })
    }

    /// With no input, or one that cannot be read, it measures.
    pub(super) fn is_enabled(&mut self, now_s: f64) -> bool {
        let low = self.enable.as_mut().and_then(|pin| pin.level()) == Some(false);
        if low == self.disabled || now_s - self.agreed_s >= DEBOUNCE_S {
            (self.disabled, self.agreed_s) = (low, now_s);
        }
        !self.disabled
    }

    /// Gives whether it began a pulse.
    pub(super) fn show(&mut self, state: State, pulse_is_due: bool, now_s: f64) -> bool {
        let lit = match state {
            State::Measuring => true,
            State::Starting => now_s.fract() < 0.5,
            State::Blind => (5.0 * now_s).fract() < 0.5,
            State::Stopped => now_s % 2.0 < 0.1,
            State::Finished => false,
        };
        self.led.iter_mut().for_each(|led| led.set(lit));
        let (high, until_s) = self.pulse_phase;
        let turns = now_s >= until_s && (high || pulse_is_due);
        if turns {
            self.pulse_phase = (!high, now_s + PULSE_S);
            self.pulse.iter_mut().for_each(|pulse| pulse.set(!high));
        }
        turns && !high
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.led.iter_mut().chain(&mut self.pulse).for_each(|pin| pin.set(false));
    }
}
