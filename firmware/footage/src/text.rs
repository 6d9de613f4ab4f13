//! Reads users' text files.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

/// Refuses a file over `most_megabytes` without reading on, so that a video given by mistake costs nothing.
pub fn read(path: &Path, most_megabytes: u64) -> Result<String> {
    let (mut bytes, limit) = (Vec::new(), most_megabytes << 20);
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than the limit of {most_megabytes} MB");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A number in JSON, which some exporters put in quotes.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub struct Number(pub f64);

impl TryFrom<Value> for Number {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let number = number.filter(|number| number.is_finite());
        number.map(Self).ok_or_else(|| format!("{:.40} is not a number", value.to_string()))
    }
}
