//! Pairs images that are named by their time, where each camera stamped the same moment a little differently.

use super::listing::Partners;

/// A time of day to the millisecond has this many digits, and a frame number has fewer.
const LEAST_DIGITS: usize = 9;
/// A number this short at the front of a name counts frames, and is no part of the time.
const MOST_COUNTER_DIGITS: usize = 6;
/// Two times are one moment if they differ by no more than the shortest time between frames over this.
const STEP_DIVISOR: u128 = 20;

pub fn by_near_times([lefts, rights]: &[Vec<String>; 2]) -> Partners {
    let left_times = sorted_times(lefts);
    let right_times = sorted_times(rights);
    let tolerance = shortest_step(&left_times).min(shortest_step(&right_times)) / STEP_DIVISOR;
    let mut partners = vec![None; lefts.len()];
    let mut waiting = &right_times[..];
    for (time, left) in left_times {
        waiting = &waiting[waiting.partition_point(|(other, _)| *other < time.saturating_sub(tolerance))..];
        if let [(other, right), later @ ..] = waiting
            && other.abs_diff(time) <= tolerance
        {
            partners[left] = Some(*right);
            waiting = later;
        }
    }
    partners
}

/// Each time with the index of its name.
fn sorted_times(keys: &[String]) -> Vec<(u128, usize)> {
    let mut times: Vec<_> = keys.iter().enumerate().filter_map(|(index, key)| Some((time(key)?, index))).collect();
    times.sort_unstable();
    times
}

/// The digits of a name as one number, in whatever unit its last digit has.
fn time(key: &str) -> Option<u128> {
    let is_counter = |field: &str| field.len() <= MOST_COUNTER_DIGITS && field.parse::<u32>().is_ok();
    let clock = key.split_once('_').filter(|(first, _)| is_counter(first)).map_or(key, |(_, rest)| rest);
    let digits = clock.replace(|c: char| !c.is_ascii_digit(), "");
    let is_padded_counter = digits.starts_with("000");
    digits.parse().ok().filter(|_| digits.len() >= LEAST_DIGITS && !is_padded_counter)
}

/// Pauses, missing frames and the carry from 59 seconds to a minute only lengthen a step.
fn shortest_step(times: &[(u128, usize)]) -> u128 {
    times.windows(2).map(|pair| pair[1].0 - pair[0].0).min().unwrap_or(0)
}
