//! `run` with stored footage in the camera's place, and how it agrees with `replay`.

use std::{
    collections::BTreeMap,
    fs,
    net::UdpSocket,
    path::Path,
    process::Command,
    sync::mpsc,
    thread::{self, sleep},
    time::Duration,
};

use serde_json::Value;
use tempfile::{TempDir, tempdir};
use trepang_desk::simulator::OPTICS;
use trepang_wire::{Animal, Faults, Message, State};

use crate::{
    controller::Controller,
    frames::*,
    harness::*,
    live::{SERIAL, camera},
    recording::{dives, inspect, recorder},
    vehicle::Vehicle,
};

const PLAIN_MODEL: [&str; 6] = ["--model", "model.onnx", "--occlusion", "off", "--refine", "off"];

/// A folder for a test's files, which holds `model.onnx`.
fn desk() -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("model.onnx"), true_trunk_model()).unwrap();
    folder
}

/// `settings` follow the `[camera]` section's own.
fn configured(subcommand: &str, desk: &TempDir, device: &Path, settings: &str) -> Command {
    let model = "[model]\nfile = 'model.onnx'\nocclusion = 'off'\nrefine = 'off'\ncache = 'cache'\n";
    let text = format!("{}device = {device:?}\n{settings}\n{model}", camera_settings(SCENE.to_str().unwrap()));
    fs::write(desk.path().join("trepang.toml"), text).unwrap();
    let mut command = trepang(subcommand);
    command.args(["--config", "trepang.toml"]).current_dir(desk);
    command
}

/// Everything that a controller hears from a `run` that must end by itself.
fn play(desk: &TempDir, device: &Path, settings: &str) -> Vec<Message> {
    let mut controller = Controller::new();
    let mut command = configured("run", desk, device, &format!("{settings}\n[link]\nserial = {:?}", controller.port));
    let service = thread::spawn(move || succeed(&mut command));
    let mut heard = Vec::new();
    while !service.is_finished() {
        heard.extend(controller.receive());
        sleep(Duration::from_millis(5));
    }
    service.join().unwrap();
    heard.extend(controller.receive());
    assert!(matches!(heard.last(), Some(Message::Status(last)) if last.state == State::Finished), "{heard:?}");
    heard
}

/// Each once, in the order of their tracks.
fn animals(heard: &[Message]) -> Vec<Animal> {
    let mut by_track = BTreeMap::new();
    for message in heard {
        if let Message::Animal(animal) = message {
            by_track.insert(animal.track, *animal);
        }
    }
    by_track.into_values().collect()
}

/// Records a dive with a stop and then a gap, and an animal in the same place before, between and after them.
fn dive_with_a_stop_and_a_gap(recordings: &Path) -> Vec<Animal> {
    let (trigger, triggered) = mpsc::channel();
    let mut camera = camera("mjpeg");
    let triggered_camera = move |out: &mut _| match triggered.recv_timeout(Duration::from_millis(20)) {
        Ok(()) => camera(out),
        Err(_) => Err(Faults::empty()),
    };
    let settings = format!("format = 'mjpeg'\n{SERIAL}{}", recorder(recordings, 1.0));
    let mut vehicle = Vehicle::start(&settings, triggered_camera, true_trunk_model);
    // One frame at a time, so that neither the pipeline nor the recorder can drop any.
    let film = |controller: &mut Controller| {
        let tracks = (0..4).map(|_| {
            sleep(Duration::from_millis(200));
            trigger.send(()).unwrap();
            controller.wait_for("a sighting", |message| match message {
                Message::Sighting(sighting) => Some(sighting.track),
                _ => None,
            })
        });
        tracks.fold(0, u32::max)
    };
    let record_of = |controller: &mut Controller, track| {
        controller.wait_for("the animal", |message| match message {
            Message::Animal(animal) if animal.track == track => Some(animal),
            _ => None,
        })
    };
    let controller = &mut vehicle.controller;
    controller.wait_for_state(State::Blind);
    let track = film(controller);
    controller.send(Message::Stop);
    let before_stop = record_of(controller, track);
    controller.wait_for_state(State::Stopped);
    controller.send(Message::Start);
    controller.wait_for_status("the restart", |status| status.state != State::Stopped);
    let track = film(controller);
    let before_gap = record_of(controller, track);
    let track = film(controller);
    let (_, mut controller) = vehicle.finish();
    vec![before_stop, before_gap, record_of(&mut controller, track)]
}

#[test]
fn one_dive_with_a_stop_and_a_gap_gives_the_same_animals_live_replayed_and_played() {
    let desk = desk();
    let live = dive_with_a_stop_and_a_gap(&desk.path().join("dives"));
    let recording = &dives(&desk.path().join("dives"))[0];

    let replayed = succeed(trepang("replay").arg(recording).arg("--json").args(PLAIN_MODEL).current_dir(&desk));
    let printed = |animal: &Value| ["track", "views", "length_mm"].map(|field| number(&animal[field]));
    let sent = |animal: &Animal| [animal.track.into(), animal.views.into(), animal.length_mm.get().unwrap()];
    assert_eq!(
        replayed.records("animal").iter().map(printed).collect::<Vec<_>>(),
        live.iter().map(sent).collect::<Vec<_>>()
    );

    // A busy machine drops frames of a playback as it does a camera's, so the views may be fewer.
    let played = animals(&play(&desk, recording, ""));
    assert_eq!(played.len(), live.len(), "{played:?}");
    for (played, live) in played.iter().zip(&live) {
        let ratio = played.length_mm.get().unwrap() / live.length_mm.get().unwrap();
        assert!(played.track == live.track && (ratio - 1.0).abs() < 0.02, "{played:?} is not {live:?}");
    }
}

#[test]
fn a_pause_in_a_video_ends_its_tracks_whether_it_is_replayed_or_played() {
    let desk = desk();
    let mut ffmpeg = Command::new("ffmpeg");
    for side in ["left", "right"] {
        ffmpeg.args(["-stream_loop", "-1", "-framerate", "3", "-i"]).arg(SCENE.join(side).join("%04d.jpg"));
    }
    let options = "-frames:v 8 -filter_complex hstack,setpts=PTS+gte(N\\,4)*2/TB -vsync vfr -c:v mjpeg -q:v 2 a.mkv";
    succeed(ffmpeg.args(options.split(' ')).current_dir(&desk));
    let mut replay = trepang("replay");
    replay.args(["a.mkv", "--optics", OPTICS, "--json", "--calib"]).arg(&*SCENE).args(PLAIN_MODEL).current_dir(&desk);
    assert_eq!(succeed(&mut replay).records("animal").len(), 2);
    let played = animals(&play(&desk, "a.mkv".as_ref(), ""));
    assert!(
        played.len() == 2 && played.iter().all(|animal| animal.length_mm.get().is_some_and(is_right)),
        "{played:?}"
    );
}

#[test]
fn a_folder_plays_at_the_cameras_rate_through_the_mounting_and_the_recorder() {
    let desk = desk();
    let settings = format!("fps = 1\n[mounting]\npitch_deg = -90\n{}", recorder("dives".as_ref(), 1.0));
    let heard = play(&desk, &SCENE, &settings);
    let sightings: Vec<_> = heard
        .iter()
        .filter_map(|message| if let Message::Sighting(sighting) = message { Some(sighting) } else { None })
        .collect();
    let span_ms = sightings.last().unwrap().time_ms - sightings[0].time_ms;
    assert!(span_ms + 1 >= 1000 * (sightings.len() as u32 - 1) && sightings.len() > 1, "{sightings:?}");
    let Some(Message::Status(last)) = heard.last() else { panic!("it ended with no status") };
    assert!(last.vehicle_frame && sightings.len() + last.frames_dropped as usize == TAKES, "{last:?}");
    let recorded = inspect(&dives(&desk.path().join("dives"))[0]);
    assert!(recorded["whole"] == true && recorded["pictures"] == sightings.len(), "{recorded}");
    assert!(recorded["animals"] == 1 && animals(&heard).len() == 1, "{recorded}");
}

#[test]
fn played_footage_speaks_mavlink() {
    const MAVLINK_2: u8 = 0xfd;
    const SYSTEM_ID_PLACE: usize = 5;
    let desk = desk();
    let station = UdpSocket::bind("127.0.0.1:0").unwrap();
    let link = format!("[link]\nformat = 'mavlink'\nsystem_id = 7\nudp = '{}'", station.local_addr().unwrap());
    succeed(&mut configured("run", &desk, &SCENE, &link));
    station.set_nonblocking(true).unwrap();
    let mut datagram = [0; 512];
    station.recv(&mut datagram).unwrap();
    assert_eq!((datagram[0], datagram[SYSTEM_ID_PLACE]), (MAVLINK_2, 7));
}

#[test]
fn footage_that_cannot_be_played_is_refused_and_doctor_accepts_the_rest() {
    let desk = desk();
    let link = "[link]\nserial = 'packets'";
    fs::write(desk.path().join("packets"), "").unwrap();
    fails_saying(&["cannot play", "missing.mcap"], &mut configured("run", &desk, "missing.mcap".as_ref(), link));
    fails_saying(&["1280x720", "eye_size"], &mut configured("run", &desk, &DIVE, link));
    let two_devices = format!("right_device = 'other'\n{link}");
    fails_saying(&["right_device"], &mut configured("run", &desk, &SCENE, &two_devices));
    assert!(succeed(&mut configured("doctor", &desk, &SCENE, link)).stdout.contains("3 stored frames"));
}
