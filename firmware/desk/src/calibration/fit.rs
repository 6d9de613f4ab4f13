//! Fits both lenses, the rig and every board's pose to the corners at once, by Levenberg-Marquardt.

use nalgebra::{DMatrix, DVector, Vector2};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::{Pixel, Point, Size, median},
};

use super::{
    start::{self, Pose},
    views::BoardView,
};
use crate::statistics::mean;

/// fx, fy, cx and cy, then k1, k2, p1, p2, k3 and k4 as OpenCV orders them.
pub const LENS: usize = 10;
/// Two lenses and the right eye's pose. Each board's pose follows them.
const SHARED: usize = 2 * LENS + 6;
/// Equal k1 and k4 cancel. Their ratio can follow a wide lens, where a polynomial alone would fold back.
const NO_DISTORTION: [f64; 6] = [0.5, 0.0, 0.0, 0.0, 0.0, 0.5];
/// How far each term strays among real lenses. It decides only what the corners leave open.
const DISTORTION_SPREAD: [f64; 6] = [1.0, 0.3, 0.01, 0.01, 0.05, 0.2];
/// In pixels. A corner that is farther off than this pulls no harder.
const USUAL_ERROR: f64 = 0.4;
/// As shares of the picture's width.
const FIRST_FOCALS: [f64; 3] = [0.45, 0.9, 2.0];

#[derive(Clone)]
pub struct Fit<'a> {
    pub views: Vec<&'a BoardView>,
    points: &'a [Point],
    size: Size,
    unknowns: DVector<f64>,
}

impl<'a> Fit<'a> {
    pub fn new(views: &[&'a BoardView], points: &'a [Point], size: Size) -> Option<Self> {
        let guesses =
            FIRST_FOCALS.iter().filter_map(|share| Self::guess(views, points, size, share * size.width as f64));
        let best = guesses.map(|guess| guess.improved(20)).min_by(|a, b| a.cost().total_cmp(&b.cost()))?;
        Some(best.improved(100))
    }

    /// Fitted again, without the views whose places are `left_out`.
    pub fn without(&self, left_out: impl Fn(usize) -> bool) -> Self {
        let kept = || (0..self.views.len()).filter(|&view| !left_out(view));
        let unknowns = self.shared().iter().chain(kept().flat_map(|view| self.pose(view))).copied().collect();
        let views = kept().map(|view| self.views[view]).collect();
        Self { views, unknowns: DVector::from_vec(unknowns), ..*self }.improved(100)
    }

    pub fn rig(&self) -> Rig {
        rig(self.shared(), self.size)
    }

    pub fn lenses(&self) -> &[[f64; LENS]] {
        self.shared().as_chunks().0
    }

    pub fn board_normal(&self, view: usize) -> Point {
        start::motion(self.pose(view)).rotation * Point::z()
    }

    /// For each view, from each corner to where the fit puts it: the left eye's, then the right's.
    pub fn residuals(&self) -> Vec<Vec<Pixel>> {
        let rig = self.rig();
        let pixels = |misses: DVector<f64>| misses.as_slice().chunks(2).map(Pixel::from_column_slice).collect();
        (0..self.views.len()).map(|view| pixels(self.misses(&rig, view, self.pose(view)))).collect()
    }

    /// The standard deviation of the left focal length, as a share of it, for corners that are `rms` pixels off.
    pub fn focal_sigma(&self, rms: f64) -> f64 {
        let variance = self.normal_equations().0.cholesky().map_or(f64::INFINITY, |factor| factor.inverse()[0]);
        (variance / 2.0).sqrt() * rms / self.unknowns[0].abs()
    }

    fn shared(&self) -> &[f64] {
        &self.unknowns.as_slice()[..SHARED]
    }

    fn pose(&self, view: usize) -> &[f64] {
        &self.unknowns.as_slice()[SHARED + 6 * view..][..6]
    }

    fn guess(views: &[&'a BoardView], points: &'a [Point], size: Size, focal: f64) -> Option<Self> {
        let (centre, mut boards, mut rigs) = (size.bounds().centre(), Vec::new(), Vec::new());
        for view in views {
            let seen =
                |eye: usize| start::board_motion(points, view.corners[eye].iter().map(|at| (at - centre) / focal));
            let (left, right) = (seen(0)?, seen(1)?);
            boards.extend(start::pose(&left).iter());
            rigs.push(start::pose(&(right * left.inverse())));
        }
        let typical = |term| median(&mut rigs.iter().map(|rig| rig[term]).collect::<Vec<_>>()).unwrap_or_default();
        let lens = [&[focal, focal, centre.x, centre.y][..], &NO_DISTORTION].concat();
        let unknowns = [&lens, &lens, Pose::from_fn(|term, _| typical(term)).as_slice(), &boards].concat();
        Some(Self { views: views.to_vec(), points, size, unknowns: DVector::from_vec(unknowns) })
    }

    fn improved(mut self, most_steps: usize) -> Self {
        let (mut damping, mut cost) = (1e-4, self.cost());
        for _ in 0..most_steps {
            let (mut normal, slope) = self.normal_equations();
            normal.set_diagonal(&(normal.diagonal() * (1.0 + damping)));
            let moved = |step| Self { unknowns: &self.unknowns - step, ..self.clone() };
            let trial = normal.cholesky().map(|factor| moved(factor.solve(&slope)));
            match trial.map(|trial| (trial.cost(), trial)) {
                Some((lower, _)) if (lower - cost).abs() < 1e-6 * cost => break,
                Some((lower, trial)) if lower < cost => (cost, self, damping) = (lower, trial, damping / 10.0),
                _ => damping *= 10.0,
            }
        }
        self
    }

    fn misses(&self, rig: &Rig, view: usize, pose: &[f64]) -> DVector<f64> {
        let (motion, [left, right]) = (start::motion(pose), &self.views[view].corners);
        let placed: Vec<_> =
            self.points.iter().map(|point| motion.rotation * point + motion.translation.vector).collect();
        let in_left = placed.iter().map(|point| rig.left.project(*point));
        let expected = in_left.chain(placed.iter().map(|point| rig.project_right(*point)));
        let misses =
            expected.zip(left.iter().chain(right)).map(|(at, seen)| at.map_or([1e4; 2], |at| (at - seen).into()));
        DVector::from_iterator(4 * placed.len(), misses.flatten())
    }

    /// The unknown, how far it lies from its usual value, and the weight of that.
    fn priors(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        [4, LENS + 4].into_iter().flat_map(move |first| {
            (0..6).map(move |term| {
                let weight = (USUAL_ERROR / DISTORTION_SPREAD[term]).powi(2);
                (first + term, self.unknowns[first + term] - NO_DISTORTION[term], weight)
            })
        })
    }

    fn cost(&self) -> f64 {
        let rig = self.rig();
        let loss = |miss: f64| 2.0 * USUAL_ERROR * (miss.hypot(USUAL_ERROR) - USUAL_ERROR);
        let corners = (0..self.views.len()).map(|view| self.misses(&rig, view, self.pose(view)).map(loss).sum());
        corners.chain(self.priors().map(|(_, off, weight)| weight * off * off)).sum()
    }

    /// A view depends only on the shared unknowns and its own pose, so each adds one small block.
    fn normal_equations(&self) -> (DMatrix<f64>, DVector<f64>) {
        const NUDGE: f64 = 1e-6;
        let nudged = |values: &[f64], term: usize| {
            let mut values = values.to_vec();
            values[term] += NUDGE;
            values
        };
        let (here, count) = (self.rig(), self.unknowns.len());
        let rigs: Vec<_> = (0..SHARED).map(|term| rig(&nudged(self.shared(), term), self.size)).collect();
        let (mut normal, mut slope) = (DMatrix::zeros(count, count), DVector::zeros(count));
        for view in 0..self.views.len() {
            let (pose, misses) = (self.pose(view), self.misses(&here, view, self.pose(view)));
            let weights = misses.map(|miss| (USUAL_ERROR / miss.hypot(USUAL_ERROR)).sqrt());
            let by_pose = (0..6).map(|term| self.misses(&here, view, &nudged(pose, term)));
            let moved = rigs.iter().map(|rig| self.misses(rig, view, pose)).chain(by_pose);
            let columns: Vec<_> = moved.map(|moved| (moved - &misses).component_mul(&weights) / NUDGE).collect();
            let weighted = misses.component_mul(&weights);
            let places = || (0..SHARED).chain(SHARED + 6 * view..).zip(&columns);
            for (row, first) in places() {
                slope[row] += first.dot(&weighted);
                places().for_each(|(column, second)| normal[(row, column)] += first.dot(second));
            }
        }
        for (term, off, weight) in self.priors() {
            normal[(term, term)] += weight;
            slope[term] += weight * off;
        }
        (normal, slope)
    }
}

fn rig(shared: &[f64], size: Size) -> Rig {
    let camera = |eye: usize| {
        let [fx, fy, cx, cy, k1, k2, p1, p2, k3, k4] = shared.as_chunks::<LENS>().0[eye];
        let distortion = Distortion::Rational { k: [k1, k2, k3, k4, 0.0, 0.0], p: [p1, p2] };
        Camera::new(Vector2::new(fx, fy), Pixel::new(cx, cy), distortion)
    };
    let motion = start::motion(&shared[2 * LENS..]);
    let (rotation, translation) = (motion.rotation.to_rotation_matrix(), motion.translation.vector);
    Rig { left: camera(0), right: camera(1), rotation, translation, size }
}

pub fn rms(residuals: &[Pixel]) -> f64 {
    mean(residuals.iter().map(Pixel::norm_squared)).unwrap_or_default().sqrt()
}
