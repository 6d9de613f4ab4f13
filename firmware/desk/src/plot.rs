//! What the charts have in common.

use anyhow::Result;
use plotters::{coord::Shift, prelude::*};

pub const FONT: (&str, u32) = ("sans-serif", 15);
pub const INK: RGBColor = RGBColor(30, 90, 160);
pub const WARM: RGBColor = RGBColor(220, 90, 30);

pub type Panel<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub fn svg(size: (u32, u32), draw: impl FnOnce(&Panel) -> Result<()>) -> Result<String> {
    let mut text = String::new();
    {
        let page = SVGBackend::with_string(&mut text, size).into_drawing_area();
        page.fill(&WHITE)?;
        draw(&page)?;
        page.present()?;
    }
    Ok(text)
}

pub fn titled<'a, 'b>(panel: &'a Panel<'b>, title: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(panel);
    builder.margin(14).caption(title, (FONT.0, 20));
    builder
}

pub fn with_axes<'a, 'b>(panel: &'a Panel<'b>, title: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = titled(panel, title);
    builder.x_label_area_size(45).y_label_area_size(60);
    builder
}

/// A user's text, cut to fit. The back end escapes markup, but XML cannot hold control characters at all.
pub fn label(name: &str) -> String {
    name.chars().filter(|letter| !letter.is_control()).take(32).collect()
}
