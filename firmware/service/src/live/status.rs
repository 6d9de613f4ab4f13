//! How the service is doing, as its threads tell each other. Times are seconds since the start.

use jiff::Timestamp;
use trepang_engine::report::Report;
use trepang_footage::{
    records::StatusRecord,
    stamp::{self, Stamp},
};
use trepang_wire::{Faults, Provider, State, Status};

use crate::link::Whereabouts;

/// A thread that has not come round for this long has stalled.
const STALLED_AFTER_S: f64 = 3.0;
/// With no sound frame for this long, it is blind.
const BLIND_AFTER_S: f64 = 1.5;

/// When each thread last came round.
#[derive(Default)]
pub struct Heartbeats {
    pub capture_s: f64,
    pub link_s: f64,
    /// `None` while the models load.
    pub measuring_s: Option<f64>,
}

/// A copy of what only the link knows.
#[derive(Default)]
pub struct LinkStatus {
    /// As it will next be sent.
    pub status: Status,
    pub is_told_to_stop: bool,
    pub whereabouts: Whereabouts,
}

#[derive(Default)]
pub struct ServiceStatus {
    pub heartbeats: Heartbeats,
    pub link: LinkStatus,
    pub state: State,
    pub provider: Provider,
    /// The faults of the latest frame or wait, which hold until the next.
    pub standing: Faults,
    /// By the controller or by the enable pin.
    pub is_stopped: bool,
    pub is_hot: bool,
    pub temperature_c: Option<i8>,
    /// Animals given their first length and not yet signalled on the pulse pin.
    pub pulses: u32,
    /// See [`Stamp`].
    pub interruptions: u32,
    stopped_s: f64,
    frameless_s: f64,
    is_stalled: bool,
    frames: u32,
    latest_frame_s: f64,
    /// When a frame last passed with no fault.
    sound_frame_s: f64,
    /// When it was last loading or stopped, and so not expected to see.
    idle_s: f64,
    updated_s: f64,
}

impl ServiceStatus {
    pub fn new() -> Self {
        Self { state: State::Starting, sound_frame_s: f64::NEG_INFINITY, ..Self::default() }
    }

    pub fn is_loading(&self) -> bool {
        self.heartbeats.measuring_s.is_none()
    }

    /// Whether every thread is coming round.
    pub fn is_advancing(&self) -> bool {
        !self.is_loading() && !self.is_stalled
    }

    pub fn add_frame(&mut self, report: &Report, now_s: f64) {
        self.standing = report.faults;
        if report.faults.is_empty() {
            self.sound_frame_s = now_s;
        }
        let first_lengths = report.sightings.iter().filter(|sighting| sighting.is_first_length).count();
        self.pulses = self.pulses.saturating_add(first_lengths as u32);
        self.frames = self.frames.saturating_add(1);
        self.latest_frame_s = now_s;
    }

    /// Brings up to date whatever changes with time alone.
    pub fn update(&mut self, is_enabled: bool, now_s: f64) {
        self.is_stopped = !is_enabled || self.link.is_told_to_stop;
        if self.is_stopped {
            self.standing &= Faults::CAPTURE;
        }
        let Heartbeats { capture_s, link_s, measuring_s } = self.heartbeats;
        let slowest_s = measuring_s.map(|measuring_s| measuring_s.min(capture_s).min(link_s));
        self.is_stalled = slowest_s.is_some_and(|slowest_s| now_s - slowest_s > STALLED_AFTER_S);
        self.count_lost_time(now_s);
        self.state = if self.is_stopped && !self.is_loading() {
            State::Stopped
        } else if now_s - self.sound_frame_s <= BLIND_AFTER_S {
            State::Measuring
        } else if now_s - self.idle_s <= BLIND_AFTER_S {
            State::Starting
        } else {
            State::Blind
        };
    }

    fn count_lost_time(&mut self, now_s: f64) {
        let elapsed_s = now_s - self.updated_s;
        self.updated_s = now_s;
        let without_frame_s = now_s - self.latest_frame_s.max(self.idle_s);
        if self.is_loading() || self.is_stopped {
            self.idle_s = now_s;
            self.stopped_s += elapsed_s;
        } else if self.standing.intersects(Faults::CAPTURE) || without_frame_s > BLIND_AFTER_S {
            self.frameless_s += elapsed_s;
        }
    }

    /// Those that hold now, less the link's own.
    pub fn faults(&self) -> Faults {
        let mut faults = self.standing;
        faults.set(Faults::HOT, self.is_hot);
        faults.set(Faults::STALLED, self.is_stalled);
        faults
    }

    pub fn stamp(&self, time_s: f64, now_s: f64) -> Stamp {
        Stamp {
            time_s,
            // The clock is read each time, since a Jetson's is often set some while after it boots.
            utc: stamp::later(Timestamp::now(), time_s - now_s),
            transect: self.link.whereabouts.transect(time_s),
            vehicle: self.link.whereabouts.fix(time_s),
            stopped_s: self.stopped_s,
            frameless_s: self.frameless_s,
            interruptions: self.interruptions,
        }
    }

    pub fn record(&self, now_s: f64) -> StatusRecord {
        let Status { faults: link_faults, frames_dropped, animals, measured, .. } = self.link.status;
        StatusRecord {
            stamp: self.stamp(now_s, now_s),
            state: self.state,
            // The link's other faults pile up for as long as it cannot send them, and may be long past.
            faults: self.faults() | (link_faults & Faults::LINE_BLOCKED),
            provider: self.provider,
            frames: self.frames,
            frames_dropped,
            animals,
            measured,
            temperature_c: self.temperature_c,
            recorder: None,
        }
    }
}
