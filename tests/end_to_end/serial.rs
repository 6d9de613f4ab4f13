use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
    thread::sleep,
    time::Duration,
};

use serde_json::Value;
use trepang_wire::{Message, State};

use crate::{controller::Controller, harness::*};

fn summary(animal: &Value) -> [Value; 7] {
    ["track", "time_s", "length_mm", "sigma_mm", "breadth_mm", "views", "flags"].map(|field| animal[field].clone())
}

#[test]
fn a_controller_on_a_pseudo_terminal_hears_what_replay_prints() {
    let (mut controller, mut heard) = (Controller::new(), Vec::new());
    let folder = tempfile::tempdir().unwrap();
    copy_frames(4, folder.path());
    let mut command = replay(folder.path());
    command.arg("--serial").arg(&controller.port);
    let child = std::thread::spawn(move || succeed(&mut command));
    while !child.is_finished() {
        heard.extend(controller.receive());
        sleep(Duration::from_millis(5));
    }
    heard.extend(controller.receive());
    let outcome = child.join().unwrap();
    assert!(matches!(heard[..], [Message::Status(_), .., Message::Status(last)] if last.state == State::Finished));
    assert_eq!(
        heard.iter().filter(|message| matches!(message, Message::Sighting(_))).count(),
        outcome.sightings().len()
    );
    let printed = outcome.records("animal");
    assert!(printed.iter().any(|animal| animal["length_mm"].is_number()));
    for animal in printed {
        let same = |sent: &trepang_wire::Animal| {
            animal["track"] == sent.track && animal["length_mm"].as_f64() == sent.length_mm.get()
        };
        assert!(heard.iter().any(|message| matches!(message, Message::Animal(sent) if same(sent))), "{animal}");
    }
    assert_eq!(controller.damaged, 0);
}

#[test]
fn monitor_prints_each_animal_once_through_noise() {
    let packets = tempfile::NamedTempFile::new().unwrap();
    let printed = succeed(replay_curves(&DIVE).arg("--serial").arg(packets.path())).records("animal");
    let mut line = [b"login: ".to_vec(), fs::read(&packets).unwrap()].concat();
    line[100] ^= 0x10;
    fs::write(&packets, line).unwrap();
    let outcome = succeed(trepang("monitor").arg(packets.path()).arg("--json"));
    assert_eq!(
        outcome.records("animal").iter().map(summary).collect::<Vec<_>>(),
        printed.iter().map(summary).collect::<Vec<_>>()
    );
    assert!(outcome.stderr.contains("2 damaged"), "{}", outcome.stderr);
}

#[test]
fn monitor_follows_a_live_port_until_it_closes() {
    let mut camera = Controller::new();
    let mut monitor = trepang("monitor").arg(&camera.port).arg("--json").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(monitor.stdout.take().unwrap()).lines();
    let reader = std::thread::spawn(move || (lines.next().unwrap().unwrap(), lines));
    while !reader.is_finished() {
        camera.send(Message::Animal(trepang_wire::Animal { track: 9, ..Default::default() }));
        sleep(Duration::from_millis(20));
    }
    drop(camera);
    let (first, rest) = reader.join().unwrap();
    assert!(first.contains(r#""track":9"#) && rest.count() == 0 && monitor.wait().unwrap().success());
}

#[test]
fn a_blocked_line_holds_up_nothing() {
    let controller = Controller::new();
    let port = fs::File::options().write(true).open(&controller.port).unwrap();
    rustix::termios::tcflow(&port, rustix::termios::Action::OOff).unwrap();
    let outcome = succeed(replay_curves(&DIVE).arg("--serial").arg(&controller.port));
    assert_eq!(outcome.records("frame").len(), FRAMES);
    assert!(outcome.stderr.contains("animal records were not sent"), "{}", outcome.stderr);
}
