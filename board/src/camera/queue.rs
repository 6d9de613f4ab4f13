//! The V4L2 buffer queue, over `v4l`'s raw calls.
//!
//! `v4l`'s own stream fails for good after one timeout, passes error-flagged frames as sound, lacks the
//! multi-planar interface and can panic when dropped.
#![expect(unsafe_code, reason = "V4L2 is ioctls on C unions, and shared memory")]

use std::{ffi::c_void, io, mem::zeroed, ptr, sync::Arc, time::Duration};

use rustix::{
    event::PollFlags,
    mm::{MapFlags, ProtFlags},
};
use v4l::{
    FourCC,
    buffer::{Flags, Type},
    device::Handle,
    memory::Memory,
    v4l_sys::*,
    v4l2::{self, vidioc},
};

const BUFFERS: u32 = 6;
const MOST_PLANES: usize = 2;

pub struct Granted {
    pub width: u32,
    pub height: u32,
    pub code: FourCC,
    pub stride: u32,
    /// Progressive, and with planes that follow each other exactly when joined.
    pub regular: bool,
}

/// A filled buffer that the driver will not touch until it is given back.
pub struct Buffer {
    index: u32,
    used: [std::ops::Range<usize>; MOST_PLANES],
    /// When it was captured, on [`crate::monotonic_time`]'s clock.
    pub time: Duration,
    /// The driver's count of frames, dropped ones included.
    pub sequence: u32,
    pub damaged: bool,
}

struct Mapping {
    start: *mut c_void,
    length: usize,
}

// SAFETY: the mapping belongs to this value alone.
unsafe impl Send for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `mmap` gave this range, and no slice of it outlives the queue.
        unsafe { v4l2::munmap(self.start, self.length) }.ok();
    }
}

pub struct Queue {
    /// The planes of each buffer.
    mappings: Vec<Vec<Mapping>>,
    handle: Arc<Handle>,
    multi_planar: bool,
}

impl Queue {
    pub fn new(handle: Arc<Handle>, multi_planar: bool) -> Self {
        Self { mappings: Vec::new(), handle, multi_planar }
    }

    fn kind(&self) -> u32 {
        (if self.multi_planar { Type::VideoCaptureMplane } else { Type::VideoCapture }) as u32
    }

    /// # Safety
    /// `T` must be the structure that `request` takes.
    unsafe fn call<T>(&self, request: vidioc::_IOC_TYPE, argument: &mut T) -> io::Result<()> {
        unsafe { v4l2::ioctl(self.handle.fd(), request, ptr::from_mut(argument).cast()) }
    }

    pub fn set_format(&self, width: u32, height: u32, code: FourCC) -> io::Result<Granted> {
        // SAFETY: these are plain C structures, and the kind of queue says which member of the union is in use.
        unsafe {
            let (mut format, pixelformat, field) = (zeroed::<v4l2_format>(), code.into(), v4l2_field_V4L2_FIELD_NONE);
            format.type_ = self.kind();
            if self.multi_planar {
                format.fmt.pix_mp = v4l2_pix_format_mplane { width, height, pixelformat, field, ..zeroed() };
            } else {
                format.fmt.pix = v4l2_pix_format { width, height, pixelformat, field, ..zeroed() };
            }
            self.call(vidioc::VIDIOC_S_FMT, &mut format)?;
            // The two layouts begin with the same four fields.
            let v4l2_pix_format { width, height, pixelformat, field: granted_field, bytesperline, .. } = format.fmt.pix;
            let (planes, [luma, chroma, ..]) = (format.fmt.pix_mp.num_planes, format.fmt.pix_mp.plane_fmt);
            let stride = if self.multi_planar { luma.bytesperline } else { bytesperline };
            let joins =
                !self.multi_planar || planes == 1 || luma.sizeimage == stride * height && chroma.bytesperline == stride;
            Ok(Granted { width, height, code: pixelformat.into(), stride, regular: granted_field <= field && joins })
        }
    }

    pub fn set_frame_rate(&self, per_second: u32) -> io::Result<()> {
        // SAFETY: a plain C structure, whose `capture` member goes with a capture queue.
        unsafe {
            let mut parameters = v4l2_streamparm { type_: self.kind(), ..zeroed() };
            parameters.parm.capture.timeperframe = v4l2_fract { numerator: 1, denominator: per_second };
            self.call(vidioc::VIDIOC_S_PARM, &mut parameters)
        }
    }

    /// One of the three buffer calls. A single-planar answer is given as one plane.
    fn exchange(&self, request: vidioc::_IOC_TYPE, index: u32) -> io::Result<(v4l2_buffer, [v4l2_plane; MOST_PLANES])> {
        // SAFETY: plain C structures; `planes` outlives the call, and the kernel writes at most `length` of them.
        unsafe {
            let mut planes: [v4l2_plane; MOST_PLANES] = zeroed();
            let mut buffer = v4l2_buffer { index, type_: self.kind(), memory: Memory::Mmap as u32, ..zeroed() };
            if self.multi_planar {
                (buffer.m.planes, buffer.length) = (planes.as_mut_ptr(), MOST_PLANES as u32);
            }
            self.call(request, &mut buffer)?;
            if !self.multi_planar {
                (planes[0].bytesused, planes[0].length, planes[0].m.mem_offset) =
                    (buffer.bytesused, buffer.length, buffer.m.offset);
            }
            Ok((buffer, planes))
        }
    }

    pub fn start(&mut self) -> io::Result<()> {
        // SAFETY: a plain C structure for the first call and an integer for the last; the ranges are the driver's own.
        unsafe {
            let mut request =
                v4l2_requestbuffers { count: BUFFERS, type_: self.kind(), memory: Memory::Mmap as u32, ..zeroed() };
            self.call(vidioc::VIDIOC_REQBUFS, &mut request)?;
            for index in 0..request.count {
                let map = |plane: &v4l2_plane| {
                    let (length, access, shared) =
                        (plane.length as usize, ProtFlags::READ.bits() as i32, MapFlags::SHARED.bits() as i32);
                    let start = v4l2::mmap(
                        ptr::null_mut(),
                        length,
                        access,
                        shared,
                        self.handle.fd(),
                        plane.m.mem_offset.into(),
                    )?;
                    Ok(Mapping { start, length })
                };
                let (_, planes) = self.exchange(vidioc::VIDIOC_QUERYBUF, index)?;
                let mapped = planes.iter().filter(|plane| plane.length > 0).map(map).collect::<io::Result<_>>()?;
                self.mappings.push(mapped);
                self.exchange(vidioc::VIDIOC_QBUF, index)?;
            }
            self.call(vidioc::VIDIOC_STREAMON, &mut self.kind())
        }
    }

    pub fn take(&mut self, patience: Duration) -> io::Result<Option<Buffer>> {
        let waited = self.handle.poll(PollFlags::IN.bits() as i16, patience.as_millis() as i32);
        let (buffer, planes) = match waited.and_then(|_| self.exchange(vidioc::VIDIOC_DQBUF, 0)) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                return Ok(None);
            }
            outcome => outcome?,
        };
        let (flags, now) = (Flags::from(buffer.flags), crate::monotonic_time());
        let stamp = Duration::from_secs(buffer.timestamp.tv_sec.max(0) as u64)
            + Duration::from_micros(buffer.timestamp.tv_usec.max(0) as u64);
        // Some drivers stamp by another clock, or not at all. Then the time of arrival is the best there is.
        let trusted = stamp <= now && now - stamp < Duration::from_secs(5);
        Ok(Some(Buffer {
            index: buffer.index,
            used: planes.map(|plane| plane.data_offset as usize..plane.bytesused as usize),
            time: if trusted { stamp } else { now },
            sequence: buffer.sequence,
            damaged: flags.contains(Flags::ERROR),
        }))
    }

    pub fn planes<'a>(&'a self, buffer: &'a Buffer) -> impl Iterator<Item = &'a [u8]> {
        self.mappings.get(buffer.index as usize).into_iter().flatten().zip(&buffer.used).map(|(mapping, used)| {
            // SAFETY: the mapping lives as long as `self`, and the driver leaves it alone while `buffer` is held.
            let whole = unsafe { std::slice::from_raw_parts(mapping.start.cast::<u8>(), mapping.length) };
            whole.get(used.clone()).unwrap_or_default()
        })
    }

    pub fn give_back(&mut self, buffer: Buffer) -> io::Result<()> {
        self.exchange(vidioc::VIDIOC_QBUF, buffer.index).map(drop)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the call takes an integer. It fails if the device has gone, and then there is nothing to stop.
        unsafe { self.call(vidioc::VIDIOC_STREAMOFF, &mut self.kind()) }.ok();
    }
}
