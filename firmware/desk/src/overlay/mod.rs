//! Pictures of what was found, for people to check.

mod folder;

use std::convert::Infallible;

use anyhow::Result;
use embedded_graphics::{
    mono_font::{MonoTextStyleBuilder, iso_8859_1},
    pixelcolor::Rgb888,
    prelude::*,
    primitives::{Circle, Line, Polyline, PrimitiveStyle, Rectangle},
    text::{Baseline, Text},
};
pub use folder::{OverlayRate, Overlays};
use trepang_vision::{
    geometry::{self, Bounds},
    image::{Format, Image, Layout, Picture},
    trunk::Trunk,
};

const SURE: Rgb888 = Rgb888::new(255, 230, 40);
const DOUBTFUL: Rgb888 = Rgb888::new(255, 120, 200);
const COVER: Rgb888 = Rgb888::new(90, 230, 255);
const PORTRAIT: geometry::Size = geometry::Size::new(360, 270);

pub struct Mark {
    pub bounds: Bounds,
    pub trunk: Option<Trunk>,
    /// The box of what lies over it.
    pub cover: Option<Bounds>,
    pub label: String,
    pub doubtful: bool,
}

/// A JPEG of a whole picture with its marks. `image` is the memory to draw in.
fn marked(picture: &Picture, marks: impl Iterator<Item = Mark>, image: &mut Image) -> Result<Vec<u8>> {
    picture.copy_as_rgb(image);
    let layout = image.layout();
    let mut canvas = Canvas { bytes: image.reshape(layout), size: layout.size };
    for mark in marks {
        let Ok(()) = draw(&mark, &mut canvas);
    }
    crate::jpeg(image, crate::FRAME_QUALITY)
}

/// A JPEG of one animal with its trunk, or with its box if it has none.
pub fn portrait(picture: &Picture, bounds: Bounds, trunk: Option<Trunk>, doubtful: bool) -> Result<Vec<u8>> {
    let (mut image, frame, extent) = (Image::default(), picture.size().bounds(), PORTRAIT.bounds().extent());
    let bounds = bounds.clipped(&frame);
    let scale = (1.35 * bounds.extent().component_div(&extent).max()).max(0.25);
    // Near an edge the view slides inwards, as far as the picture allows.
    let corner = (bounds.centre() - extent * scale / 2.0).inf(&(frame.max - extent * scale)).sup(&frame.min);
    let bytes = image.reshape(Layout::packed(PORTRAIT, Format::Rgb));
    for (index, rgb) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
        let at =
            corner + geometry::Pixel::new((index % PORTRAIT.width) as f64, (index / PORTRAIT.width) as f64) * scale;
        *rgb = if frame.inset(at) < 0.0 { [0; 3] } else { picture.rgb_at(at) };
    }
    let (mut canvas, colour) = (Canvas { bytes, size: PORTRAIT }, if doubtful { DOUBTFUL } else { SURE });
    let at = |pixel: geometry::Pixel| {
        let pixel = ((pixel - corner) / scale).map(|axis| axis.clamp(-1e3, 1e3).round() as i32);
        Point::new(pixel.x, pixel.y)
    };
    let outline = Rectangle::with_corners(at(bounds.min), at(bounds.max));
    let Ok(()) = match trunk {
        Some(trunk) => draw_trunk(&trunk, at, colour, 3, &mut canvas),
        None => outline.into_styled(PrimitiveStyle::with_stroke(colour, 2)).draw(&mut canvas),
    };
    crate::jpeg(&image, 80)
}

fn draw_trunk(
    trunk: &Trunk,
    at: impl Fn(geometry::Pixel) -> Point,
    colour: Rgb888,
    width: u32,
    canvas: &mut Canvas,
) -> Result<(), Infallible> {
    Polyline::new(&trunk.reported_points().map(&at))
        .into_styled(PrimitiveStyle::with_stroke(colour, width))
        .draw(canvas)?;
    trunk.tips().into_iter().try_for_each(|tip| {
        Circle::with_center(at(tip), 2 * width + 3).into_styled(PrimitiveStyle::with_fill(colour)).draw(canvas)
    })
}

fn draw(mark: &Mark, canvas: &mut Canvas) -> Result<(), Infallible> {
    let (frame, large) = (canvas.size.bounds(), canvas.size.width >= 1000);
    let colour = if mark.doubtful { DOUBTFUL } else { SURE };
    let near = frame.grown(100.0);
    let at = |pixel: geometry::Pixel| {
        let pixel = pixel.sup(&near.min).inf(&near.max);
        Point::new(pixel.x.round() as i32, pixel.y.round() as i32)
    };
    let outline = Rectangle::with_corners(at(mark.bounds.min), at(mark.bounds.max));
    outline.into_styled(PrimitiveStyle::with_stroke(colour, 1)).draw(canvas)?;
    let width = if large { 3 } else { 1 };
    if let Some(cover) = mark.cover {
        // A pointer from the cover's middle to the corner of the label that it explains.
        let stroke = PrimitiveStyle::with_stroke(COVER, width.min(2));
        Rectangle::with_corners(at(cover.min), at(cover.max)).into_styled(stroke).draw(canvas)?;
        Line::new(at(cover.centre()), outline.top_left).into_styled(stroke).draw(canvas)?;
        Circle::with_center(at(cover.centre()), 2 * width + 3)
            .into_styled(PrimitiveStyle::with_fill(COVER))
            .draw(canvas)?;
    }
    if let Some(trunk) = mark.trunk {
        draw_trunk(&trunk, at, colour, width, canvas)?;
    }
    let font = if large { &iso_8859_1::FONT_10X20 } else { &iso_8859_1::FONT_6X10 };
    let style = MonoTextStyleBuilder::new().font(font).text_color(Rgb888::BLACK).background_color(colour).build();
    let mut label = Text::with_baseline(&mark.label, Point::zero(), style, Baseline::Top);
    let extent = label.bounding_box().size;
    let rightmost = canvas.size.width as i32 - extent.width as i32;
    label.position = Point::new(outline.top_left.x.min(rightmost), outline.top_left.y - extent.height as i32)
        .component_max(Point::zero());
    label.draw(canvas).map(drop)
}

struct Canvas<'a> {
    bytes: &'a mut [u8],
    size: geometry::Size,
}

impl OriginDimensions for Canvas<'_> {
    fn size(&self) -> Size {
        Size::new(self.size.width as u32, self.size.height as u32)
    }
}

impl DrawTarget for Canvas<'_> {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let inside = self.bounding_box();
        for Pixel(point, colour) in pixels.into_iter().filter(|pixel| inside.contains(pixel.0)) {
            let start = 3 * (point.y as usize * self.size.width + point.x as usize);
            self.bytes[start..start + 3].copy_from_slice(&[colour.r(), colour.g(), colour.b()]);
        }
        Ok(())
    }
}
