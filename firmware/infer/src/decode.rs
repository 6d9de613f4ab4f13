//! From a trunk network's output to detections in the picture's pixels.

use ndarray::{ArrayView1, ArrayView2, s};
use trepang_vision::{
    geometry::{Bounds, Pixel},
    letterbox::Placement,
    trunk::Trunk,
};

use crate::{
    InferError,
    contract::{CONTROL_POINTS, Contract, Layout},
    network::Output,
};

pub const MAX_DETECTIONS: usize = 300;
/// Ultralytics' default, so that its exports give the boxes that their owners know.
const ULTRALYTICS_SAME: f64 = 0.7;
const SAME: f64 = 0.55;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    /// An index into [`crate::Detector::classes`].
    pub class: usize,
    pub score: f32,
    pub bounds: Bounds,
    /// These may lie outside the picture: clamping them would bend the curve.
    pub controls: Option<[Pixel; CONTROL_POINTS]>,
    pub breadth_px: Option<f64>,
    /// From O2RNet: the chance that something lies over it, and the index of the detection that does.
    pub covered: f32,
    pub covered_by: Option<usize>,
}

impl Detection {
    pub fn boxed(class: usize, score: f32, bounds: Bounds) -> Self {
        Self { class, score, bounds, controls: None, breadth_px: None, covered: 0.0, covered_by: None }
    }

    pub fn trunk(&self) -> Option<Trunk> {
        self.controls.as_ref().map(Trunk::from_controls)
    }

    /// The box that lies over it, among the detections that it came with.
    pub fn cover(&self, all: &[Self]) -> Option<Bounds> {
        Some(all.get(self.covered_by?)?.bounds)
    }

    /// The overlap of two boxes of one class.
    pub(crate) fn fit(&self, other: &Self) -> f64 {
        if self.class == other.class { self.bounds.overlap(&other.bounds) } else { 0.0 }
    }
}

/// A detection, and the weight of the anchors that have been averaged into it.
struct Merged {
    detection: Detection,
    weight: f64,
}

pub struct Decoder {
    /// Score, entry and class.
    candidates: Vec<(f32, usize, usize)>,
    merged: Vec<Merged>,
}

/// One run's outputs, with a column for each anchor or box.
struct Table<'a> {
    contract: &'a Contract,
    columns: ArrayView2<'a, f32>,
    breadths: Option<&'a [f32]>,
    place: Placement,
}

impl Decoder {
    pub fn new(outputs: &[Output]) -> Self {
        let entries = outputs.iter().flat_map(|output| &output.shape).max().copied().unwrap_or_default();
        Self { candidates: Vec::with_capacity(entries), merged: Vec::with_capacity(MAX_DETECTIONS) }
    }

    /// The best detections above `least_score`, best first, of one class or of all.
    pub fn decode(
        &mut self,
        contract: &Contract,
        outputs: &[Output],
        place: Placement,
        (least_score, only_class): (f32, Option<usize>),
        out: &mut Vec<Detection>,
    ) -> Result<(), InferError> {
        let table = Table::new(contract, outputs, place)?;
        self.candidates.clear();
        for entry in 0..table.columns.ncols() {
            let (score, class) = table.best_class(entry);
            if score > least_score && class < contract.classes.len() && only_class.is_none_or(|only| only == class) {
                self.candidates.push((score, entry, class));
            }
        }
        self.candidates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let same = match contract.layout {
            Layout::Suppressed => f64::INFINITY,
            _ if contract.has_breadth => SAME,
            _ => ULTRALYTICS_SAME,
        };
        self.merged.clear();
        for &(score, entry, class) in &self.candidates {
            let found = table.detection(entry, score, class);
            match self.merged.iter().position(|kept| kept.detection.fit(&found) > same) {
                Some(twin) if contract.has_breadth => self.merged[twin].absorb(found),
                None if self.merged.len() < MAX_DETECTIONS => {
                    self.merged.push(Merged { detection: found, weight: vote(score) })
                }
                _ => {}
            }
        }
        out.extend(self.merged.iter().map(|merged| merged.detection));
        Ok(())
    }
}

pub(crate) fn vote(score: f32) -> f64 {
    f64::from(score).powi(2)
}

impl Merged {
    /// Several anchors see each animal, and their mean is steadier than the best of them.
    fn absorb(&mut self, other: Detection) {
        let own = &mut self.detection;
        let (Some(controls), Some(forwards)) = (own.controls, other.controls) else { return };
        let tips_apart =
            |other: &[Pixel; CONTROL_POINTS]| (other[0] - controls[0]).norm() + (other[4] - controls[4]).norm();
        let mut backwards = forwards;
        backwards.reverse();
        let aligned = if tips_apart(&forwards) < tips_apart(&backwards) { forwards } else { backwards };
        // A trunk that lies another way is another opinion, and the mean of the two would be neither.
        if tips_apart(&aligned) > 0.5 * own.bounds.extent().norm() {
            return;
        }
        self.weight += vote(other.score);
        let share = vote(other.score) / self.weight;
        own.bounds = own.bounds.lerp(&other.bounds, share);
        own.controls = Some(std::array::from_fn(|index| controls[index].lerp(&aligned[index], share)));
        own.breadth_px = own.breadth_px.zip(other.breadth_px).map(|(own, other)| own + (other - own) * share);
    }
}

impl<'a> Table<'a> {
    fn new(contract: &'a Contract, outputs: &'a [Output], place: Placement) -> Result<Self, InferError> {
        let main = &outputs[0];
        let view = ArrayView2::from_shape((main.shape[1], main.shape[2]), &main.values);
        let view = view.map_err(|error| InferError::Ort(error.to_string()))?;
        let columns = if contract.layout == Layout::Suppressed { view.reversed_axes() } else { view };
        Ok(Self { contract, columns, breadths: outputs.get(1).map(|output| &output.values[..]), place })
    }

    fn best_class(&self, entry: usize) -> (f32, usize) {
        let column = self.columns.column(entry);
        match self.contract.layout {
            Layout::Suppressed => (column[4], column[5] as usize),
            _ => (0..self.contract.classes.len())
                .map(|class| (column[4 + class], class))
                .fold((0.0, 0), |best, next| if next.0 > best.0 { next } else { best }),
        }
    }

    fn detection(&self, entry: usize, score: f32, class: usize) -> Detection {
        let pair = |values: ArrayView1<f32>, first: usize| Pixel::new(values[first].into(), values[first + 1].into());
        let (column, stride) = (self.columns.column(entry), self.contract.values_per_point);
        let [min, max] = match (self.contract.layout, pair(column, 0), pair(column, 2)) {
            (Layout::Suppressed, min, max) => [min, max],
            (_, centre, size) => [centre - size / 2.0, centre + size / 2.0],
        }
        .map(|corner| self.place.to_picture(corner));
        let points = column.slice(s![column.len() - CONTROL_POINTS * stride..]);
        Detection {
            controls: Some(std::array::from_fn(|index| self.place.to_picture(pair(points, index * stride)))),
            breadth_px: self.breadths.map(|breadths| f64::from(breadths[entry]) * self.place.scale().mean()),
            ..Detection::boxed(class, score, Bounds { min, max })
        }
    }
}
