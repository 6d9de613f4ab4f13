//! The link on a real pseudo-terminal, with time passed in.
#![cfg(test)]

#[path = "../../../tests/support/controller.rs"]
mod controller;

use std::collections::HashSet;

use controller::Controller;
use trepang_board::Uart;
use trepang_engine::report::{Animal, Report, Sighting};
use trepang_service::link::Link;
use trepang_vision::{geometry::Pixel, trunk::Trunk};
use trepang_wire::{Flags, Message};

const BOOT_ID: u32 = 77;

fn connect(baud: u32) -> (Link<Uart>, Controller) {
    let controller = Controller::new();
    (Link::new(Uart::connect(&controller.port, baud).unwrap(), baud, BOOT_ID), controller)
}

fn report(time_s: f64, sightings: u32, ended: impl IntoIterator<Item = u32>) -> Report {
    let trunk = Trunk::from_controls(&[Pixel::zeros(), Pixel::new(50.0, 50.0)]);
    let (bounds, view) = (trunk.bounds(), Err(Flags::CUT_OFF));
    let sighting = |track| Sighting {
        track,
        score: 1.0,
        bounds,
        trunk: Some(trunk),
        cover: None,
        view,
        so_far: None,
        is_first_length: false,
        position: None,
    };
    let animal = |track| Animal { track, first_seen_s: time_s, estimate: None, views: 0, flags: Flags::CUT_OFF };
    Report {
        time_s,
        sightings: (0..sightings).map(sighting).collect(),
        animals: ended.into_iter().map(animal).collect(),
        ..Report::new()
    }
}

fn tracks(messages: &[Message]) -> Vec<u32> {
    messages
        .iter()
        .filter_map(|message| if let Message::Animal(animal) = message { Some(animal.track) } else { None })
        .collect()
}

#[test]
fn a_slow_line_keeps_to_its_baud_rate_and_gives_up_only_sightings() {
    let (mut link, mut controller) = connect(9600);
    let mut heard = Vec::new();
    for frame in 0..150 {
        link.publish(&report(f64::from(frame) / 15.0, 20, (frame % 10 == 0).then_some(frame)));
        link.pump(f64::from(frame) / 15.0).unwrap();
        heard.extend(controller.receive());
    }
    assert!((9000..9900).contains(&controller.bytes_heard), "{}", controller.bytes_heard);
    assert_eq!(tracks(&heard).into_iter().collect::<HashSet<_>>().len(), 15);
    assert_eq!(heard.iter().filter(|message| matches!(message, Message::Status(_))).count(), 10);
    assert!(link.status.packets_dropped > 2000);
}

#[test]
fn animals_outlast_a_controller_that_stops_reading() {
    let (mut link, mut controller) = connect(921_600);
    for frame in 0..600 {
        link.publish(&report(f64::from(frame) / 15.0, 30, [frame]));
        link.pump(f64::from(frame) / 15.0).unwrap();
    }
    assert!(link.status.packets_dropped > 0, "the line never filled");
    let mut heard = Vec::new();
    for step in 600..900 {
        heard.extend(controller.receive());
        link.pump(f64::from(step) / 15.0).unwrap();
    }
    assert_eq!(tracks(&heard).into_iter().collect::<HashSet<_>>(), (0..600).collect());
    assert_eq!(controller.damaged, 0);
}

#[test]
fn with_a_tenth_of_packets_lost_each_way_every_animal_arrives_and_the_repeats_stop() {
    for acknowledges in [true, false] {
        let ((mut link, mut controller), mut rng) = (connect(115_200), fastrand::Rng::with_seed(9));
        let (mut arrived, mut last_heard) = (HashSet::new(), 0);
        for frame in 0..1500 {
            link.publish(&report(f64::from(frame) / 15.0, 2, (frame < 1000).then_some(frame)));
            link.pump(f64::from(frame) / 15.0).unwrap();
            for track in tracks(&controller.receive()) {
                let [gets_there, gets_back] = [(); 2].map(|()| rng.f64() >= 0.1);
                arrived.extend(gets_there.then_some(track));
                last_heard = frame;
                if acknowledges && gets_there && gets_back {
                    controller.send(Message::Acknowledge { boot_id: BOOT_ID, track });
                }
            }
        }
        assert_eq!((arrived.len(), link.status.animals), (1000, 1000));
        assert!(last_heard < 1300);
    }
}

#[test]
fn commands_are_obeyed_through_login_text_and_zeros() {
    let (mut link, mut controller) = connect(115_200);
    controller.send_bytes(&[b"\r\nUbuntu 22.04 LTS\r\norin login: ".as_slice(), &[0; 96], b"Password: "].concat());
    for message in [Message::Transect { number: 4 }, Message::Rate { per_second: 0 }, Message::Stop] {
        controller.send(message);
    }
    controller.send(Message::TimeRequest { controller_time: 123_456 });
    // The kernel passes a pseudo-terminal's bytes on in its own time.
    let is_answered = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        link.pump(2.5).unwrap();
        controller.receive().contains(&Message::TimeReply { controller_time: 123_456, time_ms: 2500 })
    };
    assert!((0..1000).any(is_answered));
    assert!(!link.orders.measuring);
    link.publish(&report(1.0, 3, [1]));
    link.publish(&report(2.6, 3, [2]));
    link.pump(2.6).unwrap();
    let transect = |message: &Message| if let Message::Animal(animal) = message { Some(animal.transect) } else { None };
    assert_eq!(controller.receive().iter().map(transect).collect::<Vec<_>>(), [Some(0), Some(4)]);
}
