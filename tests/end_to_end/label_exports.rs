//! Labels as Roboflow, CVAT, Label Studio and VIAME export them, scored with the model of `eval.rs`.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{harness::*, models::authors};

/// The box that the model finds in a picture 640 pixels square, as a row and as an outline of seven points.
const BOX: &str = "0 0.03125 0.46875 0.0625 0.03125";
const OUTLINE: &str = "0 0 0.46875 0.02 0.453125 0.04 0.46 0.0625 0.46875 0.05 0.48 0.03 0.484375 0.01 0.48";

struct Export(TempDir);

impl Export {
    fn with_pictures(names: &[&str]) -> Self {
        let export = Self(tempfile::tempdir().unwrap());
        for name in names {
            export.write(name, "");
            image::GrayImage::new(640, 640).save(export.0.path().join(name)).unwrap();
        }
        fs::copy(authors().save(), export.0.path().join("model.onnx")).unwrap();
        export
    }

    fn write(&self, name: &str, text: impl ToString) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.to_string()).unwrap();
    }

    fn eval(&self, name: &str, text: impl ToString) -> Command {
        self.write(name, text);
        let mut command = trepang("eval");
        command.current_dir(&self.0).args([name, "--model", "model.onnx", "--json"]);
        command
    }

    /// The one labelled box must be the model's own, with no trunk. Gives what was said.
    #[track_caller]
    fn assert_scores_the_box(&self, name: &str, text: impl ToString) -> String {
        let outcome = succeed(&mut self.eval(name, text));
        let class = &outcome.records("class")[0];
        assert_eq!(
            json!([class["boxes"]["labels"], class["boxes"]["ap50_95"], class["trunks"]]),
            json!([1, 1.0, null])
        );
        outcome.stderr
    }
}

fn coco(file_name: &str) -> Value {
    json!({
        "images": [{"id": 1, "file_name": file_name, "width": 640, "height": 640}],
        "categories": [{"id": 1, "name": "holothurian"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 290, 40, 20]}],
    })
}

#[test]
fn a_data_yaml_from_roboflow_cvat_or_another_machine_finds_its_pictures() {
    let export = Export::with_pictures(&["set/valid/images/a.png", "set/images/other.png"]);
    export.write("set/valid/labels/a.txt", BOX);
    export.write("set/val.txt", "data/valid/images/a.png\n");
    for paths in [
        "val: ../valid/images",
        "valid: ./valid/images",
        "path: ../datasets/reef\nval: valid/images",
        "path: /content/reef-3/valid\nval: images",
        "val: /content/reef-3/valid/images",
        r"val: C:\Users\ana\reef\valid\images",
        "path: .\nval: val.txt",
    ] {
        export.assert_scores_the_box("set/data.yaml", format!("{paths}\nnames: [a]"));
    }
    fails_saying(
        &["../test/images is not there"],
        &mut export.eval("set/data.yaml", "val: ../test/images\nnames: [a]"),
    );
    fails_saying(&["no `val`, only names, train"], &mut export.eval("set/data.yaml", "train: val.txt\nnames: [a]"));
    fails_saying(&["write a data.yaml"], &mut export.eval("set/classes.txt", "a"));
}

#[test]
fn only_kpt_shape_tells_keypoints_from_an_outline() {
    let export = Export::with_pictures(&["images/a.png"]);
    let scored = |row: &str, shape: &str| {
        export.write("labels/a.txt", row);
        export.assert_scores_the_box("data.yaml", format!("val: images\nnames: [a]\n{shape}"))
    };
    scored(OUTLINE, "");
    scored("0 0 0.453125 0.0625 0.453125 0.0625 0.484375 0 0.484375", "");
    scored(&format!("{BOX} 0.9"), "");
    assert!(scored(&format!("{BOX} 0.1 0.4 2 0.2 0.4 2"), "kpt_shape: [2, 3]").contains("not a trunk"));
    let five = format!("{BOX}{}", " 0.03 0.46".repeat(5));
    assert!(scored(&five, "kpt_shape: [5, 2]\nkpt_names:\n  0: [head, tail, left, right, mid]").contains("head, tail"));
    let outcome = succeed(&mut export.eval("data.yaml", "val: images\nnames: [a]\nkpt_shape: [5, 2]"));
    assert_eq!(outcome.records("class")[0]["trunks"]["labels"], 1);
    export.write("labels/a.txt", OUTLINE);
    fails_saying(&["rows are outlines"], &mut export.eval("data.yaml", "val: images\nnames: [a]\nkpt_shape: [5, 3]"));
    export.write("labels/a.txt", format!("{BOX} 0.1 0.4 2 0.2 0.4 2"));
    fails_saying(&["a.txt", "add kpt_shape"], &mut export.eval("data.yaml", "val: images\nnames: [a]"));
}

#[test]
fn cocos_pictures_are_found_where_exports_put_them() {
    for (labels, file_name, pictures) in [
        ("annotations/instances_default.json", "a.png", &["images/default/a.png", "masks/a.png"][..]),
        ("annotations/instances_val2017.json", "a.png", &["val2017/a.png", "train2017/a.png"]),
        ("annotations/val.json", "a.png", &["images/valid/a.png", "images/train/a.png"]),
        ("coco/result.json", "a.png", &["images/a.png"]),
        ("result.json", "/data/upload/3/a.png", &["images/a.png"]),
        ("result.json", "/data/local-files/?d=a.png", &["images/a.png"]),
        ("labels.json", r"D:\reef\dive2\a.png", &["dive2/a.png", "dive1/a.png"]),
    ] {
        let said = Export::with_pictures(pictures).assert_scores_the_box(labels, coco(file_name));
        assert!(said.contains(pictures[0]), "{said}");
    }
}

#[test]
fn a_picture_is_never_chosen_by_chance() {
    let export = Export::with_pictures(&["dive1/a.png", "dive2/a.png", "train/b.png", "images/c.png"]);
    fails_saying(&["dive1/a.png or", "dive2/a.png"], &mut export.eval("labels.json", coco("a.png")));
    fails_saying(&["none of its 1 pictures", "b.png"], &mut export.eval("val.json", coco("b.png")));
    fails_saying(&["none of its 1 pictures"], &mut export.eval("other-set/labels.json", coco("b.png")));
    let mut twins = coco("/one/c.png");
    twins["images"].as_array_mut().unwrap().push(json!({"id": 2, "file_name": "/two/c.png"}));
    fails_saying(&["/one/c.png and /two/c.png"], &mut export.eval("labels.json", twins));
}

#[test]
fn keypoints_that_are_not_a_trunk_leave_the_boxes() {
    let export = Export::with_pictures(&["a.png"]);
    for (keypoints, names, described) in [
        (json!([{"xy": [0, 300], "keypoint_category": "head"}]), json!(null), "(head)"),
        (json!([0, 300, 2, 40, 300, 2]), json!(null), "(6 values)"),
        (json!(([9, 300, 2].repeat(5))), json!(["snout", "left_eye", "fin", "fork", "tail"]), "(snout, left_eye"),
    ] {
        let mut labels = coco("a.png");
        labels["annotations"][0]["keypoints"] = keypoints;
        labels["categories"][0]["keypoints"] = names;
        let said = export.assert_scores_the_box("labels.json", labels);
        assert!(said.contains(described) && said.contains("not a trunk"), "{said}");
    }
}

#[test]
fn exporters_habits_in_coco_make_no_difference_and_other_json_is_named() {
    let export = Export::with_pictures(&["a.png"]);
    let mut labels = coco("a.png");
    labels["categories"] = json!([
        {"id": 0, "name": "reef", "supercategory": "none"}, {"id": 1, "name": "holothurian", "supercategory": "reef"},
    ]);
    labels["images"][0] = json!({"id": "1", "file_name": "a.png", "width": 0, "height": 0});
    labels["annotations"][0] = json!({"image_id": 1, "category_id": 1.0, "bbox": [0, "290", "40.0", 20]});
    export.assert_scores_the_box("labels.json", &labels);
    labels["annotations"][0] = json!({"image_id": 1, "category_id": 1, "segmentation": [[0, 300, 9, 290, 40, 310]]});
    export.assert_scores_the_box("labels.json", &labels);
    fails_saying(&["Label Studio", "export the labels as COCO"], &mut export.eval("a.json", json!([{"id": 1}])));
    fails_saying(&["its keys are tracks, version"], &mut export.eval("a.json", json!({"tracks": {}, "version": 2})));
}
