//! Sea cucumbers, urchins and stones, each built of spheres. The bed is at z = 0, and z is up.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;
use trepang_vision::{geometry::Point, trunk::path_length};

use super::{random::between, texture::Colour};

/// Divides by four and by nineteen, for control points and for reported points.
pub const AXIS_POINTS: usize = 77;
pub const SPHERES_IN_A_PAPILLA: u32 = 6;

#[derive(Clone, Copy)]
pub struct Sphere {
    pub centre: Point,
    pub radius: f64,
    pub colour: Colour,
}

pub enum Kind {
    SeaCucumber { axis: Box<[Point; AXIS_POINTS]>, breadth: f64 },
    Urchin,
    Stone,
}

pub struct Body {
    pub kind: Kind,
    pub place: Point,
    pub spheres: Vec<Sphere>,
    /// Spheres that stand for the whole body in casting its shadow.
    pub shadows: Vec<Sphere>,
}

fn towards(turn: f64, rise: f64) -> Point {
    Point::new(turn.cos() * rise.cos(), turn.sin() * rise.cos(), rise.sin())
}

/// A cone of `count` spheres.
fn spine(base: Sphere, reach: Point, tip_colour: Colour, count: u32) -> impl Iterator<Item = Sphere> {
    (0..count).map(move |index| {
        let along = f64::from(index) / f64::from(count);
        let colour = base.colour.lerp(&tip_colour, along as f32);
        Sphere { centre: base.centre + reach * along, radius: base.radius * (1.0 - 0.8 * along), colour }
    })
}

impl Body {
    /// It drapes itself over `under`, where they meet.
    pub fn sea_cucumber(place: Point, under: Option<&Self>, rng: &mut Rng) -> Self {
        let length = between(rng, 110.0, 260.0);
        let radius = length * between(rng, 0.1, 0.15);
        let (heading, curl, wave) = (between(rng, 0.0, TAU), between(rng, -2.0, 2.0), between(rng, -0.35, 0.35));
        // Across the one below, at 30 degrees or more.
        let heading = under.and_then(Self::heading).map_or(heading, |below| below + PI / 6.0 + heading / 3.0);
        let rearing = if rng.u8(..3) == 0 { between(rng, 0.3, 0.8) } else { 0.0 };
        let mut at = Point::zeros();
        let axis: [Point; AXIS_POINTS] = std::array::from_fn(|index| {
            let along = index as f64 / (AXIS_POINTS - 1) as f64 - 0.5;
            let direction =
                towards(heading + curl * along + wave * (TAU * along).cos(), rearing * 2.0 * along.max(0.0));
            at += direction * length / (AXIS_POINTS - 1) as f64;
            at
        });
        let axis = axis.map(|point| point - axis[AXIS_POINTS / 2] + place + Point::z() * 0.9 * radius);
        let axis = under.map_or(axis, |under| under.draped_with(axis, radius));
        let skin = Colour::new(0.36, 0.3, 0.19).lerp(&Colour::new(0.3, 0.34, 0.24), rng.f32())
            * between(rng, 0.55, 1.4) as f32;
        let trunk: Vec<Sphere> = (0..AXIS_POINTS)
            .map(|index| {
                // No sphere reaches past a tip, so the axis's length is the body's.
                let to_tip = path_length(&axis[..=index.min(AXIS_POINTS - 1 - index)]);
                let girth = 0.62 + 0.38 * (PI * to_tip / length).sin().sqrt();
                Sphere { centre: axis[index], radius: (radius * girth).min(to_tip), colour: skin }
            })
            .collect();
        let (mut spheres, spininess) = (trunk.clone(), between(rng, 0.35, 0.75));
        let tip_colour = Colour::new(0.75, 0.72, 0.55) * between(rng, 0.6, 1.1) as f32;
        for row in [-1.6, -1.0, -0.35, 0.35, 1.0, 1.6] {
            for index in (rng.usize(7..12)..AXIS_POINTS - 8).step_by(rng.usize(7..11)) {
                let index = index + rng.usize(..4) - 1;
                let side = (axis[index + 1] - axis[index]).cross(&Point::z()).normalize();
                let angle: f64 = row + between(rng, -0.2, 0.2);
                let (outwards, on) = (side * angle.sin() + Point::z() * angle.cos(), trunk[index]);
                let base = Sphere { centre: on.centre + outwards * 0.92 * on.radius, radius: 0.22 * on.radius, ..on };
                spheres.extend(spine(
                    base,
                    outwards * on.radius * spininess * between(rng, 0.6, 1.2),
                    tip_colour,
                    SPHERES_IN_A_PAPILLA,
                ));
            }
        }
        let shadows = trunk.into_iter().skip(8).step_by(10).collect();
        Self { kind: Kind::SeaCucumber { axis: Box::new(axis), breadth: 2.0 * radius }, place, spheres, shadows }
    }

    /// The spheres that hide what lies behind them. Spines do not.
    pub fn solids(&self) -> impl Iterator<Item = &Sphere> {
        self.spheres.iter().filter(|sphere| sphere.radius > 7.0)
    }

    /// Scales it about the origin, and then shifts it.
    pub fn moved(mut self, scale: f64, shift: Point) -> Self {
        for sphere in self.spheres.iter_mut().chain(&mut self.shadows) {
            (sphere.centre, sphere.radius) = (sphere.centre * scale + shift, sphere.radius * scale);
        }
        if let Kind::SeaCucumber { axis, breadth } = &mut self.kind {
            (**axis, *breadth) = (axis.map(|point| point * scale + shift), *breadth * scale);
        }
        Self { place: self.place * scale + shift, ..self }
    }

    fn heading(&self) -> Option<f64> {
        let Kind::SeaCucumber { axis, .. } = &self.kind else { return None };
        let chord = axis[AXIS_POINTS - 1] - axis[0];
        Some(chord.y.atan2(chord.x))
    }

    fn draped_with(&self, axis: [Point; AXIS_POINTS], radius: f64) -> [Point; AXIS_POINTS] {
        let rises = axis.map(|point| {
            let rise = |solid: &Sphere| {
                let clearance = (0.85 * (solid.radius + radius)).powi(2) - (solid.centre - point).xy().norm_squared();
                if clearance > 0.0 { solid.centre.z + clearance.sqrt() - point.z } else { 0.0 }
            };
            self.solids().map(rise).fold(0.0, f64::max)
        });
        let mut draped = axis;
        for (index, point) in draped.iter_mut().enumerate() {
            let eased = |(from, rise): (usize, &f64)| rise * (-(from.abs_diff(index) as f64 / 25.0).powi(2)).exp();
            point.z += rises.iter().enumerate().map(eased).fold(0.0, f64::max);
        }
        draped
    }

    /// Another sea cucumber, an urchin or a stone, lying on this one or just beside it.
    pub fn cover(&self, rng: &mut Rng) -> Option<Self> {
        let Kind::SeaCucumber { axis, breadth } = &self.kind else { return None };
        // A covered tip is what shortens a length, so most covers are near one.
        let from_tip = (rng.f64().powi(2) * AXIS_POINTS as f64 / 2.0) as usize;
        let on = axis[if rng.bool() { from_tip } else { AXIS_POINTS - 1 - from_tip }];
        let mut near = |reach: f64| on + towards(between(rng, 0.0, TAU), 0.0) * between(rng, 0.0, reach);
        let (close, loose) = (near(18.0), near(55.0));
        Some(match rng.u8(..7) {
            0..3 => Self::sea_cucumber(loose.xy().push(0.0), Some(self), rng),
            3..6 => Self::urchin(close + Point::z() * 0.2 * *breadth, rng),
            _ => Self::stone(close + Point::z() * *breadth, rng),
        })
    }

    pub fn urchin(place: Point, rng: &mut Rng) -> Self {
        let radius = between(rng, 20.0, 32.0);
        let shell = Sphere { centre: place + Point::z() * 0.7 * radius, radius, colour: Colour::new(0.04, 0.03, 0.05) };
        let mut spheres = vec![shell];
        for _ in 0..120 {
            let outwards = towards(between(rng, 0.0, TAU), between(rng, -0.2, 1.0).asin());
            let base = Sphere { centre: shell.centre + outwards * radius, radius: 2.4, ..shell };
            spheres.extend(spine(base, outwards * radius * between(rng, 0.5, 0.9), shell.colour, 10));
        }
        Self { kind: Kind::Urchin, place, spheres, shadows: vec![shell] }
    }

    pub fn stone(place: Point, rng: &mut Rng) -> Self {
        let (size, colour) = (between(rng, 15.0, 55.0), Colour::new(0.5, 0.5, 0.45) * between(rng, 0.6, 1.3) as f32);
        let lump = |_| {
            let centre = place + towards(between(rng, 0.0, TAU), -0.9) * size * between(rng, 0.3, 0.8);
            Sphere { centre, radius: size * between(rng, 0.7, 1.0), colour }
        };
        let spheres: Vec<_> = (0..5).map(lump).collect();
        Self { kind: Kind::Stone, place, shadows: spheres[..1].to_vec(), spheres }
    }
}
