//! The live loop with a scripted camera. `tests/kernel` has it on real drivers.

use std::{
    fs,
    net::UdpSocket,
    sync::{Arc, Mutex, mpsc},
    thread::sleep,
    time::Duration,
};

use trepang_service::live::feed::RawFrame;
use trepang_wire::{Faults, Message, State};

use crate::{
    frames::*,
    harness::{python, succeed, trepang},
    recording::{dives, recorder},
    survey::rows,
    vehicle::*,
};

pub const SERIAL: &str = "[link]\nserial = 'PORT'\n";

/// Rows are padded, as a Jetson pads them.
pub fn camera(format: &str) -> impl FnMut(&mut RawFrame) -> Result<(), Faults> + use<> {
    let takes: Vec<_> = (0..TAKES).map(|take| encode(&side_by_side(take, Faults::empty()), format, 64)).collect();
    let (stride, mut frame) = (2 * EYE.width * if matches!(format, "yuyv" | "uyvy") { 2 } else { 1 } + 64, 0);
    move |out| {
        sleep(Duration::from_millis(100));
        (frame, out.strides[0]) = (frame + 1, stride);
        fill(out, &takes[frame % TAKES]);
        Ok(())
    }
}

#[test]
fn every_pixel_format_gives_the_right_length_and_open_tracks_are_sent_at_the_end() {
    for format in ["yuyv", "uyvy", "nv12", "grey", "mjpeg"] {
        let mut vehicle = Vehicle::start(&format!("format = '{format}'\n{SERIAL}"), camera(format), true_trunk_model);
        for _ in 0..4 {
            assert!(is_right(vehicle.controller.wait_for_length().length_mm.get().unwrap()), "{format}");
        }
        let (_, mut controller) = vehicle.finish();
        controller.wait_for("the animal", |message| matches!(message, Message::Animal(_)).then_some(()));
    }
}

#[test]
fn status_flows_while_the_model_loads_and_the_watchdog_is_fed_only_while_frames_advance() {
    let ((loaded, loading), hang, mut camera) = (mpsc::channel(), Arc::new(Mutex::new(())), camera("yuyv"));
    let hung = hang.clone();
    let mut vehicle = Vehicle::start(
        SERIAL,
        move |out| hung.lock().map(drop).map_or(Ok(()), |()| camera(out)),
        move || loading.recv().map(|()| true_trunk_model()).unwrap(),
    );
    vehicle
        .controller
        .wait_for_status("a second status", |status| status.state == State::Starting && status.time_ms >= 1000);
    assert!(!vehicle.was_fed());
    loaded.send(()).unwrap();
    vehicle.controller.wait_for_state(State::Measuring);
    vehicle.controller.wait_for_state(State::Measuring);
    assert!(vehicle.was_fed());
    let held = hang.lock().unwrap();
    vehicle.controller.wait_for_fault(Faults::STALLED);
    vehicle.was_fed();
    assert_eq!(vehicle.controller.wait_for_fault(Faults::STALLED).state, State::Blind);
    assert!(!vehicle.was_fed());
    drop(held);
    vehicle.finish();
}

#[test]
fn heat_lowers_the_frame_rate_until_it_has_cooled() {
    let zones = tempfile::tempdir().unwrap();
    let set = |zone: &str, reading: &str| {
        fs::create_dir_all(zones.path().join(zone))
            .and_then(|()| fs::write(zones.path().join(zone).join("temp"), reading))
            .unwrap();
    };
    [("thermal_zone0", "91000\n"), ("thermal_zone1", "40000\n"), ("thermal_zone2", "-256000\n")]
        .iter()
        .for_each(|(zone, reading)| set(zone, reading));
    let mut vehicle = Vehicle::start(
        &format!("{SERIAL}[thermal]\nhot_fps = 1\nsensors = {:?}", zones.path()),
        camera("grey"),
        true_trunk_model,
    );
    vehicle.controller.wait_for_status("heat", |status| {
        status.faults.contains(Faults::HOT) && status.temperature_c == 91 && status.frames_dropped > 8
    });
    assert!(vehicle.controller.wait_for_fault(Faults::HOT).frame_rate.get().unwrap_or(0.0) < 2.5);
    set("thermal_zone0", "83000\n");
    vehicle.controller.wait_for_status("cooling", |status| status.temperature_c == 83);
    vehicle.controller.wait_for_fault(Faults::HOT);
    set("thermal_zone0", "70000\n");
    vehicle.controller.wait_for_status("cool", |status| !status.faults.contains(Faults::HOT));
    vehicle.finish();
}

#[test]
fn a_mounting_turns_positions_into_the_vehicles_frame() {
    let [seen, mounted] = ["", "[mounting]\nposition_mm = [300, -60, 100]\npitch_deg = -90"].map(|mounting| {
        let mut vehicle = Vehicle::start(&format!("{SERIAL}{mounting}"), camera("yuyv"), true_trunk_model);
        assert_eq!(vehicle.controller.wait_for_status("a status", |_| true).vehicle_frame, !mounting.is_empty());
        let position = vehicle.controller.wait_for_length().position_mm.get().unwrap();
        vehicle.finish();
        position
    });
    // Looking straight down, the top of the picture is forward.
    let expected = [300 - seen[1], -60 + seen[0], 100 + seen[2]];
    assert!(
        mounted.iter().zip(expected).all(|(found, expected)| found.abs_diff(expected) < 10),
        "{seen:?} became {mounted:?}"
    );
}

#[test]
fn an_acoustic_link_carries_only_summaries() {
    let modem = UdpSocket::bind("127.0.0.1:0").unwrap();
    modem.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    let vehicle = Vehicle::start(
        &format!("[link]\nformat = 'summary-8'\nudp = '{}'", modem.local_addr().unwrap()),
        camera("yuyv"),
        true_trunk_model,
    );
    let next_in_state = |state: State| {
        let summaries = std::iter::repeat_with(|| {
            let mut bytes = [0; 64];
            assert_eq!(modem.recv(&mut bytes).unwrap(), 8);
            bytes
        });
        summaries.take(100).find(|bytes| bytes[0] >> 4 == 8 | state as u8).unwrap()
    };
    (0..2).for_each(|_| assert_eq!(next_in_state(State::Measuring)[1], 0));
    vehicle.finish();
    assert!(next_in_state(State::Finished)[3] >= 1);
}

#[test]
#[ignore = "needs pymavlink: make test-mavlink"]
fn pymavlink_hears_and_commands_it() {
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (folder, out, mut camera) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap(), camera("yuyv"));
    // An animal's position is that of its first sighting, so the camera waits for the station to give one.
    let ready = out.path().join("ready");
    let signal = ready.clone();
    let vehicle = Vehicle::start(
        &format!("[link]\nformat = 'mavlink'\nudp = '{address}'\nsystem_id = 7\n{}", recorder(folder.path(), 1.0)),
        move |frame| camera(frame).and_then(|()| if signal.exists() { Ok(()) } else { Err(Faults::CAMERA_SILENT) }),
        true_trunk_model,
    );
    let length = succeed(python("ground_station.py").arg(address.to_string()).arg(ready)).stdout;
    assert!(is_right(length.trim().parse().unwrap()));
    vehicle.finish();
    succeed(trepang("report").arg(&dives(folder.path())[0]).arg("--out").arg(out.path()));
    let row = &rows(out.path())[0];
    assert_eq!(
        ["latitude_deg", "longitude_deg", "depth_m"].map(|key| &row[key]),
        ["-14.6680000", "145.4590000", "12.34"]
    );
}
