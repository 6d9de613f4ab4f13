//! Chooses the model and the ONNX Runtime library, and holds the ones that the binary embeds.

use std::{
    borrow::Cow,
    fs::{self, File},
    io::Write,
    os::fd::IntoRawFd,
    path::PathBuf,
};

use anyhow::{Context, Result};
use rustix::fs::{MemfdFlags, memfd_create};
use trepang_infer::{Detector, ProviderChoice, Runtime};

static TISC: &[u8] = include_bytes!("../../models/tisc.onnx");
static CPU_RUNTIME: &[u8] = include_bytes!(env!("TREPANG_BUNDLED_RUNTIME"));

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// `tisc`, which is built in, or an ONNX file of a five-keypoint pose model
    #[arg(long, default_value = "tisc")]
    pub model: PathBuf,
    /// auto, tensorrt, cuda or cpu
    #[arg(long, default_value = "auto")]
    pub provider: ProviderChoice,
    /// An ONNX Runtime library to use in place of a Jetson's GPU build or the built-in CPU one
    #[arg(long, env = "ORT_DYLIB_PATH", value_name = "LIBRARY")]
    pub runtime: Option<PathBuf>,
}

impl ModelOptions {
    pub fn detector(&self) -> Result<Detector> {
        let name = self.model.display();
        let model = match self.model.to_str() {
            Some("tisc") => Cow::Borrowed(TISC),
            _ => fs::read(&self.model).with_context(|| format!("cannot read the model {name}"))?.into(),
        };
        let library = match self.runtime.clone().or_else(trepang_infer::jetson_library) {
            Some(library) => library,
            None => embedded_library().context("cannot unpack the built-in ONNX Runtime")?,
        };
        let detector = Detector::new(&Runtime::load(&library)?, &model, self.provider);
        let detector = detector.with_context(|| format!("cannot run the model {name}"))?;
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
