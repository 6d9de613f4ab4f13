//! The report's figures are true, or say that they are unknown.

use std::{collections::HashMap, fs, path::Path};

use tempfile::tempdir;

use crate::{
    harness::*,
    survey::{Folder, rows},
};

#[derive(Debug)]
pub struct Transect {
    pub animals: String,
    pub blind: String,
    pub area: String,
    pub density: String,
    pub biomass: Option<String>,
}

fn between(folder: &Path, start: &str, end: &str) -> String {
    let page = fs::read_to_string(folder.join("report.html")).unwrap();
    page.split_once(start).unwrap().1.split_once(end).unwrap().0.into()
}

/// The rows of the report's table, by name.
pub fn transects(folder: &Path) -> HashMap<String, Transect> {
    let row = |markup: &str| {
        let pieces = markup.split('<').filter_map(|piece| piece.strip_prefix("th>").or(piece.strip_prefix("td>")));
        let cells: Vec<_> = pieces.map(String::from).collect();
        let [name, animals, _, blind, area, density] = cells.first_chunk().unwrap().clone();
        (name, Transect { animals, blind, area, density, biomass: cells.get(6).cloned() })
    };
    between(folder, "id=\"transects\"", "</table>").split("<tr>").skip(2).map(row).collect()
}

/// One animal's markup, less the bytes of its picture.
pub fn card(folder: &Path, track: &str) -> String {
    let markup = between(folder, &format!("id=\"track-{track}\""), "</figure>");
    markup.split('"').filter(|piece| !piece.starts_with("data:")).collect()
}

#[test]
fn an_empty_transect_has_its_row_and_each_keeps_its_size() {
    let folder = Folder::new();
    let table = || transects(folder.out.path());
    succeed(folder.report().args(["--transect", "50x1.2"]));
    succeed(folder.report().args(["--transect", "4=40x1.2"]));
    assert_eq!([&table()["whole dive"].area, &table()["4"].area], ["60.0 m²", "48.0 m²"]);

    for row in 1..folder.lines().len() {
        folder.set(row, "transect", if row == 1 { "7" } else { "2" });
    }
    succeed(&mut folder.report());
    folder.set(1, "transect", "1");
    succeed(folder.report().args(["--transect", "2=10x1"]));
    assert!(!table().contains_key("7"), "a slip that was put right leaves no row");
    assert_eq!(["1", "2", "4"].map(|name| table()[name].area.clone()), ["60.0 m²", "10.0 m²", "48.0 m²"]);
    assert_eq!([&table()["1"].density, &table()["4"].density], ["1.7", "0.0"]);
    assert!(table().values().all(|transect| transect.blind == "unknown"));

    folder.strike(1);
    succeed(&mut folder.report());
    succeed(folder.replay().args(["--start", "2026-03-14T09:30:00Z"]));
    assert_eq!([&table()["1"].animals, &table()["1"].density], ["0", "0.0"]);
    succeed(folder.report().arg("--reset"));
    assert!(!table().contains_key("1") && !table().contains_key("4"));
}

#[test]
fn rounding_hides_nothing() {
    let folder = Folder::new();
    let measured = (3..249).map(|track| format!("{},100,1\n", 1000 + track));
    folder.save(format!("track,length_mm,transect\n1001,,2\n{}", measured.collect::<String>()));
    succeed(folder.report().args(["--transect", "1500x1.5", "--weight", "mm:0.00001,1"]));
    let table = transects(folder.out.path());
    assert_eq!([&table["2"].density, table["2"].biomass.as_ref().unwrap()], ["0.044", "unknown"]);
    assert_eq!(table["1"].biomass.as_ref().unwrap(), "0.25 g");
    assert!(between(folder.out.path(), "id=\"measured\"", "</div>").contains("99.6% of them"));
    assert!(between(folder.out.path(), "id=\"unmeasured\"", "</table>").contains("0.4%"));
    folder.save("track,length_mm\n1001,");
    succeed(&mut folder.report());
    assert!(between(folder.out.path(), "id=\"biomass\"", "</div>").contains("unknown"));
}

fn darken(eye: &Path) {
    image::RgbImage::new(1280, 720).save(eye).unwrap();
}

#[test]
fn a_camera_that_cannot_measure_still_counts_and_a_blind_one_gives_no_density() {
    type Spoil = fn(&Path, &Path);
    let cases: [(&str, Spoil, bool); 5] = [
        ("same eye twice", |left, right| _ = fs::copy(left, right).unwrap(), false),
        ("frozen", |_, right| _ = fs::copy(DIVE.join("right/0000.jpg"), right).unwrap(), false),
        ("eye dark", |_, right| darken(right), false),
        ("eye dark", |left, _| darken(left), true),
        ("eye dark", |left, right| [left, right].into_iter().for_each(darken), true),
    ];
    for (fault, spoil, is_blind) in cases {
        let folder = tempdir().unwrap();
        let frames = tempdir().unwrap();
        copy_frames(3, frames.path());
        for index in 0..3 {
            let [left, right] = ["left", "right"].map(|side| frames.path().join(format!("{side}/{index:04}.jpg")));
            spoil(&left, &right);
        }
        let options = ["--transect", "10x2", "--out"];
        succeed(replay_curves(frames.path()).args(options).args(["out", "--record", "p.mcap"]).current_dir(&folder));
        succeed(trepang("report").arg("p.mcap").args(options).arg("again").current_dir(&folder));
        for out in ["out", "again"].map(|name| folder.path().join(name)) {
            let dive = &transects(&out)["whole dive"];
            let time = between(&out, "id=\"time\"", "</table>");
            if is_blind {
                assert_eq!([&dive.blind, &dive.density], ["100%", "unknown"]);
                assert!(time.contains(&format!("blind: {fault}")), "{time}");
            } else {
                assert_eq!([&dive.blind, &dive.density], ["0%", &format!("{:.1}", 5.0 * rows(&out).len() as f64)]);
                assert!(time.contains(&format!("could not measure: {fault}")), "{time}");
            }
        }
    }
}
