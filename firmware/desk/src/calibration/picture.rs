//! Draws where the board was in each eye, how far each corner lies from the fit, and each pair's residual.

use anyhow::Result;
use plotters::prelude::*;
use trepang_vision::geometry::Pixel;

use super::{
    coverage,
    fit::{Fit, rms},
};
use crate::plot::{self, FONT, INK, Panel, WARM};

const EYE_WIDTH: u32 = 620;
const TITLE_HEIGHT: u32 = 50;
const BAR_HEIGHT: u32 = 18;
const MAGNIFIED: f64 = 30.0;

pub fn draw(fit: &Fit) -> Result<String> {
    let (size, residuals) = (fit.rig().size, fit.residuals());
    let eye_height = TITLE_HEIGHT + EYE_WIDTH * size.height as u32 / size.width as u32;
    plot::svg((2 * EYE_WIDTH, eye_height + 2 * TITLE_HEIGHT + BAR_HEIGHT * fit.views.len() as u32), |page| {
        let (eyes, pairs) = page.split_vertically(eye_height);
        for (eye, panel) in eyes.split_evenly((1, 2)).iter().enumerate() {
            draw_eye(panel, fit, &residuals, eye)?;
        }
        draw_pairs(&pairs, fit, &residuals)
    })
}

fn draw_eye(panel: &Panel, fit: &Fit, residuals: &[Vec<Pixel>], eye: usize) -> Result<()> {
    let (size, at) = (fit.rig().size, |pixel: Pixel| (pixel.x, pixel.y));
    let (frame, covered) = (size.bounds(), 100.0 * coverage::share(&fit.views, eye, size));
    let title = format!("{} eye: {covered:.0}% covered, grey is not; residuals × {MAGNIFIED}", ["Left", "Right"][eye]);
    let mut chart =
        plot::titled(panel, &title).build_cartesian_2d(frame.min.x..frame.max.x, frame.max.y..frame.min.y)?;
    let gaps = coverage::gaps(&fit.views, eye, size);
    chart.draw_series(gaps.iter().map(|gap| Rectangle::new([at(gap.min), at(gap.max)], BLACK.mix(0.12).filled())))?;
    chart.draw_series([Rectangle::new([at(frame.min), at(frame.max)], BLACK)])?;
    for (view, residuals) in fit.views.iter().zip(residuals) {
        let corners = &view.corners[eye];
        let whisker =
            |(corner, off): (&Pixel, &Pixel)| PathElement::new([at(*corner), at(corner + off * MAGNIFIED)], WARM);
        chart.draw_series(corners.iter().zip(&residuals[eye * corners.len()..]).map(whisker))?;
        chart.draw_series(corners.iter().map(|corner| Circle::new(at(*corner), 1, INK.filled())))?;
    }
    Ok(())
}

fn draw_pairs(panel: &Panel, fit: &Fit, residuals: &[Vec<Pixel>]) -> Result<()> {
    let errors: Vec<_> = residuals.iter().map(|residuals| rms(residuals)).collect();
    let most = errors.iter().copied().fold(0.5, f64::max);
    let mut chart = plot::titled(panel, "Each pair's RMS residual, in pixels")
        .x_label_area_size(25)
        .build_cartesian_2d(0.0..1.25 * most, errors.len() as f64..0.0)?;
    chart.configure_mesh().disable_y_mesh().max_light_lines(0).label_style(FONT).draw()?;
    for ((row, error), view) in (0..).map(f64::from).zip(errors).zip(&fit.views) {
        chart.draw_series([Rectangle::new([(0.0, row + 0.15), (error, row + 0.85)], INK.filled())])?;
        chart.draw_series([Text::new(plot::label(&view.name), (error + 0.005 * most, row + 0.2), FONT)])?;
    }
    Ok(())
}
