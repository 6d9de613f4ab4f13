//! Standard error: messages and the progress bar, kept out of each other's way.

use std::{io::Write, sync::LazyLock};

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use log::{Level, LevelFilter};
use trepang_service::event::{Event, Sink};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        above_bars(|| std::io::stderr().write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn above_bars<T>(print: impl FnOnce() -> T) -> T {
    BARS.suspend(print)
}

pub fn start_logging() {
    env_logger::Builder::new()
        .filter_module("trepang", LevelFilter::Info)
        .parse_default_env()
        .format(|out, record| match record.level() {
            Level::Error => writeln!(out, "error: {}", record.args()),
            Level::Warn => writeln!(out, "warning: {}", record.args()),
            _ => writeln!(out, "{}", record.args()),
        })
        .target(env_logger::Target::Pipe(Box::new(AboveBars)))
        .init();
}

/// Shows only on a terminal, and clears itself when dropped.
pub fn progress(frames: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} frames, {eta} left");
    let bar = ProgressBar::new(frames as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    BARS.add(bar.with_finish(ProgressFinish::AndClear))
}

/// A sink that moves the progress bar, and names each frame that is skipped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(frames: usize) -> Self {
        Self(progress(frames))
    }
}

impl Sink for Progress {
    fn accept(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Frame { .. } => self.0.inc(1),
            Event::Skipped(skipped) => {
                self.0.inc(1);
                log::warn!("skipped {}: {}", skipped.name, skipped.cause);
            }
            Event::Interruption(_) => {}
            Event::End { .. } => self.0.finish_and_clear(),
        }
        Ok(())
    }
}
