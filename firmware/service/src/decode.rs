//! Decodes image files into reused memory.

use std::{
    fs::File,
    io::{Cursor, Read},
    path::Path,
};

use anyhow::{Result, ensure};
use image::{ImageDecoder, ImageReader};
use trepang_vision::{
    geometry::Size,
    image::{Format, Image, Layout},
};
use turbojpeg::{Colorspace, Decompressor, PixelFormat, Subsamp};

/// Two 8K eyes side by side fit within this.
const MOST_PIXELS: usize = 80_000_000;
const LARGEST_FILE: u64 = 512 << 20;
const JPEG_START: &[u8] = &[0xff, 0xd8];

pub struct ImageReading {
    jpeg: Jpeg,
    file: Vec<u8>,
}

impl ImageReading {
    pub fn new(keep_planes: bool) -> Result<Self> {
        Ok(Self { jpeg: Jpeg::new(keep_planes)?, file: Vec::with_capacity(4 << 20) })
    }

    /// A JPEG allocates nothing once the buffers have grown.
    pub fn read(&mut self, path: &Path, out: &mut Image) -> Result<()> {
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= LARGEST_FILE, "it is larger than the limit of {} MB", LARGEST_FILE >> 20);
        self.file.clear();
        file.take(LARGEST_FILE).read_to_end(&mut self.file)?;
        if self.file.starts_with(JPEG_START) {
            return self.jpeg.decode(&self.file, out);
        }
        let decoder = ImageReader::new(Cursor::new(&self.file)).with_guessed_format()?.into_decoder()?;
        let (width, height) = decoder.dimensions();
        let size = checked_size(width as usize, height as usize)?;
        let decoded = image::DynamicImage::from_decoder(decoder)?;
        out.reshape(Layout::packed(size, Format::Rgb)).copy_from_slice(&decoded.into_rgb8());
        Ok(())
    }
}

fn checked_size(width: usize, height: usize) -> Result<Size> {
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
