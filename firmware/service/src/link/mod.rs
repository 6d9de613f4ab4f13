//! The line to the vehicle controller. Nothing here waits or allocates, and time is whatever the caller says.

mod animals;
mod convert;
mod line;

use std::time::{Duration, Instant};

use animals::Unacknowledged;
use heapless::Deque;
use line::Line;
pub use line::Port;
use trepang_vision::MAX_ANIMALS;
use trepang_wire::{Faults, Message, Sighting, State, Status, Tenths, VERSION};

use crate::report::Report;

const STATUS_EVERY_S: f64 = 1.0;
/// At exit, how long a line may take no bytes before it is given up.
const DRAIN_PATIENCE: Duration = Duration::from_secs(1);

/// What the controller has asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orders {
    pub measuring: bool,
    sightings_per_second: u8,
}

pub struct Link<P> {
    line: Line<P>,
    /// Callers keep the fields that the link cannot know up to date.
    pub status: Status,
    pub orders: Orders,
    next_status_s: f64,
    /// Frames since the last status, and when that was.
    frames: (u32, f64),
    next_sightings_s: f64,
    /// When full, the oldest is dropped and counted.
    sightings: Deque<Sighting, MAX_ANIMALS>,
    animals: Unacknowledged,
    /// When each of the latest transects began. When full, the oldest is forgotten.
    transects: Deque<(f64, u16), 16>,
    time_request: Option<u64>,
}

impl<P: Port> Link<P> {
    pub fn new(port: P, baud: u32, boot_id: u32) -> Self {
        Self {
            line: Line::new(port, baud),
            status: Status { version: VERSION, boot_id, temperature_c: Status::NO_TEMPERATURE, ..Status::default() },
            orders: Orders { measuring: true, sightings_per_second: u8::MAX },
            next_status_s: 0.0,
            frames: (0, 0.0),
            next_sightings_s: 0.0,
            sightings: Deque::new(),
            animals: Unacknowledged::new(),
            transects: Deque::new(),
            time_request: None,
        }
    }

    /// Queues a frame's results.
    pub fn publish(&mut self, report: &Report) {
        self.frames.0 = self.frames.0.saturating_add(1);
        self.status.faults |= report.faults;
        self.status.over_capacity = report.over_capacity;
        if self.orders.sightings_per_second > 0 && report.time_s >= self.next_sightings_s {
            let interval = 1.0 / f64::from(self.orders.sightings_per_second);
            self.next_sightings_s = (self.next_sightings_s + interval).max(report.time_s);
            for sighting in &report.sightings {
                if self.sightings.is_full() {
                    self.sightings.pop_front();
                    self.status.packets_dropped = self.status.packets_dropped.saturating_add(1);
                }
                self.sightings.push_back(convert::sighting(report.time_s, sighting)).ok();
            }
        }
        self.publish_animals(report);
    }

    /// Queues only the records of tracks that ended.
    pub fn publish_animals(&mut self, report: &Report) {
        for animal in &report.animals {
            let transect = self.transects.iter().rfind(|(began_s, _)| *began_s <= animal.first_seen_s);
            let record = convert::animal(self.status.boot_id, transect.map_or(0, |(_, number)| *number), animal);
            self.status.animals = self.status.animals.saturating_add(1);
            self.status.packets_dropped = self.status.packets_dropped.saturating_add(self.animals.add(record));
        }
    }

    /// Counts a frame that was lost before it could be measured.
    pub fn drop_frame(&mut self, fault: Faults) {
        self.status.frames_dropped = self.status.frames_dropped.saturating_add(1);
        self.status.faults |= fault;
    }

    /// Obeys what the controller has sent, then sends what the line will take now.
    pub fn pump(&mut self, now_s: f64) -> Result<(), P::Error> {
        while let Some(message) = self.line.receive()? {
            self.obey(message, now_s);
        }
        self.line.earn(now_s);
        while self.line.is_free()? {
            let Some(message) = self.next_message(now_s) else { break };
            self.line.send(message);
        }
        Ok(())
    }

    fn obey(&mut self, message: Message, now_s: f64) {
        match message {
            Message::TimeRequest { controller_time } => self.time_request = Some(controller_time),
            Message::Start | Message::Stop => self.orders.measuring = message == Message::Start,
            Message::Rate { per_second } => self.orders.sightings_per_second = per_second,
            Message::Transect { number } if number != self.status.transect => {
                if self.transects.is_full() {
                    self.transects.pop_front();
                }
                self.transects.push_back((now_s, number)).ok();
                self.status.transect = number;
            }
            Message::Acknowledge { boot_id, track } if boot_id == self.status.boot_id => {
                self.animals.acknowledge(track)
            }
            _ => {}
        }
    }

    fn next_message(&mut self, now_s: f64) -> Option<Message> {
        if let Some(controller_time) = self.time_request.take() {
            return Some(Message::TimeReply { controller_time, time_ms: convert::milliseconds(now_s) });
        }
        if now_s >= self.next_status_s {
            return Some(self.take_status(now_s));
        }
        (self.animals.next_due(now_s).map(Message::Animal))
            .or_else(|| self.sightings.pop_front().map(Message::Sighting))
    }

    fn take_status(&mut self, now_s: f64) -> Message {
        let (frames, since_s) = std::mem::replace(&mut self.frames, (0, now_s));
        self.next_status_s = now_s.floor() + STATUS_EVERY_S;
        self.status.time_ms = convert::milliseconds(now_s);
        self.status.frame_rate = Tenths::new(Some(f64::from(frames) / (now_s - since_s)));
        let status = self.status;
        self.status.faults = Faults::empty();
        Message::Status(status)
    }

    /// Sends what is left and a last status. Returns how many animals never left, which is 0 unless the line is blocked.
    pub fn drain(&mut self, now_s: f64) -> Result<usize, P::Error> {
        // There is no later chance to repeat, so each animal goes again now.
        for _ in 0..3 {
            self.animals.hurry();
            while let Some(animal) = self.wait_until_free()?.then(|| self.animals.next_due(now_s)).flatten() {
                self.line.send(Message::Animal(animal));
            }
            if !self.line.is_idle() {
                return Ok(self.animals.never_sent());
            }
        }
        while let Some(sighting) = self.wait_until_free()?.then(|| self.sightings.pop_front()).flatten() {
            self.line.send(Message::Sighting(sighting));
        }
        if self.line.is_idle() {
            self.status.state = State::Finished;
            let status = self.take_status(now_s);
            self.line.send(status);
            self.wait_until_free()?;
        }
        Ok(self.animals.never_sent())
    }

    fn wait_until_free(&mut self) -> Result<bool, P::Error> {
        let deadline = Instant::now() + DRAIN_PATIENCE;
        while !self.line.write_pending()? && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(self.line.is_idle())
    }
}
