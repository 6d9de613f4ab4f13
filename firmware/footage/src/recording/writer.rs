//! Writes a recording. The file only grows, a whole chunk at a time, so a power cut spoils at most the last chunk.

use std::{
    collections::BTreeMap,
    fs::File,
    io::BufWriter,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use mcap::{WriteOptions, records::MessageHeader};
use serde::Serialize;
use trepang_engine::report::Animal;

use super::{ANIMALS, CURVES, EYES, FRAMES, SETTINGS, SIDE_BY_SIDE, STATUS, Settings, message};
use crate::{
    records::{AnimalRecord, Losses, StampedFrame, StatusRecord},
    safekeeping,
    stamp::Stamp,
};

/// A chunk goes to the disk once it is this old, in the dive's own time, or this large.
const CHUNK_S: f64 = 0.5;
const CHUNK_BYTES: u64 = 8 << 20;
/// More than MCAP adds for each message and each chunk, and for the file with its last status.
const MESSAGE_COST: u64 = 64;
const CHUNK_COST: u64 = 512;
const FILE_COST: u64 = 8192;
/// Pictures stop at this share of the budget. The rest keeps hours of results, and so the survey.
const PICTURES_SHARE: f64 = 0.95;

/// Whatever goes wrong ends only the recording: it is logged, and given back by [`Writer::finish`].
pub struct Writer {
    path: PathBuf,
    /// `None` once the disk has failed.
    mcap: Option<mcap::Writer<BufWriter<File>>>,
    file: File,
    failure: Option<anyhow::Error>,
    budget: u64,
    spent: u64,
    takes_pictures: bool,
    /// The time, and what had been spent, when the open chunk began.
    chunk: (f64, u64),
    /// UTC at time zero, in seconds since 1970. Later steps of the clock must not disorder the messages.
    origin_s: f64,
    pub frames: u32,
    pub losses: Losses,
}

impl Writer {
    /// `first` is any stamp from the dive's start.
    pub fn create(path: &Path, settings: &Settings, curves: Option<&str>, budget: u64, first: Stamp) -> Result<Self> {
        let settings = serde_json::to_vec(settings)?;
        let least = FILE_COST + (settings.len() + curves.map_or(0, str::len)) as u64;
        ensure!(budget > least, "there is no room for {}: the budget is spent, or the disk is full", path.display());
        safekeeping::ensure_unused(path)?;
        let create = || {
            let file = File::create_new(path)?;
            let options = WriteOptions::new().library("trepang").chunk_size(None).disable_seeking(true);
            let mut writer = Self {
                path: path.to_owned(),
                mcap: Some(options.create(BufWriter::new(file.try_clone()?))?),
                file,
                failure: None,
                budget,
                spent: FILE_COST,
                takes_pictures: true,
                chunk: (first.time_s, 0),
                origin_s: first.utc.map_or(0.0, |utc| utc.as_duration().as_secs_f64() - first.time_s),
                frames: 0,
                losses: Losses::default(),
            };
            writer.put(SETTINGS, first.time_s, &settings);
            curves.iter().for_each(|curves| writer.put(CURVES, first.time_s, curves.as_bytes()));
            writer.sync(first.time_s);
            // Or a power cut could lose the file's name.
            File::open(path.canonicalize()?.with_file_name("."))?.sync_all().ok();
            anyhow::Ok(writer)
        };
        create().with_context(|| format!("cannot record to {}", path.display()))
    }

    /// Whether it is worth encoding any.
    pub fn takes_pictures(&self) -> bool {
        self.takes_pictures && !self.losses.stopped
    }

    /// `pictures` are one side-by-side file or one for each eye; `None` if they were lost on the way here.
    pub fn frame(&mut self, frame: &StampedFrame, pictures: Option<&[impl AsRef<[u8]>]>) {
        let (time_s, json) = (frame.stamp.time_s, serde_json::to_vec(frame).unwrap_or_default());
        let bytes = pictures.into_iter().flatten().map(|file| file.as_ref().len() + 256).sum::<usize>() + json.len();
        if self.takes_pictures() && (self.spent + bytes as u64) as f64 > PICTURES_SHARE * self.budget as f64 {
            log::warn!("{} is near its budget: from here on it holds results, and no pictures", self.path.display());
            self.takes_pictures = false;
        }
        match pictures.filter(|_| self.takes_pictures()) {
            Some(pictures) => {
                let topics: &[_] = if pictures.len() == 1 { &[SIDE_BY_SIDE] } else { &EYES };
                for (topic, file) in topics.iter().zip(pictures) {
                    self.put(topic, time_s, &message::wrap(self.frames, self.nanoseconds(time_s), file.as_ref()));
                }
            }
            None => self.losses.pictures_dropped = self.losses.pictures_dropped.saturating_add(1),
        }
        self.put_result(FRAMES, time_s, &json);
        self.frames = self.frames.saturating_add(1);
    }

    pub fn animals(&mut self, time_s: f64, animals: &[Animal]) {
        animals.iter().for_each(|animal| self.put_record(ANIMALS, time_s, &AnimalRecord::from(animal)));
    }

    pub fn status(&mut self, status: StatusRecord) {
        self.put_record(STATUS, status.stamp.time_s, &StatusRecord { recorder: Some(self.losses), ..status });
    }

    /// Adds a last status and the index. Fails if the disk did at any time.
    pub fn finish(mut self, last: StatusRecord) -> Result<Losses> {
        let json = serde_json::to_vec(&StatusRecord { recorder: Some(self.losses), ..last })?;
        self.put(STATUS, last.stamp.time_s, &json);
        self.attempt(|mcap, file| {
            mcap.finish()?;
            Ok(file.sync_all()?)
        });
        let cut_short = |error: anyhow::Error| error.context(format!("{} is cut short", self.path.display()));
        self.failure.take().map_or(Ok(self.losses), |error| Err(cut_short(error)))
    }

    fn put_record(&mut self, topic: &str, time_s: f64, record: &impl Serialize) {
        self.put_result(topic, time_s, &serde_json::to_vec(record).unwrap_or_default());
    }

    fn put_result(&mut self, topic: &str, time_s: f64, json: &[u8]) {
        if !self.losses.stopped && self.spent + json.len() as u64 > self.budget {
            log::warn!("{} has spent its budget: the recording stops, and measuring goes on", self.path.display());
            self.losses.stopped = true;
            self.sync(time_s);
        }
        if self.losses.stopped {
            self.losses.results_dropped = self.losses.results_dropped.saturating_add(1);
            return;
        }
        self.put(topic, time_s, json);
        if time_s >= self.chunk.0 + CHUNK_S || self.spent >= self.chunk.1 + CHUNK_BYTES {
            self.sync(time_s);
        }
    }

    fn put(&mut self, topic: &str, time_s: f64, data: &[u8]) {
        let (sequence, log_time) = (self.frames, self.nanoseconds(time_s));
        self.spent += data.len() as u64 + MESSAGE_COST;
        self.attempt(|mcap, _| {
            // Adding a schema or a channel again only looks it up.
            let (schema, encoding) = match topic == SIDE_BY_SIDE || EYES.contains(&topic) {
                true => (mcap.add_schema(message::NAME, "ros1msg", message::SCHEMA.as_bytes())?, "ros1"),
                false => {
                    (mcap.add_schema("trepang.Record", "jsonschema", br#"{"type":"object","properties":{}}"#)?, "json")
                }
            };
            let channel_id = mcap.add_channel(schema, topic, encoding, &BTreeMap::new())?;
            let header = MessageHeader { channel_id, sequence, log_time, publish_time: log_time };
            Ok(mcap.write_to_known_channel(&header, data)?)
        });
    }

    fn sync(&mut self, time_s: f64) {
        self.spent += CHUNK_COST;
        self.chunk = (time_s, self.spent);
        self.attempt(|mcap, file| {
            mcap.flush()?;
            Ok(file.sync_data()?)
        });
    }

    fn attempt(&mut self, action: impl FnOnce(&mut mcap::Writer<BufWriter<File>>, &File) -> Result<()>) {
        if let Some(Err(error)) = self.mcap.as_mut().map(|mcap| action(mcap, &self.file)) {
            log::warn!("cannot write {}: {error:#}; the recording stops, and measuring goes on", self.path.display());
            // Dropping it would try to add an index to a broken file.
            self.mcap.take().map(mcap::Writer::into_inner);
            (self.failure, self.losses.stopped) = (Some(error), true);
        }
    }

    fn nanoseconds(&self, time_s: f64) -> u64 {
        (((self.origin_s + time_s) * 1e6).round() as u64).saturating_mul(1000)
    }
}
