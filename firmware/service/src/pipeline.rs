//! Drives the engine: runs the networks that it asks for, and times its stages. It allocates only in `new`.

use std::time::{Duration, Instant};

use anyhow::Result;
pub use trepang_engine::input::Frame;
use trepang_engine::{
    Engine, Settings,
    host::{FillStrips, Host, NetworkFailed, Stage},
    input::{Answer, Input},
    report::Report,
};
use trepang_infer::{Refiner, SecondLook};
use trepang_vision::{camera::Rig, correction::Refined, geometry::Bounds, image::Picture};

use crate::{
    occlusion::{Pace, Worker},
    trunks::{Checks, FoundTrunks},
};

pub struct Pipeline {
    engine: Engine,
    networks: Networks,
    occlusion: Option<Worker>,
    /// What the last frame's checks, second look, stereo, refiner, occlusion and tracks took.
    pub times: [Duration; 6],
}

impl Pipeline {
    pub fn new(rig: Rig, Checks { second_look, refiner, occlusion }: Checks, pace: Pace) -> Result<Self> {
        let settings = Settings {
            has_second_look: second_look.is_some(),
            has_refiner: refiner.is_some(),
            occlusion: occlusion.as_ref().map(|model| model.settings()),
        };
        Ok(Self {
            engine: Engine::new(rig, settings),
            networks: Networks { second_look, refiner, stage_began: Instant::now(), times: Default::default() },
            occlusion: occlusion.map(|model| Worker::start(model, rig.size, pace)).transpose()?,
            times: Default::default(),
        })
    }

    pub fn process(&mut self, frame: &Frame, trunks: &FoundTrunks, report: &mut Report) {
        self.networks.start_timing();
        self.run(Input::Frame(frame, &trunks.detections), report);
        self.times = self.networks.take_times();
    }

    /// At a gap or a stop. Like [`Pipeline::finish`], but a drawn track goes on, since the user says which it is.
    pub fn interrupt(&mut self, time_s: f64, report: &mut Report) {
        self.run(Input::Gap { time_s }, report);
    }

    /// Ends every open track. More frames may follow, and nothing is carried over to them.
    pub fn finish(&mut self, time_s: f64, report: &mut Report) {
        self.run(Input::End { time_s }, report);
    }

    /// An error if O2RNet's thread has panicked or hung. Frames then have a fault, and a replay must end in failure.
    pub fn condition(&self) -> Result<()> {
        self.occlusion.as_ref().map_or(Ok(()), Worker::condition)
    }

    /// Steps the engine, and meets its requests until the report is whole.
    fn run(&mut self, input: Input, report: &mut Report) {
        let mut requests = self.engine.step(input, &mut self.networks, report);
        let Some(worker) = &mut self.occlusion else { return };
        loop {
            if requests.start_check
                && let Input::Frame(frame, _) = input
            {
                worker.start_check(&frame.eyes[0]);
                self.networks.finished(Stage::Occlusion);
            }
            if !requests.answer {
                return;
            }
            let step = |answer: Answer| self.engine.step(Input::Answer(answer), &mut self.networks, report);
            requests = worker.with_answer(step);
        }
    }
}

/// The networks that run on the calling thread, and the stopwatch.
struct Networks {
    second_look: Option<SecondLook>,
    refiner: Option<Refiner>,
    stage_began: Instant,
    /// For each [`Stage`].
    times: [Duration; 5],
}

impl Networks {
    fn start_timing(&mut self) {
        self.stage_began = Instant::now();
        self.times = Default::default();
    }

    /// In the order of [`Pipeline::times`].
    fn take_times(&mut self) -> [Duration; 6] {
        let refiner = self.refiner.as_mut().map(|it| std::mem::take(&mut it.inference)).unwrap_or_default();
        let [checks, second_look, stereo, occlusion, tracks] = self.times;
        [checks, second_look, stereo.saturating_sub(refiner), refiner, occlusion, tracks]
    }
}

impl Host for Networks {
    fn look(&mut self, picture: &Picture, bounds: &Bounds) -> Result<f32, NetworkFailed> {
        let network = self.second_look.as_mut().ok_or(NetworkFailed)?;
        network.look(picture, bounds).map_err(|_| NetworkFailed)
    }

    fn refine(&mut self, fill: FillStrips) -> Result<Option<Refined>, NetworkFailed> {
        let network = self.refiner.as_mut().ok_or(NetworkFailed)?;
        network.refine(fill).map_err(|_| NetworkFailed)
    }

    fn finished(&mut self, stage: Stage) {
        let now = Instant::now();
        self.times[stage as usize] += now - self.stage_began;
        self.stage_began = now;
    }
}

#[cfg(test)]
mod tests {
    use trepang_vision::{
        camera::{Camera, Distortion},
        geometry::{Pixel, Point, Size},
        image::{Format, Layout},
    };
    use trepang_wire::Faults;

    use super::*;
    use crate::occlusion::{FindBoxes, OcclusionModel};

    /// Runs frames a second apart until they have the fault, and gives what the pipeline then says of itself.
    fn condition_after_fault(find_boxes: FindBoxes, patience: Duration, pace: Pace) -> Result<()> {
        let size = Size::new(320, 240);
        let lens = Distortion::Rational { k: [0.0; 6], p: [0.0; 2] };
        let left = Camera::new(Pixel::repeat(300.0), size.bounds().centre(), lens);
        let rig = Rig { left, right: left, rotation: Default::default(), translation: Point::x() * -60.0, size };
        let occlusion = Some(OcclusionModel { find_boxes, sure_score: 0.5, may_veto: true, patience });
        let mut pipeline = Pipeline::new(rig, Checks { occlusion, ..Checks::default() }, pace).unwrap();
        let bytes = vec![100; size.area()];
        let eyes = [Picture::new(&bytes, Layout::packed(size, Format::Grey)).unwrap(); 2];
        let mut report = Report::new();
        for second in 0..10 {
            pipeline.process(&Frame { time_s: second.into(), eyes }, &FoundTrunks::default(), &mut report);
        }
        assert!(report.faults.contains(Faults::MODEL_FAILED));
        pipeline.finish(10.0, &mut report);
        pipeline.condition()
    }

    #[test]
    fn a_check_that_panics_is_a_fault_and_fails_a_replay() {
        let run = |pace| condition_after_fault(Box::new(|_, _| panic!("planted")), Duration::from_secs(600), pace);
        assert!(run(Pace::Replay).unwrap_err().to_string().contains("crashed"));
        // Live frames do not wait, so they may all have passed before the panic. They have the fault either way.
        run(Pace::Live).ok();
    }

    #[test]
    fn a_check_that_hangs_is_a_fault_holds_nothing_up_and_fails_a_replay() {
        let hang = || -> FindBoxes {
            Box::new(|_, _| {
                loop {
                    std::thread::park()
                }
            })
        };
        let run = |pace| condition_after_fault(hang(), Duration::from_millis(50), pace);
        assert!(run(Pace::Replay).unwrap_err().to_string().contains("no answer"));
        assert!(run(Pace::Live).is_ok());
    }
}
