use std::fs;

use crate::{frames::true_trunk_model, harness::*};

#[test]
fn bench_times_every_stage_of_a_real_frame_and_finds_no_allocation() {
    let model = tempfile::NamedTempFile::new().unwrap();
    fs::write(&model, true_trunk_model()).unwrap();
    let mut command = trepang("bench");
    command.args([
        "--size",
        "672x376",
        "--format",
        "MJPEG",
        "--frames",
        "4",
        "--occlusion",
        "off",
        "--json",
        "--model",
    ]);
    let record = &succeed(command.arg(model.path())).records("bench")[0];
    let stages = record["stages"].as_array().unwrap();
    for stage in
        stages.iter().filter(|stage| ["decode", "letterbox", "stereo"].iter().any(|name| stage["stage"] == *name))
    {
        assert!(
            (f64::MIN_POSITIVE..=number(&record["latency"]["worst_ms"])).contains(&number(&stage["p50_ms"])),
            "{stage}"
        );
    }
    assert_eq!((stages.len(), &record["allocations"]), (11, &0.into()));
}
