//! What is stored: folders of frames, videos and calibration files.

pub mod calibration;
pub mod clock;
pub mod decode;
pub mod folder;
pub mod source;
pub mod stamp;
pub mod text;
pub mod video;
