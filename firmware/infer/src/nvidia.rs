//! The few things asked of NVIDIA's libraries directly, because `ort`'s own device copies allocate.
#![expect(unsafe_code, reason = "calls into C libraries that are found at run time")]

use std::ffi::{c_int, c_void};

use libloading::Library;
use ort::value::{DynTensor, DynValue};

use crate::InferError;

/// `cudaMemcpyDefault`: the direction follows from the addresses.
const EITHER_WAY: c_int = 4;

/// The newest library that is installed. The provider has usually loaded it already.
fn load(name: &str, majors: &[u8]) -> Option<Library> {
    // SAFETY: these are the libraries that the provider itself runs on.
    majors.iter().find_map(|major| unsafe { Library::new(format!("{name}.so.{major}")) }.ok())
}

/// Whatever identifies this GPU, its driver and TensorRT.
pub fn platform() -> Vec<u8> {
    // SAFETY: the signature is that in NvInferRuntimeBase.h.
    let version = |library: Library| unsafe {
        library.get::<unsafe extern "C" fn() -> i32>("getInferLibVersion").ok().map(|get| get())
    };
    let tensorrt = load("libnvinfer", &[11, 10, 8]).and_then(version);
    let gpus = glob::glob("/proc/driver/nvidia/gpus/*/information").into_iter().flatten().flatten();
    let files = ["/proc/device-tree/model", "/etc/nv_tegra_release", "/proc/driver/nvidia/version"]
        .map(Into::into)
        .into_iter()
        .chain(gpus);
    // A GPU's interrupt number may change with each boot, and its engines do not.
    let texts = files
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .map(|text| text.lines().take(1).collect::<String>());
    format!("{tensorrt:?} {:?}", texts.collect::<Vec<_>>()).into_bytes()
}

pub struct Cuda {
    copy: unsafe extern "C" fn(*mut c_void, *const c_void, usize, c_int) -> c_int,
    synchronise: unsafe extern "C" fn() -> c_int,
    _library: Library,
}

impl Cuda {
    pub fn load() -> Result<Self, InferError> {
        let library =
            load("libcudart", &[13, 12, 11]).ok_or_else(|| InferError::Runtime("libcudart is missing".into()))?;
        let missing = |error: libloading::Error| InferError::Runtime(error.to_string());
        // SAFETY: the signatures are those in cuda_runtime_api.h, and the library is kept with them.
        let (copy, synchronise) = unsafe {
            (*library.get("cudaMemcpy").map_err(missing)?, *library.get("cudaDeviceSynchronize").map_err(missing)?)
        };
        Ok(Self { copy, synchronise, _library: library })
    }

    /// Copies between host and device, and waits: the provider's stream would not wait for it.
    pub fn copy(&self, from: &DynValue, to: &mut DynTensor) -> Result<(), InferError> {
        let from = from.view().downcast::<ort::value::DynTensorValueType>()?;
        let bytes = to.size().filter(|_| from.dtype() == to.dtype()).ok_or(InferError::Cuda(0))?;
        // SAFETY: the two tensors have the same type and shape, and nothing else is using them.
        let codes =
            unsafe { [(self.copy)(to.data_ptr_mut(), from.data_ptr(), bytes, EITHER_WAY), (self.synchronise)()] };
        codes.into_iter().find(|&code| code != 0).map_or(Ok(()), |code| Err(InferError::Cuda(code)))
    }
}
