//! Chooses the model and the ONNX Runtime library, and holds the ones that the binary embeds.

use std::{
    borrow::Cow,
    env,
    fs::{self, File},
    io::Write,
    os::fd::IntoRawFd,
    path::PathBuf,
};

use anyhow::{Context, Result};
use rustix::fs::{MemfdFlags, memfd_create};
use trepang_board::is_jetson;
use trepang_infer::{Detector, Loading, ProviderChoice, Runtime, installed_gpu_library};
use trepang_service::{config::ModelConfig, decode::Jpeg};
use trepang_vision::{geometry::Bounds, image::Image};

static TISC: &[u8] = include_bytes!("../../models/tisc.onnx");
static CPU_RUNTIME: &[u8] = include_bytes!(env!("TREPANG_BUNDLED_RUNTIME"));
/// A simulated stereo frame, and the true box of the animal in its left eye.
static KNOWN_FRAME: &[u8] = include_bytes!("../../models/known-frame.jpg");
const KNOWN_ANIMAL: [[f64; 2]; 2] = [[224.0, 129.0], [300.0, 240.0]];
const RUNTIME_VARIABLE: &str = "ORT_DYLIB_PATH";

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// `tisc`, which is built in, or an ONNX file of a five-keypoint pose model
    #[arg(long, default_value = "tisc")]
    model: PathBuf,
    /// auto, gpu, tensorrt, cuda, openvino or cpu
    #[arg(long, default_value = "auto")]
    provider: ProviderChoice,
    /// An ONNX Runtime library to use in place of a Jetson's GPU build or the built-in CPU one
    #[arg(long, env = RUNTIME_VARIABLE, value_name = "LIBRARY")]
    runtime: Option<PathBuf>,
    /// Where compiled engines are kept [default: ~/.cache/trepang]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl ModelOptions {
    /// A Jetson that has lost its GPU must say so, not crawl: there the CPU is used only when named.
    pub fn for_vehicle(config: &ModelConfig) -> Self {
        let needs_gpu = config.provider == ProviderChoice::Auto && is_jetson();
        Self {
            model: config.file.clone().unwrap_or_else(|| "tisc".into()),
            provider: if needs_gpu { ProviderChoice::Gpu } else { config.provider },
            runtime: config.runtime.clone().or_else(|| env::var_os(RUNTIME_VARIABLE).map(Into::into)),
            cache: config.cache.clone(),
        }
    }

    pub fn cache_folder(&self) -> Option<PathBuf> {
        self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("trepang")))
    }

    pub fn detector(&self) -> Result<Detector> {
        let name = self.model.display();
        let (model, known_animal) = match self.model.to_str() {
            Some("tisc") => (Cow::Borrowed(TISC), Some(Bounds::around(KNOWN_ANIMAL.map(Into::into)))),
            _ => (fs::read(&self.model).with_context(|| format!("cannot read the model {name}"))?.into(), None),
        };
        let library = match self.runtime.clone().or_else(|| is_jetson().then(installed_gpu_library)?) {
            Some(library) => library,
            None => embedded_library().context("cannot unpack the built-in ONNX Runtime")?,
        };
        let (runtime, cache, mut frame) = (&Runtime::load(&library)?, self.cache_folder(), Image::default());
        Jpeg::new(true)?.decode(KNOWN_FRAME, &mut frame)?;
        let known = frame.picture().and_then(|both| both.halves()).context("the known frame is not a stereo pair")?;
        let loading =
            Loading { runtime, model: &model, choice: self.provider, cache: cache.as_deref(), known, known_animal };
        let detector = loading.load().with_context(|| format!("cannot run the model {name}"))?;
        log::info!("running {name} on {}", detector.provider());
        Ok(detector)
    }
}

/// An in-memory file needs no cache folder, and so works for any user on a read-only system.
fn embedded_library() -> Result<PathBuf> {
    let mut file = File::from(memfd_create("onnxruntime", MemfdFlags::CLOEXEC)?);
    file.write_all(CPU_RUNTIME)?;
    Ok(format!("/proc/self/fd/{}", file.into_raw_fd()).into())
}
