//! Frames as a camera gave them, and how they become pictures.

use std::time::Duration;

use anyhow::Result;
use trepang_board::camera::PixelFormat;
use trepang_footage::{decode::Jpeg, source::StereoImage};
use trepang_vision::{
    geometry::Size,
    image::{Format, Layout},
};
use trepang_wire::Faults;

use crate::config::CameraConfig;

/// A copy of the driver's bytes, so that no slow reader holds a V4L2 buffer.
pub struct RawFrame {
    /// A side-by-side camera fills only the first.
    pub bytes: [Vec<u8>; 2],
    pub strides: [usize; 2],
    /// Stored footage gives this in place of the bytes.
    pub decoded: Option<StereoImage>,
    /// On the monotonic clock.
    pub time: Duration,
    /// Frames that were captured since the one before and never got this far.
    pub lost_before: u32,
}

impl RawFrame {
    pub fn new(eye: Size) -> Self {
        let bytes = [(); 2].map(|()| Vec::with_capacity(StereoImage::most_bytes(eye)));
        Self { bytes, strides: [0; 2], decoded: None, time: Duration::ZERO, lost_before: 0 }
    }
}

pub trait Feed: Send {
    /// Waits a moment for a frame. If there is none it says what is wrong, which may be nothing yet.
    fn next(&mut self, out: &mut RawFrame) -> Result<(), Faults>;

    /// The frames a second of stored footage. `None` for a camera.
    fn stored_rate(&self) -> Option<f64> {
        None
    }

    fn has_ended(&self) -> bool {
        false
    }
}

/// `None` for a format that must be decoded.
pub fn raw_format(format: PixelFormat) -> Option<Format> {
    match format {
        PixelFormat::Yuyv => Some(Format::Yuyv),
        PixelFormat::Uyvy => Some(Format::Uyvy),
        PixelFormat::Nv12 => Some(Format::Nv12),
        PixelFormat::Grey => Some(Format::Grey),
        PixelFormat::Mjpeg => None,
    }
}

/// Makes a stereo image of a raw frame. Only MJPEG is decoded; the other formats are read where they lie.
pub struct Unpacker {
    format: Option<Format>,
    /// Of what one device sends.
    size: Size,
    side_by_side: bool,
    jpeg: Jpeg,
}

impl Unpacker {
    pub fn new(config: &CameraConfig) -> Result<Self> {
        let side_by_side = config.right_device.is_none();
        let eye = config.eye_size;
        let size = if side_by_side { Size::new(2 * eye.width, eye.height) } else { eye };
        Ok(Self { format: raw_format(config.format), size, side_by_side, jpeg: Jpeg::new(true)? })
    }

    /// The two exchange their memory, so no pixel is copied. `None` if the frame is short, damaged or of another size.
    pub fn unpack(&mut self, raw: &mut RawFrame, out: &mut StereoImage) -> Option<()> {
        if let Some(decoded) = &mut raw.decoded {
            std::mem::swap(decoded, out);
            return Some(());
        }
        out.side_by_side = self.side_by_side;
        for device in 0..out.images_in_use() {
            let (bytes, image) = (&mut raw.bytes[device], &mut out.images[device]);
            match self.format {
                Some(format) => {
                    let packed = Layout::packed(self.size, format);
                    image.exchange(bytes, Layout { stride: packed.stride.max(raw.strides[device]), ..packed });
                }
                None => {
                    // A damaged header must not be allowed to claim memory.
                    self.jpeg.size(bytes).ok().filter(|found| *found == self.size)?;
                    self.jpeg.decode(bytes, image).ok()?;
                    std::mem::swap(bytes, &mut out.jpegs[device]);
                }
            }
            let picture = image.picture()?;
            if self.side_by_side {
                picture.halves()?;
            }
        }
        Some(())
    }
}
