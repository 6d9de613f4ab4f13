//! What is stored: folders of frames, videos, recordings and calibration files.

pub mod calibration;
pub mod clock;
pub mod curves;
pub mod decode;
pub mod folder;
pub mod recording;
pub mod records;
pub mod safekeeping;
pub mod source;
pub mod stamp;
pub mod text;
pub mod video;
