//! Films a chessboard with a known rig.

use std::path::Path;

use fastrand::Rng;
use image::GrayImage;
use nalgebra::Rotation3;
use trepang_vision::{
    camera::{Camera, Distortion, Ray, Rig},
    geometry::{Pixel, Point, Size},
    optics::Optics,
};

pub const SQUARE_MM: f64 = 30.0;

#[derive(Clone, Copy)]
pub struct Shoot {
    pub rig: Rig,
    pub corners: [usize; 2],
    pub range_mm: f64,
    /// In radians, as is the roll.
    pub tilt: f64,
    pub roll: f64,
    /// How far the board goes towards the picture's edges.
    pub spread: f64,
    /// In grey levels, as is the noise.
    pub contrast: f64,
    pub noise: f64,
    pub blur_px: f64,
}

/// From the board's frame, whose origin is its middle, to the left eye's.
#[derive(Clone, Copy)]
pub struct Pose(pub Rotation3<f64>, pub Point);

impl Shoot {
    pub fn usual() -> Self {
        let lens = |focal, centre, k1| {
            let distortion = Distortion::Rational { k: [k1, 0.03, 0.0, 0.0, 0.0, 0.0], p: [0.001, -0.001] };
            Camera::new(Pixel::repeat(focal), centre, distortion)
        };
        let rig = Rig {
            left: lens(260.0, Pixel::new(163.0, 117.0), -0.15),
            right: lens(263.0, Pixel::new(156.0, 122.0), -0.17),
            rotation: Rotation3::new(Point::new(0.004, 0.05, -0.006)),
            translation: Point::new(-60.0, 0.5, 1.0),
            size: Size::new(320, 240),
        };
        let (corners, range_mm) = ([7, 5], 380.0);
        Self { rig, corners, range_mm, tilt: 0.5, roll: 0.4, spread: 0.4, contrast: 180.0, noise: 2.0, blur_px: 1.2 }
    }

    pub fn in_water(self, optics: Optics) -> Self {
        Self { rig: self.rig.behind(optics), range_mm: 1.3 * self.range_mm, ..self }
    }

    /// Row by row.
    pub fn points(&self, Pose(turn, middle): Pose) -> Vec<Point> {
        let [columns, rows] = self.corners;
        let place = |index: usize, count: usize| (index as f64 - (count - 1) as f64 / 2.0) * SQUARE_MM;
        let point = |index| turn * Point::new(place(index % columns, columns), place(index / columns, rows), 0.0);
        (0..columns * rows).map(|index| point(index) + middle).collect()
    }

    /// One in which both eyes see every corner.
    pub fn pose(&self, rng: &mut Rng) -> Pose {
        loop {
            let mut within = |reach: f64| (2.0 * rng.f64() - 1.0) * reach;
            let turn = Rotation3::new(Point::new(within(self.tilt), within(self.tilt), 0.0))
                * Rotation3::new(Point::z() * within(self.roll));
            let middle = Point::new(within(self.spread), within(self.spread), 1.0 + within(0.1)) * self.range_mm;
            let seen = |at: Option<Pixel>| at.is_some_and(|at| self.rig.size.bounds().inset(at) > 12.0);
            let in_view = |point: &Point| seen(self.rig.left.project(*point)) && seen(self.rig.project_right(*point));
            if self.points(Pose(turn, middle)).iter().all(in_view) {
                return Pose(turn, middle);
            }
        }
    }

    /// Each pixel's ray, for each eye, in the left eye's frame.
    pub fn rays(&self) -> [Vec<Ray>; 2] {
        let (Rig { left, right, translation, size, .. }, back) = (self.rig, self.rig.rotation.inverse());
        let pixels = || (0..size.area()).map(|at| Pixel::new((at % size.width) as f64, (at / size.width) as f64));
        let to_left = |ray: Ray| Ray { origin: back * (ray.origin - translation), direction: back * ray.direction };
        [
            pixels().map(|at| left.ray(at).unwrap()).collect(),
            pixels().map(|at| to_left(right.ray(at).unwrap())).collect(),
        ]
    }

    /// Lit from one side.
    pub fn picture(&self, rays: &[Ray], Pose(turn, middle): Pose, rng: &mut Rng) -> GrayImage {
        let Size { width, height } = self.rig.size;
        let edge = self.blur_px * middle.z / self.rig.left.effective_focal() / SQUARE_MM;
        let stripes = |mm: f64, corners: usize| {
            let squares = mm / SQUARE_MM + (corners - 1) as f64 / 2.0;
            let nearest = squares.round();
            let sign = if nearest as i64 % 2 == 0 { 1.0 } else { -1.0 };
            let ramp = ((squares - nearest) / edge).clamp(-1.0, 1.0);
            (-1.0..corners as f64).contains(&squares).then_some(sign * ramp * (1.5 - 0.5 * ramp * ramp))
        };
        GrayImage::from_fn(width as u32, height as u32, |x, y| {
            let ray = rays[y as usize * width + x as usize];
            let [origin, direction] = [ray.origin - middle, ray.direction].map(|at| turn.inverse_transform_vector(&at));
            let hit = origin - direction * origin.z / direction.z;
            let shade =
                stripes(hit.x, self.corners[0]).zip(stripes(hit.y, self.corners[1])).map_or(1.0, |(x, y)| x * y);
            let light = 1.0 - 0.3 * f64::from(x) / width as f64;
            [((125.0 + shade * self.contrast / 2.0) * light + self.noise * (2.0 * rng.f64() - 1.0)).round() as u8]
                .into()
        })
    }

    /// Saves `left0.pgm`, `right0.pgm` and so on.
    pub fn save(&self, pairs: usize, seed: u64, folder: &Path) {
        let (rng, rays) = (&mut Rng::with_seed(seed), self.rays());
        std::fs::create_dir_all(folder).unwrap();
        for pair in 0..pairs {
            let pose = self.pose(rng);
            for (side, rays) in ["left", "right"].iter().zip(&rays) {
                self.picture(rays, pose, rng).save(folder.join(format!("{side}{pair}.pgm"))).unwrap();
            }
        }
    }
}
