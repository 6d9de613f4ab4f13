//! Standard output: JSON Lines for programs, or plain lines for people.

use std::{
    fmt::{self, Display},
    io::{self, IsTerminal, Write},
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use anyhow::{Context, Result};
use serde::Serialize;
use trepang_footage::safekeeping::OutputFolder;

use crate::terminal;

static HAS_OTHER_OUTPUTS: AtomicBool = AtomicBool::new(false);

/// Whatever was reading standard output has closed it.
#[derive(Debug)]
pub struct ReaderLeft;

impl Display for ReaderLeft {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("standard output was closed")
    }
}

/// A command with files to finish goes on when a reader such as `head` leaves. Any other ends there.
pub fn outlive_reader_if(has_other_outputs: bool) {
    HAS_OTHER_OUTPUTS.store(has_other_outputs, Relaxed);
}

pub fn line(text: impl Display) -> Result<()> {
    let write = || writeln!(io::stdout(), "{text}");
    match if io::stdout().is_terminal() { terminal::above_bars(write) } else { write() } {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            if HAS_OTHER_OUTPUTS.load(Relaxed) {
                Ok(())
            } else {
                Err(error).context(ReaderLeft)
            }
        }
        outcome => outcome.context("cannot write the results"),
    }
}

pub fn json(record: &impl Serialize) -> Result<()> {
    line(serde_json::to_string(record)?)
}

pub fn record(as_json: bool, record: &(impl Serialize + Display)) -> Result<()> {
    if as_json { json(record) } else { line(record) }
}

/// Creates the folder too. Another file of that name is kept, in `earlier-N` beside it.
pub fn file(path: &Path, text: &str) -> Result<()> {
    let (folder, name) =
        path.parent().zip(path.file_name()).with_context(|| format!("{} names no file", path.display()))?;
    OutputFolder::at(folder).save(name, text.as_bytes())
}
