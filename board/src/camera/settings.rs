//! What a camera is asked for.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PixelFormat {
    #[default]
    #[serde(alias = "YUYV")]
    Yuyv,
    #[serde(alias = "UYVY")]
    Uyvy,
    #[serde(alias = "NV12")]
    Nv12,
    #[serde(alias = "GREY")]
    Grey,
    #[serde(alias = "MJPEG")]
    Mjpeg,
}

impl PixelFormat {
    /// The codes under which drivers offer it, the usual one first.
    pub(super) fn codes(self) -> &'static [&'static [u8; 4]] {
        match self {
            Self::Yuyv => &[b"YUYV"],
            Self::Uyvy => &[b"UYVY"],
            Self::Nv12 => &[b"NV12", b"NM12"],
            Self::Grey => &[b"GREY"],
            Self::Mjpeg => &[b"MJPG", b"JPEG"],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub width: u32,
    pub height: u32,
    pub format: PixelFormat,
    pub frames_per_second: u32,
    /// `None` leaves the camera's own choice.
    pub exposure_us: Option<u32>,
    pub gain: Option<u32>,
}
