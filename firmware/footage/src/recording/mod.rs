//! Dives as MCAP files. `docs/recording.md` states the format.

mod message;
mod pictures;
mod reader;
mod settings;
mod source;
mod writer;

use std::path::Path;

pub use pictures::{Compression, lossless};
pub use reader::{Entry, Reader};
pub use settings::{Identity, Models, Settings};
pub use source::{Contents, Recording, open_any};
pub use writer::Writer;

/// Raised only for a change that an earlier release would misread. Every release reads all earlier formats.
pub const FORMAT: u32 = 1;

const SETTINGS: &str = "/settings";
const CURVES: &str = "/curves";
const FRAMES: &str = "/frames";
const ANIMALS: &str = "/animals";
const STATUS: &str = "/status";
const EYES: [&str; 2] = ["/camera/left", "/camera/right"];
const SIDE_BY_SIDE: &str = "/camera/both";

pub fn is_at(path: &Path) -> bool {
    crate::folder::has_ending(path, &["mcap"])
}
