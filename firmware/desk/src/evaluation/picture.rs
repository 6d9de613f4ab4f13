//! Draws the distribution of length errors, as the TISC-Net paper does.

use std::f64::consts::TAU;

use anyhow::Result;
use plotters::prelude::*;

use super::LengthErrors;
use crate::plot::{self, FONT, INK, Panel, WARM};

/// In percent. Errors beyond the reach fall in the outermost bars.
const REACH: f64 = 60.0;
const BAR: f64 = 5.0;
const BARS: usize = (2.0 * REACH / BAR) as usize;

/// SVG, with a row for each class.
pub fn draw(classes: &[(&str, LengthErrors)]) -> Result<String> {
    plot::svg((1240, 440 * classes.len() as u32), |page| {
        for (row, (class, errors)) in page.split_evenly((classes.len(), 1)).iter().zip(classes) {
            let (left, right) = row.split_horizontally(620);
            draw_histogram(&left, &plot::label(class), errors)?;
            draw_cumulative(&right, errors)?;
        }
        Ok(())
    })
}

fn draw_histogram(panel: &Panel, class: &str, errors: &LengthErrors) -> Result<()> {
    let (mean, deviation, mut counts) = (100.0 * errors.mean, 100.0 * errors.deviation, [0.0; BARS]);
    for error in &errors.signed {
        counts[(((100.0 * error + REACH) / BAR) as usize).min(BARS - 1)] += 1.0;
    }
    let title = format!("{class}: mean {mean:+.1}%, deviation {deviation:.1}%");
    let tallest = 1.15 * counts.into_iter().fold(5.0, f64::max);
    let mut chart = plot::with_axes(panel, &title).build_cartesian_2d(-REACH..REACH, 0.0..tallest)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).label_style(FONT).x_desc("Length error in the picture, %").y_desc("Trunks").draw()?;
    let edges = (0..).map(|bar| f64::from(bar) * BAR - REACH);
    let bar = |(edge, count): (f64, f64)| Rectangle::new([(edge + 0.2, 0.0), (edge + BAR - 0.2, count)], INK.filled());
    chart.draw_series(edges.zip(counts).map(bar))?;
    let peak = errors.signed.len() as f64 * BAR / (deviation.max(0.1) * TAU.sqrt());
    let gaussian = |at: f64| (at, peak * (-0.5 * ((at - mean) / deviation.max(0.1)).powi(2)).exp());
    let curve: Vec<_> = (0..=240).map(|step| gaussian(REACH * (f64::from(step) / 120.0 - 1.0))).collect();
    chart.draw_series([PathElement::new(curve, WARM.stroke_width(2))])?;
    Ok(())
}

fn draw_cumulative(panel: &Panel, errors: &LengthErrors) -> Result<()> {
    let (count, mean) = (errors.signed.len(), 100.0 * errors.mean_absolute);
    let title = format!("{count} trunks: mean absolute error {mean:.1}%");
    let mut chart = plot::with_axes(panel, &title).build_cartesian_2d(0.0..REACH, 0.0..100.0)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).label_style(FONT).x_desc("Absolute error, %").y_desc("Trunks within it, %").draw()?;
    let within = |limit: f64| errors.signed.iter().filter(|error| 100.0 * error.abs() <= limit).count();
    let limits = (0..=240).map(|step| REACH * f64::from(step) / 240.0);
    let curve: Vec<_> = limits.map(|limit| (limit, 100.0 * within(limit) as f64 / count as f64)).collect();
    chart.draw_series([PathElement::new(curve, INK.stroke_width(2))])?;
    Ok(())
}
