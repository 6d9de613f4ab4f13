//! Desk tools. Nothing here runs on the vehicle.

pub mod calibration;
pub mod chessboard;
pub mod evaluation;
pub mod overlay;
mod plot;
pub mod simulator;
pub mod statistics;
pub mod survey;
pub mod tally;
pub mod timing;

use std::{fs, path::Path};

use anyhow::{Context, Result};
use trepang_vision::image::Image;
use turbojpeg::{PixelFormat, Subsamp};

/// `rgb` must be in [`trepang_vision::image::Format::Rgb`].
pub fn save_jpeg(rgb: &Image, path: &Path) -> Result<()> {
    fs::write(path, jpeg(rgb, 92)?).with_context(|| format!("cannot write {}", path.display()))
}

fn jpeg(rgb: &Image, quality: i32) -> Result<Vec<u8>> {
    let layout = rgb.layout();
    let (width, height) = (layout.size.width, layout.size.height);
    let source =
        turbojpeg::Image { pixels: rgb.bytes(), width, height, pitch: layout.stride, format: PixelFormat::RGB };
    Ok(turbojpeg::compress(source, quality, Subsamp::Sub2x2)?.to_vec())
}
