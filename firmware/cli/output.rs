//! Standard output: JSON Lines for programs, or plain lines for people.

use std::{
    fmt::{self, Display},
    fs,
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::terminal;

/// Whatever was reading standard output has closed it.
#[derive(Debug)]
pub struct ReaderLeft;

impl Display for ReaderLeft {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("standard output was closed")
    }
}

pub fn line(text: impl Display) -> Result<()> {
    let write = || writeln!(io::stdout(), "{text}");
    match if io::stdout().is_terminal() { terminal::above_bars(write) } else { write() } {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(error).context(ReaderLeft),
        outcome => outcome.context("cannot write the results"),
    }
}

pub fn json(record: &impl Serialize) -> Result<()> {
    line(serde_json::to_string(record)?)
}

pub fn record(as_json: bool, record: &(impl Serialize + Display)) -> Result<()> {
    if as_json { json(record) } else { line(record) }
}

/// Creates the folder too.
pub fn file(path: &Path, text: &str) -> Result<()> {
    let write = || path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    write().with_context(|| format!("cannot write {}", path.display()))
}
