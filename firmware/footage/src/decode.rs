//! Decodes image files into reused memory.

use std::{
    fs::File,
    io::{Cursor, Read},
    path::Path,
};

use anyhow::{Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageReader};
use trepang_vision::{
    geometry::Size,
    image::{Format, Image, Layout},
};
use turbojpeg::{Colorspace, Decompressor, PixelFormat, Subsamp};

/// Two 8K eyes side by side fit within this.
pub const MOST_PIXELS: usize = 80_000_000;
const LARGEST_FILE: u64 = 512 << 20;
pub const JPEG_START: &[u8] = &[0xff, 0xd8];

pub struct ImageReading {
    jpeg: Jpeg,
    file: Vec<u8>,
    /// The highest 16-bit value so far, in either eye.
    brightest: u16,
}

impl ImageReading {
    pub fn new(keep_planes: bool) -> Result<Self> {
        Ok(Self { jpeg: Jpeg::new(keep_planes)?, file: Vec::with_capacity(4 << 20), brightest: 0 })
    }

    /// A JPEG allocates nothing once the buffers have grown.
    pub fn read(&mut self, path: &Path, out: &mut Image) -> Result<()> {
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= LARGEST_FILE, "it is larger than the limit of {} MB", LARGEST_FILE >> 20);
        self.file.clear();
        file.take(LARGEST_FILE).read_to_end(&mut self.file)?;
        let file = std::mem::take(&mut self.file);
        let outcome = self.decode(&file, out);
        self.file = file;
        outcome
    }

    /// The bytes of the file that was last read.
    pub fn file(&self) -> &[u8] {
        &self.file
    }

    pub fn decode(&mut self, file: &[u8], out: &mut Image) -> Result<()> {
        if file.starts_with(JPEG_START) {
            return self.jpeg.decode(file, out);
        }
        let decoder = ImageReader::new(Cursor::new(file)).with_guessed_format()?.into_decoder()?;
        let (width, height) = decoder.dimensions();
        let size = checked_size(width as usize, height as usize)?;
        let (decoded, pixels) = (DynamicImage::from_decoder(decoder)?, out.reshape(Layout::packed(size, Format::Rgb)));
        if decoded.color().bytes_per_pixel() == 2 * decoded.color().channel_count() {
            self.narrow(&decoded.into_rgb16(), pixels);
        } else {
            pixels.copy_from_slice(&decoded.into_rgb8());
        }
        Ok(())
    }

    /// Machine-vision cameras put 10, 12 or 14 bits at the low end of 16, where the top 8 would be nearly black.
    fn narrow(&mut self, wide: &[u16], out: &mut [u8]) {
        self.brightest = wide.iter().copied().fold(self.brightest, u16::max);
        let bits = (u16::BITS - self.brightest.leading_zeros()).next_multiple_of(2).max(10);
        for (narrow, wide) in out.iter_mut().zip(wide) {
            *narrow = (wide >> (bits - 8)) as u8;
        }
    }
}

pub fn checked_size(width: usize, height: usize) -> Result<Size> {
    let size = Size::new(width, height);
    ensure!(
        (1..=MOST_PIXELS).contains(&size.area()),
        "{size} is outside the limit of {} megapixels",
        MOST_PIXELS / 1_000_000
    );
    Ok(size)
}

pub struct Jpeg {
    decompressor: Decompressor,
    /// Leave a picture in its own planes. That is faster, and within rounding of other programs' RGB.
    keep_planes: bool,
}

impl Jpeg {
    pub fn new(keep_planes: bool) -> Result<Self> {
        let mut decompressor = Decompressor::new()?;
        decompressor.set_scan_limit(100)?;
        Ok(Self { decompressor, keep_planes })
    }

    pub fn size(&mut self, bytes: &[u8]) -> Result<Size> {
        let header = self.decompressor.read_header(bytes)?;
        checked_size(header.width, header.height)
    }

    /// A truncated or damaged JPEG is an error, not a partly grey picture.
    pub fn decode(&mut self, bytes: &[u8], out: &mut Image) -> Result<()> {
        let header = self.decompressor.read_header(bytes)?;
        let size @ Size { width, height } = checked_size(header.width, header.height)?;
        if self.keep_planes && header.colorspace == Colorspace::YCbCr && header.subsamp != Subsamp::Unknown {
            let cell = Size::new(header.subsamp.width(), header.subsamp.height());
            let pixels = out.reshape(Layout::packed(size, Format::Planar(cell)));
            self.decompressor.decompress_to_yuv(
                bytes,
                turbojpeg::YuvImage { pixels, width, height, align: 1, subsamp: header.subsamp },
            )?;
        } else {
            let pixels = out.reshape(Layout::packed(size, Format::Rgb));
            self.decompressor.decompress(
                bytes,
                turbojpeg::Image { pixels, width, height, pitch: 3 * width, format: PixelFormat::RGB },
            )?;
        }
        Ok(())
    }
}
