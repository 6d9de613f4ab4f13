//! The live loop with a viewer, and a recorder that hangs and recovers. The count of allocations is that of every
//! live loop in the process, so this file holds one test.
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

use std::{fs, net::TcpListener, thread::sleep, time::Duration};

use frames::*;
use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::Value;
use trepang_service::{allocations, recording::Contents};
use trepang_wire::Faults;
use vehicle::*;
use viewer::ask;

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

#[test]
fn neither_a_viewer_nor_a_hung_recorder_makes_a_frame_wait_or_allocate() {
    let takes: Vec<_> = (0..TAKES).map(|take| encode(&side_by_side(take, Faults::empty()), "yuyv", 0)).collect();
    let (mut takes, folder) = (
        (0..TAKES).cycle().map({
            let takes = &*takes.leak();
            |take| &takes[take]
        }),
        tempfile::tempdir().unwrap(),
    );
    let camera = move |out: &mut _| {
        sleep(Duration::from_millis(10));
        fill(out, takes.next().unwrap());
        Ok(())
    };
    // The recorder reads the calibration after the pipeline has, so a pipe in its place hangs it as a dead disk would.
    let (calibration, pipe) = (SCENE.join("SN0.conf"), folder.path().join("pipe"));
    let text = fs::read(&calibration).unwrap();
    mkfifoat(CWD, &pipe, Mode::RWXU).unwrap();
    let (old, new) = (calibration.clone(), pipe.clone());
    let model = move || {
        fs::remove_file(&old).and_then(|()| std::os::unix::fs::symlink(new, &old)).unwrap();
        true_trunk_model()
    };
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let dives = folder.path().join("dives");
    let settings = format!(
        "[link]\nserial = 'PORT'\n[view]\naddress = '{address}'\n[recorder]\nbudget_gb = 1\nfolder = {dives:?}"
    );
    let mut vehicle = Vehicle::start(&settings, camera, model);
    vehicle.controller.wait_for_length();
    let mut watch_until = |is_done: &dyn Fn(&Value) -> bool| {
        let statuses = std::iter::repeat_with(|| {
            vehicle.controller.wait_for_length();
            ask(&address, "GET /frame");
            serde_json::from_str::<Value>(&ask(&address, "GET /status").1).unwrap()["status"].take()
        });
        statuses.take(3000).find(is_done).unwrap()
    };
    let hung = watch_until(&|status| status["recorder"]["results_dropped"].as_u64() > Some(0));
    fs::write(&pipe, text).unwrap();
    watch_until(&|status| {
        status["recorder"]["pictures_dropped"].as_u64() > Some(200)
            && status["frames"].as_u64() > hung["frames"].as_u64().map(|then| then + 20)
    });
    assert_eq!(ask(&address, "GET /frame").0, 200);
    let statistics = vehicle.finish().0.unwrap();
    assert!(allocations::count() > 0 && statistics.allocations() == 0, "{statistics}");
    let found = Contents::read(&dives.read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
    assert!(found.damage.is_none() && found.animals == 1 && found.pictures > 8);
    assert_eq!(found.pictures + found.losses.pictures_dropped as usize, found.frames);
    assert!((found.frames + 1..=found.frames + found.losses.results_dropped as usize).contains(&statistics.frames));
}
