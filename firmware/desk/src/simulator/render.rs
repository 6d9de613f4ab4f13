//! Casts a ray through each pixel of one eye, by the same camera model that a calibration describes.

use fastrand::Rng;
use nalgebra::{Isometry3, Vector3};
use trepang_vision::{
    camera::Camera,
    geometry::{Bounds, Pixel, Point, Size},
};

use super::{
    bodies::{Body, Sphere},
    random::between,
    texture::{Bed, Colour, noise},
};

const FARTHEST_MM: f32 = 5000.0;
const HAZE_STEP_MM: f32 = 2.0;

/// What the water takes from a colour and adds to it, at each distance.
pub struct Water {
    pub veil: Colour,
    haze: Vec<(Colour, Colour)>,
}

impl Water {
    pub fn new(rng: &mut Rng) -> Self {
        let veil = Colour::new(
            between(rng, 35.0, 90.0) as f32,
            between(rng, 125.0, 165.0) as f32,
            between(rng, 85.0, 135.0) as f32,
        );
        Self::of(veil, between(rng, 0.35, 0.8) as f32)
    }

    /// `murk` is how much light is scattered for each metre.
    pub fn of(veil: Colour, murk: f32) -> Self {
        let absorbed = Colour::new(0.75, 0.1, 0.3);
        let haze = (0..=(FARTHEST_MM / HAZE_STEP_MM) as usize).map(|step| {
            let metres = step as f32 * HAZE_STEP_MM / 1000.0;
            (absorbed.map(|rate| 290.0 * (-(rate + murk) * metres).exp()), veil * (1.0 - (-murk * metres).exp()))
        });
        Self { veil, haze: haze.collect() }
    }
}

#[derive(Clone, Copy)]
struct Hit {
    distance: f32,
    /// Zero for the bed, otherwise one more than an index into the frame's spheres.
    sphere: u32,
    light: f32,
}

pub struct Eye {
    camera: Camera,
    size: Size,
    /// Origin and unit direction for each pixel, in the camera's frame.
    rays: Vec<[Vector3<f32>; 2]>,
    hits: Vec<Hit>,
}

pub struct Scene<'a> {
    /// From the world to this eye.
    pub pose: Isometry3<f64>,
    pub bodies: &'a [&'a Body],
    pub snow: &'a [Sphere],
    pub bed: &'a Bed,
    pub water: &'a Water,
    pub gain: f32,
}

/// The pixels that a sphere may cover. It is given in the camera's frame.
pub fn outline(camera: &Camera, centre: Point, radius: f64) -> Option<Bounds> {
    let middle = camera.project(centre)?;
    let outwards = centre.xy().try_normalize(1e-9).unwrap_or(Pixel::x()).push(0.0);
    let sideways = centre.cross(&outwards).cross(&centre).normalize();
    let reach = (camera.project(centre + sideways * radius)? - middle).norm();
    Some(Bounds::around([middle]).grown(reach))
}

impl Eye {
    pub fn new(camera: Camera, size: Size) -> Self {
        let ray = |index: usize| {
            let ray = camera.ray(Pixel::new((index % size.width) as f64, (index / size.width) as f64));
            ray.map_or([Vector3::zeros(), Vector3::z()], |ray| [ray.origin.cast(), ray.direction.normalize().cast()])
        };
        Self { camera, size, rays: (0..size.area()).map(ray).collect(), hits: Vec::new() }
    }

    /// Calls `visit` for each pixel near a sphere, with the sphere's centre as seen from that ray's origin.
    fn around(&mut self, centre: Point, radius: f64, mut visit: impl FnMut(&mut Hit, Vector3<f32>, Vector3<f32>)) {
        let Some(bounds) = outline(&self.camera, centre, 1.1 * radius) else { return };
        let (Bounds { min, max }, centre) = (bounds.grown(1.0), centre.cast::<f32>());
        for y in min.y as usize..(max.y as usize).min(self.size.height) {
            for index in (min.x as usize..(max.x as usize).min(self.size.width)).map(|x| y * self.size.width + x) {
                let [origin, direction] = self.rays[index];
                visit(&mut self.hits[index], centre - origin, direction);
            }
        }
    }

    fn cast(&mut self, view: &Scene, spheres: &[&Sphere]) {
        let (up, ground) = ((view.pose * Point::z()).cast::<f32>(), view.pose.translation.vector.cast::<f32>());
        self.hits.clear();
        self.hits.extend(self.rays.iter().map(|[origin, direction]| {
            let distance = (ground - origin).dot(&up) / direction.dot(&up).min(-1e-3);
            Hit { distance: distance.min(FARTHEST_MM), sphere: 0, light: 1.0 }
        }));
        let seen = |point: Point| view.pose.transform_point(&point.into()).coords;
        for shadow in view.bodies.iter().flat_map(|body| &body.shadows) {
            let reach = 1.7 * shadow.radius;
            self.around(seen(shadow.centre.xy().push(0.0)), reach, |hit, centre, direction| {
                let apart = (direction * hit.distance - centre).norm_squared() / (reach * reach) as f32;
                hit.light *= 1.0 - 0.4 * (1.0 - apart).max(0.0);
            });
        }
        for (sphere, number) in spheres.iter().zip(1..) {
            self.around(seen(sphere.centre), sphere.radius, |hit, centre, direction| {
                let along = centre.dot(&direction);
                let inside = sphere.radius.powi(2) as f32 - (centre - direction * along).norm_squared();
                if inside > 0.0 && along - inside.sqrt() < hit.distance {
                    *hit = Hit { distance: along - inside.sqrt(), sphere: number, light: 1.0 };
                }
            });
        }
    }

    /// Writes packed RGB.
    pub fn film(&mut self, view: &Scene, mut grain: Rng, out: &mut [u8]) {
        let spheres: Vec<&Sphere> = view.bodies.iter().flat_map(|body| &body.spheres).chain(view.snow).collect();
        self.cast(view, &spheres);
        let to_world = view.pose.inverse().cast::<f32>();
        let (turn, shift) = (to_world.rotation.to_rotation_matrix(), to_world.translation.vector);
        let sun = Vector3::new(0.25, -0.2, 0.95);
        for ((pixel, hit), [origin, direction]) in out.as_chunks_mut::<3>().0.iter_mut().zip(&self.hits).zip(&self.rays)
        {
            let at = turn * (origin + direction * hit.distance) + shift;
            let colour = match spheres.get((hit.sphere as usize).wrapping_sub(1)) {
                None => view.bed.colour_at(at.x, at.y) * hit.light,
                Some(sphere) => {
                    let facing = (at - sphere.centre.cast()).dot(&sun) / sphere.radius as f32;
                    let mottle = 1.0 + 0.3 * noise(at / 11.0, 1 << 20, 1) + 0.2 * noise(at / 3.0, 1 << 20, 2);
                    sphere.colour * mottle * (0.65 + 0.4 * facing)
                }
            };
            let (through, veil) = view.water.haze[(hit.distance / HAZE_STEP_MM) as u32 as usize];
            let speck = 5.0 * (grain.f32() - 0.5);
            *pixel = (colour.component_mul(&through) + veil).map(|value| (value * view.gain + speck) as u8).into();
        }
    }
}
