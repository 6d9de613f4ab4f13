//! A replay whose reader leaves, whose output fails, or that is told to stop.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::tempdir;

use crate::{
    figures::transects,
    harness::*,
    safekeeping::names_in,
    survey::{Folder, rows},
};

fn inspect(recording: &Path) -> Value {
    succeed(trepang("inspect").arg(recording).arg("--json")).records("recording").remove(0)
}

fn succeed_with_no_reader(command: &mut Command) {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    succeed(command.stdout(writer));
}

#[test]
fn files_are_finished_when_the_reader_leaves() {
    let folder = tempdir().unwrap();
    let animals = succeed(&mut replay_curves(&DIVE)).records("animal").len();
    succeed_with_no_reader(replay_curves(&DIVE).args(["--out", "out", "--record", "p.mcap"]).current_dir(&folder));
    assert_eq!(rows(&folder.path().join("out")).len(), animals);
    assert_eq!(inspect(&folder.path().join("p.mcap"))["frames"], FRAMES);
    let pictures = ["left/0000.jpg", "left/0001.jpg"].map(|name| DIVE.join(name));
    succeed_with_no_reader(trepang("detect").args(pictures).args(["--out", "found"]).current_dir(&folder));
    assert_eq!(names_in(&folder.path().join("found/overlays")).len(), 2);
    succeed_with_no_reader(trepang("demo").args(["--frames", "1", "--out", "demo"]).current_dir(&folder));
    assert!(folder.path().join("demo/report.html").exists());
}

#[test]
fn a_replay_that_cannot_print_fails_with_a_partial_survey_whose_successor_has_every_edit() {
    let folder = Folder::new();
    let whole_dive = || {
        let mut command = replay_curves(&DIVE);
        command.arg("--out").arg(folder.out.path());
        command
    };
    succeed(&mut whole_dive());
    let animals = rows(folder.out.path());
    let latest = (0..animals.len()).max_by_key(|&index| &animals[index]["time_s"]).unwrap();
    folder.set(latest + 1, "length_mm", "333.3");
    let failed = exits_with(1, whole_dive().stdout(File::create("/dev/full").unwrap()));
    assert!(failed.stderr.contains("cannot write the results") && failed.stderr.contains("partial survey"));
    assert!(rows(folder.out.path()).len() < animals.len() && !folder.read("animals.csv").contains("333.3"));
    succeed(&mut whole_dive());
    assert_eq!(rows(folder.out.path())[latest]["length_mm"], "333.3");
    assert!(!folder.read("report.html").contains("partial"));
}

#[test]
fn a_signal_leaves_the_survey_so_far_and_a_closed_recording() {
    // Their records overfill a pipe, so the replay cannot end before it is read.
    const TAKES: usize = 1000;
    let frames = tempdir().unwrap();
    let mut curves = true_curves();
    let drawn = |take: usize| serde_json::json!({"frame": format!("{take:04}.jpg"), "animals": curves["frames"][take % FRAMES]["animals"]});
    curves["frames"] = (0..TAKES).map(drawn).collect::<Vec<_>>().into();
    fs::write(frames.path().join("curves.json"), curves.to_string()).unwrap();
    for side in ["left", "right"] {
        fs::create_dir(frames.path().join(side)).unwrap();
        for take in 0..TAKES {
            let original = DIVE.join(format!("{side}/{:04}.jpg", take % FRAMES));
            std::os::unix::fs::symlink(original, frames.path().join(format!("{side}/{take:04}.jpg"))).unwrap();
        }
    }
    for signal in [Signal::INT, Signal::TERM] {
        let folder = tempdir().unwrap();
        let mut command = replay(frames.path());
        command.arg("--curves").arg(frames.path().join("curves.json")).current_dir(&folder);
        command.args(["--out", "out", "--record", "p.mcap", "--transect", "10x2"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        lines.next().unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        let printed = lines.filter(|line| line.contains(r#""type":"animal""#)).count();
        let ended = child.wait_with_output().unwrap();
        assert_eq!(ended.status.signal(), Some(signal.as_raw()));
        assert!(String::from_utf8(ended.stderr).unwrap().contains("partial survey"));

        let recording = inspect(&folder.path().join("p.mcap"));
        assert!(recording["whole"] == true && number(&recording["frames"]) < TAKES as f64);
        succeed(trepang("report").args(["p.mcap", "--transect", "10x2"]).current_dir(&folder));
        for out in ["out", "p-survey"].map(|name| folder.path().join(name)) {
            assert!(printed > 0 && rows(&out).len() == printed);
            assert!(fs::read_to_string(out.join("report.html")).unwrap().contains("This survey is partial"));
            assert_eq!(transects(&out)["whole dive"].density, "unknown");
        }
    }
}
