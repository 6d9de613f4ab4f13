//! Views of pixels in the layout that a camera or decoder left them in, so that nothing is converted whole.

mod colours;
mod layout;
mod snapshot;

use colours::Colours;
pub use layout::{Format, Layout};
pub use snapshot::Snapshot;

use crate::{
    geometry::{Pixel, Size},
    simd::{LANES, Lanes, lanes},
};

pub(crate) const FRACTION_BITS: u32 = 14;

/// Owned pixels, whose memory is reused from frame to frame.
#[derive(Clone, Debug, Default)]
pub struct Image {
    layout: Layout,
    bytes: Vec<u8>,
}

impl Image {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// Takes `bytes` as its pixels, and leaves its old memory in their place.
    pub fn exchange(&mut self, bytes: &mut Vec<u8>, layout: Layout) {
        self.layout = layout;
        std::mem::swap(&mut self.bytes, bytes);
    }

    /// Allocates only to grow.
    pub fn copy_from(&mut self, other: &Self) {
        self.layout = other.layout;
        self.bytes.clone_from(&other.bytes);
    }

    /// Takes on a layout and gives its bytes to fill. Allocates only to grow.
    pub fn reshape(&mut self, layout: Layout) -> &mut [u8] {
        self.layout = layout;
        self.bytes.resize(layout.bytes(), 0);
        &mut self.bytes
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `None` while the image is empty.
    pub fn picture(&self) -> Option<Picture<'_>> {
        Picture::new(&self.bytes, self.layout)
    }
}

/// One channel of a picture. It is never empty.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    bytes: &'a [u8],
    stride: usize,
    /// Bytes from one sample to the next.
    pub step: usize,
    /// In samples.
    pub size: Size,
    /// The pixels that one sample covers.
    pub cell: Size,
}

impl<'a> Plane<'a> {
    /// From the row's first sample to its last.
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.bytes[y * self.stride..][..(self.size.width - 1) * self.step + 1]
    }

    pub fn at(&self, x: usize, y: usize) -> f32 {
        f32::from(self.bytes[y * self.stride + x * self.step])
    }

    /// With the edges carried outwards.
    fn bilinear(&self, x: f32, y: f32) -> f32 {
        let ((left, right, across), (top, bottom, down)) = (taps(x, self.size.width), taps(y, self.size.height));
        let along = |y| mix(self.at(left, y), self.at(right, y), across);
        mix(along(top), along(bottom), down)
    }

    /// The same for a vector of positions with [`FRACTION_BITS`], in a brightness plane.
    #[inline(always)]
    pub(crate) fn sample(&self, xs: Lanes<i32>, ys: Lanes<i32>) -> Lanes {
        let Some(last_word) = self.bytes.len().checked_sub(4) else { return [0.0; LANES] };
        let within = |positions: Lanes<i32>, count: usize| {
            let last = ((count as i32 - 1) << FRACTION_BITS) - 1;
            lanes(|lane| positions[lane].min(last).max(0) as u32)
        };
        let (xs, ys) = (within(xs, self.size.width), within(ys, self.size.height));
        let share = |position: u32| (position % (1 << FRACTION_BITS)) as i32 as f32 / (1 << FRACTION_BITS) as f32;
        let (stride, step) = (self.stride as u32, self.step as u32);
        let mut rows = [[0.0; LANES]; 2];
        for (row, down) in rows.iter_mut().zip([0, stride]) {
            // One four-byte load holds both neighbours.
            let starts = lanes(|lane| (ys[lane] >> FRACTION_BITS) * stride + (xs[lane] >> FRACTION_BITS) * step + down);
            let safe = lanes(|lane| starts[lane].min(last_word as u32));
            let word = |start: usize| self.bytes.get(start..start + 4)?.first_chunk().copied().map(u32::from_le_bytes);
            let words = lanes(|lane| word((safe[lane] as usize).min(last_word)).unwrap_or_default());
            *row = lanes(|lane| {
                let word = words[lane].wrapping_shr(8 * (starts[lane] - safe[lane]));
                let byte = |index: u32| (word.wrapping_shr(8 * index) & 0xff) as i32 as f32;
                mix(byte(0), byte(step), share(xs[lane]))
            });
        }
        lanes(|lane| mix(rows[0][lane], rows[1][lane], share(ys[lane])))
    }

    /// Brings the box around these fixed-point positions into the cache.
    ///
    /// A fresh frame is in main memory. These loads wait for it together, where sampling would wait for each in turn.
    pub(crate) fn fetch(&self, positions: &[[i32; 2]]) {
        const CACHE_LINE: usize = 64;
        let span = |axis: usize, count: usize| {
            let pixels = positions.iter().map(|at| ((at[axis] >> FRACTION_BITS).max(0) as usize).min(count - 1));
            (pixels.clone().min().unwrap_or_default(), pixels.max().unwrap_or_default())
        };
        let ((left, right), (top, bottom)) = (span(0, self.size.width), span(1, self.size.height));
        let mut touched = 0;
        for column in (left * self.step..=right * self.step).step_by(CACHE_LINE).chain([right * self.step]) {
            for y in top..=bottom {
                touched ^= self.bytes[y * self.stride + column];
            }
        }
        std::hint::black_box(touched);
    }

    /// The part with this top left pixel and this size in pixels.
    fn part(&self, [left, top]: [usize; 2], pixels: Size) -> Self {
        let size = Size::new(pixels.width.div_ceil(self.cell.width), pixels.height.div_ceil(self.cell.height));
        let start = top / self.cell.height * self.stride + left / self.cell.width * self.step;
        Self { bytes: &self.bytes[start..], size, ..*self }
    }
}

/// The two samples on either side of `position`, and the second one's share.
#[inline]
pub(crate) fn taps(position: f32, count: usize) -> (usize, usize, f32) {
    let position = position.max(0.0).min((count - 1) as f32);
    let first = position as u32;
    (first as usize, (first as usize + 1).min(count - 1), position - first as f32)
}

#[inline(always)]
pub(crate) fn mix(first: f32, second: f32, share: f32) -> f32 {
    first + (second - first) * share
}

#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub planes: [Plane<'a>; 3],
    format: Format,
}

impl<'a> Picture<'a> {
    /// `None` if the layout is empty or `bytes` does not fill it.
    pub fn new(bytes: &'a [u8], layout: Layout) -> Option<Self> {
        let Layout { size, format, stride } = layout;
        if size.area() == 0 || stride < Layout::packed(size, format).stride || bytes.len() < layout.bytes() {
            return None;
        }
        let plane = |start: usize, step, stride, cell: Size| {
            let size = Size::new(size.width.div_ceil(cell.width), size.height.div_ceil(cell.height));
            Plane { bytes: &bytes[start..], stride, step, size, cell }
        };
        let full = |start, step| plane(start, step, stride, Size::new(1, 1));
        let pair = Size::new(2, 1);
        let planes = match format {
            Format::Grey => [full(0, 1); 3],
            Format::Rgb => [full(0, 3), full(1, 3), full(2, 3)],
            Format::Yuyv => [full(0, 2), plane(1, 4, stride, pair), plane(3, 4, stride, pair)],
            Format::Uyvy => [full(1, 2), plane(0, 4, stride, pair), plane(2, 4, stride, pair)],
            Format::Nv12 => {
                let chroma = |offset| plane(stride * size.height + offset, 2, stride, Size::new(2, 2));
                [full(0, 1), chroma(0), chroma(1)]
            }
            Format::Planar(cell) => {
                let luma = stride * size.height.next_multiple_of(cell.height);
                let chroma = |start| plane(start, 1, stride / cell.width, cell);
                [full(0, 1), chroma(luma), chroma(luma + luma / cell.area())]
            }
        };
        Some(Self { planes, format })
    }

    pub fn size(&self) -> Size {
        self.planes[0].size
    }

    /// The plane that stereo matches on. Under water, green carries the detail.
    pub fn brightness(&self) -> Plane<'a> {
        self.planes[usize::from(self.format == Format::Rgb)]
    }

    /// The left and right eyes of a side-by-side picture, if its width is even.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let half = self.size().width / 2;
        let eye = |left| self.part([left, 0], Size::new(half, self.size().height));
        self.size().width.is_multiple_of(2).then(|| [eye(0), eye(half)])
    }

    /// A part around `centre`. It slides to stay within the picture, and shrinks only if the picture is smaller.
    pub fn window(&self, centre: Pixel, size: Size) -> Self {
        let (whole, chroma) = (self.size(), self.planes[1].cell);
        let size = Size::new(size.width.clamp(1, whole.width), size.height.clamp(1, whole.height));
        // It starts on a whole chroma sample, so that colour stays in place.
        let start = |centre: f64, side: usize, whole: usize, cell: usize| {
            let first = (centre + 0.5 - side as f64 / 2.0).round() as usize;
            first.min(whole - side) / cell * cell
        };
        let left = start(centre.x, size.width, whole.width, chroma.width);
        let top = start(centre.y, size.height, whole.height, chroma.height);
        self.part([left, top], size)
    }

    fn part(&self, corner: [usize; 2], size: Size) -> Self {
        Self { planes: self.planes.map(|plane| plane.part(corner, size)), ..*self }
    }

    pub(crate) fn colours(&self) -> Colours {
        Colours::of(self.format)
    }

    /// One pixel's colour, bilinear, for people to look at.
    pub fn rgb_at(&self, at: Pixel) -> [u8; 3] {
        let samples = self.planes.map(|plane| {
            let within = |at: f64, cell: usize| ((at + 0.5) / cell as f64 - 0.5) as f32;
            plane.bilinear(within(at.x, plane.cell.width), within(at.y, plane.cell.height))
        });
        self.colours().to_rgb(samples).map(|channel| (channel + 0.5) as u8)
    }

    /// Converts the whole picture, for people to look at.
    pub fn copy_as_rgb(&self, out: &mut Image) {
        let (width, colours) = (self.size().width, self.colours());
        let rows = out.reshape(Layout::packed(self.size(), Format::Rgb)).chunks_exact_mut(3 * width);
        for (y, row) in rows.enumerate() {
            let sources =
                self.planes.map(|plane| (plane.row(y / plane.cell.height), plane.step, plane.cell.width.ilog2()));
            for (x, pixel) in row.as_chunks_mut().0.iter_mut().enumerate() {
                let samples = sources.map(|(row, step, shift)| f32::from(row[(x >> shift) * step]));
                *pixel = colours.to_rgb(samples).map(|channel| (channel + 0.5) as u8);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::widest;

    #[test]
    fn a_vector_of_samples_agrees_with_one_at_a_time_in_a_picture_and_in_its_copy() {
        let (mut rng, size) = (fastrand::Rng::with_seed(3), Size::new(12, 6));
        for format in [Format::Grey, Format::Rgb, Format::Yuyv, Format::Uyvy, Format::Nv12] {
            let layout = Layout::packed(size, format);
            let bytes: Vec<u8> = (0..layout.bytes()).map(|_| rng.u8(..)).collect();
            let (eye, mut copy) =
                (Picture::new(&bytes, layout).unwrap().halves().unwrap()[1], Snapshot::with_room_for(size));
            copy.copy(&eye);
            for plane in [eye, copy.picture().unwrap()].repeat(50).iter().map(Picture::brightness) {
                let [xs, ys] = [(); 2].map(|()| lanes(|_| rng.i32(-2 << FRACTION_BITS..8 << FRACTION_BITS)));
                for (lane, found) in widest!(plane.sample(xs, ys)).into_iter().enumerate() {
                    let [x, y] = [xs, ys].map(|fixed| fixed[lane] as f32 / (1 << FRACTION_BITS) as f32);
                    assert!((found - eye.brightness().bilinear(x, y)).abs() < 0.05, "{format:?} at {x}, {y}");
                }
            }
        }
    }
}
