//! The part of the picture that is matched: stations along the trunk, and a window around them in each eye.

use std::ops::Range;

use super::{
    limits::{LONGEST_SIDE, MARGIN, MOST_SHIFTS},
    rectify::{FlatEye, Window},
};
use crate::{
    geometry::{Bounds, Pixel, Size},
    trunk::{Trunk, path_length},
};

pub const STATIONS: usize = 24;
pub type PerStation<T> = [T; STATIONS];

/// The largest disparity searched, over the focal length: the nearest range is two baselines.
const NEAREST: f64 = 0.5;
/// The search starts beyond infinity, so that a distant match is seen to be a peak.
const BEYOND_INFINITY: f64 = 4.0;
/// How far a range may change from one frame to the next, with room to see what overhangs a tip.
const DRIFT: f64 = 0.12;

/// The span of a body's disparities, in pixels of the rectified pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Disparities {
    pub least: f64,
    pub most: f64,
}

/// Everything here is in samples of the left window.
pub struct Strip {
    pub stations: PerStation<Pixel>,
    /// Between neighbouring stations.
    pub spacing: f64,
    /// Half the body's breadth; zero for a line on a surface.
    pub radius: f64,
    pub focal: f64,
    pub left: Window,
    pub right: Window,
    /// A point at `x` in the left window with this disparity lies at `x` in the right one too.
    pub largest_disparity: f64,
    pub smallest_disparity: f64,
}

impl Strip {
    /// Spans every depth, or only those around `near`. `None` if the lens model does not reach the trunk.
    pub fn new(left_eye: &FlatEye, trunk: &Trunk, breadth_px: f64, near: Option<Disparities>) -> Option<Self> {
        let mut flat = trunk.evenly::<STATIONS>();
        for station in &mut flat {
            *station = left_eye.flatten(*station)?;
        }
        let length = path_length(&flat);
        let radius = (breadth_px / 2.0 / trunk.length()).clamp(0.0, 0.5) * length;
        let (bounds, range) = (Bounds::around(flat).grown(radius), NEAREST * left_eye.focal());
        let step = (bounds.extent().max() / LONGEST_SIDE).max(range / (MOST_SHIFTS as f64 - 10.0)).max(1.0);
        let (least, most) = near.map_or((-BEYOND_INFINITY * step, range), |Disparities { least, most }| {
            (((1.0 - DRIFT) * least - 12.0 * step).max(0.0), ((1.0 + DRIFT) * most + 12.0 * step).min(range))
        });
        let (smallest_disparity, largest_disparity) =
            (least.min(most) / step, 2.0 * (most / step / 2.0).ceil().max(8.0));
        let bounds = bounds.grown(MARGIN * step);
        let size = Size::new((bounds.extent().x / step) as usize + 1, (bounds.extent().y / step) as usize + 1);
        Some(Self {
            stations: flat.map(|station| (station - bounds.min) / step),
            spacing: length / step / (STATIONS - 1) as f64,
            radius: radius / step,
            focal: left_eye.focal() / step,
            left: Window { origin: bounds.min, step, size },
            right: Window {
                origin: bounds.min - Pixel::x() * largest_disparity * step,
                step,
                size: Size::new(size.width + (largest_disparity - smallest_disparity) as usize, size.height),
            },
            largest_disparity,
            smallest_disparity,
        })
    }

    /// Where the bed is looked at, just past each tip.
    pub fn beyond_tips(&self) -> [Pixel; 2] {
        [(0, 3), (STATIONS - 1, STATIONS - 4)].map(|(tip, inner)| {
            let outwards = (self.stations[tip] - self.stations[inner]).try_normalize(0.0).unwrap_or_default();
            self.stations[tip] + outwards * (0.3 * self.radius + 8.0)
        })
    }

    /// The columns of `window` that matching reads in these rows. A slanting body fills little of its box.
    pub fn columns_read(&self, window: &Window, rows: Range<usize>) -> Range<usize> {
        let reach = (0.4 * self.radius + 10.0).max(20.0);
        let near = |point: &Pixel| (rows.start as f64 - reach..rows.end as f64 + reach).contains(&point.y);
        let Bounds { min, max } = Bounds::around(self.stations.into_iter().chain(self.beyond_tips()).filter(near));
        let shifts = (window.size.width - self.left.size.width) as f64;
        (min.x - reach) as usize..(max.x + reach + shifts + 1.0) as usize
    }

    /// If not, it is a line on a surface.
    pub fn is_body(&self) -> bool {
        self.radius > 0.0
    }

    pub fn length(&self) -> f64 {
        self.spacing * (STATIONS - 1) as f64
    }

    /// The stations that are matched. At the very tips a window holds more bed than body.
    pub fn body(&self) -> std::ops::Range<usize> {
        let tip = ((0.35 * self.radius / self.spacing).ceil() as usize).min(STATIONS / 4);
        tip..STATIONS - tip
    }

    /// The rate at which `values` change from station to station.
    pub fn slope_at<T>(values: &PerStation<T>, station: usize) -> T
    where
        T: Copy + std::ops::Sub<Output = T> + std::ops::Div<f64, Output = T>,
    {
        let (before, after) = (station.saturating_sub(1), (station + 1).min(STATIONS - 1));
        (values[after] - values[before]) / (after - before) as f64
    }
}
