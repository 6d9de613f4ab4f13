//! OpenVINO stands in for TensorRT: it too must be chosen, checked against the CPU, and have its engine cached.

use std::{fs, path::Path, process::Command};

use crate::{harness::*, models::authors, onnx::Model};

fn detect(cache: &Path) -> Command {
    let mut command = trepang("detect");
    command.arg(DIVE.join("left/0000.jpg")).arg("--json").arg("--cache").arg(cache);
    command.arg("--runtime").arg(std::env::var_os("TREPANG_TEST_OPENVINO").unwrap());
    command
}

#[test]
#[ignore = "needs another runtime: make test-providers"]
fn the_best_provider_is_chosen_and_its_engine_kept_until_damaged() {
    let cache = tempfile::tempdir().unwrap();
    let builds = || {
        let outcome = succeed(&mut detect(cache.path()));
        assert!(
            outcome.stderr.contains("running tisc on OpenVINO") && !outcome.sightings().is_empty(),
            "{}",
            outcome.stderr
        );
        outcome.stderr.contains("building an engine")
    };
    assert_eq!([builds(), builds()], [true, false]);
    let folder = cache.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let engine =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).find(|file| !file.ends_with("seal")).unwrap();
    fs::remove_file(&engine).unwrap();
    fs::write(engine, "cut short").unwrap();
    assert_eq!([builds(), builds()], [true, false]);
    assert!(succeed(detect(cache.path()).args(["--provider", "cpu"])).stderr.contains("on the CPU"));
}

#[test]
#[ignore = "needs another runtime: make test-providers"]
fn a_provider_that_answers_wrongly_is_refused_aloud() {
    let (cache, model) = (tempfile::tempdir().unwrap(), Model { erratic: true, ..authors() }.save());
    fails_saying(
        &["openvino", "wrong answer"],
        detect(cache.path()).arg("--model").arg(model.path()).args(["--provider", "openvino"]),
    );
    let said = succeed(detect(cache.path()).arg("--model").arg(model.path())).stderr;
    assert!(said.contains("not using OpenVINO") && said.contains("on the CPU"), "{said}");
}
