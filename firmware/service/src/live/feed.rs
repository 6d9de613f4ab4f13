//! Frames as a camera gave them, and their way to the pipeline.

use std::{
    sync::{Condvar, Mutex, PoisonError},
    time::Duration,
};

use anyhow::Result;
use trepang_board::camera::PixelFormat;
use trepang_footage::decode::Jpeg;
use trepang_vision::{
    geometry::Size,
    image::{Format, Image, Layout, Picture},
};
use trepang_wire::Faults;

use super::lock;
use crate::config::CameraConfig;

/// A copy of the driver's bytes, so that no slow reader holds a V4L2 buffer.
pub struct RawFrame {
    /// A side-by-side camera fills only the first.
    pub bytes: [Vec<u8>; 2],
    pub strides: [usize; 2],
    /// On the monotonic clock.
    pub time: Duration,
    /// Frames that were captured since the one before and never got this far.
    pub lost_before: u32,
}

impl RawFrame {
    /// With room for any format, so that a growing MJPEG frame never allocates. Untouched pages cost nothing.
    pub fn new(eye: Size) -> Self {
        let bytes = [(); 2].map(|()| Vec::with_capacity(8 * eye.area()));
        Self { bytes, strides: [0; 2], time: Duration::ZERO, lost_before: 0 }
    }
}

pub trait Feed: Send {
    /// Waits a moment for a frame. If there is none it says what is wrong, which may be nothing yet.
    fn next(&mut self, out: &mut RawFrame) -> Result<(), Faults>;
}

/// Holds one frame. A newer one replaces it, and the older is counted as lost.
pub struct Newest {
    /// The frame, and whether it has yet to be taken.
    slot: Mutex<(RawFrame, bool)>,
    arrived: Condvar,
}

impl Newest {
    pub fn new(eye: Size) -> Self {
        Self { slot: Mutex::new((RawFrame::new(eye), false)), arrived: Condvar::new() }
    }

    /// Leaves `frame` with spare memory to fill next.
    pub fn put(&self, frame: &mut RawFrame) {
        let (held, untaken) = &mut *lock(&self.slot);
        std::mem::swap(held, frame);
        if std::mem::replace(untaken, true) {
            held.lost_before = held.lost_before.saturating_add(frame.lost_before).saturating_add(1);
        }
        self.arrived.notify_one();
    }

    /// Gives whether a frame came within `patience`.
    pub fn take(&self, frame: &mut RawFrame, patience: Duration) -> bool {
        let waited = self.arrived.wait_timeout_while(lock(&self.slot), patience, |(_, untaken)| !*untaken);
        let (held, untaken) = &mut *waited.unwrap_or_else(PoisonError::into_inner).0;
        if *untaken {
            std::mem::swap(held, frame);
        }
        std::mem::take(untaken)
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

/// Sees a raw frame as two eyes. Only MJPEG is decoded; the other formats are read where they lie.
pub struct Unpacker {
    format: Option<Format>,
    eye: Size,
    side_by_side: bool,
    jpeg: Jpeg,
    decoded: [Image; 2],
}

impl Unpacker {
    pub fn new(config: &CameraConfig) -> Result<Self> {
        let format = raw_format(config.format);
        let (eye, side_by_side) = (config.eye_size, config.right_device.is_none());
        Ok(Self { format, eye, side_by_side, jpeg: Jpeg::new(true)?, decoded: Default::default() })
    }

    /// `None` if the frame is short, damaged or of another size.
    pub fn eyes<'a>(&'a mut self, raw: &'a RawFrame) -> Option<[Picture<'a>; 2]> {
        let size = Size::new(self.eye.width * if self.side_by_side { 2 } else { 1 }, self.eye.height);
        let mut pictures = self.decoded.iter_mut().zip(&raw.bytes).zip(raw.strides).map(|((image, bytes), stride)| {
            if let Some(format) = self.format {
                return Picture::new(
                    bytes,
                    Layout { size, format, stride: stride.max(Layout::packed(size, format).stride) },
                );
            }
            // A damaged header must not be allowed to claim memory.
            self.jpeg.size(bytes).ok().filter(|found| *found == size)?;
            self.jpeg.decode(bytes, image).ok()?;
            Image::picture(image)
        });
        let first = pictures.next()??;
        if self.side_by_side { first.halves() } else { Some([first, pictures.next()??]) }
    }
}
