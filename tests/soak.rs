//! A long dive with faults, every shipped network, the recorder and the view.
//! It reads the process's memory, so this file holds one test.
#![cfg(test)]

#[path = "support/controller.rs"]
mod controller;
#[path = "support/frames.rs"]
mod frames;
#[path = "support/onnx.rs"]
mod onnx;
#[path = "support/vehicle.rs"]
mod vehicle;

use std::{
    fs::File,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread::sleep,
    time::Duration,
};

use frames::*;
use rustix::termios::{Action, tcflow};
use trepang_wire::{Faults, Message};
use vehicle::*;

/// `TREPANG_SOAK_FRAMES` may name another number.
const FRAMES: f64 = 100_000.0;
const EVERY_FAULT: Faults =
    Faults::PICTURE.union(Faults::BAD_FRAME).union(Faults::CAMERA_ABSENT).union(Faults::LINE_BLOCKED);
/// Resident at the peak, with the test's own frames. A short run on x86 reached 185.
const MOST_MEGABYTES: f64 = 250.0;
/// Of every this many frames, the last tenth has a fault.
const ROUND: usize = 1000;
/// Now and then the line takes nothing for this long.
const BLOCKAGE: Duration = Duration::from_secs(10);
static OFFERED: AtomicUsize = AtomicUsize::new(0);

fn megabytes(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split(field).nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

#[test]
#[ignore = "takes about an hour: make soak"]
fn memory_is_flat_over_100_000_frames_with_faults() {
    let scenes = [Faults::empty()].into_iter().chain(PICTURE_FAULTS);
    let takes: Vec<[Vec<u8>; TAKES]> =
        scenes.map(|fault| std::array::from_fn(|take| encode(&side_by_side(take, fault), "mjpeg", 0))).collect();
    let camera = move |out: &mut _| {
        sleep(Duration::from_millis(10));
        let frame = OFFERED.fetch_add(1, Relaxed);
        let trouble = if frame % ROUND < ROUND * 9 / 10 { 0 } else { 1 + frame / ROUND % (takes.len() + 1) };
        match takes.get(trouble) {
            Some(takes) => fill(out, &takes[frame % TAKES]),
            None if trouble == takes.len() => fill(out, &takes[0][0][..9000]),
            None => return Err(Faults::CAMERA_ABSENT),
        }
        Ok(())
    };
    let wanted_frames = std::env::var("TREPANG_SOAK_FRAMES").map_or(FRAMES, |frames| frames.parse().unwrap());
    // A recording's index grows for as long as it is written, so its budget is spent early on.
    let settings = "format = 'mjpeg'\n[link]\nserial = 'PORT'\n[view]\naddress = '0'\n\
        [recorder]\nfolder = 'dives'\nbudget_gb = 0.05\n";
    let mut vehicle = Vehicle::start_as_configured(settings, camera);
    let (mut frames, mut faults, mut memory, mut lengths) =
        (0.0, Faults::empty(), Vec::new(), std::collections::BTreeSet::new());
    // A short run goes on until it has had time for each fault.
    while frames < 1.01 * wanted_frames || memory.len() < 110 {
        if memory.len() % 100 == 99 {
            let port = File::options().write(true).open(&vehicle.controller.port).unwrap();
            tcflow(&port, Action::OOff).unwrap();
            sleep(BLOCKAGE);
            tcflow(&port, Action::OOn).unwrap();
        }
        sleep(Duration::from_secs(1));
        vehicle.controller.listen(|message| match message {
            Message::Status(status) => {
                (frames, faults) = (frames + status.frame_rate.get().unwrap_or(0.0), faults | status.faults)
            }
            Message::Sighting(sighting) if sighting.length_mm.0 > 0 => {
                lengths.extend(sighting.position_mm.get().map(|position| (position, sighting.length_mm.0)))
            }
            _ => {}
        });
        // The kernel takes back and reloads pages of code as it likes, so only our own pages can show a leak.
        memory.push(megabytes("RssAnon:"));
    }
    let statistics = vehicle.finish().0.unwrap();
    let after_warm_up = &memory[memory.len() / 10..];
    let (settled, most, peak) =
        (after_warm_up[0], after_warm_up.iter().copied().fold(0.0, f64::max), megabytes("VmHWM:"));
    let [usual, slow] = [0.5, 0.99].map(|share| statistics.latency_ms(share));
    println!(
        "{} frames, capture to wire {usual:.1} ms at p50 and {slow:.1} ms at p99; faults: {faults}",
        statistics.frames
    );
    println!("own memory {settled:.1} MB after a tenth and {most:.1} MB at most; {peak:.1} MB resident at the peak");
    assert!(statistics.frames >= wanted_frames as usize && peak < MOST_MEGABYTES && most < settled + 2.0);
    assert!(faults.contains(EVERY_FAULT), "{faults}");
    assert!(
        !lengths.is_empty()
            && lengths.iter().all(|&(position, tenths)| is_right_at(position, f64::from(tenths) / 10.0)),
        "{lengths:?}"
    );
}
