//! Loads the ONNX Runtime library.

use std::path::{Path, PathBuf};

use ort::{environment::Environment, logging::LogLevel};

use crate::InferError;

#[derive(Clone)]
pub struct Runtime {
    pub(crate) environment: Environment,
    /// Tells one build of the library from another.
    pub(crate) identity: String,
}

impl Runtime {
    /// A process can do this only once.
    pub fn load(library: &Path) -> Result<Self, InferError> {
        let builder = ort::init_from(library).map_err(|error| InferError::Runtime(error.to_string()))?;
        // Telemetry is on unless it is turned off.
        let environment = builder.with_telemetry(false).build()?;
        environment.set_log_level(LogLevel::Error);
        let size = library.metadata().map(|file| file.len()).ok();
        Ok(Self { environment, identity: format!("{:?} {size:?}", library.canonicalize().ok()) })
    }
}

/// The GPU build that the user has installed: as a library, or inside an `onnxruntime-gpu` wheel.
pub fn installed_gpu_library() -> Option<PathBuf> {
    let prefixes =
        [std::env::var_os("VIRTUAL_ENV").map(PathBuf::from), std::env::home_dir().map(|home| home.join(".local"))];
    let prefixes = prefixes.into_iter().flatten().chain(["/usr/local".into(), "/usr".into()]);
    gpu_library_under(prefixes)
}

fn gpu_library_under(prefixes: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let matches = |pattern: String| glob::glob(&pattern).into_iter().flatten().flatten();
    let escaped = |path: &Path| glob::Pattern::escape(&path.to_string_lossy());
    let folders = ["lib", "lib/aarch64-linux-gnu", "lib/python3*/*-packages/onnxruntime/capi"];
    prefixes
        .flat_map(|prefix| folders.map(|folder| format!("{}/{folder}/libonnxruntime.so*", escaped(&prefix))))
        .flat_map(matches)
        .find(|library| library.with_file_name("libonnxruntime_providers_cuda.so").exists())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_gpu_wheel_is_found_and_a_cpu_one_passed_over() {
        let prefixes = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let libraries = prefixes.each_ref().map(|prefix| {
            let folder = prefix.path().join("lib/python3.10/dist-packages/onnxruntime/capi");
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("libonnxruntime.so.1.23.0"), "").unwrap();
            folder.join("libonnxruntime.so.1.23.0")
        });
        let search = || gpu_library_under(prefixes.iter().map(|prefix| prefix.path().to_owned()));
        assert_eq!(search(), None);
        fs::write(libraries[1].with_file_name("libonnxruntime_providers_cuda.so"), "").unwrap();
        assert_eq!(search().as_ref(), Some(&libraries[1]));
    }
}
