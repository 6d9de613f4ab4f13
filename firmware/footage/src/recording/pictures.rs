//! Turns frames into the image files that a recording holds.

use std::borrow::Cow;

use anyhow::Result;
use image::{
    ExtendedColorType, ImageEncoder,
    codecs::png::{CompressionType, FilterType, PngEncoder},
};
use trepang_vision::{
    geometry::Size,
    image::{Format, Picture},
};
use turbojpeg::{Compressor, Subsamp, YuvImage};

use crate::source::StereoImage;

/// Files that decode to the very pixels of a replayed frame: its own JPEGs, or else PNGs.
pub fn lossless(frame: &StereoImage) -> Result<Vec<Cow<'_, [u8]>>> {
    let images = frame.images.iter().zip(&frame.jpegs).take(frame.images_in_use());
    let files = images.map(|(image, jpeg)| {
        if !jpeg.is_empty() {
            return Ok(jpeg.into());
        }
        // Whatever was not a JPEG was decoded to RGB.
        let (mut png, Size { width, height }) = (Vec::new(), image.layout().size);
        let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Paeth);
        encoder.write_image(image.bytes(), width as u32, height as u32, ExtendedColorType::Rgb8)?;
        Ok(png.into())
    });
    files.collect()
}

/// Makes JPEGs of a camera's uncompressed frames, with no detour through RGB.
pub struct Compression {
    compressor: Compressor,
    subsamp: Subsamp,
    /// For each plane, from the camera's range to JPEG's.
    levels: Vec<[u8; 256]>,
    planes: Vec<u8>,
}

impl Compression {
    pub fn new(format: Format, quality: u32) -> Result<Self> {
        let stretch = |from: f32, to: f32, span: f32| {
            std::array::from_fn(|level| ((level as f32 - from) * 255.0 / span + to).round() as u8)
        };
        let video = vec![stretch(16.0, 0.0, 219.0), stretch(128.0, 128.0, 224.0), stretch(128.0, 128.0, 224.0)];
        let (subsamp, levels) = match format {
            Format::Grey => (Subsamp::Gray, vec![stretch(0.0, 0.0, 255.0)]),
            Format::Nv12 => (Subsamp::Sub2x2, video),
            _ => (Subsamp::Sub2x1, video),
        };
        let mut compressor = Compressor::new()?;
        compressor.set_quality(quality as i32)?;
        Ok(Self { compressor, subsamp, levels, planes: Vec::new() })
    }

    /// A frame that came from files or from a video is not compressed again.
    pub fn files(&mut self, frame: &StereoImage) -> Result<Vec<Vec<u8>>> {
        let is_raw = frame.jpegs[0].is_empty() && frame.images[0].layout().format != Format::Rgb;
        if is_raw {
            return frame.eyes()?.iter().map(|eye| self.jpeg(eye)).collect();
        }
        Ok(lossless(frame)?.into_iter().map(Cow::into_owned).collect())
    }

    fn jpeg(&mut self, eye: &Picture) -> Result<Vec<u8>> {
        let (Size { width, height }, cell) = (eye.size(), eye.planes[1].cell);
        let whole_cells = Size::new(width.next_multiple_of(cell.width), height.next_multiple_of(cell.height));
        self.planes.clear();
        for (plane, levels) in eye.planes.iter().zip(&self.levels) {
            for y in 0..whole_cells.height / plane.cell.height {
                let (row, start) = (plane.row(y.min(plane.size.height - 1)), self.planes.len());
                self.planes.extend(row.iter().step_by(plane.step).map(|&level| levels[usize::from(level)]));
                self.planes.resize(start + whole_cells.width / plane.cell.width, self.planes[self.planes.len() - 1]);
            }
        }
        let image = YuvImage { pixels: &self.planes[..], width, height, align: 1, subsamp: self.subsamp };
        Ok(self.compressor.compress_yuv_to_vec(image)?)
    }
}
