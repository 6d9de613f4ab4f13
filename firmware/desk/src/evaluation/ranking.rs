//! COCO's matching and its precision-recall curves, for any measure of likeness.

use crate::statistics::mean;

/// Likenesses of 0.50, 0.55, … 0.95.
const LEVELS: usize = 10;
const RECALL_STEPS: u32 = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Wanted,
    /// Excuses one detection.
    Ignored,
    /// Excuses any number.
    Crowd,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Right,
    Wrong,
    Excused,
}

/// Every detection of one class, over all photos.
#[derive(Default)]
pub struct Ranking {
    pub wanted: usize,
    detections: Vec<(f32, [Verdict; LEVELS])>,
}

/// What keeping every detection down to `score` gives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub score: f32,
    pub precision: f64,
    pub recall: f64,
}

impl Cut {
    pub fn f1(&self) -> f64 {
        2.0 * self.precision * self.recall / (self.precision + self.recall).max(f64::MIN_POSITIVE)
    }
}

/// Averages over the ten levels, and the values at 0.50 and 0.75.
#[derive(Clone, Copy, Debug)]
pub struct Averages {
    pub all: f64,
    pub at_50: f64,
    pub at_75: f64,
}

impl Averages {
    fn of(value_at: impl Fn(usize) -> f64) -> Self {
        let values: [f64; LEVELS] = std::array::from_fn(value_at);
        Self { all: mean(values).unwrap_or_default(), at_50: values[0], at_75: values[5] }
    }
}

impl Ranking {
    /// Adds a photo's detections, best first, and gives the label that each took at the lowest level.
    pub fn add(
        &mut self,
        scores: &[f32],
        roles: &[Role],
        likeness: impl Fn(usize, usize) -> f64,
    ) -> Vec<Option<usize>> {
        self.wanted += roles.iter().filter(|role| **role == Role::Wanted).count();
        let mut taken = vec![[false; LEVELS]; roles.len()];
        let judge = |(detection, score): (usize, &f32)| {
            let likenesses: Vec<_> = (0..roles.len()).map(|label| likeness(detection, label)).collect();
            let matches: [_; LEVELS] = std::array::from_fn(|level| {
                let is_free = |label: &usize| !taken[*label][level] || roles[*label] == Role::Crowd;
                let near = (0..roles.len()).filter(|label| likenesses[*label] >= 0.5 + 0.05 * level as f64);
                let is_wanted = |label: usize| roles[label] == Role::Wanted;
                let best = near
                    .filter(is_free)
                    .max_by(|&a, &b| is_wanted(a).cmp(&is_wanted(b)).then(likenesses[a].total_cmp(&likenesses[b])))?;
                taken[best][level] = true;
                Some(best)
            });
            let verdicts = matches.map(|label| match label.map(|label| roles[label]) {
                Some(Role::Wanted) => Verdict::Right,
                Some(_) => Verdict::Excused,
                None => Verdict::Wrong,
            });
            self.detections.push((*score, verdicts));
            matches[0]
        };
        scores.iter().enumerate().map(judge).collect()
    }

    pub fn average_precision(&self) -> Averages {
        Averages::of(|level| {
            let cuts = self.cuts(level);
            let best_from = |step: u32| {
                let reaching = cuts.iter().filter(|cut| cut.recall >= f64::from(step) * 0.01);
                reaching.map(|cut| cut.precision).fold(0.0, f64::max)
            };
            mean((0..=RECALL_STEPS).map(best_from)).unwrap_or_default()
        })
    }

    pub fn average_recall(&self) -> Averages {
        Averages::of(|level| self.cuts(level).last().map_or(0.0, |cut| cut.recall))
    }

    /// The best F1 at a likeness of 0.5.
    pub fn best_cut(&self) -> Option<Cut> {
        let cuts = self.cuts(0);
        // No threshold parts equal scores.
        let possible = cuts.chunk_by(|a, b| a.score == b.score).filter_map(<[Cut]>::last);
        possible.copied().max_by(|a, b| a.f1().total_cmp(&b.f1()))
    }

    fn cuts(&self, level: usize) -> Vec<Cut> {
        let mut counted: Vec<_> = self.detections.iter().map(|(score, verdicts)| (*score, verdicts[level])).collect();
        counted.retain(|(_, verdict)| *verdict != Verdict::Excused);
        counted.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut right = 0.0;
        let cut = |(kept, (score, verdict)): (u32, (f32, Verdict))| {
            right += f64::from(verdict == Verdict::Right);
            Cut { score, precision: right / f64::from(kept), recall: right / self.wanted.max(1) as f64 }
        };
        (1..).zip(counted).map(cut).collect()
    }
}
