//! Everything that must go on whether or not frames do.

use std::{sync::atomic::Ordering::Relaxed, thread::sleep, time::Duration};

use trepang_board::{Systemd, Thermometer};
use trepang_wire::{Faults, State, Status};

use super::{Bulletin, Shared, Signals, lock, recorder::Recorder};
use crate::{allocations, config::Config, link::Address, records::StatusRecord};

const TICK: Duration = Duration::from_millis(10);
const CHORES_EVERY_S: f64 = 0.5;
/// A loop that has not come round for this long has stalled.
const STALLED_AFTER_S: f64 = 3.0;
/// With no sound frame for this long, it is blind.
const BLIND_AFTER_S: f64 = 1.5;
/// How long a slow frame may hold up the exit, so that open tracks are still sent.
const STOPPING_S: f64 = 6.0;
const COOLING_C: f64 = 5.0;
/// A fault that comes and goes is logged no more often than this.
const LOG_EVERY_S: f64 = 2.0;

pub struct Supervisor {
    address: Address,
    signals: Signals,
    systemd: Systemd,
    thermometer: Thermometer,
    hot_c: f64,
    next_chores_s: f64,
    port_is_missed: bool,
    logged: (State, Faults, f64),
}

impl Supervisor {
    pub fn new(config: &Config, systemd: Systemd) -> Self {
        // Nobody can mend a pin under water, and the lengths do not depend on one.
        let signals = Signals::open(&config.pins).unwrap_or_else(|error| {
            log::error!("{error:#}; going on without pins");
            Signals::default()
        });
        Self {
            address: Address::of(&config.link),
            signals,
            systemd,
            thermometer: Thermometer::new(&config.thermal.sensors),
            hot_c: config.thermal.hot_c.into(),
            next_chores_s: 0.0,
            port_is_missed: false,
            logged: (State::Starting, Faults::empty(), f64::NEG_INFINITY),
        }
    }

    /// Returns once the measuring thread has ended, or has been told to and cannot.
    pub fn run(&mut self, shared: &Shared, has_ended: impl Fn() -> bool) {
        let (mut running_s, mut ticked_s) = (0.0, 0.0);
        allocations::watch_this_thread();
        loop {
            let (now_s, ended) = (shared.now_s(), has_ended());
            let chores_are_due = now_s >= self.next_chores_s;
            if chores_are_due {
                self.next_chores_s = now_s + CHORES_EVERY_S;
                self.reopen_port(shared);
                self.take_temperature(shared);
            }
            let enabled = self.signals.is_enabled(now_s);
            let mut bulletin = lock(&shared.bulletin);
            let advancing = bulletin.update(enabled, now_s);
            bulletin.count_lost_time(now_s - std::mem::replace(&mut ticked_s, now_s), now_s);
            let status = chores_are_due.then(|| bulletin.status(now_s));
            let is_loading = bulletin.measured_s.is_none();
            let (Status { state, faults, .. }, pulse_is_due) = (bulletin.link.status, bulletin.pulses > 0);
            let Ok(()) = bulletin.link.pump(shared.now_s());
            drop(bulletin);
            status.into_iter().for_each(|status| share(status, is_loading, shared));
            if self.signals.show(state, pulse_is_due, now_s) {
                lock(&shared.bulletin).pulses -= 1;
            }
            if chores_are_due && advancing {
                self.systemd.ready_and_alive();
            }
            self.log_change(state, faults, now_s);
            let stopping = shared.stop.load(Relaxed);
            running_s = if stopping { running_s } else { now_s };
            if ended || stopping && (is_loading || now_s - running_s > STOPPING_S) {
                return self.systemd.stopping();
            }
            sleep(TICK);
        }
    }

    /// Opening can be slow, so it is done with the bulletin unlocked.
    fn reopen_port(&mut self, shared: &Shared) {
        let mut bulletin = lock(&shared.bulletin);
        if bulletin.link.port().0.is_some() {
            return;
        }
        bulletin.link.status.faults.set(Faults::LINE_BLOCKED, shared.now_s() > CHORES_EVERY_S);
        drop(bulletin);
        match self.address.open() {
            Ok(port) => {
                lock(&shared.bulletin).link.port().0 = Some(port);
                log::info!("link: sending to {}", self.address);
                self.port_is_missed = false;
            }
            Err(error) if !self.port_is_missed => {
                log::warn!("link: cannot open {}: {error}; animals are kept until it opens", self.address);
                self.port_is_missed = true;
            }
            Err(_) => {}
        }
    }

    fn take_temperature(&self, shared: &Shared) {
        let (celsius, bulletin) = (self.thermometer.celsius(), &mut *lock(&shared.bulletin));
        let limit = self.hot_c - if bulletin.hot { COOLING_C } else { 0.0 };
        bulletin.hot = celsius.is_some_and(|celsius| celsius >= limit);
        bulletin.link.status.temperature_c = celsius.map_or(Status::NO_TEMPERATURE, |celsius| celsius.round() as i8);
    }

    fn log_change(&mut self, state: State, faults: Faults, now_s: f64) {
        let (logged_state, logged_faults, logged_s) = self.logged;
        if state != logged_state || faults != logged_faults && now_s > logged_s + LOG_EVERY_S {
            log::info!("{state:?}{}{faults}", if faults.is_empty() { "" } else { ": " });
            self.logged = (state, faults, now_s);
        }
    }
}

fn share(status: StatusRecord, is_loading: bool, shared: &Shared) {
    // A service that fails to load is restarted every second, and must not leave a recording each time.
    shared.recorder.iter().filter(|_| !is_loading).for_each(|recorder| recorder.status(status));
    let recorder = shared.recorder.as_ref().map(Recorder::losses);
    shared.view.iter().for_each(|view| view.set_status(StatusRecord { recorder, ..status }));
}

impl Bulletin {
    fn count_lost_time(&mut self, elapsed_s: f64, now_s: f64) {
        if self.measured_s.is_none() || !self.measuring {
            self.stopped_s += elapsed_s;
        } else if self.standing.intersects(Faults::CAPTURE) || now_s - self.frames.1.max(self.idle_s) > BLIND_AFTER_S {
            self.frameless_s += elapsed_s;
        }
    }

    /// Brings the status up to date. Gives whether both loops are coming round.
    fn update(&mut self, enabled: bool, now_s: f64) -> bool {
        self.measuring = enabled && self.link.orders.measuring;
        if !self.measuring {
            self.standing &= Faults::CAPTURE;
        }
        let stalled =
            self.measured_s.is_some_and(|measured_s| now_s - measured_s.min(self.captured_s) > STALLED_AFTER_S);
        self.stalled = stalled;
        let status = &mut self.link.status;
        status.faults |= self.standing;
        status.faults |= if stalled { Faults::STALLED } else { Faults::empty() }
            | if self.hot { Faults::HOT } else { Faults::empty() };
        if self.measured_s.is_none() || !self.measuring {
            self.idle_s = now_s;
        }
        status.state = match self.measured_s {
            Some(_) if !self.measuring => State::Stopped,
            _ if now_s - self.sound_frame_s <= BLIND_AFTER_S => State::Measuring,
            _ if now_s - self.idle_s <= BLIND_AFTER_S => State::Starting,
            _ => State::Blind,
        };
        self.measured_s.is_some() && !stalled
    }
}
