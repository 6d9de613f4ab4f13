//! The models and the runtime that the binary holds. They are a library so that tests can load the same ones.

use std::{
    fs::File,
    io::Write,
    os::fd::IntoRawFd,
    path::{Path, PathBuf},
};

use anyhow::Result;
use rustix::{
    fs::{MemfdFlags, memfd_create},
    mm::{Advice, madvise},
};
use trepang_service::models::{BuiltIn, Embedded};
use trepang_vision::geometry::Bounds;

static TISC: &[u8] = include_bytes!("../models/tisc.onnx");
static TISC_INT8: &[u8] = include_bytes!("../models/tisc-int8.onnx");
static SECOND_LOOK: &[u8] = include_bytes!("../models/second-look.onnx");
static O2R: &[u8] = include_bytes!("../models/o2r.onnx");
static O2R_APPLE: &[u8] = include_bytes!("../models/o2r-apple.onnx");
static REFINER: &[u8] = include_bytes!("../models/refiner.onnx");
static CPU_RUNTIME: &[u8] = include_bytes!(env!("TREPANG_BUNDLED_RUNTIME"));
/// A simulated stereo frame, and the true box of the animal in its left eye.
static KNOWN_FRAME: &[u8] = include_bytes!("../models/known-frame.jpg");
const KNOWN_ANIMAL: [[f64; 2]; 2] = [[224.0, 129.0], [300.0, 240.0]];
/// A multiple of every page size that Linux uses on x86-64 and aarch64.
const PAGES: usize = 64 << 10;

pub static EMBEDDED: Embedded = Embedded { built_in, known_frame: KNOWN_FRAME, runtime_library, release };

pub fn built_in(name: &Path) -> Option<BuiltIn> {
    let known_animal = Some(Bounds::around(KNOWN_ANIMAL.map(Into::into)));
    match name.to_str()? {
        "tisc" => Some(BuiltIn { model: TISC, for_cpu: Some(TISC_INT8), known_animal }),
        "second-look" => Some(BuiltIn { model: SECOND_LOOK, for_cpu: None, known_animal }),
        "o2r" => Some(BuiltIn { model: O2R, for_cpu: None, known_animal }),
        "o2r-apple" => Some(BuiltIn { model: O2R_APPLE, for_cpu: None, known_animal: None }),
        "refiner" => Some(BuiltIn { model: REFINER, for_cpu: None, known_animal: None }),
        _ => None,
    }
}

/// An in-memory file needs no cache folder, and so works for any user on a read-only system.
fn runtime_library() -> Result<PathBuf> {
    let mut file = File::from(memfd_create("onnxruntime", MemfdFlags::CLOEXEC)?);
    file.write_all(CPU_RUNTIME)?;
    Ok(format!("/proc/self/fd/{}", file.into_raw_fd()).into())
}

/// These are read once, at start-up, and need not stay in memory.
#[expect(unsafe_code, reason = "madvise has no safe form")]
fn release() {
    for bytes in [TISC, TISC_INT8, SECOND_LOOK, O2R, O2R_APPLE, REFINER, CPU_RUNTIME] {
        let inner = bytes.get(bytes.as_ptr().align_offset(PAGES)..).unwrap_or_default();
        // SAFETY: these are whole read-only pages of the executable, so a later read maps the same bytes again.
        unsafe { madvise(inner.as_ptr().cast_mut().cast(), inner.len() / PAGES * PAGES, Advice::LinuxDontNeed) }.ok();
    }
}
