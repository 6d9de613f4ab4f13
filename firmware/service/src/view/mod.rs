//! The live view: a page that shows the latest frame with its results, and the camera's health.
//!
//! There is one shot. The pipeline fills it only if it is free and somebody is watching, and otherwise passes the
//! frame over. Viewers fetch what was last painted, so a slow one holds up nothing but itself.

mod server;

use std::{
    fmt::{Display, Write},
    net::{Ipv4Addr, SocketAddr},
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use heapless::HistoryBuf;
use serde_json::json;
use server::Server;
use trepang_engine::report::Animal;
use trepang_footage::stamp::Stamp;
use trepang_vision::{
    geometry::Size,
    image::{Image, Picture, Snapshot},
};
use turbojpeg::{PixelFormat, Subsamp};

use crate::{
    handoff::{End, handoff},
    records::{StampedFrame, StatusRecord},
    report::Report,
};

const USUAL_PORT: u16 = 8370;
const QUALITY: i32 = 75;
const PAINT_EVERY: Duration = Duration::from_millis(60);
/// With no request for this long, nobody is watching.
const ATTENTION: Duration = Duration::from_secs(3);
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

/// What viewers are told. It is locked only to copy from it or to it.
#[derive(Clone, Default)]
struct Board {
    status: StatusRecord,
    /// When full, the oldest is forgotten.
    animals: HistoryBuf<Animal, 10>,
    /// A number that rises, and the frame as JSON.
    painted: (u64, Arc<str>),
    asked: Option<Instant>,
}

impl Board {
    fn is_watched(&self) -> bool {
        self.asked.is_some_and(|asked| asked.elapsed() < ATTENTION)
    }
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Shot {
    name: String,
    stamp: Stamp,
    left: Snapshot,
    report: Report,
}

pub struct View {
    board: Arc<Mutex<Board>>,
    spare: End<Shot>,
    taken: End<Shot>,
    _server: Server,
}

impl View {
    pub fn start(ViewAddress(address): ViewAddress, eye: Size) -> Result<Self> {
        let board = Arc::<Mutex<Board>>::default();
        let server =
            Server::start(address, &board).with_context(|| format!("cannot serve the live view on {address}"))?;
        let ([(used, spare), (taken, shots)], painted) = ([(); 2].map(|()| handoff(1)), board.clone());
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
        Ok(Self { board, spare, taken, _server: server })
    }

    /// Neither waits nor allocates.
    pub fn show(&self, name: impl Display, stamp: Stamp, left: &Picture, report: &Report) {
        self.add_animals(&report.animals);
        let is_watched = lock(&self.board).is_watched();
        if let Some(mut shot) = is_watched.then(|| self.spare.take_now()).flatten() {
            shot.name.clear();
            write!(shot.name, "{name}").ok();
            shot.stamp = stamp;
            shot.left.copy(left);
            shot.report.copy_from(report);
            self.taken.give(shot);
        }
    }

    pub fn add_animals(&self, animals: &[Animal]) {
        lock(&self.board).animals.extend_from_slice(animals);
    }

    pub fn set_status(&self, status: StatusRecord) {
        lock(&self.board).status = status;
    }

    pub fn finish(&self, last: StatusRecord) {
        self.set_status(last);
        let is_watched = lock(&self.board).is_watched();
        thread::sleep(if is_watched { FAREWELL } else { Duration::ZERO });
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
