//! A replay's sinks. They keep to the frames' own time and drop nothing, so the loop may have to wait for them.

mod background;
mod recording;
mod serial;
mod status;
mod view;

pub use background::Background;
pub use recording::{RecordingSink, SharedLosses, stamped_frame};
pub use serial::SerialSink;
pub use view::ViewSink;
