//! The hot loop.

use std::{sync::atomic::Ordering::Relaxed, thread::sleep, time::Duration};

use anyhow::Result;
use trepang_engine::track::PATIENCE_S;
use trepang_footage::stamp::Stamp;
use trepang_wire::Faults;

use super::{
    Shared, Statistics,
    feed::{RawFrame, Unpacker},
    lock,
};
use crate::{
    allocations,
    config::Config,
    occlusion::Pace,
    pipeline::{Frame, Pipeline},
    report::Report,
    trunks::{FoundTrunks, Trunks},
};

const PATIENCE: Duration = Duration::from_millis(50);

pub fn run(config: &Config, load: impl FnOnce() -> Result<Trunks>, shared: &Shared) -> Result<Statistics> {
    let report_as = |fault| move |_: &anyhow::Error| lock(&shared.bulletin).link.status.faults |= fault;
    let rig = config.camera.read_rig().inspect_err(report_as(Faults::MISCALIBRATED))?;
    let trunks = load().inspect_err(report_as(Faults::MODEL_FAILED))?;
    lock(&shared.bulletin).link.status.provider = trunks.provider();
    let (mut pipeline, mut unpacker) = (Pipeline::new(rig, trunks.checks, Pace::Live)?, Unpacker::new(&config.camera)?);
    let (mut raw, mut report, mut statistics) = (RawFrame::new(rig.size), Report::new(), Statistics::new());
    let (mut finder, mut subjects) = (trunks.finder, FoundTrunks::default());
    let hot_interval_s = 1.0 / f64::from(config.thermal.hot_fps.get());
    let mut last_frame_s = f64::NEG_INFINITY;
    allocations::watch_this_thread();
    // What came while the model loaded is old, and was not dropped for want of speed.
    shared.newest.take(&mut raw, Duration::ZERO);
    while !shared.stop.load(Relaxed) {
        let (now_s, mut bulletin) = (shared.now_s(), lock(&shared.bulletin));
        bulletin.measured_s = Some(now_s);
        let (measuring, hot) = (bulletin.measuring, bulletin.hot);
        drop(bulletin);
        if hot && now_s < last_frame_s + hot_interval_s {
            sleep(PATIENCE.min(Duration::from_secs_f64(last_frame_s + hot_interval_s - now_s)));
            continue;
        }
        let has_frame = shared.newest.take(&mut raw, PATIENCE) && measuring;
        let Some(eyes) = has_frame.then(|| unpacker.eyes(&raw)).flatten() else {
            if has_frame {
                lock(&shared.bulletin).link.drop_frames(raw.lost_before.saturating_add(1), Faults::BAD_FRAME);
            }
            if !measuring || now_s > last_frame_s + PATIENCE_S {
                end_tracks(&mut pipeline, &mut report, shared);
            }
            continue;
        };
        last_frame_s = shared.now_s();
        finder.find(statistics.frames, &eyes[0], &mut subjects);
        pipeline.process(&Frame { time_s: shared.seconds(raw.time), eyes }, &subjects, &mut report);
        let stamp = publish(&report, raw.lost_before, shared);
        let latency_s = shared.now_s() - report.time_s;
        shared.view.iter().for_each(|view| view.show(statistics.frames, stamp, &eyes[0], &report));
        shared.recorder.iter().for_each(|recorder| recorder.frame(stamp, &report, &mut raw));
        statistics.add_frame(latency_s);
    }
    end_tracks(&mut pipeline, &mut report, shared);
    Ok(statistics)
}

fn publish(report: &Report, lost_before: u32, shared: &Shared) -> Stamp {
    let bulletin = &mut *lock(&shared.bulletin);
    bulletin.link.drop_frames(lost_before, Faults::empty());
    bulletin.link.publish(report);
    let Ok(()) = bulletin.link.pump(shared.now_s());
    bulletin.standing = report.faults;
    if report.faults.is_empty() {
        bulletin.sound_frame_s = shared.now_s();
    }
    let first_lengths = report.sightings.iter().filter(|sighting| sighting.is_first_length).count();
    bulletin.pulses = bulletin.pulses.saturating_add(first_lengths as u32);
    bulletin.frames = (bulletin.frames.0.saturating_add(1), shared.now_s());
    bulletin.stamp(report.time_s, shared.now_s())
}

/// With no frames to follow them by, open tracks are sent now and not when the camera returns.
fn end_tracks(pipeline: &mut Pipeline, report: &mut Report, shared: &Shared) {
    pipeline.finish(shared.now_s(), report);
    lock(&shared.bulletin).link.publish_animals(report);
    shared.view.iter().for_each(|view| view.add_animals(&report.animals));
    shared.recorder.iter().for_each(|recorder| recorder.animals(report));
}
