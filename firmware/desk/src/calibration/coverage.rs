//! Which parts of one eye's picture the board has visited. Elsewhere the lens is only extrapolated.

use trepang_vision::{
    camera::Rig,
    geometry::{Bounds, Pixel, Size},
};

use super::views::BoardView;

const CELLS: Size = Size::new(10, 8);

/// The cells that hold no corner.
pub fn gaps(views: &[&BoardView], eye: usize, size: Size) -> Vec<Bounds> {
    let frame = size.bounds();
    let extent = frame.extent().component_div(&Pixel::new(CELLS.width as f64, CELLS.height as f64));
    let cell = |index: usize| {
        let place = Pixel::new((index % CELLS.width) as f64, (index / CELLS.width) as f64);
        Bounds { min: frame.min, max: frame.min + extent }.shifted(place.component_mul(&extent))
    };
    let corners = || views.iter().flat_map(|view| &view.corners[eye]);
    (0..CELLS.area()).map(cell).filter(|cell| corners().all(|corner| cell.inset(*corner) < 0.0)).collect()
}

pub fn share(views: &[&BoardView], eye: usize, size: Size) -> f64 {
    1.0 - gaps(views, eye, size).len() as f64 / CELLS.area() as f64
}

/// The tangent of the corner farthest from the axis, as a share of the picture's farthest. With a wide lens, a few
/// missed cells are a long way to extrapolate.
pub fn reach(views: &[&BoardView], eye: usize, rig: &Rig) -> f64 {
    let (camera, Bounds { min, max }) = ([rig.left, rig.right][eye], rig.size.bounds());
    let tangent = |at: &Pixel| camera.ray(*at).map_or(f64::MAX, |ray| ray.direction.xy().norm());
    let seen = views.iter().flat_map(|view| &view.corners[eye]).map(tangent).fold(0.0, f64::max);
    seen / [min, max, Pixel::new(min.x, max.y), Pixel::new(max.x, min.y)].iter().map(tangent).fold(0.0, f64::max)
}
