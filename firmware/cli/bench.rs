//! `trepang bench`

use std::{
    fmt::{self, Display},
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize, de::value::StrDeserializer};
use trepang_board::camera::PixelFormat;
use trepang_desk::{
    statistics::quantile,
    timing::{Footage, NETWORKS, STAGES},
};
use trepang_service::occlusion::Pace;
use trepang_vision::geometry::Size;

use crate::{model::MeasuringOptions, output, records::rounded};

/// Time each stage on this machine, beside bare inference as the limit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang bench --size 672x376 --format mjpeg --animals 20")]
pub struct Bench {
    /// One eye's size: any of a ZED's
    #[arg(long, default_value = "1280x720")]
    size: Size,
    /// What the camera sends: yuyv, uyvy, nv12, grey or mjpeg
    #[arg(long, default_value = "yuyv", value_parser = pixel_format)]
    format: PixelFormat,
    /// Sea cucumbers in view
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(..=64))]
    animals: u8,
    /// Frames to time
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    frames: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: MeasuringOptions,
}

fn pixel_format(text: &str) -> Result<PixelFormat, serde::de::value::Error> {
    PixelFormat::deserialize(StrDeserializer::new(&text.to_lowercase()))
}

#[derive(Serialize)]
struct Spread {
    stage: &'static str,
    p50_ms: f64,
    p99_ms: f64,
    worst_ms: f64,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "bench")]
struct BenchRecord {
    provider: String,
    stages: Vec<Spread>,
    /// From the camera's bytes to the wire.
    latency: Spread,
    bare_inference: Spread,
    /// Of all the frames' time.
    share_outside_inference: f64,
    live_fps: f64,
    replay_fps: f64,
    lengths_a_frame: f64,
    load_s: f64,
    peak_memory_mb: f64,
    allocations: usize,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let mut footage = Footage::film(self.size, self.format, self.animals.into(), self.frames as usize)?;
        // The simulator's memory is not the pipeline's. This starts the peak afresh.
        fs::write("/proc/self/clear_refs", "5").context("cannot reset the peak memory")?;
        let started = Instant::now();
        let trunks = self.model.loader().trunks(Pace::Live)?;
        let (load_s, provider) = (started.elapsed().as_secs_f64(), trunks.provider().to_string());
        let times = footage.time_live(trunks)?;
        let peak_bytes = peak_memory_bytes()?.saturating_sub(footage.bytes_held());
        let between_frames = footage.time_replay(self.model.loader().trunks(Pace::Replay)?)?;
        let stage = |index: usize| times.frames.iter().map(move |frame| frame[index]);
        let (whole, frames) = (times.frames.as_flattened().iter().sum::<Duration>(), f64::from(self.frames));
        let record = BenchRecord {
            provider,
            stages: STAGES.into_iter().zip(0..).map(|(name, index)| Spread::of(name, stage(index))).collect(),
            latency: Spread::of("whole frame", times.frames.iter().map(|frame| frame.iter().sum())),
            bare_inference: Spread::of("bare inference", times.bare_inference.iter().copied()),
            share_outside_inference: rounded(
                1.0 - NETWORKS.into_iter().flat_map(stage).sum::<Duration>().div_duration_f64(whole),
                3,
            ),
            live_fps: rounded(frames / whole.as_secs_f64(), 1),
            replay_fps: rounded(between_frames.as_secs_f64().recip(), 1),
            lengths_a_frame: rounded(times.lengths as f64 / frames, 2),
            load_s: rounded(load_s, 3),
            peak_memory_mb: rounded(peak_bytes as f64 / 1e6, 1),
            allocations: times.allocations,
        };
        output::record(self.json, &record)
    }
}

fn peak_memory_bytes() -> Result<usize> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(1024 * peak.context("the kernel gives no peak memory")?.trim().parse::<usize>()?)
}

impl Spread {
    fn of(stage: &'static str, times: impl Iterator<Item = Duration>) -> Self {
        let times_ms: Vec<_> = times.map(|time| 1e3 * time.as_secs_f64()).collect();
        let [p50_ms, p99_ms, worst_ms] =
            [0.5, 0.99, 1.0].map(|share| rounded(quantile(times_ms.iter().copied(), share).unwrap_or_default(), 3));
        Self { stage, p50_ms, p99_ms, worst_ms }
    }
}

impl Display for BenchRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:<16}{:>8}{:>8}{:>8}", format!("ms on {}", self.provider), "p50", "p99", "worst")?;
        for Spread { stage, p50_ms, p99_ms, worst_ms } in
            self.stages.iter().chain([&self.latency, &self.bare_inference])
        {
            writeln!(out, "{stage:<16}{p50_ms:8.2}{p99_ms:8.2}{worst_ms:8.2}")?;
        }
        let Self { live_fps, replay_fps, lengths_a_frame, load_s, peak_memory_mb, allocations, .. } = self;
        writeln!(
            out,
            "\n{live_fps} frames a second live, and {replay_fps} in replay, with {lengths_a_frame} lengths a frame."
        )?;
        writeln!(out, "{:.0}% of a frame's time is outside inference.", 100.0 * self.share_outside_inference)?;
        write!(out, "Loaded in {load_s} s. Peak memory {peak_memory_mb} MB. {allocations} allocations after warm-up.")
    }
}
