//! Tells systemd that the service is ready, and alive. The `sd-notify` crate allocates on each call.

use std::{
    env,
    ffi::OsStr,
    io,
    os::{
        linux::net::SocketAddrExt,
        unix::{
            ffi::OsStrExt,
            net::{SocketAddr, UnixDatagram},
        },
    },
};

/// Does nothing outside a systemd unit.
#[derive(Default)]
pub struct Systemd {
    target: Option<(UnixDatagram, SocketAddr)>,
}

impl Systemd {
    pub fn from_environment() -> io::Result<Self> {
        env::var_os("NOTIFY_SOCKET").map_or(Ok(Self::default()), |name| Self::at(&name))
    }

    pub fn at(name: &OsStr) -> io::Result<Self> {
        let address = match name.as_bytes() {
            [b'@', name @ ..] => SocketAddr::from_abstract_name(name)?,
            _ => SocketAddr::from_pathname(name)?,
        };
        let socket = UnixDatagram::unbound()?;
        socket.set_nonblocking(true)?;
        Ok(Self { target: Some((socket, address)) })
    }

    /// Also feeds the watchdog. It is sent again and again, so one that is lost costs nothing.
    pub fn ready_and_alive(&self) {
        self.send("READY=1\nWATCHDOG=1");
    }

    pub fn stopping(&self) {
        self.send("STOPPING=1");
    }

    fn send(&self, message: &str) {
        if let Some((socket, address)) = &self.target {
            socket.send_to_addr(message.as_bytes(), address).ok();
        }
    }
}
