//! The vehicle controller's end of a pseudo-terminal.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::{
    fs::File,
    io::{Read, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use rustix::{
    fs::{OFlags, fcntl_setfl},
    pty::{self, OpenptFlags},
};
use trepang_wire::{Decoder, Faults, MAX_FRAME, Message, Packet, Sighting, State, Status};

/// Only a failing test waits this long. Emulators are slow.
const PATIENCE: Duration = Duration::from_secs(240);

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

    /// Listens until `wanted` gives something, and returns that.
    #[track_caller]
    pub fn wait_for<T>(&mut self, what: &str, mut wanted: impl FnMut(Message) -> Option<T>) -> T {
        let (deadline, mut found, mut last_status) = (Instant::now() + PATIENCE, None, None);
        while found.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
            self.listen(|message| {
                last_status = if let Message::Status(status) = message { Some(status) } else { last_status };
                found = found.take().or(wanted(message));
            });
        }
        found.unwrap_or_else(|| panic!("never heard {what}; the last status was {last_status:?}"))
    }

    #[track_caller]
    pub fn wait_for_status(&mut self, what: &str, wanted: impl Fn(&Status) -> bool) -> Status {
        self.wait_for(
            what,
            |message| if let Message::Status(status) = message { Some(status).filter(&wanted) } else { None },
        )
    }

    #[track_caller]
    pub fn wait_for_fault(&mut self, fault: Faults) -> Status {
        self.wait_for_status(&fault.to_string(), |status| status.faults.contains(fault))
    }

    #[track_caller]
    pub fn wait_for_state(&mut self, state: State) -> Status {
        self.wait_for_status(&format!("{state:?}"), |status| status.state == state)
    }

    /// A sighting whose own frame gave a length.
    #[track_caller]
    pub fn wait_for_length(&mut self) -> Sighting {
        self.wait_for("a length", |message| match message {
            Message::Sighting(sighting) if sighting.flags.is_empty() => Some(sighting),
            _ => None,
        })
    }

    pub fn send(&mut self, message: Message) {
        self.send_bytes(Packet { sequence: 0, message }.encode(&mut [0; MAX_FRAME]).unwrap());
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.master.write_all(bytes).unwrap();
    }
}
