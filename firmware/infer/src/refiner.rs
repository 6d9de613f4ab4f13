//! The network that finds where a body ends. It is so small that it always runs on the calling CPU thread.

use std::time::{Duration, Instant};

use ort::{session::Session, value::TensorElementType};
use trepang_vision::{
    correction::{CORRECTED_POINTS, Correction, Refined},
    geometry::Pixel,
    stereo::RELIEF_SHAPE,
};
use trepang_wire::Provider;

use crate::{
    InferError, Runtime,
    network::Buffers,
    provider::{Plan, Threads},
};

const EXPECTED: &str = "a refiner, as `trepang-training export` writes from a run of --size refiner";

pub struct Refiner {
    buffers: Buffers,
    session: Session,
    /// Spent in the network, until the caller takes it.
    pub inference: Duration,
}

impl Refiner {
    pub fn load(runtime: &Runtime, model: &[u8]) -> Result<Self, InferError> {
        let plan = Plan { provider: Provider::Cpu, cuda_graph: false, cache: None, threads: Threads::One };
        let mut session = plan.open(runtime, model)?;
        let inputs: Vec<_> = session.inputs().iter().filter_map(|input| input.dtype().tensor_shape()).collect();
        if !matches!(inputs[..], [shape] if shape[..] == RELIEF_SHAPE.map(|side| side as i64)) {
            return Err(InferError::Contract { found: format!("inputs {inputs:?}"), expected: EXPECTED });
        }
        let buffers = Buffers::on_host(&mut session, TensorElementType::Float32, RELIEF_SHAPE)?;
        let outputs: Vec<_> = buffers.outputs.iter().map(|output| &output.shape[..]).collect();
        if outputs != [&[1, CORRECTED_POINTS, 2][..], &[1, 3]] {
            return Err(InferError::Contract { found: format!("outputs {outputs:?}"), expected: EXPECTED });
        }
        Ok(Self { buffers, session, inference: Duration::ZERO })
    }

    /// `None` if `fill` could make no input.
    pub fn refine(&mut self, fill: impl FnOnce(&mut [f32]) -> Option<()>) -> Result<Option<Refined>, InferError> {
        let Some(()) = self.buffers.fill(fill)? else { return Ok(None) };
        let started = Instant::now();
        self.buffers.run(&mut self.session)?;
        self.inference += started.elapsed();
        self.buffers.check_numbers()?;
        let [points, facts] = [0, 1].map(|output| &self.buffers.outputs[output].values);
        let points = std::array::from_fn(|index| Pixel::new(points[2 * index].into(), points[2 * index + 1].into()));
        let correction = Correction { points, breadth: facts[0].into(), sigma: facts[1].into() };
        Ok(Some(Refined { correction, cut_off: facts[2] }))
    }
}
