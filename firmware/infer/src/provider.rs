//! What can run a network, and how each is set up. ONNX Runtime's own silent fall back to the CPU is never used.

use std::{path::Path, str::FromStr};

use ort::{
    ep::{CUDA, ExecutionProvider, OpenVINO, TensorRT},
    session::Session,
};
use trepang_wire::Provider;

use crate::{InferError, Runtime};

/// A network this small gains little from more.
const MOST_THREADS: usize = 6;
/// One thread cannot decode pictures for more.
const MOST_COPIES: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProviderChoice {
    /// The best that this runtime has.
    #[default]
    Auto,
    /// TensorRT or CUDA, and never the CPU.
    Gpu,
    Tensorrt,
    Cuda,
    Openvino,
    Cpu,
}

impl FromStr for ProviderChoice {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let all = [Self::Auto, Self::Gpu, Self::Tensorrt, Self::Cuda, Self::Openvino, Self::Cpu];
        let named = all.into_iter().find(|choice| format!("{choice:?}").eq_ignore_ascii_case(name));
        named.ok_or("expected auto, gpu, tensorrt, cuda, openvino or cpu")
    }
}

impl ProviderChoice {
    /// What it allows and the runtime was built with, best first.
    pub(crate) fn candidates(self) -> Result<Vec<Provider>, InferError> {
        let any = |choices: &[Self]| self == Self::Auto || choices.contains(&self);
        let tensorrt = any(&[Self::Gpu, Self::Tensorrt]) && TensorRT::is_available()?;
        let allowed = [
            (Provider::TensorrtFp16, tensorrt),
            (Provider::TensorrtFp32, tensorrt),
            (Provider::Cuda, any(&[Self::Gpu, Self::Cuda]) && CUDA::is_available()?),
            (Provider::Openvino, any(&[Self::Openvino]) && OpenVINO::is_available()?),
            (Provider::Cpu, any(&[Self::Cpu])),
        ];
        Ok(allowed.into_iter().filter_map(|(provider, allowed)| allowed.then_some(provider)).collect())
    }
}

/// How many of the CPU's cores a network takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    All,
    /// Its share, as one of [`Threads::copies`]. A picture each uses cores better than splitting one picture does.
    Shared,
    /// Only the thread that runs it.
    One,
}

impl Threads {
    /// Left to itself the runtime counts every core, even those that a container or `taskset` withholds.
    fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// How many copies of the network run side by side on a CPU.
    pub fn copies(self) -> usize {
        if self == Self::Shared { Self::cores().min(MOST_COPIES) } else { 1 }
    }

    fn count(self) -> usize {
        if self == Self::One { 1 } else { (Self::cores() / self.copies()).min(MOST_THREADS) }
    }
}

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub provider: Provider,
    pub cuda_graph: bool,
    pub cache: Option<&'a Path>,
    pub threads: Threads,
}

impl Plan<'_> {
    pub fn open(&self, runtime: &Runtime, model: &[u8]) -> Result<Session, InferError> {
        let cache = self.cache.map(Path::display);
        let providers = match self.provider {
            Provider::TensorrtFp16 | Provider::TensorrtFp32 => {
                let mut tensorrt = TensorRT::default()
                    .with_fp16(self.provider == Provider::TensorrtFp16)
                    .with_cuda_graph(self.cuda_graph);
                if let Some(cache) = &cache {
                    tensorrt = tensorrt
                        .with_engine_cache(true)
                        .with_engine_cache_path(cache)
                        .with_timing_cache(true)
                        .with_timing_cache_path(cache);
                }
                // CUDA takes whatever TensorRT declines.
                vec![tensorrt.build(), CUDA::default().build()]
            }
            Provider::Cuda => vec![CUDA::default().with_cuda_graph(self.cuda_graph).build()],
            Provider::Openvino => {
                let openvino = OpenVINO::default().with_device_type("CPU");
                vec![cache.into_iter().fold(openvino, OpenVINO::with_cache_dir).build()]
            }
            Provider::Cpu | Provider::None => Vec::new(),
        };
        let providers: Vec<_> = providers.into_iter().map(|provider| provider.error_on_failure()).collect();
        // Between frames a spinning thread would only take a core from decoding, and warm the housing.
        let builder = Session::builder(&runtime.environment)?
            .with_flush_to_zero()?
            // The planned block would come on top of what the first run left in the arena, and gains no time.
            .with_memory_pattern(self.provider != Provider::Cpu)?
            // That fusion would turn the second look's INT8 products into FP32 ones, which take four times as long.
            .with_disabled_optimizers("MatMulAddFusion")?
            .with_config_entry("session.force_spinning_stop", "1")?;
        Ok(builder
            .with_intra_threads(self.threads.count())?
            .with_execution_providers(providers)?
            .commit_from_memory(model)?)
    }
}
