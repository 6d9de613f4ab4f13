//! Numbers on the command line.

use std::{fmt::Display, ops::RangeInclusive, str::FromStr};

pub fn within<T: FromStr + PartialOrd + Display + Clone>(
    range: RangeInclusive<T>,
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

pub const SHARES: RangeInclusive<f32> = 0.0..=1.0;
pub const FRAME_RATES: RangeInclusive<f64> = 0.001..=1000.0;
