//! Chooses what runs a network. ONNX Runtime's own silent fall back to the CPU is never used.

use std::str::FromStr;

use ort::{
    ep::{CUDA, ExecutionProvider, TensorRT},
    session::Session,
};
use trepang_wire::Provider;

use crate::{InferError, Runtime};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProviderChoice {
    /// The best that this runtime has.
    #[default]
    Auto,
    Tensorrt,
    Cuda,
    Cpu,
}

impl FromStr for ProviderChoice {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "tensorrt" => Ok(Self::Tensorrt),
            "cuda" => Ok(Self::Cuda),
            "cpu" => Ok(Self::Cpu),
            _ => Err("expected auto, tensorrt, cuda or cpu"),
        }
    }
}

pub(crate) fn open(runtime: &Runtime, model: &[u8], choice: ProviderChoice) -> Result<(Session, Provider), InferError> {
    let missing = |provider, cause: String| InferError::Provider { provider, cause };
    let not_built = || "this ONNX Runtime was built without it; name one that has it with --runtime".to_owned();
    let mut builder = Session::builder(&runtime.environment)?.with_flush_to_zero()?;
    let cuda = || CUDA::default().build().error_on_failure();
    let provider = match choice {
        ProviderChoice::Auto => {
            let built_in =
                [(ProviderChoice::Tensorrt, TensorRT::is_available()?), (ProviderChoice::Cuda, CUDA::is_available()?)];
            for (choice, _) in built_in.into_iter().filter(|(_, available)| *available) {
                match open(runtime, model, choice) {
                    Ok(opened) => return Ok(opened),
                    Err(error) => log::warn!("{error}"),
                }
            }
            Provider::Cpu
        }
        ProviderChoice::Tensorrt if !TensorRT::is_available()? => return Err(missing("tensorrt", not_built())),
        ProviderChoice::Cuda if !CUDA::is_available()? => return Err(missing("cuda", not_built())),
        ProviderChoice::Tensorrt => {
            let providers = [TensorRT::default().build().error_on_failure(), cuda()];
            builder =
                builder.with_execution_providers(providers).map_err(|error| missing("tensorrt", error.to_string()))?;
            Provider::TensorrtFp32
        }
        ProviderChoice::Cuda => {
            builder = builder.with_execution_providers([cuda()]).map_err(|error| missing("cuda", error.to_string()))?;
            Provider::Cuda
        }
        ProviderChoice::Cpu => Provider::Cpu,
    };
    Ok((builder.commit_from_memory(model)?, provider))
}
