//! What only the surveyor knows: local size limits and weights, and the ground that was covered.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Animal;

/// A length must be this many standard deviations from the limit to be on one side of it.
const SURE_SIGMAS: f64 = 2.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub size_limit_mm: Option<f64>,
    pub weight: Option<Weight>,
    pub transects: Vec<TransectSize>,
    /// Drop the options that the survey has kept from before.
    #[serde(skip)]
    pub reset: bool,
}

/// Grams are `a · length^b · breadth^c`, with both in `unit_mm`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Weight {
    pub a: f64,
    pub b: f64,
    pub c: f64,
    pub unit_mm: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TransectSize {
    /// `None` serves for each transect that has no size of its own.
    number: Option<u16>,
    area_m2: f64,
}

impl Options {
    pub(super) fn update(&mut self, given: Self) {
        let kept = if given.reset { Self::default() } else { std::mem::take(self) };
        self.size_limit_mm = given.size_limit_mm.or(kept.size_limit_mm);
        self.weight = given.weight.or(kept.weight);
        self.transects = kept.transects;
        for size in given.transects {
            self.transects.retain(|other| other.number != size.number);
            self.transects.push(size);
        }
    }

    /// The transects that were given a size by number.
    pub(super) fn sized_transects(&self) -> impl Iterator<Item = u16> {
        self.transects.iter().filter_map(|size| size.number)
    }

    pub(super) fn size_class(&self, animal: &Animal) -> Option<&'static str> {
        let (excess, doubt) = (animal.length_mm? - self.size_limit_mm?, SURE_SIGMAS * animal.sigma_mm.unwrap_or(0.0));
        Some(match excess {
            _ if excess >= doubt => "above",
            _ if excess < -doubt => "below",
            _ => "uncertain",
        })
    }

    pub(super) fn weight_g(&self, animal: &Animal) -> Option<f64> {
        let Weight { a, b, c, unit_mm } = self.weight?;
        let breadth = if c == 0.0 { 1.0 } else { animal.breadth_mm? / unit_mm };
        Some(a * (animal.length_mm? / unit_mm).powf(b) * breadth.powf(c))
    }

    /// Transect 0 is the whole dive if none was marked, and otherwise the way to and from the marked ones.
    pub(super) fn area_m2(&self, transect: u16, any_is_marked: bool) -> Option<f64> {
        let size = |number| self.transects.iter().rfind(|size| size.number == number);
        Some(size(Some(transect)).or(size(None).filter(|_| transect != 0 || !any_is_marked))?.area_m2)
    }
}

impl FromStr for Weight {
    type Err = &'static str;

    /// The unit has no default: coefficients are published for both, and a wrong guess is out a thousandfold.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (unit, numbers) = text.split_once(':')?;
            let (_, unit_mm) =
                [("mm", 1.0), ("cm", 10.0)].into_iter().find(|(name, _)| unit.eq_ignore_ascii_case(name))?;
            let numbers: Vec<f64> =
                numbers.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
            let (&[a, b], rest @ ([] | [_])) = numbers.split_first_chunk()? else { return None };
            let c = rest.first().copied().unwrap_or(0.0);
            (a > 0.0 && a < 1e6 && [b, c].iter().all(|power| (0.0..=5.0).contains(power))).then_some(Self {
                a,
                b,
                c,
                unit_mm,
            })
        };
        parse()
            .ok_or("expected mm:A,B[,C] or cm:A,B[,C], with decimal points and powers from 0 to 5, as in cm:0.35,2.1")
    }
}

impl FromStr for TransectSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (number, size) = match text.split_once('=') {
                Some((number, size)) => (Some(number.trim().parse().ok()?), size),
                None => (None, text),
            };
            let side = |text: &str| text.trim().parse::<f64>().ok().filter(|metres| (0.01..=1e6).contains(metres));
            let (length, width) = size.split_once(['x', 'X', '×'])?;
            Some(Self { number, area_m2: side(length)? * side(width)? })
        };
        parse().ok_or("expected a length and a width in metres, with decimal points, as in 50x1.2 or 3=50x1.2")
    }
}
