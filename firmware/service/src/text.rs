//! Reads users' text files.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Result, ensure};

/// Refuses a file over `most_megabytes` without reading on, so that a video given by mistake costs nothing.
pub fn read(path: &Path, most_megabytes: u64) -> Result<String> {
    let (mut bytes, limit) = (Vec::new(), most_megabytes << 20);
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than the limit of {most_megabytes} MB");
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
