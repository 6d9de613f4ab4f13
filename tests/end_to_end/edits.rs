//! Edits to `animals.csv` stay with their animals, and with no others.

use std::{fs, path::Path, process::Command};

use tempfile::tempdir;
use trepang_desk::simulator::OPTICS;

use crate::{
    figures::{card, transects},
    harness::*,
    recording::FIRST_FORMAT,
    survey::{Folder, rows},
};

/// Every later release must open it. Never make it again: add a new one beside it.
const FIRST_SURVEY: &str = "tests/surveys/format-1";

/// With no `--fps`, so that a test may give its own.
fn replay_into(input: &Path, curves: &Path, out: &Path) -> Command {
    let mut command = trepang("replay");
    command.arg(input).arg("--calib").arg(DIVE.join("SN0.conf")).args(["--optics", OPTICS]);
    command.arg("--curves").arg(curves).arg("--out").arg(out);
    command
}

#[test]
fn edits_stay_through_another_start_rate_name_form_and_numbering() {
    let folder = Folder::new();
    let animals = rows(folder.out.path()).len();
    folder.save(folder.lines().join(",\n").replacen("weight_g,", "weight_g,note", 1) + ",");
    folder.strike(1);
    for (column, value) in [("length_mm", "300.5"), ("transect", "2"), ("note", "by tape")] {
        folder.set(1, column, value);
    }
    folder.add("900,120,,,,,,,,,,,,,,under a ledge");
    succeed(folder.report().args(["--transect", "10x2"]));
    let check = |command: &mut Command| {
        succeed(command);
        let rows = rows(folder.out.path());
        let edited = rows.iter().find(|row| row["note"] == "by tape").unwrap();
        assert!(edited["length_mm"] == "300.5" && rows.len() == animals, "{rows:?}");
        assert!(rows.iter().any(|row| row["note"] == "under a ledge" && row["length_mm"] == "120"));
        assert!(folder.read("report.html").contains("1 struck out, 1 edited, 1 added"));
        assert_eq!(transects(folder.out.path())["2"].density, "5.0");
        edited.clone()
    };
    assert!(check(folder.replay().args(["--start", "2026-03-14T09:30:00Z"]))["utc"].starts_with("2026-03-14T09:30"));

    let elsewhere = tempdir().unwrap();
    copy_frames(4, elsewhere.path());
    let recording = elsewhere.path().join("dive.mcap");
    let mut at_another_rate = replay_into(elsewhere.path(), &DIVE.join("curves.json"), folder.out.path());
    let track = check(at_another_rate.args(["--fps", "2", "--record"]).arg(&recording))["track"].clone();
    check(trepang("report").arg(&recording).arg("--out").arg(folder.out.path()));

    // The edited animal takes the number of the added row.
    let mut curves = true_curves();
    for frame in curves["frames"].as_array_mut().unwrap() {
        for animal in frame["animals"].as_array_mut().unwrap() {
            animal["id"] = (animal["id"].as_u64().unwrap() + 900 - track.parse::<u64>().unwrap()).into();
        }
    }
    let renumbered = elsewhere.path().join("renumbered.json");
    fs::write(&renumbered, curves.to_string()).unwrap();
    assert_eq!(check(&mut replay_into(&recording, &renumbered, folder.out.path()))["track"], "900");

    fs::remove_file(folder.path("animals.csv")).unwrap();
    succeed(&mut folder.replay());
    assert!(folder.read("report.html").contains("as the camera counted"));
}

#[test]
fn another_dive_of_the_same_name_takes_no_edits_and_the_first_gets_its_own_back() {
    let folder = Folder::new();
    let animals = rows(folder.out.path()).len();
    folder.strike(1);
    succeed(folder.report().args(["--transect", "10x2"]));
    let edited = folder.read("animals.csv");

    let other = tempdir().unwrap();
    let frames = other.path().join(folder.frames.path().file_name().unwrap());
    succeed(trepang("simulate").arg(&frames).args(["--seed", "3", "--frames", "4"]));
    // The same curves give it the same tracks, boxes and times.
    succeed(replay_curves(&frames).arg("--out").arg(folder.out.path()));
    assert_eq!(rows(folder.out.path()).len(), animals);
    assert_eq!(transects(folder.out.path())["whole dive"].area, "–");
    assert_eq!(folder.read("earlier-1/animals.csv"), edited);

    succeed(&mut folder.replay());
    assert_eq!(folder.read("animals.csv").trim(), edited.trim());
    assert_eq!(transects(folder.out.path())["whole dive"].area, "20.0 m²");
}

#[test]
fn an_animal_whose_double_was_struck_out_stays_when_its_tracks_become_one() {
    let folder = tempdir().unwrap();
    let out = folder.path().join("out");
    let measure = |second_id: u32| {
        let mut curves = true_curves();
        let frames = curves["frames"].as_array_mut().unwrap();
        frames.truncate(2);
        for (frame, id) in frames.iter_mut().zip([1, second_id]) {
            frame["animals"].as_array_mut().unwrap().truncate(1);
            frame["animals"][0]["id"] = id.into();
        }
        let path = folder.path().join("curves.json");
        fs::write(&path, curves.to_string()).unwrap();
        succeed(&mut replay_into(&DIVE, &path, &out));
    };
    measure(2);
    let table = fs::read_to_string(out.join("animals.csv")).unwrap();
    let kept: Vec<_> = table.lines().filter(|line| !line.starts_with("1,")).collect();
    fs::write(out.join("animals.csv"), kept.join("\n")).unwrap();
    measure(1);
    assert_eq!(rows(&out).len(), 1);
}

#[test]
fn lengths_that_a_spreadsheet_rounded_are_no_edits_and_give_way_to_new_ones() {
    let folder = Folder::new();
    for (index, row) in rows(folder.out.path()).iter().enumerate() {
        folder.set(index + 1, "length_mm", &row["length_mm"].parse::<f64>().unwrap().round().to_string());
    }
    succeed(&mut folder.report());
    assert!(folder.read("report.html").contains("as the camera counted"));
    fs::remove_dir_all(folder.frames.path()).and_then(|()| fs::create_dir(folder.frames.path())).unwrap();
    copy_frames(1, folder.frames.path());
    let measured = succeed(&mut folder.replay()).records("animal");
    for row in rows(folder.out.path()) {
        let animal = measured.iter().find(|animal| animal["track"] == row["track"].parse::<u32>().unwrap()).unwrap();
        assert!((row["length_mm"].parse::<f64>().unwrap() - number(&animal["length_mm"])).abs() <= 0.5);
    }
    assert!(folder.read("report.html").contains("as the camera counted"));
}

#[test]
fn a_small_edit_counts() {
    let folder = Folder::new();
    let row = rows(folder.out.path()).remove(0);
    let length: f64 = row["length_mm"].parse().unwrap();
    let edited = format!("{:.1}", length + 0.3);
    folder.set(1, "length_mm", &edited);
    folder.set(1, "sigma_mm", "");
    succeed(folder.report().args(["--size-limit", &format!("{:.1}", length + 0.2)]));
    assert_eq!(rows(folder.out.path())[0]["size_class"], "above");
    let card = card(folder.out.path(), &row["track"]);
    assert!(card.contains(edited.trim_end_matches(".0")) && card.contains("above") && card.contains("edited"));
}

#[test]
fn a_typed_flag_withdraws_a_length_and_other_words_are_a_remark() {
    let folder = Folder::new();
    let animals = rows(folder.out.path());
    for (row, flags) in [(1, "Cut off"), (2, "Seen by diver_2 <b>"), (3, "not covered")] {
        folder.set(row, "flags", flags);
    }
    succeed(folder.report().args(["--weight", "mm:1,1"]));
    let cards: Vec<_> = animals.iter().map(|row| card(folder.out.path(), &row["track"])).collect();
    assert!(cards[0].contains("cut off") && !cards[0].contains(" mm"));
    assert!(cards[1].contains("Seen by diver_2 &lt;b&gt;") && cards[1].contains(" mm"));
    assert!(cards[2].contains("not covered") && cards[2].contains(" mm"));
    assert!(rows(folder.out.path())[0]["weight_g"].is_empty());
    assert!(folder.read("report.html").contains(&format!("of {} measured animals", animals.len() - 1)));
}

#[test]
fn a_row_added_under_a_struck_number_is_another_animal_and_one_pasted_back_is_not() {
    let folder = Folder::new();
    let track = rows(folder.out.path())[0]["track"].clone();
    let last = folder.lines().len() - 1;
    let struck = folder.strike(1);
    folder.add(&format!("{track},120,,,,seen by diver"));
    for _ in 0..2 {
        succeed(&mut folder.report());
        let card = card(folder.out.path(), &track);
        assert!(card.contains("no picture") && card.contains("seen by diver") && !card.contains("frame"), "{card}");
        assert!(folder.read("report.html").contains("1 struck out, 0 edited, 1 added"));
    }
    folder.strike(last);
    folder.add(&struck);
    succeed(&mut folder.report());
    assert!(card(folder.out.path(), &track).contains("<img"));
    assert!(folder.read("report.html").contains("as the camera counted"));
}

#[test]
fn a_survey_of_the_first_format_opens_whole_and_its_edits_carry_over() {
    let folder = tempdir().unwrap();
    let out = folder.path().join("survey");
    succeed(Command::new("cp").args(["-r", FIRST_SURVEY]).arg(&out));
    let check = || {
        let edited = card(&out, "3");
        assert!(edited.contains("<img") && edited.contains("215.5") && edited.contains("above"));
        assert!(card(&out, "9").contains("120 mm"));
        assert_eq!(transects(&out)["whole dive"].density, "10.0");
        assert_eq!(rows(&out), rows(FIRST_SURVEY.as_ref()));
    };
    succeed(trepang("report").arg(&out));
    check();
    succeed(trepang("report").args([FIRST_FORMAT, "--out"]).arg(&out));
    check();
}

#[test]
fn a_survey_that_lists_every_fault_as_blindness_is_put_right() {
    let out = tempdir().unwrap();
    let path = Path::new(FIRST_SURVEY).join("survey.json");
    let mut survey: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    survey["time"]["transects"]["0"] = serde_json::json!({"seeing_s": 0.0, "blind_s": 0.4});
    survey["time"]["blind_s"] = serde_json::json!({"miscalibrated": 0.3, "bad_frame": 0.1});
    fs::write(out.path().join("survey.json"), survey.to_string()).unwrap();
    succeed(trepang("report").arg(out.path()));
    let dive = &transects(out.path())["whole dive"];
    assert_eq!([&dive.blind, &dive.density], ["25%", "5.0"]);
}
