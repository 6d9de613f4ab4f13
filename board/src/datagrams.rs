//! One UDP peer, as an `embedded-io` stream in which each write is a datagram.

use std::{
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
};

pub struct Datagrams {
    socket: UdpSocket,
}

impl Datagrams {
    /// Only `peer` is heard, and for a loopback peer nothing listens beyond this machine.
    pub fn connect(peer: SocketAddr) -> io::Result<Self> {
        let own: IpAddr = match peer.ip() {
            loopback if loopback.is_loopback() => loopback,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = UdpSocket::bind((own, 0))?;
        socket.connect(peer)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket })
    }
}

/// A full buffer or a peer that is not yet listening loses a datagram, as the network itself may.
fn or_lost<T>(outcome: io::Result<T>, lost: T) -> io::Result<T> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionRefused) => Ok(lost),
        outcome => outcome,
    }
}

impl embedded_io::ErrorType for Datagrams {
    type Error = io::Error;
}

impl embedded_io::Read for Datagrams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        or_lost(self.socket.recv(buffer), 0)
    }
}

impl embedded_io::Write for Datagrams {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        or_lost(self.socket.send(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl embedded_io::ReadReady for Datagrams {
    fn read_ready(&mut self) -> io::Result<bool> {
        or_lost(self.socket.peek(&mut [0]).map(|_| true), false)
    }
}

impl embedded_io::WriteReady for Datagrams {
    fn write_ready(&mut self) -> io::Result<bool> {
        Ok(true)
    }
}
