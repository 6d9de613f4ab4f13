//! Maps pixels to rays and back, through lens distortion and a flat port.

use nalgebra::{Matrix2, Rotation3, Vector2};

use crate::{
    geometry::{Pixel, Point, Size},
    optics::Optics,
};

/// OpenCV's two lens models.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distortion {
    Rational {
        k: [f64; 6],
        p: [f64; 2],
    },
    /// The rational model with its thin-prism terms and the sensor's tilt, which OAK cameras are calibrated with.
    Tilted {
        k: [f64; 6],
        p: [f64; 2],
        prism: [f64; 4],
        tilt_rad: [f64; 2],
    },
    Fisheye {
        k: [f64; 4],
    },
}

impl Distortion {
    pub const NONE: Self = Self::Rational { k: [0.0; 6], p: [0.0; 2] };

    /// In OpenCV's order.
    pub fn terms(&self) -> Vec<f64> {
        match self {
            Self::Rational { k, p } => [&k[..2], p, &k[2..]].concat(),
            Self::Tilted { k, p, prism, tilt_rad } => [&k[..2], p, &k[2..], prism, tilt_rad].concat(),
            Self::Fisheye { k } => k.to_vec(),
        }
    }

    fn apply(&self, ideal: Vector2<f64>) -> Vector2<f64> {
        let series = |terms: &[f64], x: f64| 1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) * x);
        let squared = ideal.norm_squared();
        match self {
            Self::Rational { k, p: [p1, p2] } => {
                let shared = 2.0 * (p1 * ideal.y + p2 * ideal.x);
                ideal * (series(&k[..3], squared) / series(&k[3..], squared) + shared)
                    + Vector2::new(*p2, *p1) * squared
            }
            &Self::Tilted { k, p, prism: [s1, s2, s3, s4], tilt_rad } => {
                let prism = Vector2::new(s1 + s2 * squared, s3 + s4 * squared) * squared;
                on_tilted_sensor(Self::Rational { k, p }.apply(ideal) + prism, tilt_rad)
            }
            Self::Fisheye { k } => {
                let radius = squared.sqrt().max(1e-12);
                let angle = radius.atan();
                ideal * (angle * series(k, angle * angle) / radius)
            }
        }
    }

    /// The tangent beyond which the fitted polynomial folds back or blows up, and so means nothing.
    fn valid_tangent(&self) -> f64 {
        const STEP: f64 = 0.005;
        let radius = |step: u32| self.apply(Vector2::new(f64::from(step) * STEP, 0.0)).x;
        let sound = (1..1200).take_while(|&step| (1e-9..8.0 * STEP).contains(&(radius(step) - radius(step - 1))));
        sound.count().saturating_sub(2).max(1) as f64 * STEP
    }
}

fn on_tilted_sensor(point: Vector2<f64>, [about_x, about_y]: [f64; 2]) -> Vector2<f64> {
    let (sin_x, cos_x) = about_x.sin_cos();
    let (sin_y, cos_y) = about_y.sin_cos();
    let depth = sin_y * point.x - cos_y * sin_x * point.y + cos_y * cos_x;
    Vector2::new(cos_x * point.x, cos_y * point.y - sin_x * sin_y * point.x) / depth
}

#[derive(Clone, Copy, Debug)]
pub struct Ray {
    pub origin: Point,
    /// Its z is 1 in the camera's own frame.
    pub direction: Point,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub focal: Vector2<f64>,
    pub centre: Pixel,
    pub optics: Optics,
    distortion: Distortion,
    valid_tangent: f64,
}

impl Camera {
    pub fn new(focal: Vector2<f64>, centre: Pixel, distortion: Distortion) -> Self {
        Self { focal, centre, optics: Optics::AsCalibrated, distortion, valid_tangent: distortion.valid_tangent() }
    }

    pub fn distortion(&self) -> Distortion {
        self.distortion
    }

    /// Pixels for each radian in the water, on the axis.
    pub fn effective_focal(&self) -> f64 {
        match self.optics {
            Optics::AsCalibrated => self.focal.x,
            Optics::FlatPort(port) => self.focal.x * port.water_index,
        }
    }

    /// Past the valid range it carries on outwards, so that a point out of view never lands in view.
    fn distort(&self, ideal: Vector2<f64>) -> Vector2<f64> {
        let excess = (ideal.norm() / self.valid_tangent).max(1.0);
        self.distortion.apply(ideal / excess) * excess
    }

    /// `None` if no light from the point can reach the lens.
    pub fn project(&self, point: Point) -> Option<Pixel> {
        let ideal = match self.optics {
            _ if point.z <= 0.0 => return None,
            Optics::AsCalibrated => point.xy() / point.z,
            Optics::FlatPort(port) => {
                let radius = point.xy().norm().max(1e-9);
                point.xy() * (port.aim(radius, point.z)? / radius)
            }
        };
        Some(self.distort(ideal).component_mul(&self.focal) + self.centre)
    }

    /// `None` where the lens model does not reach.
    pub fn ray(&self, pixel: Pixel) -> Option<Ray> {
        let ideal = self.undistort((pixel - self.centre).component_div(&self.focal))?;
        let (offset, slope) = match self.optics {
            Optics::AsCalibrated => (0.0, 1.0),
            Optics::FlatPort(port) => port.refract(ideal.norm_squared()),
        };
        Some(Ray { origin: (ideal * offset).push(0.0), direction: (ideal * slope).push(1.0) })
    }

    fn undistort(&self, seen: Vector2<f64>) -> Option<Vector2<f64>> {
        const NUDGE: f64 = 1e-6;
        let mut ideal = seen;
        for _ in 0..30 {
            let here = self.distort(ideal);
            if (here - seen).norm() < 1e-9 {
                return (ideal.norm() <= self.valid_tangent).then_some(ideal);
            }
            let slopes = [Vector2::x(), Vector2::y()].map(|axis| (self.distort(ideal + axis * NUDGE) - here) / NUDGE);
            ideal += Matrix2::from_columns(&slopes).try_inverse()? * (seen - here);
        }
        None
    }
}

/// A stereo pair at one picture size. `right point = rotation * left point + translation`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rig {
    pub left: Camera,
    pub right: Camera,
    pub rotation: Rotation3<f64>,
    pub translation: Point,
    /// Of one eye.
    pub size: Size,
}

impl Rig {
    pub fn baseline(&self) -> f64 {
        self.translation.norm()
    }

    /// Where the right camera lies, as a unit vector in the left one's frame. A side-by-side rig gives (1, 0, 0).
    pub fn baseline_direction(&self) -> Point {
        self.rotation.inverse() * -self.translation / self.baseline()
    }

    /// The same in words, to the nearest of eight directions: "below", or "to the right of".
    pub fn arrangement(&self) -> &'static str {
        const CLOCKWISE: [&str; 8] = [
            "to the right of",
            "below and to the right of",
            "below",
            "below and to the left of",
            "to the left of",
            "above and to the left of",
            "above",
            "above and to the right of",
        ];
        let direction = self.baseline_direction();
        let eighths = direction.y.atan2(direction.x) / std::f64::consts::FRAC_PI_4;
        CLOCKWISE[(eighths.round() as i32).rem_euclid(8) as usize]
    }

    /// Whether the right camera lies to the left of the left one, as it does when the eyes are exchanged.
    pub fn is_reversed(&self) -> bool {
        /// The cosine of 37 degrees, which leaves the diagonals free.
        const LEFTWARD: f64 = 0.8;
        self.baseline_direction().x < -LEFTWARD
    }

    pub fn behind(mut self, optics: Optics) -> Self {
        (self.left.optics, self.right.optics) = (optics, optics);
        self
    }

    /// Where the right eye sees a point given in the left camera's frame.
    pub fn project_right(&self, point: Point) -> Option<Pixel> {
        self.right.project(self.rotation * point + self.translation)
    }

    /// The point on the left ray that passes nearest to the right one, if that lies ahead.
    pub fn triangulate(&self, left: Pixel, right: Pixel) -> Option<Point> {
        let (left, right, back) = (self.left.ray(left)?, self.right.ray(right)?, self.rotation.inverse());
        let (origin, direction) = (back * (right.origin - self.translation), back * right.direction);
        let normal = direction.cross(&left.direction.cross(&direction));
        let depth = (origin - left.origin).dot(&normal) / left.direction.dot(&normal);
        (depth > 0.0 && depth.is_finite()).then(|| left.origin + left.direction * depth)
    }
}
