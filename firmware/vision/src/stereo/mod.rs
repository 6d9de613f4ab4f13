//! Measures one trunk: finds it in the right eye, fits one smooth 3D curve, and takes its arc length.

mod align;
mod capsule;
mod limits;
mod overhang;
mod patch;
mod probes;
mod profile;
mod rectify;
mod relief;
mod search;
mod strip;

use align::{Aligner, Mismatch};
use limits::LARGEST_WINDOW;
use patch::Patch;
pub(crate) use probes::Probes;
use profile::{Column, Evidence, Prior, Profile, UNKNOWN};
use rectify::FlatEye;
pub use relief::RELIEF_SHAPE;
use search::Search;
pub use strip::Disparities;
use strip::{PerStation, STATIONS, Strip};
use trepang_wire::Flags;

use crate::{
    camera::Rig,
    geometry::{Pixel, Point, median},
    image::Plane,
    trunk::{Trunk, path_length},
};

const SHORTEST_PX: f64 = 12.0;
/// Below this, the pixel by which a calibration may be off is a tenth of the length.
const LEAST_DISPARITY_PX: f64 = 8.0;
const LEAST_CORRELATION: f64 = 0.45;
/// A rival match must leave this many times as much unexplained as the best one.
const UNIQUENESS: f64 = 1.35;
const ALIGNMENT_STEPS: usize = 3;
/// Steeper than this, a body hides its own far tip: the cosine of 65 degrees.
const STEEPEST: f64 = 0.42;
/// The largest standard deviation from stereo, as a share of the length.
const LEAST_PRECISION: f64 = 0.08;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    pub length: f64,
    /// From this frame's stereo alone.
    pub sigma: f64,
    /// What the calibration and the body's shape may add, the same in every frame.
    pub shared_sigma: f64,
    pub breadth: Option<f64>,
    /// The middle of the trunk's visible surface.
    pub position: Point,
    /// Something nearer, such as weed or rock, begins where a tip seems to end.
    pub is_overhung: bool,
    /// Each station's disparity, and how much lower the right eye shows it, in pixels of the rectified pair.
    ridge: PerStation<f64>,
    row_error: f64,
}

impl Measurement {
    pub fn disparities(&self) -> Disparities {
        let ridge = Column::from(self.ridge);
        Disparities { least: ridge.min(), most: ridge.max() }
    }
}

/// Why there is no length, and where the animal is if that much is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unmeasured {
    pub flags: Flags,
    pub position: Option<Point>,
}

impl From<Flags> for Unmeasured {
    fn from(flags: Flags) -> Self {
        Self { flags, position: None }
    }
}

pub struct Stereo {
    rig: Rig,
    eyes: [FlatEye; 2],
    patches: [Patch; 2],
    slopes: [Patch; 2],
    search: Search,
    aligner: Aligner,
}

impl Stereo {
    pub fn new(rig: Rig) -> Self {
        let patch = || Patch::with_room_for(LARGEST_WINDOW);
        Self {
            rig,
            eyes: FlatEye::pair(&rig),
            patches: [patch(), patch()],
            slopes: [patch(), patch()],
            search: Search::new(),
            aligner: Aligner::new(),
        }
    }

    /// A breadth of zero measures a line on a surface. Otherwise the length is along the body's axis.
    pub fn measure(&mut self, eyes: &[Plane; 2], trunk: &Trunk, breadth_px: f64) -> Result<Measurement, Unmeasured> {
        self.measure_near(eyes, trunk, breadth_px, None)
    }

    /// Much faster where an earlier frame says where to look, but blind to a rival match at another depth.
    pub fn measure_near(
        &mut self,
        eyes: &[Plane; 2],
        trunk: &Trunk,
        breadth_px: f64,
        near: Option<Disparities>,
    ) -> Result<Measurement, Unmeasured> {
        let (frame, extent) = (self.rig.size.bounds(), trunk.bounds());
        if !(frame.inset(extent.min) >= 0.0 && frame.inset(extent.max) >= 0.0) {
            return Err(Flags::CUT_OFF.into());
        }
        let strip = Strip::new(&self.eyes[0], trunk, breadth_px, near).filter(|_| trunk.length() >= SHORTEST_PX);
        let strip = strip.ok_or(Flags::OUT_OF_RANGE)?;
        for (eye, window) in [strip.left, strip.right].iter().enumerate() {
            let columns = |rows| strip.columns_read(window, rows);
            self.eyes[eye].resample(&eyes[eye], window, columns, &mut self.patches[eye]);
        }
        // The bed's finest grain is what places it best, so a surface is first matched as it is.
        if !strip.is_body() {
            let measured = self.match_patches(&strip, trunk);
            if !measured.is_err_and(|unmeasured| unmeasured.flags.intersects(Flags::NO_MATCH | Flags::AMBIGUOUS)) {
                return measured;
            }
        }
        // Skin and bare sand are nearly plain, and match better with their noise smoothed away.
        for (patch, scratch) in self.patches.iter_mut().zip(&mut self.slopes) {
            patch.smooth(scratch);
        }
        self.match_patches(&strip, trunk)
    }

    /// From the two rectified patches to a length.
    fn match_patches(&mut self, strip: &Strip, trunk: &Trunk) -> Result<Measurement, Unmeasured> {
        for (slopes, patch) in self.slopes.iter_mut().zip(&self.patches) {
            slopes.halved_slope_of(patch);
        }
        let (prior, mut profile) = self.find(strip)?;
        let mut mismatch = Mismatch::NONE;
        self.aligner.begin(strip, &self.patches[0]);
        for _ in 0..ALIGNMENT_STEPS {
            let evidence = self.aligner.step(strip, &self.patches[1], &profile.disparities, &mut mismatch);
            profile = prior.fit(&evidence, &profile.disparities, 2).ok_or(Flags::NO_MATCH)?;
        }
        if mismatch.is_beyond_reach() {
            return Err(Flags::NO_MATCH.into());
        }
        self.conclude(strip, &prior, &profile, trunk, mismatch.row_error)
    }

    /// A first profile from the search over every depth.
    fn find(&mut self, strip: &Strip) -> Result<(Prior, Profile), Flags> {
        let path = self.search.best_path(strip, &self.slopes[0], &self.slopes[1]);
        if path.score < LEAST_CORRELATION {
            return Err(Flags::NO_MATCH);
        }
        if 1.0 - path.rival < UNIQUENESS * (1.0 - path.score + 0.02) {
            return Err(Flags::AMBIGUOUS);
        }
        let middle = median(&mut { path.disparities }[strip.body()]).ok_or(Flags::NO_MATCH)?;
        if middle * strip.left.step < LEAST_DISPARITY_PX
            || !(strip.smallest_disparity + 4.0..=strip.largest_disparity - 4.0).contains(&middle)
        {
            return Err(Flags::OUT_OF_RANGE);
        }
        let evidence = std::array::from_fn(|station| Evidence {
            disparity: path.disparities[station],
            variance: if strip.body().contains(&station) {
                0.5 / path.correlations[station].max(0.1).powi(4)
            } else {
                UNKNOWN
            },
        });
        let prior = Prior::new(strip, middle);
        let profile = prior.fit(&evidence, &[middle; STATIONS], 4).ok_or(Flags::NO_MATCH)?;
        Ok((prior, profile))
    }

    /// The visible ridge in space, and whether the right eye sees all of it.
    fn lift(&self, strip: &Strip, disparities: &PerStation<f64>) -> Option<(PerStation<Point>, bool)> {
        let (mut ridge, mut in_view) = ([Point::zeros(); STATIONS], true);
        for ((point, station), disparity) in ridge.iter_mut().zip(strip.stations).zip(disparities) {
            let flat = |station: Pixel| strip.left.origin + station * strip.left.step;
            let right = self.eyes[1].pixel(flat(station - Pixel::x() * *disparity))?;
            in_view &= self.rig.size.bounds().inset(right) >= 0.0;
            *point = self.rig.triangulate(self.eyes[0].pixel(flat(station))?, right)?;
        }
        Some((ridge, in_view))
    }

    fn conclude(
        &self,
        strip: &Strip,
        prior: &Prior,
        profile: &Profile,
        trunk: &Trunk,
        row_error: f64,
    ) -> Result<Measurement, Unmeasured> {
        let disparities = &profile.disparities;
        let (ridge, in_view) = self.lift(strip, disparities).ok_or(Flags::OUT_OF_RANGE)?;
        let position = (ridge[STATIONS / 2 - 1] + ridge[STATIONS / 2]) / 2.0;
        let refuse = |flags| Err(Unmeasured { flags, position: Some(position) });
        let side_on = path_length(&ridge.map(|point| point.normalize())) * position.norm();
        // The axis lies one radius behind the ridge, and so is that much farther away too.
        let angular_radius = strip.radius / strip.length() * side_on / position.norm();
        let radius = position.norm() * angular_radius / (1.0 - angular_radius.min(0.5));
        let axis = ridge.map(|point| point + point.normalize() * radius);
        let length = path_length(&axis) * trunk.length() / path_length(&trunk.evenly::<STATIONS>());
        let sigma = length_sigma(&axis, prior, profile);
        if !in_view {
            return refuse(Flags::CUT_OFF);
        }
        if side_on < STEEPEST * path_length(&ridge) {
            return refuse(Flags::END_ON);
        }
        if !(0.0..=LEAST_PRECISION * length).contains(&sigma) {
            return refuse(Flags::AMBIGUOUS);
        }
        // A calibration's scale and our model of the body are good to 0.8%, and convergence to half a pixel.
        let scale_sigma = length * 0.008_f64.hypot(0.5 / (disparities[STATIONS / 2] * strip.left.step));
        let shared_sigma = scale_sigma.hypot(capsule::end_sigma(radius, side_on / path_length(&ridge)));
        let is_overhung = radius > 0.0 && overhang::at_either_tip(strip, &self.slopes, disparities);
        Ok(Measurement {
            length,
            sigma,
            shared_sigma,
            breadth: (radius > 0.0).then_some(2.0 * radius),
            position,
            is_overhung,
            ridge: disparities.map(|disparity| disparity * strip.left.step),
            row_error: row_error * strip.left.step,
        })
    }
}

/// Carries the profile's uncertainty into the length.
fn length_sigma(axis: &PerStation<Point>, prior: &Prior, profile: &Profile) -> f64 {
    // One more sample of disparity moves a point towards the camera by this much.
    let nearer = |station: usize| -axis[station] / profile.disparities[station];
    let mut gradient = Column::zeros();
    for station in 1..STATIONS {
        let along = (axis[station] - axis[station - 1]).try_normalize(0.0).unwrap_or_default();
        gradient[station] += along.dot(&nearer(station));
        gradient[station - 1] -= along.dot(&nearer(station - 1));
    }
    // Seen square on, an unknown slope has no gradient but still adds length, by half its square.
    let second_order: f64 = [(0, STATIONS / 3), (STATIONS / 3, 2 * STATIONS / 3), (2 * STATIONS / 3, STATIONS - 1)]
        .map(|(from, to)| {
            let mut rise = Column::zeros();
            (rise[from], rise[to]) = (-nearer(from).norm(), nearer(to).norm());
            0.5 * prior.variance_of(profile, &rise) / path_length(&axis[from..=to])
        })
        .iter()
        .sum();
    prior.variance_of(profile, &gradient).sqrt().hypot(second_order)
}
