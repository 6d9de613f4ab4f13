//! From JPEG files, through the shipped models, to bytes on a pseudo-terminal. The count is the whole
//! process's, so this file holds one test.
#![cfg(test)]

#[path = "support/controller.rs"]
mod controller;

use controller::Controller;
use trepang_board::Uart;
use trepang_desk::simulator::Dive;
use trepang_footage::source::Folder;
use trepang_service::{
    allocations,
    config::ModelConfig,
    event::{Event, Sink},
    link::Link,
    models::ModelLoader,
    occlusion::Pace,
    replay::Replay,
    sinks::SerialSink,
};
use trepang_wire::Message;

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

const FRAMES: usize = 22;
const WARM_UP: usize = 5;

struct Listener {
    controller: Controller,
    /// Of allocations, after each frame.
    counts: [usize; FRAMES],
    lengths: usize,
    animals: usize,
}

impl Sink for Listener {
    fn accept(&mut self, event: Event) -> anyhow::Result<()> {
        let Event::Frame { frame, .. } = event else { return Ok(()) };
        self.counts[frame.index] = allocations::count();
        self.controller.listen(|message| match message {
            Message::Sighting(sighting) if frame.index > WARM_UP => {
                self.lengths += usize::from(sighting.length_mm.get().is_some())
            }
            Message::Animal(_) => self.animals += 1,
            _ => {}
        });
        Ok(())
    }
}

#[test]
fn no_frame_allocates_after_warm_up() {
    let dive = Dive::new(3, FRAMES, 4.0, "672x376".parse().unwrap()).unwrap().with_overlaps(0.4);
    let folder = tempfile::tempdir().unwrap();
    dive.save(folder.path(), || {}).unwrap();
    let trunks = ModelLoader::new(ModelConfig::default(), &trepang::EMBEDDED).trunks(Pace::Replay).unwrap();
    let mut listener = Listener { controller: Controller::new(), counts: [0; FRAMES], lengths: 0, animals: 0 };
    let link = Link::new(Uart::connect(&listener.controller.port, 115_200).unwrap(), 115_200, 1);
    let replay = Replay::new(dive.calibrated_rig().unwrap(), 4.0);
    let mut serial = SerialSink::new(link, trunks.provider(), replay.transect.clone());
    replay.run(&mut Folder::open(folder.path()).unwrap(), trunks, &mut [&mut serial, &mut listener]).unwrap();
    let Listener { counts, lengths, animals, .. } = listener;
    assert!(counts[0] > 0, "the allocator is not counting");
    assert_eq!(counts[FRAMES - 1], counts[WARM_UP], "{counts:?}");
    assert!(lengths >= 10 && animals >= 1, "only {lengths} lengths and {animals} animals were sent");
}
