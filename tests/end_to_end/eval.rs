//! Scores of a model that finds the same animal in every image: a box from (0, 290) to (40, 310), at a score of 0.75,
//! and a level trunk from x = -10 to 50.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{harness::*, models::authors};

/// Left and right edges of each image's box, and of its trunk: exact but drawn backwards, then overlapping by
/// 0.625 with a trunk a quarter longer, then elsewhere.
const ANIMALS: [[f64; 4]; 3] = [[0.0, 40.0, 50.0, -10.0], [0.0, 64.0, -10.0, 65.0], [320.0, 384.0, 320.0, 384.0]];
const NAMES: &str = "path: .\nval: images/val\nkpt_shape: [5, 3]\nnames:\n  0: sc_rect\n";

fn keypoints([.., from, to]: [f64; 4], scale: f64) -> Vec<f64> {
    (0..5).flat_map(|index| [(from + (to - from) * f64::from(index) / 4.0) / scale, 300.0 / scale, 2.0]).collect()
}

fn coco() -> Value {
    let image = |id| json!({"id": id, "file_name": format!("images/val/{id}.png"), "width": 640, "height": 640});
    let annotation = |(id, animal @ [left, right, ..]): (usize, [f64; 4])| json!({"image_id": id, "category_id": 7, "bbox": [left, 290, right - left, 20], "keypoints": keypoints(animal, 1.0)});
    let annotations: Vec<_> = ANIMALS.into_iter().enumerate().map(annotation).collect();
    json!({"images": ([0, 1, 2].map(image)), "annotations": annotations, "categories": [{"id": 7, "name": "<b>"}]})
}

struct Set(TempDir);

impl Set {
    fn new() -> Self {
        let set = Self(tempfile::tempdir().unwrap());
        ["images/val", "labels/val"].iter().for_each(|name| fs::create_dir_all(set.0.path().join(name)).unwrap());
        for id in 0..ANIMALS.len() {
            image::GrayImage::new(640, 640).save(set.0.path().join(format!("images/val/{id}.png"))).unwrap();
        }
        fs::copy(authors().save(), set.0.path().join("model.onnx")).unwrap();
        set
    }

    fn eval(&self, name: &str, text: impl ToString) -> Command {
        fs::write(self.0.path().join(name), text.to_string()).unwrap();
        let mut command = trepang("eval");
        command.current_dir(&self.0).args([name, "--model", "model.onnx", "--json"]);
        command
    }

    fn ultralytics(&self, save: impl Fn(String) -> Vec<u8>) -> Command {
        for (id, animal @ [left, right, ..]) in ANIMALS.into_iter().enumerate() {
            let bounds = [0.0, (left + right) / 2.0, 300.0, right - left, 20.0].map(|value| value / 640.0);
            let words: Vec<_> = bounds.iter().chain(&keypoints(animal, 640.0)).map(f64::to_string).collect();
            fs::write(self.0.path().join(format!("labels/val/{id}.txt")), save(words.join(" ") + "\n")).unwrap();
        }
        self.eval("data.yaml", format!("\u{feff}{}", NAMES.replace('\n', "\r\n").replace('/', "\\")))
    }
}

fn scores(command: &mut Command) -> Value {
    let class = &succeed(command).records("class")[0];
    json!([class["boxes"], class["trunks"], class["length_error"]])
}

#[test]
fn scores_are_cocos_and_the_plot_keeps_names_as_text() {
    let set = Set::new();
    let found = scores(set.eval("labels.json", coco()).args(["--out", "out"]));
    // Of COCO's 101 steps of recall, two animals in three reach 67 and one reaches 34.
    let boxes = json!({"labels": 3, "ap50": 0.6634, "ap75": 0.3366, "ap50_95": 0.4347, "ar50": 0.6667, "ar75": 0.3333,
        "ar50_95": 0.4333, "f1": 0.6667, "precision": 0.6667, "recall": 0.6667, "score": 0.75});
    // The longer trunk lies 0 to 15 pixels off, which is a similarity of 0.58, and 21 of its samples are near enough.
    let trunks = json!({"labels": 3, "ap50": 0.6634, "ap50_95": 0.402, "pck": 0.71});
    let lengths = json!({"trunks": 2, "mean": -0.1, "deviation": 0.1, "mean_absolute": 0.1, "median_absolute": 0.0});
    assert_eq!(found, json!([boxes, trunks, lengths]));
    assert!(fs::read_to_string(set.0.path().join("out/length-errors.svg")).unwrap().contains("&lt;b&gt;: mean -10.0%"));
}

#[test]
fn a_detection_in_a_crowd_is_not_wrong_and_boxes_need_no_trunks() {
    let mut labels = coco();
    labels["annotations"][0] = json!({"image_id": 0, "category_id": 7, "bbox": [0, 0, 640, 640], "iscrowd": 1});
    (labels["annotations"][1]["keypoints"], labels["annotations"][2]["keypoints"]) = (Value::Null, json!([]));
    let found = scores(&mut Set::new().eval("labels.json", labels));
    assert_eq!(json!([found[0]["labels"], found[0]["ap50"], found[1], found[2]]), json!([2, 0.505, null, null]));
}

#[test]
fn both_formats_score_alike_however_they_were_saved() {
    let set = Set::new();
    let expected = scores(&mut set.eval("LABELS.JSON", format!("\u{feff}{:#}", coco()).replace('/', "\\\\")));
    let savings: [fn(String) -> Vec<u8>; 4] = [
        String::into_bytes,
        |text| format!("\u{feff}\r\n{};;\r\n;;\r\n", text.trim().replace(' ', ";").replace('.', ",")).into(),
        |text| text.replace(' ', ",").into(),
        |text| format!("\u{feff}{}", text.replace(' ', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for save in savings {
        assert_eq!(scores(&mut set.ultralytics(save)), expected);
    }
}

#[test]
fn faults_in_labels_are_named() {
    let set = Set::new();
    for (line, cause) in [
        ("class x y w h", "\"class\" is not a number"),
        ("3 0.5 0.5 0.1 0.1", "class 3 is not among the names"),
        ("0 320 300 40 20", "shares of the picture"),
        ("0 0.5 0.5 0.1 0.1 0.2 0.2 2", "5 keypoints"),
    ] {
        fails_saying(&["0.txt", "line 2", cause], &mut set.ultralytics(|_| format!("\n{line}").into()));
    }
    fails_saying(&["no `test`"], set.eval("data.yaml", NAMES).args(["--split", "test"]));
    fails_saying(&["nested deeper"], &mut set.eval("data.yaml", format!("names:\n{}", "- ".repeat(100_000))));
    fails_saying(&["annotation 1", "four numbers"], &mut set.eval("a.json", coco().to_string().replace(".0,", ",0,")));
    fails_saying(&["its labels are for 320x320"], &mut set.eval("a.json", coco().to_string().replace("640", "320")));

    let mut labels = coco();
    labels["categories"].as_array_mut().unwrap().push(json!({"id": 8, "name": "starfish"}));
    fails_saying(&["--class"], &mut set.eval("a.json", &labels));
    fs::remove_file(set.0.path().join("images/val/2.png")).unwrap();
    let outcome = succeed(set.eval("a.json", &labels).args(["--class", "<b>=Sea cucumber"]));
    assert!(outcome.stderr.contains("skipped images/val/2.png"), "{}", outcome.stderr);
    assert_eq!(json!([outcome.records("mean")[0]["images"], outcome.records("mean")[0]["ap50"]]), json!([2, 1.0]));
}
