//! Provides the CPU build of ONNX Runtime that the binary embeds.
//!
//! It comes from the makers' wheel through pip, which honours the user's mirror and proxy settings.

use std::{env, error::Error, fs, path::Path, process::Command};

const VERSION: &str = "1.23.2";
const WHEEL_SHA256: [(&str, &str); 2] = [
    ("x86_64", "da44b99206e77734c5819aa2142c69e64f3b46edc3bd314f6a45a932defc0b3e"),
    ("aarch64", "bbfd2fca76c855317568c1b36a885ddea2272c13cb0e395002c402f2360429a6"),
];
const OWN_LIBRARY: &str = "TREPANG_BUNDLED_RUNTIME";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed={OWN_LIBRARY}");
    let library = match env::var_os(OWN_LIBRARY) {
        Some(path) => fs::canonicalize(path)?,
        None => {
            let folder = Path::new(&env::var("OUT_DIR")?).join(VERSION);
            let library = folder.join(format!("onnxruntime/capi/libonnxruntime.so.{VERSION}"));
            if !library.exists() {
                download(&folder).map_err(|cause| {
                    format!("cannot fetch ONNX Runtime: {cause}. Install pip, or set {OWN_LIBRARY} to a library")
                })?;
            }
            library
        }
    };
    println!("cargo::rustc-env={OWN_LIBRARY}={}", library.display());
    Ok(())
}

fn download(folder: &Path) -> Result<(), Box<dyn Error>> {
    let (system, processor) = (env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    let (_, hash) = (WHEEL_SHA256.iter())
        .find(|(name, _)| system == "linux" && *name == processor)
        .ok_or("Trepang builds for Linux on x86_64 and aarch64")?;
    let requirement = folder.with_file_name("requirement.txt");
    fs::write(&requirement, format!("onnxruntime=={VERSION} --hash=sha256:{hash}\n"))?;
    let status = Command::new("python3")
        .args(["-m", "pip", "install", "--no-deps", "--no-compile", "--upgrade", "--only-binary=:all:"])
        .args(["--python-version=3.11", &format!("--platform=manylinux_2_28_{processor}"), "--target"])
        .arg(folder)
        .arg("--requirement")
        .arg(requirement)
        .status()?;
    if status.success() { Ok(()) } else { Err("pip failed".into()) }
}
