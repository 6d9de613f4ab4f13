//! Seeded properties of the label readers and the metrics.
#![cfg(test)]

#[path = "../../../tests/support/mutations.rs"]
mod mutations;

use std::fs;

use fastrand::Rng;
use mutations::mutations;
use trepang_desk::evaluation::{
    Evaluation, Found,
    labels::{Label, Labels},
};
use trepang_vision::{
    geometry::{Bounds, Pixel, Size},
    trunk::Trunk,
};

const FILES: [(&str, &str); 4] = [
    ("data.yaml", "path: .\nval: [list.txt]\nkpt_shape: [5, 2]\nnames:\n  0: a\n  2: 'b'\n"),
    ("list.txt", "a.png\n"),
    ("a.txt", "0 0.5 0.5 0.2 0.1 0.4 0.5 0.45 0.5 0.5 0.5 0.55 0.5 0.6 0.5\n2 0.1 0.1 0.1 0.1\n"),
    (
        "a.json",
        r#"{"images":[{"id":1,"file_name":"a.png"}],"categories":[{"id":1,"name":"a"}],"annotations":[{"image_id":1,
        "category_id":1,"bbox":[1,2,30,4],"area":90,"iscrowd":0,"keypoints":[1,2,3,4,5,6,7,8,9,9]}]}"#,
    ),
];

fn as_found(label: &Label, score: f32) -> Found {
    Found { score, bounds: label.bounds, trunk: label.controls.as_ref().map(Trunk::from_controls) }
}

fn label(rng: &mut Rng) -> Label {
    let corner = Pixel::new(rng.f64(), rng.f64()) * 200.0;
    let controls = [(); 5].map(|()| corner + Pixel::new(rng.f64(), rng.f64()) * 60.0);
    Label { class: 0, bounds: Bounds::around(controls), area: None, controls: Some(controls), is_crowd: false }
}

#[test]
fn mangled_labels_are_scored_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.png"), "").unwrap();
    for (name, sound) in FILES {
        FILES.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let read = || Labels::read(&folder.path().join(if name == "a.json" { name } else { "data.yaml" }), "val");
        read().unwrap();
        for text in mutations(sound.as_bytes()) {
            fs::write(folder.path().join(name), text).unwrap();
            let Ok(set) = read() else { continue };
            for labels in set.photos.iter().filter_map(|photo| photo.labels_at(Size::new(64, 48)).ok()) {
                assert!(labels.iter().all(|label| label.class < set.classes.len()));
                let mut evaluation = Evaluation::default();
                evaluation.add(&labels.iter().map(|label| as_found(label, 1.0)).collect::<Vec<_>>(), &labels);
                assert!((0.0..=1.0).contains(&evaluation.boxes.average_precision().all));
            }
        }
    }
}

#[test]
fn the_labels_themselves_score_one_in_either_direction_whatever_is_found_below_them() {
    for seed in 0..20 {
        let (rng, mut evaluation) = (&mut Rng::with_seed(seed), Evaluation::default());
        for _ in 0..5 {
            let mut labels: Vec<_> = (0..rng.usize(1..6)).map(|_| label(rng)).collect();
            let mut found: Vec<_> = labels.iter().map(|label| as_found(label, 0.9)).collect();
            found.extend((0..rng.usize(..6)).map(|_| as_found(&label(rng), 0.1)));
            labels.iter_mut().filter_map(|label| label.controls.as_mut()).step_by(2).for_each(|trunk| trunk.reverse());
            rng.shuffle(&mut labels);
            evaluation.add(&found, &labels);
        }
        let (boxes, trunks) = (&evaluation.boxes, evaluation.trunks().unwrap());
        let scores = [boxes.average_precision(), boxes.average_recall(), trunks.average_precision()].map(|of| of.all);
        assert_eq!((scores, boxes.best_cut().unwrap().f1(), evaluation.pck()), ([1.0; 3], 1.0, Some(1.0)));
        assert!(evaluation.length_errors().unwrap().mean_absolute < 1e-9);
    }
}

#[test]
fn a_model_without_trunks_has_only_box_scores() {
    let (label, mut evaluation) = (label(&mut Rng::with_seed(0)), Evaluation::default());
    evaluation.add(&[Found { trunk: None, ..as_found(&label, 0.5) }], &[label]);
    assert_eq!(evaluation.boxes.average_precision().all, 1.0);
    assert!(evaluation.trunks().is_none() && evaluation.pck().is_none() && evaluation.length_errors().is_none());
}
