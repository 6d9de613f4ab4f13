//! The flight recorder, on the desk and on the vehicle.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use trepang_desk::simulator::OPTICS;
use trepang_footage::{calibration::Calibration, recording::Contents};
use trepang_wire::{Faults, Message, State};

use crate::{
    frames::*,
    harness::*,
    live::{SERIAL, camera},
    survey::rows,
    vehicle::*,
};

/// Every later release must open it. Never make it again: add a new one beside it.
pub const FIRST_FORMAT: &str = "tests/recordings/format-1.mcap";

fn again(recording: &Path) -> Command {
    let mut command = trepang("replay");
    command.arg(recording).arg("--json");
    command
}

pub fn inspect(recording: &Path) -> Value {
    succeed(trepang("inspect").arg(recording).arg("--json")).records("recording").remove(0)
}

/// Everything but the frames' names, which in a recording are their indices.
fn results(outcome: &Outcome) -> (Vec<Value>, Vec<Value>) {
    let mut frames = outcome.records("frame");
    frames.iter_mut().for_each(|frame| frame["frame"] = Value::Null);
    (frames, outcome.records("animal"))
}

fn paths<const N: usize>(names: [&str; N]) -> (TempDir, [PathBuf; N]) {
    let folder = tempdir().unwrap();
    let paths = names.map(|name| folder.path().join(name));
    (folder, paths)
}

#[test]
fn a_recording_replays_to_the_same_records_and_survey_and_is_never_replaced() {
    let (folder, [first, second, out, out_again]) = paths(["1.mcap", "2.MCAP", "out", "again"]);
    let frames = tempdir().unwrap();
    copy_frames(5, frames.path());
    fs::write(frames.path().join("right/0002.jpg"), "damaged").unwrap();
    let png = frames.path().join("left/0003.jpg");
    image::open(&png).unwrap().save_with_format(&png, image::ImageFormat::Png).unwrap();
    let mut command = replay_curves(frames.path());
    let original =
        succeed(command.args(["--start", "2026-03-14T17:30+08:00", "--record"]).arg(&first).arg("--out").arg(&out));
    let replayed = succeed(again(&first).arg("--record").arg(&second).arg("--out").arg(&out_again));
    assert!(!original.records("animal").is_empty() && replayed.stderr.contains("skipped 2"));
    assert_eq!(replayed.records("frame")[2]["frame"], 3);
    assert_eq!(results(&original), results(&replayed));
    assert_eq!(results(&original), results(&succeed(&mut again(&second))));
    succeed(trepang("report").arg(&first));
    for (survey, file) in [(&out_again, "animals.csv"), (&folder.path().join("1-survey"), "report.html")] {
        assert!(fs::read(survey.join(file)).unwrap() == fs::read(out.join(file)).unwrap(), "{file}");
    }
    assert_eq!(rows(&out)[0]["utc"], "2026-03-14T09:30:00.000Z");
    assert!(
        fs::read_to_string(out.join("report.html"))
            .unwrap()
            .contains("blind: bad frame</th><td class=\"number\">0.2 s")
    );
    let bytes = fs::read(&first).unwrap();
    fails_saying(&["never replaced"], again(&first).arg("--record").arg(&first));
    assert!(bytes == fs::read(&first).unwrap());
}

#[test]
fn a_recording_names_its_model_and_what_is_typed_wins() {
    let (_folder, [recording, model, moved]) = paths(["dive.mcap", "own.onnx", "moved.onnx"]);
    fs::write(&model, true_trunk_model()).unwrap();
    let mut command = trepang("replay");
    command.arg(&*SCENE).arg("--calib").arg(&*SCENE).args(["--optics", OPTICS, "--occlusion", "off", "--json"]);
    let original = results(&succeed(command.arg("--model").arg(&model).arg("--record").arg(&recording)));
    assert_eq!(original, results(&succeed(&mut again(&recording))));
    let found = inspect(&recording);
    assert!(found["model"]["sha256"].as_str().unwrap().len() == 64 && found["occlusion_model"].is_null());
    let range = |frames: &[Value]| number(&frames[0]["animals"][0]["position_mm"][2]);
    let in_air = succeed(again(&recording).args(["--optics", "as-calibrated"])).records("frame");
    assert!(range(&in_air) < 0.8 * range(&original.0));
    fs::rename(&model, &moved).unwrap();
    fails_saying(&["own.onnx", "--model"], &mut again(&recording));
    assert_eq!(original, results(&succeed(again(&recording).arg("--model").arg(&moved).arg("--calib").arg(&*SCENE))));
    assert!(exits_with(2, &mut again(&SCENE)).stderr.contains("--calib"));
}

#[test]
fn a_recording_of_the_first_format_still_opens() {
    let (path, out) = (Path::new(FIRST_FORMAT), tempdir().unwrap());
    let found = inspect(path);
    let expected =
        json!({"format": 1, "frames": 2, "pictures": 2, "animals": 1, "whole": true, "utc": "2026-03-14T09:30:00Z"});
    assert!(expected.as_object().unwrap().iter().all(|(key, value)| found[key] == *value), "{found}");
    let length = number(&succeed(&mut again(path)).records("animal")[0]["length_mm"]);
    assert!((length / 206.7 - 1.0).abs() < 0.03, "{length}");
    succeed(trepang("report").arg(path).arg("--out").arg(out.path()));
    assert_eq!(rows(out.path())[0]["length_mm"], "208.1");
}

#[test]
fn after_a_power_cut_it_opens_less_at_most_a_second() {
    let (_folder, [whole, cut]) = paths(["whole.mcap", "cut.mcap"]);
    let original = results(&succeed(replay_curves(&DIVE).arg("--record").arg(&whole))).0;
    let bytes = fs::read(&whole).unwrap();
    // A file system may have lengthened the file and never written the data.
    for (frames, zeros) in [(6, 0), (9, 1 << 20)] {
        fs::write(&cut, [&bytes[..bytes.len() * frames / FRAMES], &vec![0; zeros]].concat()).unwrap();
        let outcome = succeed(&mut again(&cut));
        let kept = results(&outcome).0;
        assert!(kept.len() + 5 >= frames && original.starts_with(&kept) && outcome.stderr.contains("cut short"));
    }
    fs::write(&cut, "<html>a page, and not a recording</html>").unwrap();
    fails_saying(&["not an MCAP file"], &mut again(&cut));
    fs::write(&cut, "").unwrap();
    fails_saying(&["empty"], trepang("report").arg(&cut));
}

#[test]
fn a_budget_stops_the_pictures_first_and_a_full_disk_only_the_recording() {
    let (_folder, [small, tiny, full]) = paths(["small.mcap", "tiny.mcap", "full.mcap"]);
    let curves = fs::metadata(DIVE.join("curves.json")).unwrap().len();
    let record = |path: &Path, bytes: u64| {
        let outcome = succeed(replay_curves(&DIVE).args(["--budget-gb", &format!("{bytes}e-9"), "--record"]).arg(path));
        assert!(fs::metadata(path).unwrap().len() <= bytes && outcome.stderr.contains("budget"));
        (outcome, inspect(path))
    };
    let (outcome, found) = record(&small, 1_500_000);
    assert!(found["frames"] == FRAMES && found["animals"] == outcome.records("animal").len(), "{found}");
    assert!(
        number(&found["pictures"]) > 0.0
            && number(&found["pictures"]) + number(&found["pictures_dropped"]) == FRAMES as f64
    );
    let (_, found) = record(&tiny, curves + 14_000);
    assert!(found["stopped"] == true && found["whole"] == true && number(&found["results_dropped"]) > 0.0, "{found}");
    let (replay, mut limited) = (replay_curves(&DIVE), Command::new("bash"));
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 2000; exec \"$@\"", "-"])
        .arg(replay.get_program())
        .args(replay.get_args());
    let failed = exits_with(1, limited.arg("--record").arg(&full));
    assert!(failed.stdout == outcome.stdout && failed.stderr.contains("cut short"));
    assert!(number(&inspect(&full)["pictures"]) > 0.0);
}

pub fn recorder(folder: &Path, budget_gb: f64) -> String {
    format!("[recorder]\nfolder = {folder:?}\nbudget_gb = {budget_gb}\n")
}

pub fn dives(folder: &Path) -> Vec<PathBuf> {
    let mut dives: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    dives.sort();
    dives
}

/// A short dive on transect 4, which begins blind.
fn dive(format: &str, settings: &str) {
    let (mut camera, (plug_in, plugged_in)) = (camera(format), std::sync::mpsc::channel::<()>());
    let late_camera = move |out: &mut _| match plugged_in.recv_timeout(std::time::Duration::from_millis(20)) {
        Err(std::sync::mpsc::RecvTimeoutError::Timeout) => Err(Faults::CAMERA_ABSENT),
        _ => camera(out),
    };
    let mut vehicle =
        Vehicle::start(&format!("format = '{format}'\n{SERIAL}{settings}"), late_camera, true_trunk_model);
    vehicle.controller.wait_for_state(State::Blind);
    vehicle.controller.send(Message::Transect { number: 4 });
    vehicle.controller.wait_for_status("the transect", |status| status.transect == 4);
    drop(plug_in);
    (0..4).for_each(|_| _ = vehicle.controller.wait_for_length());
    vehicle.finish();
}

#[test]
fn a_vehicles_dives_become_tables_and_replay_in_every_pixel_format() {
    let (_folder, [folder, model, out]) = paths(["dives", "model.onnx", "out"]);
    fs::write(&model, true_trunk_model()).unwrap();
    for (earlier, format) in ["yuyv", "nv12", "grey", "mjpeg"].into_iter().enumerate() {
        dive(format, &recorder(&folder, 1.0));
        let recording = &dives(&folder)[earlier];
        assert!(inspect(recording)["configuration"].as_str().unwrap().contains(format));
        succeed(trepang("report").arg(recording).arg("--out").arg(&out));
        let (row, page) = (&rows(&out)[0], fs::read_to_string(out.join("report.html")).unwrap());
        assert!(
            is_right(row["length_mm"].parse().unwrap()) && row["transect"] == "4" && row["utc"].ends_with('Z'),
            "{row:?}"
        );
        assert!(page.contains("blind: no frames") && page.contains("data:image/jpeg"));
        let replayed = succeed(again(recording).args(["--occlusion", "off", "--model"]).arg(&model)).records("animal");
        assert_eq!(format!("{:.3}", number(&replayed[0]["time_s"])), row["time_s"]);
        assert!(is_right(number(&replayed[0]["length_mm"])), "{format}");
    }
    let before: Vec<_> = dives(&folder).iter().map(|path| fs::read(path).unwrap()).collect();
    dive("grey", &recorder(&folder, before.concat().len() as f64 / 1e9));
    assert!(dives(&folder).iter().map(|path| fs::read(path).unwrap()).eq(before));
}

#[test]
fn the_recorder_keeps_the_calibration_in_use_and_not_a_later_one() {
    let (_folder, [folder, calibration]) = paths(["dives", "SN0.conf"]);
    let in_use = fs::read_to_string(SCENE.join("SN0.conf")).unwrap();
    let baseline = in_use.lines().find(|line| line.starts_with("Baseline")).unwrap();
    let later = in_use.replace(baseline, "Baseline=333");
    fs::write(&calibration, &in_use).unwrap();
    let settings = format!("{}device = 'scripted'\n{SERIAL}", camera_settings(calibration.to_str().unwrap()));
    // The models load after the calibration is read, and before the recording begins.
    let load = move |config: &_| {
        fs::write(calibration, later).unwrap();
        load_plain(config, &true_trunk_model(), None)
    };
    let mut vehicle = Vehicle::start_loading(&(settings + &recorder(&folder, 1.0)), camera("yuyv"), load);
    vehicle.controller.wait_for_length();
    vehicle.finish();
    let recorded = Contents::read(&dives(&folder)[0]).unwrap().settings.rig().unwrap();
    let expected = Calibration::parse(&in_use).unwrap().rig(EYE).unwrap();
    assert_eq!(recorded.translation, expected.translation);
}

#[test]
#[ignore = "needs the mcap package: make test-readers"]
fn the_makers_reader_opens_it() {
    let (_folder, [replayed, folder]) = paths(["replayed.mcap", "dives"]);
    succeed(replay_curves(&DIVE).arg("--record").arg(&replayed));
    dive("mjpeg", &recorder(&folder, 1.0));
    for recording in [&replayed, &dives(&folder)[0], Path::new(FIRST_FORMAT)] {
        let (counts, found) = (succeed(python("read_mcap.py").arg(recording)).stdout, inspect(recording));
        assert_eq!(counts.trim(), format!("{} {} {}", found["frames"], found["pictures"], found["animals"]));
    }
}
