//! Points, sizes and boxes.

use std::fmt;

pub type Pixel = nalgebra::Vector2<f64>;
/// Millimetres: x right, y down, z forward.
pub type Point = nalgebra::Vector3<f64>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    pub const fn area(self) -> usize {
        self.width * self.height
    }

    /// Out to the far edges of the outermost pixels.
    pub fn bounds(self) -> Bounds {
        Bounds { min: Pixel::repeat(-0.5), max: Pixel::new(self.width as f64 - 0.5, self.height as f64 - 0.5) }
    }
}

impl std::str::FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| text.trim().parse().ok().filter(|side| (16..=16_384).contains(side));
        let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| side(width).zip(side(height)));
        sides
            .map(|(width, height)| Self::new(width, height))
            .ok_or("expected a width and a height from 16 to 16384, as in 1280x720")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    pub min: Pixel,
    pub max: Pixel,
}

impl Bounds {
    pub fn around(points: impl IntoIterator<Item = Pixel>) -> Self {
        let nothing = Self { min: Pixel::repeat(f64::INFINITY), max: Pixel::repeat(f64::NEG_INFINITY) };
        points.into_iter().fold(nothing, |all, point| Self { min: all.min.inf(&point), max: all.max.sup(&point) })
    }

    pub fn centre(&self) -> Pixel {
        (self.min + self.max) / 2.0
    }

    pub fn extent(&self) -> Pixel {
        (self.max - self.min).sup(&Pixel::zeros())
    }

    pub fn area(&self) -> f64 {
        self.extent().product()
    }

    pub fn grown(&self, margin: f64) -> Self {
        Self { min: self.min.add_scalar(-margin), max: self.max.add_scalar(margin) }
    }

    pub fn shifted(&self, shift: Pixel) -> Self {
        Self { min: self.min + shift, max: self.max + shift }
    }

    pub fn lerp(&self, other: &Self, share: f64) -> Self {
        Self { min: self.min.lerp(&other.min, share), max: self.max.lerp(&other.max, share) }
    }

    pub fn clipped(&self, to: &Self) -> Self {
        Self { min: self.min.sup(&to.min).inf(&to.max), max: self.max.inf(&to.max).sup(&to.min) }
    }

    /// Intersection over union.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.clipped(other).area();
        shared / (self.area() + other.area() - shared).max(f64::MIN_POSITIVE)
    }

    /// The share of this box that lies inside another.
    pub fn share_within(&self, other: &Self) -> f64 {
        self.clipped(other).area() / self.area().max(f64::MIN_POSITIVE)
    }

    /// How far inside the nearest edge a point lies; negative outside.
    pub fn inset(&self, point: Pixel) -> f64 {
        (point - self.min).inf(&(self.max - point)).min()
    }
}

/// The upper median. Reorders `values`.
pub fn median(values: &mut [f64]) -> Option<f64> {
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1)
}
