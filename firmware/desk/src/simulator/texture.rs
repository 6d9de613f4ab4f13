//! Seeded noise, and the seabed's surface.

use fastrand::Rng;
use nalgebra::Vector3;

use super::random::between;

pub type Colour = Vector3<f32>;

const SIDE: usize = 1024;
const TEXEL_MM: f32 = 1.4;

/// Smooth noise from -1 to 1 that repeats every `period` along x and y. The period is a power of two.
pub fn noise(at: Vector3<f32>, period: i32, seed: u32) -> f32 {
    let (cell, blend) = (at.map(|axis| axis.floor() as i32), at.map(|axis| axis - axis.floor()));
    let blend = blend.map(|t| t * t * (3.0 - 2.0 * t));
    let corner = |x: i32, y: i32, z: i32| {
        let [x, y, z] = [(cell.x + x) & (period - 1), (cell.y + y) & (period - 1), cell.z + z].map(|axis| axis as u32);
        let mixed = x.wrapping_mul(0x8da6_b343) ^ y.wrapping_mul(0xd816_3841) ^ z.wrapping_mul(0xcb1a_b31f) ^ seed;
        ((mixed ^ mixed >> 15).wrapping_mul(0x2c1b_3c6d) >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let mix = |a: f32, b: f32, t: f32| a + (b - a) * t;
    let line = |y, z| mix(corner(0, y, z), corner(1, y, z), blend.x);
    let face = |z| mix(line(0, z), line(1, z), blend.y);
    mix(face(0), face(1), blend.z)
}

/// A repeating tile of sand, silt, gravel and shell.
pub struct Bed {
    texels: Vec<Colour>,
}

impl Bed {
    pub fn new(rng: &mut Rng) -> Self {
        let (seed, sand) = (rng.u32(..), Colour::new(0.62, 0.6, 0.52) * between(rng, 0.8, 1.1) as f32);
        let (silt, roughness) = (Colour::new(0.33, 0.36, 0.26), between(rng, 0.6, 1.4) as f32);
        let texel = |index: usize| {
            let at = Vector3::new((index % SIDE) as f32, (index / SIDE) as f32, 0.0) / SIDE as f32;
            let octave = |period: i32| noise(at * period as f32, period, seed ^ period as u32);
            let patches = (octave(8) + 0.6 * octave(32) - 0.25).clamp(0.0, 0.7);
            sand.lerp(&silt, patches)
                * (1.0 + roughness * (0.07 * octave(64) + 0.07 * octave(256) + 0.08 * octave(512)))
        };
        let mut bed = Self { texels: (0..SIDE * SIDE).map(texel).collect() };
        for _ in 0..rng.usize(1500..7000) {
            bed.drop_pebble(rng);
        }
        bed
    }

    fn drop_pebble(&mut self, rng: &mut Rng) {
        let (centre, radius) = ([rng.usize(..SIDE), rng.usize(..SIDE)], 1.2 + 9.0 * rng.f32().powi(8));
        let (squash, skew) = (between(rng, 1.0, 1.8) as f32, between(rng, -0.8, 0.8) as f32);
        let colour = Colour::new(1.0, 0.98, 0.9) * between(rng, 0.25, 0.95) as f32;
        let reach = 2 * radius as isize + 2;
        for (x, y) in (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| (x, y))) {
            let inside = (radius - (x as f32 + skew * y as f32).hypot(squash * y as f32)).clamp(0.0, 1.0);
            let texel = &mut self.texels
                [centre[1].wrapping_add_signed(y) % SIDE * SIDE + centre[0].wrapping_add_signed(x) % SIDE];
            *texel = texel.lerp(&(colour * (1.0 - 0.25 * y as f32 / radius)), 0.8 * inside);
        }
    }

    pub fn colour_at(&self, x_mm: f32, y_mm: f32) -> Colour {
        // The offset makes truncation round down.
        let [(x, across), (y, down)] = [x_mm, y_mm].map(|axis| {
            let texels = axis / TEXEL_MM + 8.0 * SIDE as f32;
            (texels as u32 as usize, texels - texels as u32 as f32)
        });
        let texel = |x: usize, y: usize| self.texels[y % SIDE * SIDE + x % SIDE];
        let line = |y| texel(x, y) * (1.0 - across) + texel(x + 1, y) * across;
        line(y) * (1.0 - down) + line(y + 1) * down
    }
}
