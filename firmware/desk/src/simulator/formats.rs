//! A simulated frame as a side-by-side camera would send it.

use anyhow::Result;
use trepang_board::camera::PixelFormat;
use trepang_footage::source::StereoImage;
use turbojpeg::Subsamp;

/// Video-range Y, Cb and Cr.
fn ycbcr(&[red, green, blue]: &[u8; 3]) -> [u8; 3] {
    let [red, green, blue] = [red, green, blue].map(f32::from);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    let chroma = |difference: f32| 128.5 + difference * 224.0 / 255.0;
    [16.5 + luma * 219.0 / 255.0, chroma((blue - luma) / 1.772), chroma((red - luma) / 1.402)].map(|value| value as u8)
}

/// `frame` holds two RGB eyes, as the simulator films them.
pub fn camera_bytes(frame: &StereoImage, format: PixelFormat) -> Result<Vec<u8>> {
    let eye = frame.images[0].layout();
    let [left, right] = frame.images.each_ref().map(|image| image.bytes().chunks(eye.stride));
    let rgb = left.zip(right).flat_map(<[&[u8]; 2]>::from).collect::<Vec<_>>().concat();
    let (width, height) = (2 * eye.size.width, eye.size.height);
    let pixels: Vec<_> = rgb.as_chunks().0.iter().map(ycbcr).collect();
    let (pairs, luma) = (pixels.as_chunks::<2>().0, pixels.iter().map(|pixel| pixel[0]));
    Ok(match format {
        PixelFormat::Grey => luma.collect(),
        PixelFormat::Yuyv => {
            pairs.iter().flat_map(|&[[first, blue, red], [second, ..]]| [first, blue, second, red]).collect()
        }
        PixelFormat::Uyvy => {
            pairs.iter().flat_map(|&[[first, blue, red], [second, ..]]| [blue, first, red, second]).collect()
        }
        PixelFormat::Nv12 => {
            let sited = pairs.chunks(width / 2).step_by(2).flatten();
            luma.chain(sited.flat_map(|&[[_, blue, red], _]| [blue, red])).collect()
        }
        PixelFormat::Mjpeg => {
            let image = turbojpeg::Image {
                pixels: &rgb[..],
                width,
                height,
                pitch: 3 * width,
                format: turbojpeg::PixelFormat::RGB,
            };
            turbojpeg::compress(image, 90, Subsamp::Sub2x1)?.to_vec()
        }
    })
}
