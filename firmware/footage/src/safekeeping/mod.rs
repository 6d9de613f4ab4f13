//! The one rule for all that a command writes: nothing that a person made or measured is destroyed.
//!
//! | What is in the way | Then |
//! |---|---|
//! | A file with the very bytes to be written | It stays |
//! | Any other file in an output folder | It moves to `earlier-N` beside it: [`OutputFolder::save`] |
//! | A file that follows wholly from others that stay | It is replaced: [`OutputFolder::replace`] |
//! | A recording, or the frames of a simulated dive | The command is refused: [`ensure_unused`], [`ensure_empty`] |
//! | A file that stands in for a serial port | It is refused unless it holds packets: the service's `link::packets` |

mod folder;

use std::path::Path;

use anyhow::{Result, ensure};
pub use folder::OutputFolder;

/// Unlike `Path::exists`, this sees a link that leads nowhere.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn ensure_unused(path: &Path) -> Result<()> {
    ensure!(!is_taken(path), "{} exists, and is never replaced: choose another name", path.display());
    Ok(())
}

pub fn ensure_empty(folder: &Path) -> Result<()> {
    let has_files = folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    ensure!(!has_files, "{} is not empty", folder.display());
    Ok(())
}
