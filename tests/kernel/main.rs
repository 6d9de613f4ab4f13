//! The real binary on real V4L2, UART and GPIO drivers: `make test-kernel`.
#![cfg(test)]

#[path = "../support/controller.rs"]
mod controller;
#[path = "../support/frames.rs"]
mod frames;
mod guest;
#[path = "../support/onnx.rs"]
mod onnx;

use std::{fs, time::Instant};

use frames::*;
use guest::Guest;
use trepang_wire::{Faults, Message, State};

const FORMATS: [(&str, &str); 5] =
    [("yuyv", "YUYV"), ("uyvy", "UYVY"), ("nv12", "NV12"), ("grey", "GREY"), ("mjpeg", "MJPG")];
const LINK: &str = "[link]\nserial = \"/dev/ttyS1\"\n";
const TRUE_TRUNK: &str = "[model]\nfile = \"trunk.onnx\"\nocclusion = \"off\"\ncache = \"/tmp\"\n";

/// Each of `scenes` becomes a folder of takes.
fn boot(scenes: impl IntoIterator<Item = (String, Box<dyn Fn(usize) -> Vec<u8>>)>) -> Guest {
    let mut files =
        vec![("SN0.conf".into(), fs::read(SCENE.join("SN0.conf")).unwrap()), ("trunk.onnx".into(), true_trunk_model())];
    for (name, take) in scenes {
        files.extend((0..TAKES).map(|index| (format!("{name}/{index}"), take(index))));
    }
    Guest::boot(files)
}

fn scene(name: impl ToString, take: impl Fn(usize) -> Vec<u8> + 'static) -> (String, Box<dyn Fn(usize) -> Vec<u8>>) {
    (name.to_string(), Box::new(take))
}

fn settings(rest: &str) -> String {
    camera_settings("SN0.conf") + "device = \"/dev/video0\"\n" + rest + LINK
}

impl Guest {
    /// Makes loopback cameras that show whatever `/tmp/eye0` and `/tmp/eye1` link to.
    fn plug_in(&mut self, code: &str, eyes: usize) {
        let width = 2 * EYE.width / eyes;
        let devices: String = (0..eyes).map(|eye| format!(" /dev/video{eye} /tmp/eye{eye}")).collect();
        self.shell(&format!("modprobe v4l2loopback devices={eyes} max_buffers=8"));
        self.shell(&format!("video feed {code} {width} {}{devices} & feeder=$!", EYE.height));
    }

    fn unplug(&mut self) {
        self.shell("kill $feeder; wait $feeder; rmmod v4l2loopback");
    }

    fn show(&mut self, eye: usize, scene: impl std::fmt::Display) {
        self.shell(&format!("ln -sfn /files/{scene} /tmp/eye{eye}"));
    }

    /// Waits for something, and fails on any wrong length heard meanwhile.
    #[track_caller]
    fn expect(&mut self, what: &str, wanted: impl Fn(&Message) -> bool) {
        self.controller.wait_for(what, |message| {
            match message {
                Message::Sighting(sighting) => assert!(sighting.length_mm.get().is_none_or(is_right), "{sighting:?}"),
                Message::Animal(animal) => assert!(animal.length_mm.get().is_none_or(is_right), "{animal:?}"),
                _ => {}
            }
            wanted(&message).then_some(())
        });
    }

    #[track_caller]
    fn expect_length(&mut self) {
        self.expect("a length", |message| matches!(message, Message::Sighting(sighting) if sighting.flags.is_empty()));
    }

    /// Waits until it has been blind for this reason, and then for a status with no length before it.
    #[track_caller]
    fn expect_blindness(&mut self, fault: Faults) {
        let is_blind = |message: &Message| matches!(message, Message::Status(status) if status.state == State::Blind && status.faults.contains(fault));
        self.expect(&fault.to_string(), is_blind);
        self.expect(&fault.to_string(), |message| {
            assert!(
                !matches!(message, Message::Sighting(sighting) if sighting.flags.is_empty()),
                "measured despite {fault}"
            );
            is_blind(message)
        });
    }
}

#[test]
#[ignore = "needs QEMU: make test-kernel"]
fn every_format_gives_the_right_length_with_no_allocation() {
    let mut guest = boot(
        FORMATS.map(|(format, _)| scene(format, move |take| encode(&side_by_side(take, Faults::empty()), format, 0))),
    );
    for (format, code) in FORMATS {
        guest.show(0, format);
        guest.plug_in(code, 1);
        guest.start_service(&settings(&format!("format = \"{format}\"\n{TRUE_TRUNK}")));
        (0..16).for_each(|_| guest.expect_length());
        let log = guest.stop_service();
        guest.expect("the open track", |message| matches!(message, Message::Animal(animal) if animal.length_mm.0 > 0));
        assert!(log.contains("; 0 allocations after warm-up on 4 threads"), "{format}: {log}");
        guest.unplug();
    }
    // And once with the shipped detector and O2RNet. The emulator would take minutes over the second look.
    guest.show(0, "yuyv");
    guest.plug_in("YUYV", 1);
    guest.start_service(&settings("[model]\nsecond_look = \"off\"\n"));
    guest.expect_length();
}

#[test]
#[ignore = "needs QEMU: make test-kernel"]
fn it_measures_again_after_each_fault_and_its_pins_follow() {
    let picture = |take, fault| encode(&side_by_side(take, fault), "yuyv", 0);
    let others = [
        scene("sound", move |take| picture(take, Faults::empty())),
        scene(Faults::BAD_FRAME, move |take| picture(take, Faults::empty())[..500_000].into()),
    ];
    let mut guest =
        boot(PICTURE_FAULTS.map(|fault| scene(fault, move |take| picture(take, fault))).into_iter().chain(others));
    guest.shell("modprobe bench_pins; cd /sys/module/bench_pins/parameters");
    guest.start_service(&settings(&format!(
        "{TRUE_TRUNK}[pins]\nled = \"bench:0\"\npulse = \"bench:1\"\nenable = \"bench:2\"\n"
    )));
    guest.expect_blindness(Faults::CAMERA_ABSENT);
    guest.show(0, "sound");
    guest.plug_in("YUYV", 1);
    (0..4).for_each(|_| guest.expect_length());
    assert_eq!(
        guest.shell("cut -d, -f1 levels; cut -d, -f2 rises"),
        "1\n1\n",
        "the LED is lit, and one animal gave one pulse"
    );
    // The scene named for silence does not exist.
    for fault in PICTURE_FAULTS.into_iter().chain([Faults::BAD_FRAME, Faults::CAMERA_SILENT]) {
        guest.show(0, fault);
        guest.expect_blindness(fault);
        guest.show(0, "sound");
        guest.expect_length();
    }
    guest.shell("echo 0,0,0 > levels");
    guest.controller.wait_for_state(State::Stopped);
    guest.shell("echo 0,0,1 > levels");
    guest.expect_length();
    guest.stop_service();
    let verdicts = guest.shell("trepang doctor --config /files/trepang.toml || true");
    assert!(
        ["camera", "calibration", "provider", "link", "pins"]
            .iter()
            .all(|check| verdicts.contains(&format!("go     {check}"))),
        "{verdicts}"
    );
}

#[test]
#[ignore = "needs QEMU: make test-kernel"]
fn two_cameras_are_paired_by_time_and_never_with_a_stale_frame() {
    let mut guest = boot([0, 1].map(|eye| scene(eye, move |take| encode(&eyes(take)[eye], "grey", 0))));
    (0..2).for_each(|eye| guest.show(eye, eye));
    guest.plug_in("GREY", 2);
    let two = |pairing_ms| {
        settings(&format!("right_device = \"/dev/video1\"\nformat = \"grey\"\npairing_ms = {pairing_ms}\n{TRUE_TRUNK}"))
    };
    guest.start_service(&two(100));
    guest.expect_length();
    for eye in 0..2 {
        guest.show(eye, "nothing");
        guest.expect_blindness(Faults::CAMERA_SILENT);
        guest.show(eye, eye);
        guest.expect_length();
    }
    guest.stop_service();
    guest.unplug();
    guest.shell("modprobe v4l2loopback devices=2; for eye in 0 1; do video feed GREY 672 376 /dev/video$eye /files/$eye & usleep 120000; done");
    guest.start_service(&two(1));
    guest.controller.wait_for_fault(Faults::UNPAIRED);
}

#[test]
#[ignore = "needs QEMU: make test-kernel"]
fn a_drivers_own_faults_are_survived_on_both_interfaces() {
    const PICTURE_PATTERN: u32 = 0xf0f000;
    const DISCONNECT: u32 = 0xf0f000 + 65;
    const FLAG_AN_ERROR: u32 = 0xf0f000 + 66;
    const FAIL_TO_START: u32 = 0xf0f000 + 69;
    const BREAK_THE_QUEUE: u32 = 0xf0f000 + 70;
    const GAIN: u32 = 0x980913;
    let mut guest = boot([]);
    guest.shell("printf 'cam0=[300 0 160;0 300 180;0 0 1]\\ncam1=[300 0 160;0 300 180;0 0 1]\\nbaseline=60\\nwidth=320\\nheight=360' > /files/calib.txt");
    let vivid = |rest: &str| {
        settings(&format!("fps = 5\n{rest}{TRUE_TRUNK}")).replace("SN0.conf", "calib.txt").replace("672x376", "320x360")
    };
    let control = |guest: &mut Guest, id: u32| guest.shell(&format!("video control /dev/video0 {id} 1"));
    let expect_frames = |guest: &mut Guest| {
        guest.controller.receive();
        guest.expect("frames", |message| matches!(message, Message::Sighting(_)));
    };
    for (interface, format) in [(1, "uyvy"), (2, "nv12")] {
        let plug_in = format!("modprobe vivid n_devs=1 node_types=1 multiplanar={interface}");
        guest.shell(&plug_in);
        control(&mut guest, PICTURE_PATTERN);
        guest.start_service(&vivid(&format!("format = \"{format}\"\ngain = 77\nexposure_us = 2000\n")));
        expect_frames(&mut guest);
        assert_eq!(guest.shell(&format!("video control /dev/video0 {GAIN}")), "value=77\n");
        control(&mut guest, FLAG_AN_ERROR);
        guest.controller.wait_for_fault(Faults::BAD_FRAME);
        // A camera short of USB bandwidth fails at this same call.
        control(&mut guest, FAIL_TO_START);
        control(&mut guest, BREAK_THE_QUEUE);
        guest.controller.wait_for_fault(Faults::CAMERA_REFUSED);
        expect_frames(&mut guest);
        guest.controller.wait_for_status("a steady stream", |status| !status.faults.intersects(Faults::CAPTURE));
        control(&mut guest, DISCONNECT);
        guest.controller.wait_for_fault(Faults::CAMERA_ABSENT);
        expect_frames(&mut guest);
        guest.shell("echo vivid.0 > /sys/bus/platform/drivers/vivid/unbind");
        guest.expect_blindness(Faults::CAMERA_ABSENT);
        guest.shell(&format!("rmmod vivid && {plug_in}"));
        let returned = Instant::now();
        expect_frames(&mut guest);
        println!("frames reached the controller {:.1?} after the camera's return", returned.elapsed());
        assert!(guest.stop_service().contains("the exposure was not set"));
        guest.start_service(&vivid("format = \"mjpeg\"\n"));
        guest.expect_blindness(Faults::CAMERA_REFUSED);
        assert!(guest.stop_service().contains("asked for 640x360 Mjpeg, it offered 640x360 YUYV"));
        guest.shell("rmmod vivid");
    }
}
