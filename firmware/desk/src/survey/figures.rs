//! Numbers in words. Rounding never turns some into none, or most into all.

pub const UNKNOWN: &str = "unknown";
/// For a figure that does not apply.
pub const ABSENT: &str = "–";
const MOST_DECIMALS: usize = 9;

/// With at least `decimals`, and more if two significant digits need them.
pub fn number(value: f64, decimals: usize) -> String {
    let needed = if value > 0.0 && value < 1.0 { 1.0 - value.log10().floor() } else { 0.0 };
    let decimals = decimals.max(needed as usize).min(MOST_DECIMALS);
    format!("{value:.decimals$}")
}

/// With `decimals`, or with more if that would read as zero.
pub fn nonzero(value: f64, decimals: usize) -> String {
    if value * 10_f64.powi(decimals as i32) <= 0.5 { number(value, decimals) } else { format!("{value:.decimals$}") }
}

pub fn percent(part: f64, whole: f64) -> String {
    if whole <= 0.0 {
        return UNKNOWN.into();
    }
    let percent = 100.0 * part / whole;
    let from_nearer_end = percent.min(100.0 * (whole - part) / whole);
    let mut decimals = 0;
    // The slack is for sums of seconds, which are not exact.
    while from_nearer_end > 1e-6 && from_nearer_end * 10_f64.powi(decimals) <= 0.5 {
        decimals += 1;
    }
    format!("{percent:.*}%", decimals as usize)
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    if whole < 60 { format!("{} s", nonzero(seconds, 1)) } else { format!("{} min {} s", whole / 60, whole % 60) }
}

pub fn mass(grams: f64) -> String {
    if grams < 1e3 { format!("{} g", number(grams, 0)) } else { format!("{:.2} kg", grams / 1e3) }
}

pub fn mean_length(lengths: &[f64]) -> String {
    match lengths {
        [] => ABSENT.into(),
        _ => format!("{} mm", nonzero(lengths.iter().sum::<f64>() / lengths.len() as f64, 0)),
    }
}

/// Names of flags or faults, as a list for people.
pub fn words(names: &str) -> String {
    names.split_whitespace().collect::<Vec<_>>().join(", ").replace('_', " ")
}
