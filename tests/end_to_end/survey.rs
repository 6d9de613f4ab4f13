//! `--out` and `trepang report`.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::{TempDir, tempdir};

use crate::harness::*;

/// For a table with no quotes in it.
pub fn rows(folder: &Path) -> Vec<HashMap<String, String>> {
    let table = fs::read_to_string(folder.join("animals.csv")).unwrap();
    let mut lines = table.lines().map(|line| line.split(',').map(String::from).collect::<Vec<_>>());
    let header = lines.next().unwrap();
    lines.map(|cells| header.iter().cloned().zip(cells).collect()).collect()
}

pub struct Folder {
    pub frames: TempDir,
    pub out: TempDir,
}

impl Folder {
    /// Has at least three animals.
    pub fn new() -> Self {
        let folder = Self { frames: tempdir().unwrap(), out: tempdir().unwrap() };
        copy_frames(4, folder.frames.path());
        succeed(&mut folder.replay());
        assert!(rows(folder.out.path()).len() >= 3);
        folder
    }

    pub fn replay(&self) -> Command {
        let mut command = replay_curves(self.frames.path());
        command.arg("--out").arg(self.out.path());
        command
    }

    pub fn report(&self) -> Command {
        let mut command = trepang("report");
        command.arg(self.out.path());
        command
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.out.path().join(name)).unwrap()).into()
    }

    pub fn save(&self, table: impl AsRef<[u8]>) {
        fs::write(self.out.path().join("animals.csv"), table).unwrap();
    }

    pub fn lines(&self) -> Vec<String> {
        self.read("animals.csv").lines().map(String::from).collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.out.path().join(name)
    }

    /// Row 1 is the first under the header.
    pub fn set(&self, row: usize, column: &str, value: &str) {
        let mut lines = self.lines();
        let at = lines[0].split(',').position(|name| name == column).unwrap();
        let mut cells: Vec<_> = lines[row].split(',').collect();
        cells[at] = value;
        lines[row] = cells.join(",");
        self.save(lines.join("\n"));
    }

    /// Gives the line that it deleted.
    pub fn strike(&self, row: usize) -> String {
        let mut lines = self.lines();
        let struck = lines.remove(row);
        self.save(lines.join("\n"));
        struck
    }

    pub fn add(&self, line: &str) {
        self.save(self.lines().join("\n") + "\n" + line);
    }
}

#[test]
fn options_add_classes_biomass_and_density_and_are_kept() {
    let folder = Folder::new();
    let mut lengths: Vec<f64> = rows(folder.out.path()).iter().map(|row| row["length_mm"].parse().unwrap()).collect();
    lengths.sort_by(f64::total_cmp);
    let limit = lengths[1].to_string();
    succeed(folder.report().args(["--size-limit", &limit, "--weight", "cm:0.5,2,1", "--transect", "10x2"]));
    succeed(&mut folder.replay());
    let mut total = 0.0;
    for row in rows(folder.out.path()) {
        let [length, sigma, breadth, weight] =
            ["length_mm", "sigma_mm", "breadth_mm", "weight_g"].map(|key| row[key].parse::<f64>().unwrap());
        let class = match (length - lengths[1]) / sigma {
            2.0.. => "above",
            -2.0.. => "uncertain",
            _ => "below",
        };
        assert!(row["size_class"] == class && (weight - 0.5 * length * length * breadth / 1e3).abs() < 0.06, "{row:?}");
        total += weight;
    }
    let page = folder.read("report.html");
    let density = format!("<td>20.0 m²</td><td>{:.1}</td>", 5.0 * lengths.len() as f64);
    assert!(page.contains(&density) && page.contains(&format!("{:.2} kg", total / 1e3)), "{total}");
    succeed(folder.report().arg("--reset"));
    assert!(rows(folder.out.path()).iter().all(|row| row["weight_g"].is_empty() && row["size_class"].is_empty()));
    assert!(!folder.out.path().join("earlier-1").exists());
    exits_with(2, replay_curves(&DIVE).args(["--size-limit", "160"]));
    exits_with(2, folder.report().args(["--weight", "0.5,2"]));
}

#[test]
fn a_table_saved_by_a_spreadsheet_gives_the_same_report_and_is_left_as_it_is() {
    let (folder, page) = (Folder::new(), |folder: &Folder| folder.read("report.html"));
    let mut lines = folder.lines();
    let struck = format!("id=\"track-{}\"", lines.remove(2).split(',').next().unwrap());
    assert!(page(&folder).contains(&struck));
    let plain = lines.join("\n");
    folder.save(&plain);
    succeed(&mut folder.report());
    let expected = page(&folder);
    assert!(!expected.contains(&struck) && expected.contains("1 struck out, 0 edited"));
    let european = plain.replace(',', ";").replace('.', ",");
    let quoted =
        format!("\"{}\"", plain.replace('.', "\0").replace(',', "\",\"").replace('\n', "\"\n\"").replace('\0', ","));
    let sorted = [&lines[..1], &lines[1..].iter().rev().cloned().collect::<Vec<_>>()].concat().join("\n");
    let tables = [
        format!("\u{feff}sep=;\r\nBay 4;;\r\n{}\r\n;;;\r\n", european.to_uppercase().replace('\n', "\r\n\r\n"))
            .into_bytes(),
        format!("\u{feff}{}", plain.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        quoted.replace("length_mm", "Length (mm)").into_bytes(),
        sorted.into_bytes(),
    ];
    for table in tables {
        folder.save(&table);
        succeed(&mut folder.report());
        assert!(page(&folder) == expected && fs::read(folder.out.path().join("animals.csv")).unwrap() == table);
    }
}

#[test]
fn a_table_that_cannot_be_trusted_is_refused_with_its_line() {
    let folder = Folder::new();
    let lines = folder.lines();
    let (track, rest) = lines[1].split_once(',').unwrap();
    let after_length = rest.split_once(',').unwrap().1;
    let cases = [
        (lines[1].replace('.', ","), "decimal comma"),
        (format!("{track},long,{after_length}"), "not a number"),
        (format!("{track},\"1,234\",{after_length}"), "thousands"),
        (format!(",{rest}"), "delete its whole row"),
        (format!("{track},\"{rest}"), "never closed"),
    ];
    for (line, cause) in cases {
        for line_ending in ["\r\n", "\n", "\r"] {
            let table = [&lines[0], "", &line, &lines[2], &lines[3]].join(line_ending);
            folder.save(&table);
            fails_saying(&["animals.csv", "line 3", cause], &mut folder.report());
            assert_eq!(folder.read("animals.csv"), table);
        }
    }
    fails_saying(&["line 3", "edits are not lost"], &mut folder.replay());
    folder.save([&lines[..], &lines[1..2]].concat().join("\n"));
    fails_saying(&["a second time"], &mut folder.report());
    folder.save(lines[1..].join("\n"));
    fails_saying(&["header"], &mut folder.report());
    let later = folder.read("survey.json").replacen("\"format\": 1", "\"format\": 2", 1);
    fs::write(folder.out.path().join("survey.json"), later).unwrap();
    fails_saying(&["format is 2"], &mut folder.report());
}

#[test]
fn edits_survive_new_options_the_same_replay_and_another() {
    let folder = Folder::new();
    let mut lines: Vec<_> = folder.lines().iter().map(|line| line.replace(',', ";").replace('.', ",") + ";").collect();
    let struck = lines.remove(1).split(';').next().unwrap().to_owned();
    lines[0] += "note";
    let mut cells: Vec<_> = lines[1].split(';').collect();
    cells[1] = "300,5";
    lines[1] = cells.join(";") + "caf?";
    // As Windows spells an accent.
    let table: Vec<u8> = lines.join("\r\n").bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect();
    let on_disk = |name: &str| fs::read(folder.out.path().join(name)).unwrap();
    folder.save(&table);
    succeed(&mut folder.replay());
    assert!(on_disk("animals.csv") == table && folder.read("report.html").contains("1 struck out, 1 edited"));
    succeed(folder.report().args(["--weight", "mm:1,1"]));
    let weighed = on_disk("animals.csv");
    assert!(on_disk("earlier-1/animals.csv") == table && weighed.windows(11).any(|cells| cells == b";300,5;caf\xe9"));
    fs::remove_file(folder.frames.path().join("right/0003.jpg"))
        .and_then(|()| fs::remove_file(folder.frames.path().join("left/0003.jpg")))
        .unwrap();
    assert!(succeed(folder.replay().args(["--weight", "mm:2,1"])).stderr.contains("earlier-2"));
    assert!(on_disk("earlier-2/animals.csv") == weighed);
    assert!(on_disk("animals.csv").windows(11).any(|cells| cells == b";601,0;caf\xe9"));
    assert!(folder.lines().iter().all(|line| !line.starts_with(&format!("{struck};"))));
}

/// A copy of the shared dive's start, in which every name is markup or a formula.
pub fn awkward_replay(frames: usize, folder: &Path) -> Command {
    let (input, mut curves) = (folder.join("<script>"), true_curves());
    fs::create_dir(&input).unwrap();
    copy_frames(frames, &input);
    for index in 0..frames {
        let name = format!("=1+1<script>{index}.jpg");
        for side in ["left", "right"].map(|side| input.join(side)) {
            fs::rename(side.join(format!("{index:04}.jpg")), side.join(&name)).unwrap();
        }
        curves["frames"][index]["frame"] = name.into();
    }
    let outside = serde_json::json!({"id": 99, "points": [[-20, 600], [60, 640], [150, 650]], "breadth_px": 30});
    (0..frames).for_each(|index| curves["frames"][index]["animals"].as_array_mut().unwrap().push(outside.clone()));
    fs::write(folder.join("<b>.json"), curves.to_string()).unwrap();
    let mut command = replay(&input);
    command.arg("--curves").arg(folder.join("<b>.json"));
    command
}

#[test]
fn names_stay_text() {
    let folder = tempdir().unwrap();
    succeed(awkward_replay(1, folder.path()).arg("--out").arg(folder.path()));
    assert!(rows(folder.path()).iter().all(|row| row["frame"] == "'=1+1<script>0.jpg"));
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(!page.contains("<script") && !page.contains("<b>.json") && page.contains("=1+1&lt;script&gt;0.jpg"));
}

#[test]
#[ignore = "needs Chromium: make test-readers"]
fn a_browser_shows_the_report() {
    let (folder, out) = (tempdir().unwrap(), tempdir().unwrap());
    let options = ["--size-limit", "160", "--weight", "cm:0.35,2.1", "--transect", "2x1.2", "--out"];
    succeed(awkward_replay(FRAMES, folder.path()).args(options).arg(out.path()));
    // Alone in another folder, it can lean on no other file.
    let page = folder.path().join("report.html");
    fs::copy(out.path().join("report.html"), &page).unwrap();
    succeed(python("browser.py").arg("report").arg(&page).arg(rows(out.path()).len().to_string()));
}
