//! Reads video files through the `ffprobe` and `ffmpeg` programs, so that no codec weighs on the vehicle's build.

mod rotation;
mod timeline;

use std::{
    ffi::OsString,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result, ensure};
pub use timeline::Timeline;
use trepang_vision::{
    geometry::Size,
    image::{Format, Image, Layout},
};

use crate::{
    decode::{MOST_PIXELS, checked_size},
    folder,
};

const NOT_INSTALLED: &str = "video needs the ffmpeg and ffprobe programs: install the ffmpeg package";

pub struct Video {
    path: PathBuf,
    /// Of the frames as they are given out.
    size: Size,
    is_turned: bool,
    pub frames: usize,
    pub timeline: Timeline,
    decoding: Option<Decoding>,
}

impl Video {
    pub fn is_at(path: &Path) -> bool {
        folder::has_ending(path, &folder::VIDEO_ENDINGS)
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::probe(path).with_context(|| format!("cannot read the video {}", path.display()))
    }

    /// Goes by the packets: a header's own count and rate are often absent, or wrong after a power cut or a remux.
    fn probe(path: &Path) -> Result<Self> {
        let entries = "stream=width,height:stream_side_data=rotation:packet=pts_time,dts_time,flags";
        let mut probe = program("ffprobe", &[], path);
        probe.args(["-select_streams", "V:0", "-show_entries", entries, "-of", "csv"]);
        let output = probe.output().context(NOT_INSTALLED)?;
        let [text, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "{:.400}", complaint.trim().replace('\n', "; "));
        complaint.lines().take(3).for_each(|line| log::warn!("{}: {line}", path.display()));
        let rows = |kind| text.lines().filter_map(move |line| line.strip_prefix(kind));
        // A clip that was cut between key frames begins with packets that are flagged D, to be discarded.
        let packets = rows("packet,").filter(|packet| !packet.contains('D'));
        let frames = packets.clone().count();
        ensure!(frames > 0, "it holds no video frames");
        let mut sides = rows("stream,").flat_map(|row| row.split(',')).map_while(|side| side.parse().ok());
        let stored = checked_size(sides.next().unwrap_or(0), sides.next().unwrap_or(0))?;
        // ffprobe's versions put a stream's side data on its row or on rows of their own.
        let mut tags =
            text.split("side_data,").skip(1).filter_map(|data| data.split([',', '\n', '\r']).next()?.parse().ok());
        let turned = rotation::turned_size(path, stored, tags.next().unwrap_or(0));
        // AVI may have only the second column, the times of decoding.
        let timeline = [0, 1].into_iter().find_map(|column| {
            let stamp_s = |packet: &str| packet.split(',').nth(column)?.parse().ok();
            Timeline::new(packets.clone().map(stamp_s).collect::<Option<_>>()?)
        });
        Ok(Self {
            path: path.to_owned(),
            size: turned.unwrap_or(stored),
            is_turned: turned.is_some(),
            frames,
            timeline: timeline.unwrap_or_default(),
            decoding: None,
        })
    }

    /// Quick only in order: going back starts the video again.
    pub fn read(&mut self, index: usize, out: &mut Image) -> Result<()> {
        let decoding = match self.decoding.take().filter(|decoding| decoding.next <= index) {
            Some(decoding) => decoding,
            None => Decoding::start(&self.path, self.size, self.is_turned)?,
        };
        let (decoding, pixels) = (self.decoding.insert(decoding), out.reshape(Layout::packed(self.size, Format::Rgb)));
        while decoding.next <= index {
            let pipe = decoding.ffmpeg.stdout.as_mut();
            ensure!(pipe.is_some_and(|pipe| pipe.read_exact(pixels).is_ok()), "ffmpeg could decode no more frames");
            decoding.next += 1;
        }
        self.decoding.take_if(|decoding| decoding.next == self.frames);
        Ok(())
    }
}

/// The list of formats keeps a playlist with a video's name from opening other files or addresses.
fn program(name: &str, input_options: &[&str], video: &Path) -> Command {
    let (mut command, mut input) = (Command::new(name), OsString::from("file:"));
    input.push(video);
    command.args([
        "-v",
        "error",
        "-format_whitelist",
        "mov,matroska,avi,mpegts",
        "-max_pixels",
        &MOST_PIXELS.to_string(),
    ]);
    command.args(input_options).arg("-i").arg(input).stdin(Stdio::null());
    command
}

struct Decoding {
    ffmpeg: Child,
    complaints: Option<JoinHandle<()>>,
    next: usize,
}

impl Decoding {
    fn start(path: &Path, Size { width, height }: Size, is_turned: bool) -> Result<Self> {
        let mut command = program("ffmpeg", if is_turned { &[] } else { &["-noautorotate"] }, path);
        // The crop fails if the frames change size, where ffmpeg would rescale them and so spoil every length.
        // Renumbering stops ffmpeg from repeating or dropping frames. Its option for that differs between versions.
        let filters = format!("crop='iw*eq(iw,{width})*eq(ih,{height})':exact=1,setpts=N/TB");
        // With more threads for its output, ffmpeg loses the frames still under way when it stops on an error.
        command.args(["-threads", "1"]);
        command.args(["-map", "0:V:0", "-vf", &filters, "-r", "1", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]);
        let mut ffmpeg = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().context(NOT_INSTALLED)?;
        let complaints = ffmpeg.stderr.take().map(|pipe| {
            let lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
            thread::spawn(|| lines.for_each(|line| log::warn!("ffmpeg: {}", String::from_utf8_lossy(&line))))
        });
        Ok(Self { ffmpeg, complaints, next: 0 })
    }
}

impl Drop for Decoding {
    fn drop(&mut self) {
        self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait()).ok();
        self.complaints.take().map(JoinHandle::join);
    }
}
