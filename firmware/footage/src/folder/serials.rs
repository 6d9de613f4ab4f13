//! Takes out of the images' names the part that is each camera's own, such as a serial number.

use std::{collections::HashMap, ops::RangeInclusive};

/// A serial number may itself hold hyphens, so names are first cut only at the other marks.
const SEPARATORS: [&[char]; 2] = [&['_', ' '], &['_', ' ', '-', '.']];
/// Machine-vision cameras' serial numbers. A time of day is shorter, and a Unix time is longer.
const SERIAL_DIGITS: RangeInclusive<usize> = 7..=9;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

/// A name cut into fields, which are ordered so that the camera's own come last.
type Fields<'a> = Vec<&'a str>;

/// The left and the right keys, for each way in which they can be read as a frame's name and a camera's.
pub fn without_serials(keys: &[Vec<String>; 2]) -> Vec<[Vec<String>; 2]> {
    let mut readings = Vec::new();
    for separators in SEPARATORS {
        for end in [End::Back, End::Front] {
            readings.extend(without_end(keys, separators, end));
        }
    }
    readings
}

/// The two endings, if the names come in twos that differ only in an ending like a serial number.
pub fn two_cameras<'a>(stems: &[&'a str]) -> Option<[&'a str; 2]> {
    let [first, second, ..] = stems else { return None };
    let (frame, one) = first.rsplit_once('_')?;
    let (other_frame, other) = second.rsplit_once('_')?;
    let all_end_so = stems.iter().all(|stem| stem.ends_with(one) || stem.ends_with(other));
    (frame == other_frame && all_end_so && (stems.len() > 2 || look_like_serials(one, other))).then_some([one, other])
}

fn without_end(keys: &[Vec<String>; 2], separators: &[char], end: End) -> Option<[Vec<String>; 2]> {
    let eyes = keys.each_ref().map(|keys| keys.iter().map(|key| fields(key, separators, end)).collect::<Vec<_>>());
    let [left, right] = eyes.each_ref().map(|names| usual_names(names));
    // Whatever varies within an eye tells its frames apart, and so must be kept.
    let varying = varying_fields(&left).max(varying_fields(&right));
    let [left_tail, right_tail] = [left.first()?.get(varying..)?, right.first()?.get(varying..)?];
    let shared = left_tail.iter().zip(right_tail).take_while(|(one, other)| one == other).count();
    let kept = varying + shared;
    // An ending that stays the same over several frames of each eye is the camera's, whatever it looks like.
    let is_proven = end == End::Back && left.len() > 1 && right.len() > 1;
    let names_a_frame = left[0][..kept].concat().contains(|c: char| c.is_ascii_digit());
    if !names_a_frame || !(is_proven || look_like_serials(left_tail.get(shared)?, right_tail.get(shared)?)) {
        return None;
    }
    let shorten = |name: &Fields| {
        let mut fields = name[..kept.min(name.len())].to_vec();
        if end == End::Front {
            fields.reverse();
        }
        fields.join("_")
    };
    Some(eyes.each_ref().map(|names| names.iter().map(shorten).collect()))
}

fn fields<'a>(key: &'a str, separators: &[char], end: End) -> Fields<'a> {
    match end {
        End::Back => key.split(separators).collect(),
        End::Front => key.rsplit(separators).collect(),
    }
}

/// Those with the commonest number of fields, which leaves out a stray picture such as `map.png`.
fn usual_names<'a>(names: &'a [Fields<'a>]) -> Vec<&'a Fields<'a>> {
    let mut counts = HashMap::<usize, usize>::new();
    for name in names {
        *counts.entry(name.len()).or_default() += 1;
    }
    let usual = counts.into_iter().max_by_key(|&(length, count)| (count, length)).map(|(length, _)| length);
    names.iter().filter(|name| Some(name.len()) == usual).collect()
}

/// How many fields there are up to the last one that differs between these names.
fn varying_fields(names: &[&Fields]) -> usize {
    let up_to_last_change = |pair: &[&Fields]| {
        let last = pair[0].iter().zip(pair[1]).rposition(|(one, other)| one != other);
        last.map_or(0, |index| index + 1)
    };
    names.windows(2).map(up_to_last_change).max().unwrap_or(0)
}

/// Two frame numbers or two times differ only in their digits, and must not be taken for two cameras.
fn look_like_serials(one: &str, other: &str) -> bool {
    let letters = |field: &str| field.replace(|c: char| !c.is_alphabetic(), "");
    let is_long_number = |field: &str| {
        SERIAL_DIGITS.contains(&field.len()) && !field.starts_with('0') && field.bytes().all(|b| b.is_ascii_digit())
    };
    let says_camera = ["cam", "camera", "sn"].contains(&letters(one).as_str());
    letters(one) != letters(other) || says_camera || is_long_number(one) && is_long_number(other)
}
