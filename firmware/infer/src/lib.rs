//! Runs Trepang's networks on ONNX Runtime. No other crate knows `ort`.

mod agreement;
mod cache;
mod contract;
mod decode;
mod detector;
mod loading;
mod merge;
mod network;
mod nvidia;
mod provider;
mod refiner;
mod rescoring;
mod runtime;
mod second_look;

pub use contract::SEA_CUCUMBER;
pub use decode::{Detection, MAX_DETECTIONS};
pub use detector::Detector;
pub use loading::{Loading, Network};
pub use provider::{ProviderChoice, Threads};
pub use refiner::Refiner;
pub use rescoring::Rescoring;
pub use runtime::{Runtime, installed_gpu_library};
pub use second_look::SecondLook;

#[derive(Debug, thiserror::Error)]
pub enum InferError {
    #[error("cannot load ONNX Runtime: {0}")]
    Runtime(String),
    #[error("the {provider} provider is not available: {cause}")]
    Provider { provider: String, cause: String },
    #[error("found {found}, but expected {expected}")]
    Contract { found: String, expected: &'static str },
    #[error("the model gave values that are not numbers")]
    NotANumber,
    #[error("it gave the wrong answer for a known frame")]
    WrongAnswer,
    #[error("a copy to or from the GPU failed with CUDA error {0}")]
    Cuda(i32),
    #[error("{0}")]
    Ort(String),
}

impl<R> From<ort::Error<R>> for InferError {
    fn from(error: ort::Error<R>) -> Self {
        Self::Ort(error.to_string())
    }
}
