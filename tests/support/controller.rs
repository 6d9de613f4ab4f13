//! The vehicle controller's end of a pseudo-terminal.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::{
    fs::File,
    io::{Read, Write},
    path::PathBuf,
};

use rustix::{
    fs::{OFlags, fcntl_setfl},
    pty::{self, OpenptFlags},
};
use trepang_wire::{Decoder, MAX_FRAME, Message, Packet};

pub struct Controller {
    /// The end to give the camera.
    pub port: PathBuf,
    pub bytes_heard: usize,
    pub damaged: usize,
    master: File,
    decoder: Decoder,
}

impl Controller {
    pub fn new() -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        fcntl_setfl(&master, OFlags::NONBLOCK).unwrap();
        let port = pty::ptsname(&master, Vec::new()).unwrap().into_string().unwrap().into();
        Self { port, bytes_heard: 0, damaged: 0, master: master.into(), decoder: Decoder::new() }
    }

    /// Hands over whatever has arrived, without waiting or allocating.
    pub fn listen(&mut self, mut hear: impl FnMut(Message)) {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = self.master.read(&mut buffer) {
            self.bytes_heard += count;
            for packet in buffer[..count].iter().filter_map(|&byte| self.decoder.feed(byte)) {
                packet.map_or_else(|_| self.damaged += 1, |packet| hear(packet.message));
            }
        }
    }

    pub fn receive(&mut self) -> Vec<Message> {
        let mut heard = Vec::new();
        self.listen(|message| heard.push(message));
        heard
    }

    pub fn send(&mut self, message: Message) {
        self.send_bytes(Packet { sequence: 0, message }.encode(&mut [0; MAX_FRAME]).unwrap());
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.master.write_all(bytes).unwrap();
    }
}
