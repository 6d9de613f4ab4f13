//! The UART on a real pseudo-terminal.
#![cfg(test)]

use std::{fs::File, io::Write, path::PathBuf, sync::mpsc, thread, time::Duration};

use embedded_io::{Read, ReadReady};
use rustix::pty::{self, OpenptFlags};
use trepang_board::Uart;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);
const BAUD: u32 = 115_200;

/// The controller's end, and the port's name.
fn pseudo_terminal() -> (File, PathBuf) {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::unlockpt(&master).unwrap();
    let port = pty::ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
    (master.into(), port.into())
}

#[test]
fn a_read_gives_nothing_if_a_console_took_the_byte_that_was_ready() {
    let (mut controller, port) = pseudo_terminal();
    let mut uart = Uart::attach(&port, BAUD).unwrap();
    let mut console = Uart::listen(&port, BAUD).unwrap();
    controller.write_all(b"x").unwrap();
    while !uart.read_ready().unwrap() {
        thread::yield_now();
    }
    assert_eq!(console.read(&mut [0]).unwrap(), 1);
    let (answer, answered) = mpsc::channel();
    thread::spawn(move || answer.send(uart.read(&mut [0]).unwrap()));
    assert_eq!(answered.recv_timeout(PATIENCE), Ok(0));
}
