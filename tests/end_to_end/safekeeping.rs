//! Nothing that a person made or measured is destroyed.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tempfile::tempdir;

use crate::{
    frames::*,
    harness::*,
    recording::FIRST_FORMAT,
    survey::{Folder, rows},
};

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Every file under a folder, by its path from there.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for name in names_in(folder) {
        let path = folder.join(&name);
        if path.is_dir() {
            files.extend(files_in(&path).into_iter().map(|(inner, bytes)| (Path::new(&name).join(inner), bytes)));
        } else {
            files.insert(name.into(), fs::read(path).unwrap());
        }
    }
    files
}

#[test]
fn serial_overwrites_only_packets() {
    let folder = tempdir().unwrap();
    copy_frames(1, folder.path());
    let file = folder.path().join("packets.bin");
    let link = folder.path().join("link");
    symlink(&file, &link).unwrap();
    let send = |path: &Path| {
        let mut command = replay_curves(folder.path());
        command.arg("--serial").arg(path);
        command
    };
    succeed(&mut send(&file));
    let packets = fs::read(&file).unwrap();
    succeed(&mut send(&file));
    assert!(!packets.is_empty() && fs::read(&file).unwrap() == packets);
    let with_note = [&packets[..], b"dive 3"].concat();
    for other in [fs::read(FIRST_FORMAT).unwrap(), b"notes\n".into(), vec![0; 100], with_note] {
        fs::write(&file, &other).unwrap();
        fails_saying(&["packets.bin", "other than packets"], &mut send(&file));
        fails_saying(&["other than packets"], &mut send(&link));
        assert!(fs::read(&file).unwrap() == other);
    }
    let recording = folder.path().join("new.mcap");
    fails_saying(&["same file"], send(&recording).arg("--record").arg(&recording));
    assert!(!recording.exists());
}

#[test]
fn the_vehicles_link_adds_only_to_its_own_kind_of_file() {
    let folder = tempdir().unwrap();
    let port = folder.path().join("port");
    let opens = |format: &str, bytes: &[u8]| {
        let link =
            format!("device = 'video'\n[model]\ncache = 'cache'\n[link]\nserial = 'port'\nformat = '{format}'\n");
        let config = folder.path().join("trepang.toml");
        fs::write(&config, camera_settings(SCENE.to_str().unwrap()) + &link).unwrap();
        fs::write(&port, bytes).unwrap();
        let checks = exits_with(1, trepang("doctor").arg("--config").arg(config).arg("--json")).records("check");
        checks.iter().any(|check| check["check"] == "link" && check["go"] == true)
    };
    succeed(trepang("replay").args([FIRST_FORMAT, "--serial"]).arg(&port));
    let packets = fs::read(&port).unwrap();
    let heartbeat = [&[0xfd, 9][..], &[1; 19]].concat();
    let own = [
        ("postcard", packets[..packets.len() - 3].to_vec()),
        ("mavlink", heartbeat.repeat(2)),
        ("summary-8", [0x90, 0, 0, 0, 0, 0, 0, 40].repeat(2)),
        ("summary-2", [0xc0, 0].repeat(2)),
    ];
    for (format, bytes) in own {
        assert!(opens(format, &bytes) && !opens(format, &fs::read(FIRST_FORMAT).unwrap()), "{format}");
    }
}

#[test]
fn other_results_set_the_whole_earlier_survey_aside_and_the_same_results_nothing() {
    let folder = Folder::new();
    succeed(folder.replay().args(["--overlays", "all"]));
    let first = files_in(folder.out.path());
    succeed(folder.replay().args(["--overlays", "all"]));
    assert!(files_in(folder.out.path()) == first && !folder.path("earlier-1").exists());

    let mut curves = true_curves();
    curves["frames"] = Value::Array(vec![curves["frames"][0].take()]);
    curves["frames"][0]["animals"].as_array_mut().unwrap().truncate(1);
    let one_animal = folder.frames.path().join("one.json");
    fs::write(&one_animal, curves.to_string()).unwrap();
    let outcome =
        succeed(replay(folder.frames.path()).arg("--curves").arg(one_animal).arg("--out").arg(folder.out.path()));
    assert!(outcome.stderr.contains("earlier-1") && files_in(&folder.path("earlier-1")) == first);
    assert_eq!(rows(folder.out.path()).len(), 1);
    assert_eq!(names_in(&folder.path("overlays")), ["0000.jpg"]);
    assert_eq!(names_in(&folder.path("pictures")).len(), 1);
}

#[test]
fn a_persons_own_files_in_the_way_are_kept() {
    let out = tempdir().unwrap();
    let in_the_way = ["report.html", "animals.csv", "survey.json", "packets.bin", "overlays/0000.jpg"];
    let beside = ["animals.csv.draft", "overlays/notes.txt", "pictures/boat.jpg"];
    for name in in_the_way.iter().chain(&beside) {
        fs::create_dir_all(out.path().join(name).parent().unwrap()).unwrap();
        fs::write(out.path().join(name), name).unwrap();
    }
    for _ in 0..2 {
        succeed(trepang("demo").args(["--frames", "2", "--size", "672x376", "--out"]).arg(out.path()));
    }
    for (place, names) in [("earlier-1", &in_the_way[..]), ("", &beside)] {
        for name in names {
            assert_eq!(fs::read_to_string(out.path().join(place).join(name)).unwrap(), *name);
        }
    }
    assert!(!out.path().join("earlier-2").exists());
}

#[test]
fn a_report_that_a_person_changed_is_kept() {
    let folder = Folder::new();
    let made = folder.read("report.html");
    let changed = made.replace("Sea cucumber survey", "Bay 4");
    fs::write(folder.path("report.html"), &changed).unwrap();
    succeed(&mut folder.report());
    assert!(folder.read("earlier-1/report.html") == changed && folder.read("report.html") == made);
}

#[test]
fn missing_pictures_are_named_and_come_back_from_the_report() {
    let folder = Folder::new();
    let before = files_in(folder.out.path());
    fs::remove_dir_all(folder.path("pictures")).unwrap();
    assert!(succeed(&mut folder.report()).stderr.contains("pictures were missing"));
    assert!(files_in(folder.out.path()) == before);
    fs::remove_dir_all(folder.path("pictures")).unwrap();
    fs::remove_file(folder.path("report.html")).unwrap();
    assert!(succeed(&mut folder.report()).stderr.contains("0 of them are restored"));
}

#[test]
fn frames_in_a_folder_called_pictures_are_left_alone() {
    let folder = tempdir().unwrap();
    let frames = folder.path().join("pictures");
    fs::create_dir(&frames).unwrap();
    copy_frames(1, &frames);
    fails_saying(&["among the frames"], replay_curves(&frames).arg("--out").arg(folder.path()));
    let out = tempdir().unwrap();
    symlink(frames.join("left"), out.path().join("overlays")).unwrap();
    fails_saying(&["would replace the input"], replay_curves(&frames).arg("--out").arg(out.path()));
}

#[test]
fn detect_keeps_the_overlay_of_each_picture_of_one_name() {
    let out = tempdir().unwrap();
    let pictures = ["left/0000.jpg", "right/0000.jpg"].map(|name| DIVE.join(name));
    succeed(trepang("detect").args(&pictures).arg("--out").arg(out.path()));
    let overlays = out.path().join("overlays");
    assert_eq!(names_in(&overlays), ["0000-2.jpg", "0000.jpg"]);
    let left = fs::read(overlays.join("0000.jpg")).unwrap();
    succeed(trepang("detect").arg(&pictures[1]).arg("--out").arg(out.path()));
    assert!(fs::read(out.path().join("earlier-1/overlays/0000.jpg")).unwrap() == left);
}

#[test]
fn eval_keeps_an_earlier_plot() {
    let out = tempdir().unwrap();
    fs::write(out.path().join("length-errors.svg"), "another model's").unwrap();
    succeed(trepang("eval").arg(DIVE.join("labels.json")).arg("--out").arg(out.path()));
    assert_eq!(fs::read_to_string(out.path().join("earlier-1/length-errors.svg")).unwrap(), "another model's");
    assert!(fs::read_to_string(out.path().join("length-errors.svg")).unwrap().contains("<svg"));
}
