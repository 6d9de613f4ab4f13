//! A session's tensors, allocated once, and seen as `f32` whatever the model's precision.

use half::{f16, slice::HalfFloatSliceExt};
use ort::{
    memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType},
    session::{HasSelectedOutputs, OutputSelector, RunOptions, Session},
    value::{DynTensor, DynValue, TensorElementType},
};

use crate::{InferError, nvidia::Cuda};

pub struct Output {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// Twins of the tensors in the GPU's memory. A CUDA graph needs addresses that never change.
struct OnDevice {
    input: DynTensor,
    outputs_on_host: Vec<DynTensor>,
    cuda: Cuda,
    _allocator: Allocator,
}

pub struct Buffers {
    pub shape: [usize; 4],
    /// Stands in for an FP16 tensor while it is filled.
    staging: Vec<f32>,
    pub outputs: Vec<Output>,
    tensor: DynValue,
    options: RunOptions<HasSelectedOutputs>,
    device: Option<OnDevice>,
}

impl Buffers {
    /// Runs the network once on a blank picture, which settles any output shape that it leaves open.
    pub fn on_host(session: &mut Session, precision: TensorElementType, shape: [usize; 4]) -> Result<Self, InferError> {
        let tensor = DynTensor::new(session.allocator(), precision, shape)?.into_dyn();
        let results =
            session.run(ort::inputs![&tensor])?.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self::with(shape, tensor, results, None)
    }

    /// The same shapes as `like`, bound in the GPU's memory.
    pub fn on_device(session: &Session, like: &Self) -> Result<Self, InferError> {
        let memory = MemoryInfo::new(AllocationDevice::CUDA, 0, AllocatorType::Device, MemoryType::Default)?;
        let allocator = Allocator::new(session, memory)?;
        let (mut results, mut outputs_on_host) = (Vec::new(), Vec::new());
        for (outlet, Output { shape, .. }) in session.outputs().iter().zip(&like.outputs) {
            let precision = outlet.dtype().tensor_type().unwrap_or(TensorElementType::Float32);
            outputs_on_host.push(DynTensor::new(session.allocator(), precision, shape.clone())?);
            results.push((outlet.name().to_owned(), DynTensor::new(&allocator, precision, shape.clone())?.into_dyn()));
        }
        let input_on = |allocator| DynTensor::new(allocator, *like.tensor.data_type(), like.tensor.shape().clone());
        let (tensor, input) = (input_on(session.allocator())?.into_dyn(), input_on(&allocator)?);
        Self::with(
            like.shape,
            tensor,
            results,
            Some(OnDevice { input, outputs_on_host, cuda: Cuda::load()?, _allocator: allocator }),
        )
    }

    fn with(
        shape: [usize; 4],
        tensor: DynValue,
        results: Vec<(String, DynValue)>,
        device: Option<OnDevice>,
    ) -> Result<Self, InferError> {
        let (mut selector, mut outputs) = (OutputSelector::default(), Vec::new());
        for (name, value) in results {
            let shape: Vec<usize> = value
                .dtype()
                .tensor_shape()
                .into_iter()
                .flat_map(|shape| shape.iter().map(|&side| side as usize))
                .collect();
            outputs.push(Output { values: vec![0.0; shape.iter().product()], shape });
            selector = selector.preallocate(name, value);
        }
        let options = RunOptions::new()?.with_outputs(selector);
        Ok(Self { shape, staging: Vec::new(), outputs, tensor, options, device })
    }

    pub fn fill<T>(&mut self, write: impl FnOnce(&mut [f32]) -> T) -> Result<T, InferError> {
        if *self.tensor.data_type() != TensorElementType::Float16 {
            return Ok(write(self.tensor.try_extract_tensor_mut::<f32>()?.1));
        }
        self.staging.resize(self.shape.iter().product(), 0.0);
        let written = write(&mut self.staging);
        self.tensor.try_extract_tensor_mut::<f16>()?.1.convert_from_f32_slice(&self.staging);
        Ok(written)
    }

    /// From what was filled to `outputs`.
    pub fn run(&mut self, session: &mut Session) -> Result<(), InferError> {
        let Some(OnDevice { input, outputs_on_host, cuda, .. }) = &mut self.device else {
            let results = session.run_with_options(ort::inputs![&self.tensor], &self.options)?;
            return self.outputs.iter_mut().enumerate().try_for_each(|(index, output)| output.read(&results[index]));
        };
        cuda.copy(&self.tensor, input)?;
        let results = session.run_with_options(ort::inputs![&*input], &self.options)?;
        for (index, (output, on_host)) in self.outputs.iter_mut().zip(outputs_on_host).enumerate() {
            cuda.copy(&results[index], on_host)?;
            output.read(&on_host.view().into_dyn())?;
        }
        Ok(())
    }

    /// One NaN means that the run went wrong, and then its other numbers cannot be trusted either.
    pub fn check_numbers(&self) -> Result<(), InferError> {
        let is_finite = |output: &Output| output.values.iter().fold(true, |all, value| all & value.is_finite());
        self.outputs.iter().all(is_finite).then_some(()).ok_or(InferError::NotANumber)
    }
}

impl Output {
    fn read(&mut self, value: &DynValue) -> Result<(), InferError> {
        match value.data_type() {
            TensorElementType::Float16 => value.try_extract_tensor::<f16>()?.1.convert_to_f32_slice(&mut self.values),
            _ => self.values.copy_from_slice(value.try_extract_tensor::<f32>()?.1),
        }
        Ok(())
    }
}
