//! The live service makes no allocation, and no frame waits for a viewer, the recorder or the link. The count of
//! allocations is that of every service in the process, so these tests take turns.
#![cfg(test)]

#[path = "support/controller.rs"]
mod controller;
#[path = "support/frames.rs"]
mod frames;
#[path = "support/onnx.rs"]
mod onnx;
#[path = "support/vehicle.rs"]
mod vehicle;
#[path = "support/viewer.rs"]
mod viewer;

use std::{
    net::TcpListener,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    thread::sleep,
    time::Duration,
};

use frames::*;
use serde_json::Value;
use trepang_footage::recording::Contents;
use trepang_service::{allocations, live::feed::RawFrame};
use trepang_wire::{Faults, Message, State};
use vehicle::*;
use viewer::ask;

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

/// Capture, measuring, O2RNet, the link and the supervisor.
const WATCHED_THREADS: usize = 5;

/// A log that holds up whichever module is named, as a dead disk or a stuck driver would.
struct StuckLog(Mutex<Option<&'static str>>);

static LOG: StuckLog = StuckLog(Mutex::new(None));

impl StuckLog {
    fn hold(&self, module: Option<&'static str>) {
        *self.0.lock().unwrap() = module;
    }
}

impl log::Log for StuckLog {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        while self.0.lock().unwrap().is_some_and(|module| record.target().ends_with(module)) {
            sleep(Duration::from_millis(10));
        }
    }

    fn flush(&self) {}
}

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    log::set_logger(&LOG).ok();
    log::set_max_level(log::LevelFilter::Info);
    LOG.hold(None);
    turn
}

fn camera() -> impl FnMut(&mut RawFrame) -> Result<(), Faults> {
    let takes: Vec<_> = (0..TAKES).map(|take| encode(&side_by_side(take, Faults::empty()), "yuyv", 0)).collect();
    let mut frame = 0;
    move |out| {
        sleep(Duration::from_millis(10));
        frame += 1;
        fill(out, &takes[frame % TAKES]);
        Ok(())
    }
}

/// Settings with the recorder and the view, and the view's address.
fn recorded_and_viewed(dives: &Path) -> (String, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let recorder = format!("[recorder]\nbudget_gb = 1\nfolder = {dives:?}");
    (format!("[link]\nserial = 'PORT'\n[view]\naddress = '{address}'\n{recorder}"), address)
}

fn viewed_status(address: &str) -> Value {
    serde_json::from_str::<Value>(&ask(address, "GET /status").1).unwrap()["status"].take()
}

fn only_recording(dives: &Path) -> Contents {
    Contents::read(&dives.read_dir().unwrap().next().unwrap().unwrap().path()).unwrap()
}

#[test]
fn the_default_configuration_allocates_nothing_with_every_network_the_recorder_and_the_view() {
    let _turn = take_turn();
    let dives = tempfile::tempdir().unwrap();
    let (settings, address) = recorded_and_viewed(dives.path());
    let watched_before = allocations::watched_threads();
    let mut vehicle = Vehicle::start_as_configured(&settings, camera());
    vehicle.controller.wait_for_length();
    while viewed_status(&address)["frames"].as_u64() < Some(8) {
        vehicle.controller.wait_for_length();
    }
    // A track that begins after warm-up needs every network again before it has a length.
    vehicle.controller.send(Message::Stop);
    vehicle.controller.wait_for_state(State::Stopped);
    vehicle.controller.send(Message::Start);
    vehicle.controller.wait_for_status("the restart", |status| status.state != State::Stopped);
    for _ in 0..4 {
        ask(&address, "GET /frame");
        vehicle.controller.wait_for_length();
    }
    assert_eq!(ask(&address, "GET /frame").0, 200);
    let statistics = vehicle.finish().0.unwrap();
    assert!(allocations::count() > 0, "the allocator is not counting");
    assert_eq!(allocations::watched_threads() - watched_before, WATCHED_THREADS);
    assert_eq!(statistics.allocations, 0, "{statistics}");
    let found = only_recording(dives.path());
    assert!(found.pictures > 0 && found.animals > 0);
}

#[test]
fn neither_a_viewer_nor_a_hung_recorder_makes_a_frame_wait_or_allocate() {
    let _turn = take_turn();
    let dives = tempfile::tempdir().unwrap();
    let (settings, address) = recorded_and_viewed(dives.path());
    LOG.hold(Some("live::recorder"));
    let mut vehicle = Vehicle::start(&settings, camera(), true_trunk_model);
    vehicle.controller.wait_for_length();
    let mut watch_until = |is_done: &dyn Fn(&Value) -> bool| {
        let statuses = std::iter::repeat_with(|| {
            vehicle.controller.wait_for_length();
            ask(&address, "GET /frame");
            viewed_status(&address)
        });
        statuses.take(3000).find(is_done).unwrap()
    };
    let hung = watch_until(&|status| status["recorder"]["results_dropped"].as_u64() > Some(0));
    LOG.hold(None);
    watch_until(&|status| {
        status["recorder"]["pictures_dropped"].as_u64() > Some(100)
            && status["frames"].as_u64() > hung["frames"].as_u64().map(|then| then + 20)
    });
    assert_eq!(ask(&address, "GET /frame").0, 200);
    let statistics = vehicle.finish().0.unwrap();
    assert!(allocations::count() > 0 && statistics.allocations == 0, "{statistics}");
    let found = only_recording(dives.path());
    assert!(found.damage.is_none() && found.animals == 1 && found.pictures > 0);
    assert_eq!(found.pictures + found.losses.pictures_dropped as usize, found.frames);
    assert!((found.frames + 1..=found.frames + found.losses.results_dropped as usize).contains(&statistics.frames));
}

#[test]
fn a_hung_link_holds_up_no_frame_and_is_a_stall() {
    let _turn = take_turn();
    let dives = tempfile::tempdir().unwrap();
    let (settings, address) = recorded_and_viewed(dives.path());
    LOG.hold(Some("live::link"));
    let mut vehicle = Vehicle::start(&settings, camera(), true_trunk_model);
    while std::net::TcpStream::connect(&address).is_err() {
        sleep(Duration::from_millis(20));
    }
    let statuses = std::iter::repeat_with(|| {
        sleep(Duration::from_millis(50));
        viewed_status(&address)
    });
    let is_stalled = |status: &Value| status["faults"].as_array().unwrap().contains(&"stalled".into());
    assert!(statuses.take(3000).any(|status| status["frames"].as_u64() > Some(40) && is_stalled(&status)));
    LOG.hold(None);
    vehicle.controller.wait_for_status("the dropped sightings", |status| status.packets_dropped > 0);
    vehicle.controller.wait_for_length();
    assert_eq!(vehicle.finish().0.unwrap().allocations, 0);
}
