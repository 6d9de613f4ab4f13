//! GPIO lines behind `embedded-hal`: `gpiocdev` on a Jetson or any Linux board, `rppal` on a Raspberry Pi.

use std::{fmt, io, path::PathBuf};

use embedded_hal::digital::{InputPin, OutputPin, PinState};
use serde::Deserialize;

/// `CHIP_LABEL:LINE`, or `pi:BCM_NUMBER`. Chips go by label because their numbers change between kernels.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum PinName {
    Chip { label: String, line: u32 },
    Pi(u8),
}

impl TryFrom<String> for PinName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let pin = text.rsplit_once(':').and_then(|(label, line)| match label {
            "pi" => line.parse().ok().map(Self::Pi),
            _ => line.parse().ok().map(|line| Self::Chip { label: label.to_owned(), line }),
        });
        pin.ok_or(
            "expected a chip's label and a line, as in \"tegra234-gpio:144\", or a Raspberry Pi's, as in \"pi:17\"",
        )
    }
}

impl fmt::Display for PinName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Chip { label, line } => write!(out, "{label}:{line}"),
            Self::Pi(number) => write!(out, "pi:{number}"),
        }
    }
}

/// Any `embedded-hal` output. A pin that fails must not stop the measuring, so errors end here.
pub trait Output {
    fn set(&mut self, high: bool);
}

impl<P: OutputPin> Output for P {
    fn set(&mut self, high: bool) {
        self.set_state(high.into()).ok();
    }
}

/// Any `embedded-hal` input.
pub trait Input {
    fn level(&mut self) -> Option<bool>;
}

impl<P: InputPin> Input for P {
    fn level(&mut self) -> Option<bool> {
        self.is_high().ok()
    }
}

fn failure(error: impl fmt::Debug) -> io::Error {
    io::Error::other(format!("{error:?}"))
}

fn chip(label: &str) -> io::Result<PathBuf> {
    let has_label = |path: &PathBuf| {
        gpiocdev::Chip::from_path(path).and_then(|chip| chip.info()).is_ok_and(|info| info.label == label)
    };
    let found = gpiocdev::chip::chips().unwrap_or_default().into_iter().find(has_label);
    found.ok_or_else(|| io::Error::other(format!("no GPIO chip that this user may open is labelled {label}")))
}

fn pi_pin(number: u8) -> io::Result<rppal::gpio::Pin> {
    rppal::gpio::Gpio::new().and_then(|gpio| gpio.get(number)).map_err(io::Error::other)
}

impl PinName {
    /// It starts low.
    pub fn output(&self) -> io::Result<Box<dyn Output>> {
        Ok(match self {
            Self::Chip { label, line } => {
                Box::new(gpiocdev_embedded_hal::OutputPin::new(chip(label)?, *line, PinState::Low).map_err(failure)?)
            }
            Self::Pi(number) => Box::new(pi_pin(*number)?.into_output_low()),
        })
    }

    pub fn input(&self) -> io::Result<Box<dyn Input>> {
        Ok(match self {
            Self::Chip { label, line } => {
                Box::new(gpiocdev_embedded_hal::InputPin::new(chip(label)?, *line).map_err(failure)?)
            }
            Self::Pi(number) => Box::new(pi_pin(*number)?.into_input()),
        })
    }
}
