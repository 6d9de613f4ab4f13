//! Moves each corner to the point about which the picture is symmetric. Neither tilt nor blur shifts that point.

use nalgebra::Matrix2;
use trepang_vision::geometry::Pixel;

use super::{Pattern, grey::Grey};

/// In squares. Printed boards often have outer squares of half the width.
const WINDOW: f64 = 0.45;
/// As a share of the picture's width. Over more than this, a wide lens bends the squares' edges.
const WIDEST_WINDOW: f64 = 1.0 / 48.0;
const MOST_SAMPLES_OUT: f64 = 16.0;

/// `None` if a corner is lost, as under a finger or in glare.
pub fn corners(grey: &Grey, rough: Vec<Pixel>, Pattern { columns, rows }: Pattern) -> Option<Vec<Pixel>> {
    let corner = |index: usize| {
        // One square along a line of corners, and by what share the lighting grows over it.
        let step = |place: usize, count: usize, stride: usize| {
            let (back, on) = (usize::from(place > 0), usize::from(place + 1 < count));
            let (from, to, squares) = (rough[index - back * stride], rough[index + on * stride], (back + on) as f64);
            let light = |at| Some(grey.sample(at)?.max(1.0).ln());
            Some(((to - from) / squares, (light(to)? - light(from)?) / squares))
        };
        let (across, down) = (step(index % columns, columns, 1)?, step(index / columns, rows, columns)?);
        centre(grey, rough[index], Matrix2::from_columns(&[across.0, down.0]), Pixel::new(across.1, down.1))
    };
    (0..rough.len()).map(corner).collect()
}

fn centre(grey: &Grey, start: Pixel, square: Matrix2<f64>, lighting: Pixel) -> Option<Pixel> {
    let side = square.determinant().abs().sqrt();
    let window = WINDOW.min(WIDEST_WINDOW * grey.size.width as f64 / side);
    let out = (window * side).clamp(4.0, MOST_SAMPLES_OUT) as i32;
    let lattice = (0..out).flat_map(|down| (-out..out).map(move |across| Pixel::new(across.into(), down.into())));
    let half_disc = lattice.map(|at| at.add_scalar(0.5) / f64::from(out)).filter(|at| at.norm_squared() < 1.0);
    let mut at = start;
    for _ in 0..30 {
        let (mut normal, mut sum) = (Matrix2::zeros(), Pixel::zeros());
        for place in half_disc.clone() {
            let (offset, brighter) = (square * place * window, lighting.dot(&place) * window);
            let read = |at| grey.sample(at).zip(grey.slope(at));
            if let (Some(ahead), Some(behind)) = (read(at + offset), read(at - offset)) {
                let (slope, weight) = (ahead.1 - behind.1, 1.0 - place.norm_squared());
                normal += slope * slope.transpose() * weight;
                sum += slope * (ahead.0 * (1.0 - brighter) - behind.0 * (1.0 + brighter)) * weight;
            }
        }
        let step = normal.try_inverse()? * sum;
        at -= step;
        if step.norm() < 1e-3 {
            break;
        }
    }
    ((at - start).norm() < 0.25 * side).then_some(at)
}
