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

use anyhow::Result;
use trepang_vision::image::Image;
use turbojpeg::{PixelFormat, Subsamp};

/// The JPEG quality of a whole frame.
const FRAME_QUALITY: i32 = 92;

/// `rgb` must be in [`trepang_vision::image::Format::Rgb`].
fn jpeg(rgb: &Image, quality: i32) -> Result<Vec<u8>> {
    let layout = rgb.layout();
    let (width, height) = (layout.size.width, layout.size.height);
    let source =
        turbojpeg::Image { pixels: rgb.bytes(), width, height, pitch: layout.stride, format: PixelFormat::RGB };
    Ok(turbojpeg::compress(source, quality, Subsamp::Sub2x2)?.to_vec())
}
