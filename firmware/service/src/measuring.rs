//! The one loop. `run`, `replay`, `demo` and `bench` differ only in its source, its sinks and the pipeline's pace.

use anyhow::Result;
use trepang_engine::report::Report;

use crate::{
    event::{Event, FrameSource, Input, Sink, StageTimes},
    pipeline::{self, Pipeline},
};

/// Runs until the source ends or a sink fails, and gives the first failure. No frame allocates here.
pub fn measure(source: &mut dyn FrameSource, pipeline: &mut Pipeline, sinks: &mut [&mut dyn Sink]) -> Result<()> {
    let mut report = Report::new();
    let mut interruptions = 0;
    let mut outcome = Ok(());
    while outcome.is_ok()
        && let Some(input) = source.next_input()
    {
        let stamp = input.stamp();
        // The camera has moved unseen, so an animal in the same place may be another one.
        if stamp.interruptions != interruptions {
            interruptions = stamp.interruptions;
            pipeline.interrupt(stamp.time_s, &mut report);
            outcome = tell(sinks, Event::Interruption(&report));
        }
        let told = match input {
            Input::Frame(frame, detections) => {
                pipeline.process(&pipeline::Frame { time_s: stamp.time_s, eyes: frame.eyes }, detections, &mut report);
                let times = StageTimes { detector: detections.times, pipeline: pipeline.times };
                tell(sinks, Event::Frame { frame: &frame, report: &report, times: &times })
            }
            Input::Skipped(skipped) => tell(sinks, Event::Skipped(skipped)),
            Input::Idle(_) => Ok(()),
        };
        outcome = outcome.and(told);
    }
    let stamp = source.end();
    pipeline.finish(stamp.time_s, &mut report);
    let finished = tell(sinks, Event::End { stamp, report: &report });
    outcome.and(finished).and(pipeline.condition())
}

/// Tells every sink, in order, even if one fails, so that none misses an animal.
fn tell(sinks: &mut [&mut dyn Sink], event: Event) -> Result<()> {
    let mut outcome = Ok(());
    for sink in sinks {
        let accepted = sink.accept(event);
        outcome = outcome.and(accepted);
    }
    outcome
}
