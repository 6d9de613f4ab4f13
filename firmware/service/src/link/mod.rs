//! The line to the vehicle controller. Until it closes nothing here waits or allocates, and time is whatever the caller says.

mod animals;
mod codec;
mod convert;
mod line;
mod mavlink;
mod mounting;
pub mod packets;
mod port;
mod whereabouts;

use std::time::{Duration, Instant};

use animals::Unacknowledged;
use heapless::Deque;
use line::Line;
pub use line::Port;
pub use mounting::Mounting;
pub use port::{Address, Reconnecting};
use trepang_engine::report::{Animal, Report};
use trepang_vision::MAX_ANIMALS;
use trepang_wire::{Faults, Message, Sighting, State, Status, Tenths, VERSION};
pub use whereabouts::Whereabouts;

use crate::config::{Config, LinkFormat};

const STATUS_EVERY_S: f64 = 1.0;
/// At exit, how long the line has to take what is left: 650 animals at 115200 baud.
const LONGEST_DRAIN: Duration = Duration::from_secs(2);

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
    pub whereabouts: Whereabouts,
    next_status_s: f64,
    /// Frames since the last status, and when that was.
    frames: (u32, f64),
    next_sightings_s: f64,
    /// When full, the oldest is dropped and counted.
    sightings: Deque<Sighting, MAX_ANIMALS>,
    animals: Unacknowledged,
    time_request: Option<u64>,
    mounting: Option<Mounting>,
    total_length: f64,
}

impl Link<Reconnecting> {
    /// The vehicle's link, with its port not yet open.
    pub fn configured(config: &Config, boot_id: u32) -> Self {
        /// The usual vehicle, and the last of the ids for an onboard computer, since BlueOS has the first.
        const MAVLINK_IDS: (u8, u8) = (1, 194);
        let mut link = Self::new(Reconnecting::default(), config.link.baud.get(), boot_id);
        link.mounting = config.mounting;
        link.status.vehicle_frame = config.mounting.is_some();
        let (system, component) = (
            config.link.system_id.map_or(MAVLINK_IDS.0, Into::into),
            config.link.component_id.map_or(MAVLINK_IDS.1, Into::into),
        );
        match config.link.format {
            LinkFormat::Postcard => {}
            LinkFormat::Mavlink => link.line.codec = Box::new(mavlink::Mavlink::new(system, component)),
            format => link.line.codec = Box::new(codec::Summaries::new(format == LinkFormat::Summary2)),
        }
        link
    }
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
            whereabouts: Whereabouts::default(),
            time_request: None,
            mounting: None,
            total_length: 0.0,
        }
    }

    pub fn port(&mut self) -> &mut P {
        &mut self.line.port
    }

    /// Queues a frame's results.
    pub fn publish(&mut self, report: &Report) {
        self.publish_sightings(report);
        self.publish_animals(&report.animals);
    }

    /// Counts a frame, and queues its sightings if the controller's rate allows.
    pub fn publish_sightings(&mut self, report: &Report) {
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
                self.sightings.push_back(convert::sighting(report.time_s, sighting, self.mounting.as_ref())).ok();
            }
        }
    }

    /// Queues the records of tracks that ended.
    pub fn publish_animals(&mut self, animals: &[Animal]) {
        for animal in animals {
            let record = convert::animal(self.status.boot_id, self.whereabouts.transect(animal.first_seen_s), animal);
            self.status.animals = self.status.animals.saturating_add(1);
            if let Some(length) = record.length_mm.get() {
                self.status.measured = self.status.measured.saturating_add(1);
                self.total_length += length;
                self.status.mean_length_mm = Tenths::new(Some(self.total_length / f64::from(self.status.measured)));
            }
            self.status.packets_dropped = self.status.packets_dropped.saturating_add(self.animals.add(record));
        }
    }

    /// Counts frames that were lost before they could be measured.
    pub fn drop_frames(&mut self, frames: u32, fault: Faults) {
        self.status.frames_dropped = self.status.frames_dropped.saturating_add(frames);
        self.status.faults |= fault;
    }

    /// Obeys what the controller has sent, then sends what the line will take now.
    pub fn pump(&mut self, now_s: f64) -> Result<(), P::Error> {
        while let Some(message) = self.line.receive()? {
            self.obey(message, now_s);
        }
        if let Some(fix) = self.line.codec.take_fix() {
            self.whereabouts.set_fix(fix, now_s);
        }
        self.line.earn(now_s);
        while self.line.is_free()? {
            let Some((message, is_repeat)) = self.next_message(now_s) else { break };
            self.line.send(message, is_repeat);
        }
        Ok(())
    }

    fn obey(&mut self, message: Message, now_s: f64) {
        match message {
            Message::TimeRequest { controller_time } => self.time_request = Some(controller_time),
            Message::Start | Message::Stop => self.orders.measuring = message == Message::Start,
            Message::Rate { per_second } => self.orders.sightings_per_second = per_second,
            Message::Transect { number } if number != self.status.transect => {
                self.whereabouts.begin_transect(number, now_s);
                self.status.transect = number;
            }
            Message::Acknowledge { boot_id, track } if boot_id == self.status.boot_id => {
                self.animals.acknowledge(track)
            }
            _ => {}
        }
    }

    /// The most urgent message, and whether it is a repeat.
    fn next_message(&mut self, now_s: f64) -> Option<(Message, bool)> {
        if let Some(controller_time) = self.time_request.take() {
            return Some((Message::TimeReply { controller_time, time_ms: convert::milliseconds(now_s) }, false));
        }
        if now_s >= self.next_status_s {
            return Some((self.take_status(now_s), false));
        }
        self.animals.next_due(now_s).or_else(|| Some((Message::Sighting(self.sightings.pop_front()?), false)))
    }

    fn take_status(&mut self, now_s: f64) -> Message {
        let (frames, since_s) = std::mem::replace(&mut self.frames, (0, now_s));
        self.next_status_s = now_s.floor() + STATUS_EVERY_S;
        self.status.time_ms = convert::milliseconds(now_s);
        self.status.frame_rate = Tenths::new(Some(f64::from(frames) / (now_s - since_s)));
        let status = Status { faults: self.status.faults | std::mem::take(&mut self.line.faults), ..self.status };
        self.status.faults = Faults::empty();
        Message::Status(status)
    }

    /// Sends what is left and a last status, unless the line is blocked.
    pub fn close(&mut self, now_s: f64) -> Result<(), P::Error> {
        let deadline = Instant::now() + LONGEST_DRAIN;
        // There is no later chance to repeat, so each animal goes again now.
        for _ in 0..3 {
            self.animals.hurry();
            self.drain(deadline, |link| link.animals.next_due(now_s))?;
        }
        self.drain(deadline, |link| Some((Message::Sighting(link.sightings.pop_front()?), false)))?;
        self.status.state = State::Finished;
        let mut last = Some((self.take_status(now_s), false));
        self.drain(deadline, |_| last.take())?;
        if let unsent @ 1.. = self.animals.never_sent() {
            log::warn!("the line is blocked: {unsent} animal records were not sent");
        }
        Ok(())
    }

    fn drain(
        &mut self,
        deadline: Instant,
        mut next: impl FnMut(&mut Self) -> Option<(Message, bool)>,
    ) -> Result<(), P::Error> {
        while Instant::now() < deadline {
            if !self.line.write_pending()? {
                std::thread::sleep(Duration::from_millis(2));
                continue;
            }
            let Some((message, is_repeat)) = next(self) else { break };
            self.line.send(message, is_repeat);
        }
        Ok(())
    }
}
