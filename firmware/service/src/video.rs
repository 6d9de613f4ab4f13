//! Reads video files through the `ffprobe` and `ffmpeg` programs, so that no codec weighs on the vehicle's build.

use std::{
    ffi::OsString,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result, ensure};
use trepang_vision::{
    geometry::Size,
    image::{Format, Image, Layout},
};

use crate::{
    decode::{MOST_PIXELS, checked_size},
    folder,
};

pub(crate) const ENDINGS: [&str; 6] = ["mp4", "m4v", "mov", "mkv", "webm", "avi"];
const NOT_INSTALLED: &str = "video needs the ffmpeg and ffprobe programs: install the ffmpeg package";

pub struct Video {
    path: PathBuf,
    size: Size,
    pub frames: usize,
    pub frames_per_second: Option<f64>,
    decoding: Option<Decoding>,
}

impl Video {
    pub fn is_at(path: &Path) -> bool {
        folder::has_ending(path, &ENDINGS)
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::probe(path).with_context(|| format!("cannot read the video {}", path.display()))
    }

    /// Goes by the packets: a header's own count and rate are often absent, or wrong after a power cut or a remux.
    fn probe(path: &Path) -> Result<Self> {
        let entries = "stream=width,height:packet=pts_time,dts_time,flags";
        let mut probe = program("ffprobe", path);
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
        let size = checked_size(sides.next().unwrap_or(0), sides.next().unwrap_or(0))?;
        // AVI may have only the second column, the times of decoding.
        let frames_per_second = [0, 1].into_iter().find_map(|column| {
            mean_rate(packets.clone().map(|packet| packet.split(',').nth(column)?.parse().ok()).collect::<Option<_>>()?)
        });
        Ok(Self { path: path.to_owned(), size, frames, frames_per_second, decoding: None })
    }

    /// Quick only in order: going back starts the video again.
    pub fn read(&mut self, index: usize, out: &mut Image) -> Result<()> {
        let decoding = match self.decoding.take().filter(|decoding| decoding.next <= index) {
            Some(decoding) => decoding,
            None => Decoding::start(&self.path, self.size)?,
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

fn mean_rate(mut times_s: Vec<f64>) -> Option<f64> {
    times_s.sort_by(f64::total_cmp);
    let span_s = times_s.last()? - times_s.first()?;
    Some((times_s.len() - 1) as f64 / span_s).filter(|rate| rate.is_normal())
}

/// The list of formats keeps a playlist with a video's name from opening other files or addresses.
fn program(name: &str, video: &Path) -> Command {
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
    // As with images, a rotation tag is not applied: the calibration is of the sensor's own rows.
    command.args((name == "ffmpeg").then_some("-noautorotate")).arg("-i").arg(input).stdin(Stdio::null());
    command
}

struct Decoding {
    ffmpeg: Child,
    complaints: Option<JoinHandle<()>>,
    next: usize,
}

impl Decoding {
    fn start(path: &Path, Size { width, height }: Size) -> Result<Self> {
        let mut command = program("ffmpeg", path);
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
