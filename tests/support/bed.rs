//! A tilted, sandy bed with a line of known length on it, filmed by a rig whose baseline lies in any direction.
#![allow(dead_code, reason = "each test binary uses its own part")]

use fastrand::Rng;
use nalgebra::Rotation3;
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Point, Size},
};

pub const SIZE: Size = Size::new(400, 300);
const BASELINE_MM: f64 = 70.0;
const GRAINS: usize = 128;
const GRAIN_MM: f64 = 6.0;

/// The right camera lies this many degrees clockwise from the right, so at 90 it is below the left one.
pub fn rig_at(degrees: f64) -> Rig {
    let lens = Distortion::Rational { k: [-0.1, 0.02, 0.0, 0.0, 0.0, 0.0], p: [0.0; 2] };
    let rotation = Rotation3::new(Point::new(0.004, 0.006, -0.003));
    let (sine, cosine) = degrees.to_radians().sin_cos();
    Rig {
        left: Camera::new(Pixel::repeat(450.0), Pixel::new(202.0, 148.0), lens),
        right: Camera::new(Pixel::repeat(452.0), Pixel::new(198.0, 151.0), lens),
        rotation,
        translation: rotation * Point::new(cosine, sine, 0.01) * -BASELINE_MM,
        size: SIZE,
    }
}

pub struct Bed {
    /// Its depth is `depth + slope · (x, y)`.
    depth: f64,
    slope: Pixel,
    grains: Vec<f64>,
    ends: [Pixel; 2],
}

impl Bed {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut within = |reach: f64| (2.0 * rng.f64() - 1.0) * reach;
        let (sine, cosine) = within(3.2).sin_cos();
        let half = Pixel::new(cosine, sine) * (100.0 + within(20.0));
        Self {
            depth: 800.0 + within(80.0),
            slope: Pixel::new(within(0.3), within(0.3)),
            grains: (0..GRAINS * GRAINS).map(|_| 0.5 + within(0.35)).collect(),
            ends: [-half, half],
        }
    }

    fn point(&self, place: Pixel) -> Point {
        place.push(self.depth + self.slope.dot(&place))
    }

    pub fn line_length_mm(&self) -> f64 {
        (self.point(self.ends[1]) - self.point(self.ends[0])).norm()
    }

    /// In the left eye, which is the same in every rig.
    pub fn line(&self) -> [Pixel; 5] {
        let pixel = |share| rig_at(0.0).left.project(self.point(self.ends[0].lerp(&self.ends[1], share))).unwrap();
        [0.0, 0.25, 0.5, 0.75, 1.0].map(pixel)
    }

    /// From 0 to 1, smooth between the grains.
    fn light(&self, place: Pixel) -> f64 {
        let place = (place / GRAIN_MM).add_scalar(1000.0);
        let share = place.map(|axis| (1.0 - (axis.fract() * std::f64::consts::PI).cos()) / 2.0);
        let grain = |x, y| self.grains[(place.y as usize + y) % GRAINS * GRAINS + (place.x as usize + x) % GRAINS];
        let along = |y| grain(0, y) + (grain(1, y) - grain(0, y)) * share.x;
        along(0) + (along(1) - along(0)) * share.y
    }

    /// The light at each pixel of each eye.
    pub fn film(&self, rig: &Rig) -> [Vec<f64>; 2] {
        let eye = |camera: Camera, back: Rotation3<f64>, shift: Point| {
            let origin = back * -shift;
            let light = |index: usize| {
                let pixel = Pixel::new((index % SIZE.width) as f64, (index / SIZE.width) as f64);
                let direction = back * camera.ray(pixel).unwrap().direction;
                let height = self.point(origin.xy()).z - origin.z;
                self.light((origin + direction * height / (direction.z - self.slope.dot(&direction.xy()))).xy())
            };
            (0..SIZE.area()).map(light).collect()
        };
        [eye(rig.left, Rotation3::identity(), Point::zeros()), eye(rig.right, rig.rotation.inverse(), rig.translation)]
    }
}

/// What a sensor with this gain and response makes of the light.
pub fn expose(light: &[f64], gain: f64, gamma: f64) -> Vec<u8> {
    light.iter().map(|light| (255.0 * gain * light.powf(gamma)).round() as u8).collect()
}
