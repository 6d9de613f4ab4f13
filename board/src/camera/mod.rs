//! V4L2 capture with mmap buffers and the kernel's timestamps.

mod controls;
mod queue;
mod settings;

use std::{io, path::Path, time::Duration};

pub use queue::Buffer;
use queue::Queue;
pub use settings::{PixelFormat, Settings};
use v4l::{Device, FourCC, capability::Flags};

/// A device that is streaming. Dropping it stops the stream.
pub struct Camera {
    queue: Queue,
    /// Bytes from one row to the next, padding included.
    pub stride: usize,
    /// Settings that the driver did not take, none of which stops it measuring.
    pub complaints: Vec<String>,
}

impl Camera {
    /// Fails with `Unsupported` if the device is there but will not give what was asked.
    pub fn open(path: &Path, settings: &Settings) -> io::Result<Self> {
        let device = Device::with_path(path)?;
        let abilities = device.query_caps()?.capabilities;
        let multi_planar = abilities.contains(Flags::VIDEO_CAPTURE_MPLANE);
        if !(multi_planar || abilities.contains(Flags::VIDEO_CAPTURE)) || !abilities.contains(Flags::STREAMING) {
            return Err(refusal("it does not capture video; a USB camera's second node carries only metadata".into()));
        }
        let mut queue = Queue::new(device.handle(), multi_planar);
        let stride = negotiate(&queue, settings)?;
        let rate = queue
            .set_frame_rate(settings.frames_per_second)
            .err()
            .map(|error| format!("the frame rate was not set: {error}"));
        let complaints = rate.into_iter().chain(controls::apply(&device, settings)).collect();
        queue.start().map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => {
                refusal("the USB bus lacks bandwidth: use another port, MJPEG or a lower rate".into())
            }
            _ => refusal(format!("it will not stream: {error}")),
        })?;
        Ok(Self { queue, stride, complaints })
    }

    /// The next filled buffer, or `None` if there is none within `patience`. It must be given back.
    pub fn take(&mut self, patience: Duration) -> io::Result<Option<Buffer>> {
        self.queue.take(patience)
    }

    /// Replaces `out` with the buffer's planes, one after another.
    pub fn copy(&self, buffer: &Buffer, out: &mut Vec<u8>) {
        out.clear();
        self.queue.planes(buffer).for_each(|plane| out.extend_from_slice(plane));
    }

    pub fn give_back(&mut self, buffer: Buffer) -> io::Result<()> {
        self.queue.give_back(buffer)
    }
}

fn refusal(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, reason)
}

/// Drivers grant the nearest format that they have, without an error. Gives the stride.
fn negotiate(queue: &Queue, wanted: &Settings) -> io::Result<usize> {
    let mut offered = String::new();
    for code in wanted.format.codes().iter().map(|code| FourCC::new(code)) {
        let granted = queue
            .set_format(wanted.width, wanted.height, code)
            .map_err(|error| refusal(format!("its format cannot be set: {error}")))?;
        if (granted.width, granted.height, granted.code) == (wanted.width, wanted.height, code) && granted.regular {
            return Ok(granted.stride as usize);
        }
        if offered.is_empty() {
            let irregular = if granted.regular { "" } else { ", interlaced or with uneven planes" };
            offered = format!(
                "{}x{} {}{irregular}",
                granted.width,
                granted.height,
                String::from_utf8_lossy(&granted.code.repr)
            );
        }
    }
    Err(refusal(format!("asked for {}x{} {:?}, it offered {offered}", wanted.width, wanted.height, wanted.format)))
}
