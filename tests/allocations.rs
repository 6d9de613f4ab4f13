//! From JPEG files, through the shipped models, to bytes on a pseudo-terminal. The count is the whole
//! process's, so this file holds one test.
#![cfg(test)]

#[path = "support/controller.rs"]
mod controller;

use trepang_board::Uart;
use trepang_desk::simulator::Dive;
use trepang_footage::source::Folder;
use trepang_infer::{Detector, Network, Refiner, Runtime, SecondLook, Threads};
use trepang_service::{
    allocations,
    link::Link,
    occlusion::OcclusionModel,
    replay::{Event, Replay},
    trunks::{Checks, Trunks},
};
use trepang_wire::Message;

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

const FRAMES: usize = 22;
const WARM_UP: usize = 5;

#[test]
fn no_frame_allocates_after_warm_up() {
    let (dive, folder) = (
        Dive::new(3, FRAMES, 4.0, "672x376".parse().unwrap()).unwrap().with_overlaps(0.4),
        tempfile::tempdir().unwrap(),
    );
    dive.save(folder.path(), || {}).unwrap();
    let runtime = Runtime::load(env!("TREPANG_BUNDLED_RUNTIME").as_ref()).unwrap();
    let detector = Detector::on_cpu(&runtime, include_bytes!("../models/tisc-int8.onnx"), Threads::All).unwrap();
    let occlusion = Detector::on_cpu(&runtime, include_bytes!("../models/o2r.onnx"), Threads::One).unwrap();
    let refiner = Refiner::load(&runtime, include_bytes!("../models/refiner.onnx")).unwrap();
    let second_look = SecondLook::on_cpu(&runtime, include_bytes!("../models/second-look.onnx"), Threads::One).unwrap();
    let occlusion = OcclusionModel::new(occlusion).unwrap();
    let checks = Checks { second_look: Some(second_look), refiner: Some(refiner), occlusion: Some(occlusion) };
    let mut controller = controller::Controller::new();
    let link = Link::new(Uart::connect(&controller.port, 115_200).unwrap(), 115_200, 1);
    let replay =
        Replay::new(dive.calibrated_rig().unwrap(), Trunks::network(detector, checks).unwrap(), 4.0, Some(link))
            .unwrap();
    let (mut counts, mut lengths, mut animals) = ([0; FRAMES], 0, 0);
    let watch = |event: Event| {
        if let Event::Frame { index, .. } = event {
            counts[index] = allocations::count();
            controller.listen(|message| match message {
                Message::Sighting(sighting) if index > WARM_UP => {
                    lengths += usize::from(sighting.length_mm.get().is_some())
                }
                Message::Animal(_) => animals += 1,
                _ => {}
            });
        }
        Ok(())
    };
    replay.run(&mut Folder::open(folder.path()).unwrap(), watch).unwrap();
    assert!(counts[0] > 0, "the allocator is not counting");
    assert_eq!(counts[FRAMES - 1], counts[WARM_UP], "{counts:?}");
    assert!(lengths >= 10 && animals >= 1, "only {lengths} lengths and {animals} animals were sent");
}
