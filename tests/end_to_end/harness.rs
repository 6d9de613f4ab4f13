//! Runs the binary, and shares one simulated dive between the tests.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;
use trepang_desk::simulator::OPTICS;

pub const FRAMES: usize = 12;

pub static DIVE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dive");
    fs::remove_dir_all(&folder).ok();
    succeed(trepang("simulate").arg(&folder).args(["--seed", "2", "--fps", "5", "--frames", &FRAMES.to_string()]));
    folder
});

/// `TREPANG_TEST_RUNNER` names an emulator, for a binary of another processor.
pub fn trepang(subcommand: &str) -> Command {
    let runner = std::env::var("TREPANG_TEST_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().chain([env!("CARGO_BIN_EXE_trepang"), subcommand]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).env_remove("ORT_DYLIB_PATH");
    command
}

/// One of the scripts in this folder, run by the Python that the Makefile has prepared.
pub fn python(script: &str) -> Command {
    let mut command = Command::new(std::env::var_os("TREPANG_TEST_PYTHON").unwrap());
    command.arg(Path::new("tests/end_to_end").join(script));
    command
}

/// A replay of `input` with the shared dive's calibration.
pub fn replay(input: &Path) -> Command {
    let mut command = trepang("replay");
    command.arg(input).arg("--calib").arg(DIVE.join("SN0.conf")).args(["--optics", OPTICS, "--fps", "5", "--json"]);
    command
}

pub fn replay_curves(input: &Path) -> Command {
    let mut command = replay(input);
    command.arg("--curves").arg(DIVE.join("curves.json"));
    command
}

pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn records(&self, kind: &str) -> Vec<Value> {
        let records = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter(|record| record["type"] == kind).collect()
    }

    /// The animals of every frame.
    pub fn sightings(&self) -> Vec<Value> {
        self.records("frame").iter().flat_map(|frame| frame["animals"].as_array().unwrap().clone()).collect()
    }
}

pub fn exits_with(code: i32, command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{command:?}: {stderr}");
    Outcome { stdout, stderr }
}

pub fn succeed(command: &mut Command) -> Outcome {
    exits_with(0, command)
}

#[track_caller]
pub fn fails_saying(expected: &[&str], command: &mut Command) {
    let Outcome { stdout, stderr } = exits_with(1, command);
    assert!(stdout.is_empty() && expected.iter().all(|words| stderr.contains(words)), "{stderr}");
}

pub fn true_curves() -> Value {
    serde_json::from_slice(&fs::read(DIVE.join("curves.json")).unwrap()).unwrap()
}

/// The shared dive's first frames, as `left` and `right` under `folder`.
pub fn copy_frames(frames: usize, folder: &Path) {
    for side in ["left", "right"] {
        fs::create_dir(folder.join(side)).unwrap();
        for name in (0..frames).map(|index| format!("{side}/{index:04}.jpg")) {
            fs::copy(DIVE.join(&name), folder.join(&name)).unwrap();
        }
    }
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}
