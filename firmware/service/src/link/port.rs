//! The vehicle's port, which may be absent at start or vanish during a dive.

use std::{
    convert::Infallible,
    fmt, io,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use embedded_io::{ErrorType, Read, ReadReady, Write, WriteReady};
use trepang_board::Datagrams;

use super::{Port, packets};
use crate::config::{LinkConfig, LinkFormat};

/// Where ground stations and BlueOS's endpoints listen for MAVLink.
const MAVLINK_PORT: u16 = 14550;

pub type OpenPort = Box<dyn Port<Error = io::Error> + Send>;

#[derive(Clone)]
pub enum Address {
    Serial(PathBuf, u32, LinkFormat),
    Udp(SocketAddr),
}

impl Address {
    pub fn of(config: &LinkConfig) -> Self {
        match &config.serial {
            Some(path) => Self::Serial(path.clone(), config.baud.get(), config.format),
            None => Self::Udp(config.udp.unwrap_or((Ipv4Addr::LOCALHOST, MAVLINK_PORT).into())),
        }
    }

    pub fn open(&self) -> io::Result<OpenPort> {
        Ok(match self {
            Self::Serial(path, baud, format) => Box::new(packets::attach(path, *baud, *format)?),
            Self::Udp(peer) => Box::new(Datagrams::connect(*peer)?),
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Serial(path, ..) => path.display().fmt(out),
            Self::Udp(peer) => write!(out, "UDP {peer}"),
        }
    }
}

/// Any error closes the port. Until another is put in, it is simply never ready, and the link's queues wait.
#[derive(Default)]
pub struct Reconnecting(pub Option<OpenPort>);

impl Reconnecting {
    fn with<T: Default>(&mut self, call: impl FnOnce(&mut OpenPort) -> io::Result<T>) -> Result<T, Infallible> {
        Ok(self.0.as_mut().map(call).and_then(Result::ok).unwrap_or_else(|| {
            self.0 = None;
            T::default()
        }))
    }
}

impl ErrorType for Reconnecting {
    type Error = Infallible;
}

impl Read for Reconnecting {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Infallible> {
        self.with(|port| port.read(buffer))
    }
}

impl Write for Reconnecting {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        self.with(|port| port.write(bytes))
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        self.with(|port| port.flush())
    }
}

impl ReadReady for Reconnecting {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        self.with(|port| port.read_ready())
    }
}

impl WriteReady for Reconnecting {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        self.with(|port| port.write_ready())
    }
}
