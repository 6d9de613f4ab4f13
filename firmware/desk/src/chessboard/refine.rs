//! Moves each corner to the point about which the picture is symmetric. Neither tilt nor blur shifts that point.

use nalgebra::Matrix2;
use trepang_vision::geometry::Pixel;

use super::{grey::Grey, pattern::Pattern};
use crate::statistics::{mean, quantile};

/// In squares. Printed boards often have outer squares of half the width.
const WINDOW: f64 = 0.45;
/// As a share of the picture's width. Over more than this, a wide lens bends the squares' edges.
const WIDEST_WINDOW: f64 = 1.0 / 48.0;
const MOST_SAMPLES_OUT: f64 = 12.0;
/// Opposite samples that differ by this share of the squares' contrast lie under a speck.
const SPECK: f64 = 0.5;
const MOST_SPECKLED: f64 = 0.3;
/// In squares. Beyond this lie other points of symmetry: a square's middle, and the next corner.
const FARTHEST_MOVE: f64 = 0.65;

/// A corner's surroundings: half a disc of places, each of which stands for its opposite too.
struct Window {
    start: Pixel,
    /// In pixels.
    side: f64,
    /// In squares, in pixels, and the weight.
    places: Vec<(Pixel, Pixel, f64)>,
    /// Midway between the dark and bright squares, which follows the lighting wherever `start` lies.
    level: f64,
    contrast: f64,
}

struct Centre {
    at: Pixel,
    is_sound: bool,
}

/// `None` if a corner is lost, as under a finger or in glare.
pub fn corners(grey: &Grey, rough: &[Pixel], pattern: Pattern) -> Option<Vec<Pixel>> {
    // A speck can put a rough corner half a square out, which skews its neighbours' windows too.
    let better: Vec<_> = centres(grey, rough, pattern)?.iter().map(|centre| centre.at).collect();
    centres(grey, &better, pattern)?.iter().map(|centre| centre.is_sound.then_some(centre.at)).collect()
}

fn centres(grey: &Grey, rough: &[Pixel], Pattern { columns, rows }: Pattern) -> Option<Vec<Centre>> {
    // Along the row and down the column: the corners on either side, and the squares between them.
    let spans = |index: usize| {
        [(index % columns, columns, 1), (index / columns, rows, columns)].map(|(place, count, stride)| {
            let (back, on) = (usize::from(place > 0), usize::from(place + 1 < count));
            (index - back * stride, index + on * stride, (back + on) as f64)
        })
    };
    let window = |index: usize| {
        let sides = spans(index).map(|(from, to, squares)| (rough[to] - rough[from]) / squares);
        Window::new(grey, rough[index], Matrix2::from_columns(&sides))
    };
    let windows: Vec<_> = (0..rough.len()).map(window).collect::<Option<_>>()?;
    let brightening =
        |(from, to, squares): (usize, usize, f64)| (windows[to].level / windows[from].level).ln() / squares;
    (0..rough.len()).map(|index| windows[index].centre(grey, Pixel::from(spans(index).map(brightening)))).collect()
}

impl Window {
    fn new(grey: &Grey, start: Pixel, square: Matrix2<f64>) -> Option<Self> {
        let side = square.determinant().abs().sqrt();
        let radius = WINDOW.min(WIDEST_WINDOW * grey.size.width as f64 / side);
        let out = (radius * side).clamp(4.0, MOST_SAMPLES_OUT) as i32;
        let lattice = (0..out).flat_map(|down| (-out..out).map(move |across| Pixel::new(across.into(), down.into())));
        let half_disc = lattice.map(|at| at.add_scalar(0.5) / f64::from(out)).filter(|at| at.norm_squared() < 1.0);
        let places: Vec<_> = half_disc.map(|at| (at * radius, square * at * radius, 1.0 - at.norm_squared())).collect();
        let values = places.iter().flat_map(|(_, offset, _)| [start + offset, start - offset]);
        let values = values.filter_map(|at| grey.sample(at));
        let (dark, bright) = (quantile(values.clone(), 0.2)?, quantile(values, 0.8)?);
        Some(Self { start, side, places, level: ((dark + bright) / 2.0).max(1.0), contrast: bright - dark })
    }

    /// `lighting` is the share by which the light grows over one square, each way.
    fn centre(&self, grey: &Grey, lighting: Pixel) -> Option<Centre> {
        let read = |at| grey.sample(at).zip(grey.slope(at));
        let differences = |at: Pixel| {
            self.places.iter().filter_map(move |(place, offset, weight)| {
                let (ahead, behind, brighter) = (read(at + offset)?, read(at - offset)?, lighting.dot(place));
                Some((ahead.0 * (1.0 - brighter) - behind.0 * (1.0 + brighter), ahead.1 - behind.1, *weight))
            })
        };
        let (mut at, speck) = (self.start, SPECK * self.contrast);
        for _ in 0..40 {
            let (mut normal, mut sum) = (Matrix2::zeros(), Pixel::zeros());
            for (difference, slope, weight) in differences(at) {
                let weight = weight / (1.0 + (difference / speck).powi(2)).powi(2);
                normal += slope * slope.transpose() * weight;
                sum += slope * difference * weight;
            }
            let step = normal.try_inverse()? * sum;
            at -= step;
            if step.norm() < 1e-3 {
                break;
            }
        }
        let speckled = mean(differences(at).map(|(difference, ..)| f64::from(difference.abs() >= speck)))?;
        let moved = (at - self.start).norm() / self.side;
        (moved < FARTHEST_MOVE).then_some(Centre { at, is_sound: moved < 0.25 && speckled < MOST_SPECKLED })
    }
}
