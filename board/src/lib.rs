//! Trepang's hardware: cameras, lines to the controller, pins, temperature and systemd.

pub mod camera;
mod datagrams;
pub mod pins;
mod systemd;
mod thermal;
mod uart;

use std::{path::Path, time::Duration};

pub use datagrams::Datagrams;
use rustix::time::{ClockId, clock_gettime};
pub use systemd::Systemd;
pub use thermal::Thermometer;
pub use uart::Uart;

/// The clock that the kernel stamps frames with.
pub fn monotonic_time() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

pub fn is_jetson() -> bool {
    Path::new("/etc/nv_tegra_release").exists()
}
