//! A seeded dive with known lengths: a stereo rig behind a flat port, flown along a straight transect.

mod bodies;
mod export;
mod formats;
mod random;
mod render;
mod skins;
mod texture;
mod truth;

use anyhow::{Context, Result};
use bodies::{Body, Sphere};
use fastrand::Rng;
pub use formats::camera_bytes;
use nalgebra::{Isometry3, Translation3, UnitQuaternion};
use random::between;
use render::{Eye, Scene, Water};
use texture::{Bed, Colour};
use trepang_footage::{
    calibration::{Calibration, ZED_MODES},
    source::{Source, StereoImage},
};
use trepang_vision::{
    camera::Rig,
    geometry::{Pixel, Point, Size},
    image::{Format, Layout},
};
pub use truth::Seen;

pub const OPTICS: &str = "flat-port:8,8";
const SPEED_MM_S: f64 = 300.0;
/// Bodies farther along the transect than this are out of sight.
const SIGHT_MM: f64 = 1800.0;
/// The calibration that the pipeline is given is off by this much in pitch: about half a row.
const CALIBRATION_ERROR: f64 = 0.0006;

pub struct Dive {
    seed: u64,
    pub frames: usize,
    pub frames_per_second: f64,
    true_rig: Rig,
    altitude: f64,
    pitch: f64,
    /// In order along the transect.
    bodies: Vec<Body>,
    bed: Bed,
    water: Water,
}

/// A ZED-like camera in one of its modes, with the same field of view in each.
fn calibration_text(size: Size, pitch_error: f64) -> Result<String> {
    let modes = ZED_MODES.map(|(_, size)| size.to_string()).join(", ");
    let (mode, _) =
        ZED_MODES.iter().find(|mode| mode.1 == size).with_context(|| format!("an eye must be one of {modes}"))?;
    let eye = |side, focal: f64, offset: [f64; 2]| {
        let scale = size.width as f64 / 1280.0;
        let (focal, centre) = (focal * scale, size.bounds().centre() + Pixel::from(offset) * scale);
        format!(
            "[{side}_CAM_{mode}]\nfx={focal:.3}\nfy={focal:.3}\ncx={:.3}\ncy={:.3}\nk1=-0.16\nk2=0.024\n\n",
            centre.x, centre.y
        )
    };
    let stereo =
        format!("[STEREO]\nBaseline=120\nRX_{mode}={:.4}\nCV_{mode}=0.006\nRZ_{mode}=-0.001\n", 0.003 + pitch_error);
    Ok(eye("LEFT", 701.5, [6.5, -7.0]) + &eye("RIGHT", 699.0, [-8.0, 8.5]) + &stereo)
}

fn rig(size: Size, pitch_error: f64) -> Result<Rig> {
    let optics = OPTICS.parse().map_err(anyhow::Error::msg)?;
    Ok(Calibration::parse(&calibration_text(size, pitch_error)?)?.rig(size)?.behind(optics))
}

impl Dive {
    pub fn new(seed: u64, frames: usize, frames_per_second: f64, eye: Size) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let (altitude, pitch) = (between(&mut rng, 700.0, 950.0), between(&mut rng, 0.2, 0.5));
        let (bed, water) = (Bed::new(&mut rng), Water::new(&mut rng));
        let (mut bodies, mut along) = (Vec::new(), -400.0);
        while along < SPEED_MM_S * frames as f64 / frames_per_second + SIGHT_MM {
            let lane = between(&mut rng, -0.33, 0.4) * altitude;
            bodies.push(Body::sea_cucumber(Point::new(lane, along, 0.0), None, &mut rng));
            for side in [-1.0, 1.0] {
                let place = Point::new(
                    lane + side * between(&mut rng, 240.0, 600.0),
                    along + between(&mut rng, 0.0, 60.0),
                    0.0,
                );
                bodies.push(if rng.u8(..3) == 0 {
                    Body::urchin(place, &mut rng)
                } else {
                    Body::stone(place, &mut rng)
                });
            }
            along += between(&mut rng, 280.0, 480.0);
        }
        bodies.sort_by(|a, b| a.place.y.total_cmp(&b.place.y));
        let true_rig = rig(eye, 0.0)?;
        Ok(Self { seed, frames, frames_per_second, true_rig, altitude, pitch, bodies, bed, water })
    }

    pub fn with_altitude(self, altitude: Option<f64>) -> Self {
        Self { altitude: altitude.unwrap_or(self.altitude), ..self }
    }

    pub fn with_murk(mut self, per_metre: Option<f64>) -> Self {
        self.water = per_metre.map(|murk| Water::of(self.water.veil, murk as f32)).unwrap_or(self.water);
        self
    }

    /// Lays something on this share of the sea cucumbers.
    pub fn with_overlaps(mut self, share: f64) -> Self {
        let mut rng = Rng::with_seed(!self.seed);
        let covers = self.bodies.iter().filter_map(|body| (rng.f64() < share).then(|| body.cover(&mut rng))?);
        self.bodies.extend(covers.collect::<Vec<_>>());
        self.bodies.sort_by(|a, b| a.place.y.total_cmp(&b.place.y));
        self
    }

    /// Replaces everything on the bed with this many sea cucumbers, in rows, all in the first frame's view.
    pub fn with_crowd(mut self, count: usize) -> Self {
        let (mut rng, columns) = (Rng::with_seed(self.seed), (1.6 * count as f64).sqrt().ceil());
        let (pitch, rows) = (0.95 * self.altitude / columns, (count as f64 / columns).ceil());
        let animal = |index: usize| {
            let cell =
                Pixel::new(index as f64 % columns - columns / 2.0, (index as f64 / columns).floor() - rows / 2.0);
            let place = (cell.add_scalar(0.5) * pitch + Pixel::new(60.0, 60.0)).push(0.0);
            Body::sea_cucumber(Point::zeros(), None, &mut rng).moved((pitch / 300.0).min(1.0), place)
        };
        self.bodies = (0..count).map(animal).collect();
        self
    }

    /// The rig as its calibration file has it, which is not quite as it is.
    pub fn calibrated_rig(&self) -> Result<Rig> {
        rig(self.true_rig.size, CALIBRATION_ERROR)
    }

    /// From the world to the left eye.
    fn pose(&self, frame: usize) -> Isometry3<f64> {
        let time = frame as f64 / self.frames_per_second;
        let sway = |size: f64, rate: f64| size * (rate * time).sin();
        let along = SPEED_MM_S * time - self.altitude * self.pitch.tan();
        let place = Translation3::new(sway(35.0, 0.7), along, self.altitude + sway(45.0, 0.9));
        let turn = UnitQuaternion::from_euler_angles(
            std::f64::consts::PI + self.pitch + sway(0.03, 1.7),
            sway(0.03, 1.3),
            sway(0.08, 0.6),
        );
        Isometry3::from_parts(place, turn).inverse()
    }

    /// Each with a number that is its own for the whole dive.
    fn nearby(&self, frame: usize) -> impl Iterator<Item = (&Body, u32)> {
        let along = SPEED_MM_S * frame as f64 / self.frames_per_second;
        let [first, end] =
            [-0.5, 1.0].map(|sights| self.bodies.partition_point(|body| body.place.y < along + sights * SIGHT_MM));
        self.bodies[first..end].iter().zip(first as u32..)
    }

    pub fn film(&self) -> Film<'_> {
        Film {
            dive: self,
            eyes: [self.true_rig.left, self.true_rig.right].map(|camera| Eye::new(camera, self.true_rig.size)),
        }
    }
}

/// A dive's frames, rendered as they are read.
pub struct Film<'a> {
    dive: &'a Dive,
    eyes: [Eye; 2],
}

impl Source for Film<'_> {
    fn names(&self) -> Vec<String> {
        (0..self.dive.frames).map(|index| format!("{index:04}.jpg")).collect()
    }

    fn read(&mut self, index: usize, out: &mut StereoImage) -> Result<()> {
        let (dive, left) = (self.dive, self.dive.pose(index));
        let mut rng = Rng::with_seed(dive.seed ^ (index as u64 + 1) << 32);
        let speck = |_| {
            let at = Point::new(
                between(&mut rng, -300.0, 400.0),
                between(&mut rng, -200.0, 200.0),
                between(&mut rng, 250.0, 600.0),
            );
            Sphere { centre: left.inverse_transform_point(&at.into()).coords, radius: 0.8, colour: Colour::repeat(0.9) }
        };
        let snow: Vec<Sphere> = (0..30).map(speck).collect();
        let bodies: Vec<&Body> = dive.nearby(index).map(|(body, _)| body).collect();
        let right = Isometry3::from_parts(dive.true_rig.translation.into(), dive.true_rig.rotation.into()) * left;
        out.side_by_side = false;
        std::thread::scope(|scope| {
            for ((eye, image), (pose, gain)) in
                self.eyes.iter_mut().zip(&mut out.images).zip([(left, 1.0), (right, 0.95)])
            {
                let (view, grain) = (
                    Scene { pose, bodies: &bodies, snow: &snow, bed: &dive.bed, water: &dive.water, gain },
                    rng.fork(),
                );
                scope.spawn(move || {
                    eye.film(&view, grain, image.reshape(Layout::packed(dive.true_rig.size, Format::Rgb)))
                });
            }
        });
        Ok(())
    }
}
