//! What is really in each frame of a dive.

use nalgebra::Isometry3;
use trepang_vision::{
    geometry::{Bounds, Pixel, Point},
    trunk::path_length,
};

use super::{
    Dive,
    bodies::{AXIS_POINTS, Body, Kind},
    render::outline,
};

/// The truth about one sea cucumber in one frame.
pub struct Seen {
    pub id: u32,
    pub length: f64,
    pub bounds: Bounds,
    /// Its axis in the left eye.
    pub points: [Pixel; AXIS_POINTS],
    pub breadth_px: f64,
    /// Both eyes see it from tip to tip.
    pub whole: bool,
    /// The share of its axis that other bodies hide from the left eye, and the one that hides most.
    pub hidden: f64,
    pub covered_by: Option<u32>,
}

impl Dive {
    /// The part of a body's box that is in the left picture, if that is a fair part of it.
    pub(super) fn bounds_of(&self, body: &Body, pose: &Isometry3<f64>) -> Option<Bounds> {
        let outlines = body.spheres.iter().filter_map(|sphere| {
            outline(&self.true_rig.left, pose.transform_point(&sphere.centre.into()).coords, sphere.radius)
        });
        let all = Bounds::around(outlines.flat_map(|bounds| [bounds.min, bounds.max]));
        Some(all.clipped(&self.true_rig.size.bounds()))
            .filter(|visible| all.area() > 0.0 && visible.area() > 0.15 * all.area())
    }

    fn hidden(&self, frame: usize, (body, id): (&Body, u32), axis: &[Point]) -> (f64, Option<u32>) {
        let eye = self.pose(frame).inverse().translation.vector;
        let neighbours =
            self.nearby(frame).filter(|other| other.1 != id && (other.0.place - body.place).norm() < 400.0);
        let hidden_by = |other: &Body| {
            let is_behind = |point: &&Point| {
                let (range, direction) = ((*point - eye).norm(), (*point - eye).normalize());
                other.solids().any(|solid| {
                    let along = (solid.centre - eye).dot(&direction);
                    along < range - 0.5 * solid.radius && (eye + direction * along - solid.centre).norm() < solid.radius
                })
            };
            axis.iter().filter(is_behind).count()
        };
        let most = neighbours.map(|(other, id)| (hidden_by(other), id)).max().filter(|(points, _)| *points > 0);
        most.map_or((0.0, None), |(points, id)| (points as f64 / axis.len() as f64, Some(id)))
    }

    pub fn truth(&self, frame: usize) -> Vec<Seen> {
        let (pose, rig) = (self.pose(frame), &self.true_rig);
        let seen = |(body, id): (&Body, u32)| {
            let Kind::SeaCucumber { axis, breadth } = &body.kind else { return None };
            let bounds = self.bounds_of(body, &pose)?;
            let (hidden, covered_by) = self.hidden(frame, (body, id), &axis[..]);
            let axis = axis.map(|point| pose.transform_point(&point.into()).coords);
            let inside =
                |pixel: Option<Pixel>| pixel.is_some_and(|pixel| self.true_rig.size.bounds().inset(pixel) > 8.0);
            let middle = axis[AXIS_POINTS / 2];
            let across = middle.cross(&(axis[AXIS_POINTS / 2 + 1] - middle)).normalize() * *breadth / 2.0;
            Some(Seen {
                id,
                length: path_length(&axis),
                bounds,
                hidden,
                covered_by,
                points: axis
                    .iter()
                    .map(|&point| rig.left.project(point))
                    .collect::<Option<Vec<_>>>()?
                    .try_into()
                    .ok()?,
                breadth_px: (rig.left.project(middle + across)? - rig.left.project(middle - across)?).norm(),
                whole: axis.iter().all(|&point| inside(rig.left.project(point)) && inside(rig.project_right(point))),
            })
        };
        self.nearby(frame).filter_map(seen).collect()
    }
}
