//! Reads a recording from its start, with no need of the index that a power cut leaves out.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use mcap::{
    McapError,
    records::{Record, op},
    sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions},
};

use super::{ANIMALS, CURVES, EYES, FRAMES, SETTINGS, SIDE_BY_SIDE, STATUS, Settings, message};
use crate::records::{AnimalRecord, StampedFrame, StatusRecord};

const LARGEST_CHUNK: u64 = 1 << 30;
const LONGEST_S: f64 = 1e9;

pub enum Entry {
    Settings(Box<Settings>),
    Curves(String),
    /// With one side-by-side image file, one for each eye, or none.
    Frame(StampedFrame, Vec<Vec<u8>>),
    Animal(AnimalRecord),
    Status(StatusRecord),
}

pub struct Reader {
    file: BufReader<File>,
    records: LinearReader,
    topics: HashMap<u16, String>,
    /// Those that have come since the last frame's results.
    pictures: Vec<Vec<u8>>,
    /// Why the entries ended before the recording did.
    pub damage: Option<String>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        // A damaged length must not be allowed to claim memory.
        let limit = file.metadata()?.len().min(LARGEST_CHUNK) as usize;
        let options = LinearReaderOptions::default().with_prevalidate_chunk_crcs(true).with_record_length_limit(limit);
        let (file, records) = (BufReader::new(file), LinearReader::new_with_options(options));
        Ok(Self { file, records, topics: HashMap::new(), pictures: Vec::new(), damage: None })
    }

    /// Topics that a later release has added are passed over.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        while self.damage.is_none() {
            match self.records.next_event() {
                None => break,
                Some(Ok(LinearReadEvent::ReadRequest(bytes))) => {
                    let read = self.file.read(self.records.insert(bytes.min(1 << 20)))?;
                    self.records.notify_read(read);
                }
                Some(Ok(LinearReadEvent::Record { opcode: opcode @ (op::CHANNEL | op::MESSAGE), data })) => {
                    match mcap::parse_record(opcode, data)? {
                        Record::Channel(channel) => drop(self.topics.insert(channel.id, channel.topic)),
                        Record::Message { header, data } => {
                            let topic = self.topics.get(&header.channel_id).map_or("", String::as_str);
                            let entry = parse(topic, &data, &mut self.pictures);
                            if let Some(entry) = entry.with_context(|| format!("a message on {topic}"))? {
                                return Ok(Some(entry));
                            }
                        }
                        _ => {}
                    }
                }
                Some(Ok(LinearReadEvent::Record { .. })) => {}
                Some(Err(McapError::BadMagic)) if self.topics.is_empty() => bail!("it is not an MCAP file"),
                Some(Err(McapError::UnsupportedCompression(name))) => {
                    bail!("another program has compressed it with {name:.20}: undo that with `mcap decompress`")
                }
                Some(Err(error)) => self.damage = Some(error.to_string()),
            }
        }
        Ok(None)
    }
}

fn parse(topic: &str, data: &[u8], pictures: &mut Vec<Vec<u8>>) -> Result<Option<Entry>> {
    Ok(Some(match topic {
        SETTINGS => Entry::Settings(Settings::parse(data)?.into()),
        CURVES => Entry::Curves(String::from_utf8(data.into())?),
        FRAMES => {
            let frame: StampedFrame = serde_json::from_slice(data)?;
            ensure!((0.0..LONGEST_S).contains(&frame.stamp.time_s), "its time is absurd");
            Entry::Frame(frame, std::mem::take(pictures))
        }
        ANIMALS => Entry::Animal(serde_json::from_slice(data)?),
        STATUS => Entry::Status(serde_json::from_slice(data)?),
        _ if topic == SIDE_BY_SIDE || EYES.contains(&topic) => {
            pictures.truncate(usize::from(topic == EYES[1]));
            pictures.push(message::file_in(data).context("it holds no image")?.into());
            return Ok(None);
        }
        _ => return Ok(None),
    }))
}
