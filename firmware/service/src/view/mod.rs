//! The live view: a page that shows the latest frame with its results, and the camera's health.
//!
//! There is one shot. The pipeline fills it only if it is free and somebody is watching, and otherwise passes the
//! frame over. Viewers fetch what was last painted, so a slow one holds up nothing but itself.

mod latest;
mod server;

use std::{
    net::{Ipv4Addr, SocketAddr},
    str::FromStr,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use latest::Latest;
use serde_json::json;
use server::Server;
use trepang_engine::report::Report;
use trepang_footage::{
    records::{StampedFrame, StatusRecord},
    stamp::Stamp,
};
use trepang_vision::{
    geometry::Size,
    image::{Image, Snapshot},
};
use turbojpeg::{PixelFormat, Subsamp};

use crate::{
    event::{Event, Sink},
    handoff::{End, handoff},
    lock::lock,
};

const USUAL_PORT: u16 = 8370;
const QUALITY: i32 = 75;
const PAINT_EVERY: Duration = Duration::from_millis(60);
/// At the end, long enough for a page to ask once more.
const FAREWELL: Duration = Duration::from_millis(700);
/// Where cores are short, frames come first.
const NICENESS: i32 = 5;

/// A port on this machine alone, or a whole address.
#[derive(Clone, Copy, Debug)]
pub struct ViewAddress(SocketAddr);

impl Default for ViewAddress {
    fn default() -> Self {
        Self((Ipv4Addr::LOCALHOST, USUAL_PORT).into())
    }
}

impl FromStr for ViewAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = text.parse().map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
        address.map(Self).map_err(|_| "expected a port, such as 8370, or an address, such as 192.168.2.2:8370")
    }
}

struct Shot {
    name: String,
    stamp: Stamp,
    left: Snapshot,
    report: Report,
}

pub struct LiveView {
    latest: Arc<Mutex<Latest>>,
    spare: End<Shot>,
    taken: End<Shot>,
    _server: Server,
}

impl LiveView {
    pub fn start(ViewAddress(address): ViewAddress, eye: Size) -> Result<Self> {
        let latest = Arc::<Mutex<Latest>>::default();
        let server =
            Server::start(address, &latest).with_context(|| format!("cannot serve the live view on {address}"))?;
        let (used, spare) = handoff(1);
        let (taken, shots) = handoff::<Shot>(1);
        let painted = latest.clone();
        let left = Snapshot::with_room_for(eye);
        used.give(Shot { name: String::with_capacity(256), stamp: Stamp::default(), left, report: Report::new() });
        thread::Builder::new().name("view".into()).spawn(move || {
            rustix::process::nice(NICENESS).ok();
            let mut rgb = Image::default();
            for (number, shot) in (1..).zip(shots) {
                let began = Instant::now();
                if let Some(json) = paint(number, &shot, &mut rgb) {
                    lock(&painted).painted = (number, json);
                }
                thread::sleep(PAINT_EVERY.saturating_sub(began.elapsed()));
                used.give(shot);
            }
        })?;
        Ok(Self { latest, spare, taken, _server: server })
    }

    /// Neither waits nor allocates.
    pub fn show(&self, event: Event) {
        lock(&self.latest).animals.extend_from_slice(event.animals());
        let is_watched = lock(&self.latest).is_watched();
        if is_watched
            && let Event::Frame { frame, report, .. } = event
            && let Some(mut shot) = self.spare.take_now()
        {
            shot.name.clear();
            shot.name.push_str(frame.name);
            shot.stamp = frame.stamp;
            shot.left.copy(&frame.eyes[0]);
            shot.report.copy_from(report);
            self.taken.give(shot);
        }
    }

    pub fn set_status(&self, status: StatusRecord) {
        lock(&self.latest).status = status;
    }

    pub fn finish(&self, last: StatusRecord) {
        self.set_status(last);
        let is_watched = lock(&self.latest).is_watched();
        thread::sleep(if is_watched { FAREWELL } else { Duration::ZERO });
    }
}

impl Sink for &LiveView {
    fn accept(&mut self, event: Event) -> Result<()> {
        self.show(event);
        Ok(())
    }
}

/// The picture and its results travel together, so that a trunk is never drawn on another frame.
fn paint(number: u64, shot: &Shot, rgb: &mut Image) -> Option<Arc<str>> {
    shot.left.picture()?.copy_as_rgb(rgb);
    let Size { width, height } = rgb.layout().size;
    let source = turbojpeg::Image { pixels: rgb.bytes(), width, height, pitch: 3 * width, format: PixelFormat::RGB };
    let jpeg = BASE64_STANDARD.encode(turbojpeg::compress(source, QUALITY, Subsamp::Sub2x2).ok()?);
    let frame = StampedFrame::new(shot.name.clone(), shot.stamp, shot.report.faults, &shot.report.sightings);
    Some(json!({"number": number, "results": frame, "jpeg": jpeg}).to_string().into())
}
