//! A session with its tensors allocated once, and seen as `f32` whatever the model's precision.

use half::{f16, slice::HalfFloatSliceExt};
use ort::{
    session::{HasSelectedOutputs, OutputSelector, RunOptions, Session},
    value::{DynTensor, DynValue, TensorElementType},
};
use trepang_vision::geometry::Size;

use crate::InferError;

pub struct Output {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

pub struct Buffers {
    pub size: Size,
    pub input: Vec<f32>,
    pub outputs: Vec<Output>,
    tensor: DynTensor,
    options: RunOptions<HasSelectedOutputs>,
}

impl Buffers {
    /// Runs the network once on a blank picture, which settles any output shape that it leaves open.
    pub fn new(session: &mut Session, precision: TensorElementType, size: Size) -> Result<Self, InferError> {
        let tensor = DynTensor::new(session.allocator(), precision, [1, 3, size.height, size.width])?;
        let (mut selector, mut outputs) = (OutputSelector::default(), Vec::new());
        for (name, value) in session.run(ort::inputs![&tensor])? {
            let shape: Vec<usize> = value.shape().iter().map(|&side| side as usize).collect();
            outputs.push(Output { values: vec![0.0; shape.iter().product()], shape });
            selector = selector.preallocate(name, value);
        }
        let options = RunOptions::new()?.with_outputs(selector);
        Ok(Self { size, input: vec![0.0; 3 * size.area()], outputs, tensor, options })
    }

    /// From `input` to `outputs`.
    pub fn run(&mut self, session: &mut Session) -> Result<(), InferError> {
        match self.tensor.data_type() {
            TensorElementType::Float16 => {
                self.tensor.try_extract_tensor_mut::<f16>()?.1.convert_from_f32_slice(&self.input)
            }
            _ => self.tensor.try_extract_tensor_mut::<f32>()?.1.copy_from_slice(&self.input),
        }
        let results = session.run_with_options(ort::inputs![&self.tensor], &self.options)?;
        for (index, output) in self.outputs.iter_mut().enumerate() {
            read(&results[index], &mut output.values)?;
        }
        Ok(())
    }
}

fn read(value: &DynValue, out: &mut [f32]) -> Result<(), InferError> {
    match value.data_type() {
        TensorElementType::Float16 => value.try_extract_tensor::<f16>()?.1.convert_to_f32_slice(out),
        _ => out.copy_from_slice(value.try_extract_tensor::<f32>()?.1),
    }
    Ok(())
}
