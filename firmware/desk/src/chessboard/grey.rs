//! A picture's brightness as real numbers, so that smoothing loses no faint contrast.

use trepang_vision::{
    geometry::{Pixel, Size},
    image::Plane,
};

pub struct Grey {
    pub size: Size,
    values: Vec<f32>,
}

impl Grey {
    pub fn from_fn(size: Size, value: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(size.area());
        for y in 0..size.height {
            values.extend((0..size.width).map(|x| value(x, y)));
        }
        Self { size, values }
    }

    pub fn of(plane: &Plane) -> Self {
        Self::from_fn(plane.size, |x, y| plane.at(x, y))
    }

    pub fn at(&self, x: usize, y: usize) -> f32 {
        self.values[y * self.size.width + x]
    }

    /// By a Gaussian of one pixel.
    pub fn blurred(&self) -> Self {
        fn around(middle: usize, count: usize, value: impl Fn(usize) -> f32) -> f32 {
            let pair = |reach| value(middle.saturating_sub(reach)) + value((middle + reach).min(count - 1));
            (6.0 * value(middle) + 4.0 * pair(1) + pair(2)) / 16.0
        }
        let across = Self::from_fn(self.size, |x, y| around(x, self.size.width, |x| self.at(x, y)));
        Self::from_fn(self.size, |x, y| around(y, self.size.height, |y| across.at(x, y)))
    }

    pub fn halved(&self) -> Self {
        Self::from_fn(Size::new(self.size.width / 2, self.size.height / 2), |x, y| self.at(2 * x, 2 * y))
    }

    /// Bilinear. `None` outside the picture.
    pub fn sample(&self, at: Pixel) -> Option<f64> {
        let (x, y) = (at.x as usize, at.y as usize);
        (at.x >= 0.0 && at.y >= 0.0 && x < self.size.width - 1 && y < self.size.height - 1).then(|| {
            let mix = |first: f64, second: f64, share: f64| first + (second - first) * share;
            let along = |y| mix(self.at(x, y).into(), self.at(x + 1, y).into(), at.x - x as f64);
            mix(along(y), along(y + 1), at.y - y as f64)
        })
    }

    pub fn slope(&self, at: Pixel) -> Option<Pixel> {
        let across = |half: Pixel| Some(self.sample(at + half)? - self.sample(at - half)?);
        Some(Pixel::new(across(Pixel::x() / 2.0)?, across(Pixel::y() / 2.0)?))
    }
}
