//! Places where four squares seem to meet. They are judged by shape, not contrast, since water takes contrast away.

use std::f64::consts::PI;

use nalgebra::Matrix2;
use trepang_vision::geometry::Pixel;

use super::grey::Grey;

const MOST_SADDLES: usize = 3000;
const RING_RADIUS: f64 = 3.5;
const MARGIN: usize = 4;
const SPOKES: usize = 8;
/// In grey levels around the ring; less than this is rounding.
const LEAST_SWING: f64 = 0.6;
/// The share of the swing by which opposite sides of a corner may differ.
const MOST_LOPSIDED: f64 = 0.35;

#[derive(Clone, Copy)]
pub struct Saddle {
    pub at: Pixel,
    /// A unit vector towards the bright squares, at twice the angle: neighbours along an edge point opposite ways.
    pub polarity: Pixel,
    pub swing: f64,
}

/// Strongest first.
pub fn find(grey: &Grey) -> Vec<Saddle> {
    let (across, down) =
        (MARGIN..grey.size.width.saturating_sub(MARGIN), MARGIN..grey.size.height.saturating_sub(MARGIN));
    let twist = Grey::from_fn(grey.size, |x, y| match across.contains(&x) && down.contains(&y) {
        true => -curvature(grey, x, y).determinant(),
        false => 0.0,
    });
    let is_peak = |&(x, y): &(usize, usize)| {
        let here = twist.at(x, y);
        here > 0.0 && (y - 2..=y + 2).all(|y| (x - 2..=x + 2).all(|x| twist.at(x, y) <= here))
    };
    let peaks = down.clone().flat_map(|y| across.clone().map(move |x| (x, y))).filter(is_peak);
    let mut saddles: Vec<_> = peaks.filter_map(|(x, y)| saddle_near(grey, x, y)).collect();
    saddles.sort_by(|a, b| b.swing.total_cmp(&a.swing));
    saddles.truncate(MOST_SADDLES);
    saddles
}

fn curvature(grey: &Grey, x: usize, y: usize) -> Matrix2<f32> {
    let rise = |y| grey.at(x + 1, y) - grey.at(x - 1, y);
    let (twice, mixed) = (2.0 * grey.at(x, y), (rise(y + 1) - rise(y - 1)) / 4.0);
    Matrix2::new(
        grey.at(x - 1, y) + grey.at(x + 1, y) - twice,
        mixed,
        mixed,
        grey.at(x, y - 1) + grey.at(x, y + 1) - twice,
    )
}

fn saddle_near(grey: &Grey, x: usize, y: usize) -> Option<Saddle> {
    let peak = Pixel::new(x as f64, y as f64);
    let step = curvature(grey, x, y).cast::<f64>().try_inverse()? * grey.slope(peak)?;
    let at = peak - Some(step).filter(|step| step.amax() < 1.5)?;
    let (mut polarity, mut lopsided) = (Pixel::zeros(), 0.0);
    for angle in (0..SPOKES).map(|spoke| spoke as f64 * PI / SPOKES as f64) {
        let (sine, cosine) = angle.sin_cos();
        let spoke = Pixel::new(cosine, sine) * RING_RADIUS;
        let (ahead, behind) = (grey.sample(at + spoke)?, grey.sample(at - spoke)?);
        polarity += Pixel::new(cosine * cosine - sine * sine, 2.0 * sine * cosine) * (ahead + behind) / SPOKES as f64;
        lopsided += (ahead - behind).abs() / 2.0 / SPOKES as f64;
    }
    let swing = polarity.norm();
    (swing >= LEAST_SWING && lopsided < MOST_LOPSIDED * swing).then(|| Saddle { at, polarity: polarity / swing, swing })
}
