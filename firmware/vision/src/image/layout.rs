//! How pixels lie in memory.

use crate::geometry::Size;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Grey,
    Rgb,
    /// Three full-range YCbCr planes as in a JPEG, each chroma sample covering this many pixels.
    Planar(Size),
    /// The last three are video-range YCbCr, as cameras send it.
    Yuyv,
    Uyvy,
    Nv12,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub size: Size,
    pub format: Format,
    /// Bytes from one row of the first plane to the next.
    pub stride: usize,
}

impl Layout {
    /// Rows with no more padding than the format needs.
    pub fn packed(size: Size, format: Format) -> Self {
        let stride = match format {
            Format::Grey => size.width,
            Format::Rgb => 3 * size.width,
            Format::Yuyv | Format::Uyvy => 2 * size.width.next_multiple_of(2),
            Format::Nv12 => size.width.next_multiple_of(2),
            Format::Planar(cell) => size.width.next_multiple_of(cell.width),
        };
        Self { size, format, stride }
    }

    pub fn bytes(&self) -> usize {
        match self.format {
            Format::Planar(cell) => {
                let luma = self.stride * self.size.height.next_multiple_of(cell.height);
                luma + 2 * (luma / cell.area())
            }
            Format::Nv12 => self.stride * (self.size.height + self.size.height.div_ceil(2)),
            _ => self.stride * self.size.height,
        }
    }
}
