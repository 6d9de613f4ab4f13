//! Merges O2RNet's two branches. NMS alone would delete an animal that lies close behind another.

use trepang_vision::{
    geometry::{Bounds, Pixel},
    letterbox::Placement,
};

use crate::{Detection, MAX_DETECTIONS, decode::vote, network::Output};

const SAME: f64 = 0.5;
/// An occludee that fits its own occluder this well is that occluder over again.
const ITSELF: f64 = 0.8;
/// The branch is trained with half of its cases occluded, so less than this says nothing.
const LEAST_OCCLUDEE: f32 = 0.5;
/// How far the occludee branch alone is believed, beside the occluder branch.
const OCCLUDEE_TRUST: f32 = 0.6;

struct Kept {
    detection: Detection,
    weight: f64,
    /// The best occludee of the proposals that it stands for.
    behind: Option<Detection>,
    /// Its place before sorting, which is what `covered_by` holds until then.
    place: usize,
}

pub struct Merger {
    occluders: Vec<(Detection, usize)>,
    kept: Vec<Kept>,
}

/// A row is corners, a score a class and, for an occluder, the chance that it is covered.
fn read(row: &[f32], class: usize, classes: usize, place: Placement) -> Detection {
    let [min, max] = [0, 2].map(|x| place.to_picture(Pixel::new(row[x].into(), row[x + 1].into())));
    let covered = row.get(4 + classes).copied().unwrap_or(1.0);
    Detection { covered, ..Detection::boxed(class, row[4 + class], Bounds { min, max }) }
}

impl Merger {
    pub fn new(outputs: &[Output]) -> Self {
        let entries = outputs.first().map_or(0, |occluders| occluders.values.len());
        Self { occluders: Vec::with_capacity(entries), kept: Vec::with_capacity(MAX_DETECTIONS) }
    }

    /// Best first. Each `covered_by` is an index into the result.
    pub fn merge(
        &mut self,
        [front, behind]: [&Output; 2],
        place: Placement,
        least_score: f32,
        out: &mut Vec<Detection>,
    ) {
        let classes = behind.shape[2] - 4;
        self.occluders.clear();
        for (row, proposal) in front.values.chunks_exact(classes + 5).zip(0..) {
            let found = (0..classes).map(|class| (read(row, class, classes, place), proposal));
            self.occluders.extend(found.filter(|(found, _)| found.score > 0.5 * least_score));
        }
        self.occluders
            .sort_unstable_by(|a, b| b.0.score.total_cmp(&a.0.score).then((a.1, a.0.class).cmp(&(b.1, b.0.class))));
        self.kept.clear();
        for index in 0..self.occluders.len() {
            let (found, proposal) = self.occluders[index];
            let row = &behind.values[proposal * (classes + 4)..][..classes + 4];
            let best =
                (0..classes).map(|class| read(row, class, classes, place)).max_by(|a, b| a.score.total_cmp(&b.score));
            let occludee = best.filter(|occludee| occludee.score >= LEAST_OCCLUDEE);
            self.suppress(
                found,
                occludee.map(|occludee| Detection { score: occludee.score * found.score, ..occludee }),
            );
        }
        for occluder in 0..self.kept.len() {
            self.restore_occludee(occluder);
        }
        self.kept.retain(|kept| kept.detection.score > least_score);
        self.kept.sort_unstable_by(|a, b| b.detection.score.total_cmp(&a.detection.score).then(a.place.cmp(&b.place)));
        let sorted = |place| self.kept.iter().position(|kept| kept.place == place);
        out.extend(
            self.kept
                .iter()
                .map(|kept| Detection { covered_by: kept.detection.covered_by.and_then(sorted), ..kept.detection }),
        );
    }

    fn keep(&mut self, detection: Detection, behind: Option<Detection>) {
        if self.kept.len() < MAX_DETECTIONS {
            self.kept.push(Kept { detection, weight: vote(detection.score), behind, place: self.kept.len() });
        }
    }

    fn suppress(&mut self, found: Detection, behind: Option<Detection>) {
        let Some(twin) = self.kept.iter_mut().find(|kept| kept.detection.fit(&found) > SAME) else {
            return self.keep(found, behind);
        };
        // A box that only half fits may be the neighbour's, and so has no say.
        if twin.detection.fit(&found) > 0.65 {
            twin.weight += vote(found.score);
            let (share, own) = (vote(found.score) / twin.weight, &mut twin.detection);
            own.bounds = own.bounds.lerp(&found.bounds, share);
            own.covered += (found.covered - own.covered) * share as f32;
            twin.behind = twin.behind.into_iter().chain(behind).max_by(|a, b| a.score.total_cmp(&b.score));
        }
    }

    /// The occludee supports the box that it fits, or else stands as its own however much it overlaps the occluder.
    fn restore_occludee(&mut self, occluder: usize) {
        let Kept { detection: front, behind: Some(behind), .. } = self.kept[occluder] else { return };
        let (support, covered_by) = (OCCLUDEE_TRUST * behind.score, Some(occluder));
        let others = self.kept.iter_mut().filter(|kept| kept.place != occluder).map(|kept| &mut kept.detection);
        match others.max_by(|a, b| a.fit(&behind).total_cmp(&b.fit(&behind))).filter(|other| other.fit(&behind) > 0.4) {
            Some(other) if other.covered_by.is_none() => {
                (other.score, other.covered_by) = (other.score + (1.0 - other.score) * 0.5 * support, covered_by);
            }
            None if front.fit(&behind) < ITSELF => self.keep(Detection { score: support, covered_by, ..behind }, None),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use trepang_vision::geometry::Size;

    use super::*;

    fn merged(front: &[[f32; 6]], behind: &[[f32; 5]]) -> Vec<Detection> {
        let output = |values: &[f32], columns| Output { shape: vec![1, front.len(), columns], values: values.to_vec() };
        let outputs = [output(front.as_flattened(), 6), output(behind.as_flattened(), 5)];
        let (place, mut out) = (Placement::new(Size::new(500, 500), Size::new(500, 500)), Vec::new());
        Merger::new(&outputs).merge(outputs.each_ref(), place, 0.1, &mut out);
        out
    }

    #[test]
    fn an_occludee_survives_where_nms_deletes_it() {
        let front = [[100.0, 100.0, 200.0, 200.0, 0.9, 0.0], [125.0, 100.0, 225.0, 200.0, 0.8, 0.9]];
        assert_eq!(merged(&front, &[[0.0; 5]; 2]).len(), 1);
        let found = merged(&front, &[[125.0, 100.0, 225.0, 200.0, 0.95], [0.0; 5]]);
        let summary: Vec<_> = found.iter().map(|found| (found.bounds.min.x, found.covered_by)).collect();
        assert_eq!(summary, [(99.5, None), (124.5, Some(0))]);
    }

    #[test]
    fn an_occludee_is_never_a_second_box_on_a_known_animal() {
        let front = [[170.0, 100.0, 270.0, 200.0, 0.5, 0.9], [100.0, 100.0, 200.0, 200.0, 0.9, 0.0]];
        let found = merged(&front, &[[171.0, 100.0, 271.0, 200.0, 0.9], [165.0, 100.0, 265.0, 200.0, 0.9]]);
        assert_eq!(found.iter().map(|found| found.covered_by).collect::<Vec<_>>(), [None, Some(0)]);
        assert!(found[1].score > 0.5);
    }

    #[test]
    fn any_outputs_give_sorted_boxes_whose_covers_exist() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..50 {
            let mut row = || {
                let [x, y, width, height] = [(); 4].map(|()| rng.f32());
                [400.0 * x, 400.0 * y, 400.0 * x + 60.0 * width, 400.0 * y + 60.0 * height, rng.f32()]
            };
            let behind: Vec<_> = (0..400).map(|_| row()).collect();
            let front: Vec<_> = (0..400).map(|_| row()).map(|[a, b, c, d, score]| [a, b, c, d, score, 0.5]).collect();
            let found = merged(&front, &behind);
            assert!(found.len() <= MAX_DETECTIONS && found.is_sorted_by(|a, b| a.score >= b.score && a.score <= 1.0));
            assert!(
                found.iter().zip(0..).all(|(one, own)| one.covered_by.is_none_or(|by| by != own && by < found.len()))
            );
        }
    }
}
