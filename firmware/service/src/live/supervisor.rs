//! The state, the pins, the heat and the watchdog, which must go on whether or not frames do.

use std::{thread::sleep, time::Duration};

use trepang_board::{Systemd, Thermometer};
use trepang_footage::records::StatusRecord;
use trepang_wire::{Faults, State};

use super::{recorder::Recorder, shared::Shared, signals::Signals};
use crate::{allocations, config::Config};

const TICK: Duration = Duration::from_millis(10);
const CHORES_EVERY_S: f64 = 0.5;
/// How long a slow frame may hold up the exit, so that open tracks are still sent.
const STOPPING_S: f64 = 6.0;
/// A hot board must cool by this much before it speeds up again, or its rate would flicker.
const COOLING_C: f64 = 5.0;
/// A fault that comes and goes is logged no more often than this.
const LOG_EVERY_S: f64 = 2.0;

struct Logged {
    state: State,
    faults: Faults,
    time_s: f64,
}

pub struct Supervisor {
    signals: Signals,
    systemd: Systemd,
    thermometer: Thermometer,
    hot_c: f64,
    logged: Logged,
}

impl Supervisor {
    pub fn new(config: &Config, systemd: Systemd) -> Self {
        // Nobody can mend a pin under water, and the lengths do not depend on one.
        let signals = Signals::open(&config.pins).unwrap_or_else(|error| {
            log::error!("{error:#}; going on without pins");
            Signals::default()
        });
        Self {
            signals,
            systemd,
            thermometer: Thermometer::new(&config.thermal.sensors),
            hot_c: config.thermal.hot_c.into(),
            logged: Logged { state: State::Starting, faults: Faults::empty(), time_s: f64::NEG_INFINITY },
        }
    }

    /// Returns once the measuring thread has ended, or has been told to and cannot.
    pub fn run(&mut self, shared: &Shared, has_ended: impl Fn() -> bool) {
        let mut next_chores_s = 0.0;
        let mut stopping_since_s = None;
        allocations::watch_this_thread();
        while !has_ended() {
            let now_s = shared.now_s();
            self.tick(shared, now_s);
            if now_s >= next_chores_s {
                next_chores_s = now_s + CHORES_EVERY_S;
                self.do_chores(shared, now_s);
            }
            if shared.is_stopping() {
                let waited_s = now_s - *stopping_since_s.get_or_insert(now_s);
                if waited_s > STOPPING_S || shared.status().is_loading() {
                    break;
                }
            }
            sleep(TICK);
        }
        self.systemd.stopping();
    }

    fn tick(&mut self, shared: &Shared, now_s: f64) {
        let is_enabled = self.signals.is_enabled(now_s);
        let mut status = shared.status();
        status.update(is_enabled, now_s);
        let state = status.state;
        let faults = status.faults() | status.link.status.faults;
        let pulse_is_due = status.pulses > 0;
        drop(status);
        if self.signals.show(state, pulse_is_due, now_s) {
            shared.status().pulses -= 1;
        }
        self.log_change(state, faults, now_s);
    }

    fn do_chores(&self, shared: &Shared, now_s: f64) {
        self.take_temperature(shared);
        let status = shared.status();
        let record = status.record(now_s);
        let is_loading = status.is_loading();
        let is_advancing = status.is_advancing();
        drop(status);
        // A service that fails to load is restarted every second, and must not leave a recording each time.
        if !is_loading && let Some(recorder) = &shared.recorder {
            recorder.status(record);
        }
        if let Some(view) = &shared.view {
            view.set_status(StatusRecord { recorder: shared.recorder.as_ref().map(Recorder::losses), ..record });
        }
        if is_advancing {
            self.systemd.ready_and_alive();
        }
    }

    fn take_temperature(&self, shared: &Shared) {
        let celsius = self.thermometer.celsius();
        let mut status = shared.status();
        let limit = if status.is_hot { self.hot_c - COOLING_C } else { self.hot_c };
        status.is_hot = celsius.is_some_and(|celsius| celsius >= limit);
        status.temperature_c = celsius.map(|celsius| celsius.round() as i8);
    }

    fn log_change(&mut self, state: State, faults: Faults, now_s: f64) {
        let has_new_faults = faults != self.logged.faults && now_s > self.logged.time_s + LOG_EVERY_S;
        if state != self.logged.state || has_new_faults {
            log::info!("{state:?}{}{faults}", if faults.is_empty() { "" } else { ": " });
            self.logged = Logged { state, faults, time_s: now_s };
        }
    }
}
