//! The records that commands print, and their labels on pictures.

use trepang_desk::overlay::Mark;
use trepang_engine::report::Sighting;
pub use trepang_footage::records::*;

/// How a sighting is drawn on an overlay.
pub fn mark(sighting: &Sighting) -> Mark {
    let label = format!("#{} {}", sighting.track, Lengths::new(sighting.view.ok(), sighting.flags()));
    Mark {
        bounds: sighting.bounds,
        trunk: sighting.trunk,
        cover: sighting.cover,
        label,
        doubtful: sighting.view.is_err(),
    }
}
