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

    /// Ends every open track. More frames may follow.
    pub fn finish(&mut self, time_s: f64, report: &mut Report) {
        self.run(Input::End { time_s }, report);
    }

    /// Steps the engine, and meets its requests until the report is whole.
    pub fn run(&mut self, input: Input, report: &mut Report) {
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
