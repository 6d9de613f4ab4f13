//! Reads from the name of a file or a folder which camera it belongs to.

use std::{collections::BTreeSet, ops::Range};

use crate::calibration::Side;

/// ACFR's vehicles end a name in the side, colour or mono, and one of these bit depths, as in `LC16` and `RM16`.
const BIT_DEPTHS: [&str; 4] = ["8", "10", "12", "16"];

pub struct Split {
    pub side: Option<Side>,
    /// The name in lower case without its side, which both of a pair share.
    pub rest: String,
}

pub fn stem(file_name: &str) -> &str {
    file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem)
}

/// Where each word or number lies. A capital after a small letter begins a word, as in `camLeft`.
fn words(name: &str) -> Vec<Range<usize>> {
    let letters: Vec<_> = name.char_indices().collect();
    let in_one_word = |(_, a): &(usize, char), (_, b): &(usize, char)| {
        let are_letters = a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase());
        are_letters || a.is_ascii_digit() && b.is_ascii_digit()
    };
    let mut found = Vec::new();
    for run in letters.chunk_by(in_one_word).filter(|run| run[0].1.is_alphanumeric()) {
        let bytes: usize = run.iter().map(|(_, letter)| letter.len_utf8()).sum();
        found.push(run[0].0..run[0].0 + bytes);
    }
    found
}

fn without(name: &str, word: Range<usize>) -> String {
    [&name[..word.start], &name[word.end..]].concat().to_lowercase()
}

/// Goes by the last word that gives a side.
pub fn split(name: &str) -> Split {
    for word in words(name).into_iter().rev() {
        let after = &name[word.end..];
        let has_bit_depth = BIT_DEPTHS.contains(&after.split(|c: char| !c.is_ascii_digit()).next().unwrap_or(after));
        let side = match name[word.clone()].to_lowercase().as_str() {
            "left" | "l" => Side::Left,
            "right" | "r" => Side::Right,
            "lc" | "lm" if has_bit_depth => Side::Left,
            "rc" | "rm" if has_bit_depth => Side::Right,
            _ => continue,
        };
        return Split { side: Some(side), rest: without(name, word) };
    }
    Split { side: None, rest: name.to_lowercase() }
}

/// The number after `cam` or `camera`, and the rest of the name in lower case.
pub fn camera_number(name: &str) -> Option<(u32, String)> {
    number_after(&["cam", "camera"], name)
}

/// The number after the last of these words in a name, and the rest of the name in lower case.
pub fn number_after(marks: &[&str], name: &str) -> Option<(u32, String)> {
    words(name).windows(2).rev().find_map(|pair| {
        let is_marked = marks.iter().any(|mark| name[pair[0].clone()].eq_ignore_ascii_case(mark));
        let number = name[pair[1].clone()].parse().ok().filter(|_| is_marked)?;
        Some((number, without(name, pair[1].clone())))
    })
}

/// Two cameras whose numbers follow each other. OpenCV, Kalibr and KITTI all give the lower to the left one.
pub struct NumberedPair {
    left: u32,
}

/// `None` unless `names` number just two cameras.
pub fn numbered_pair(names: &[&str]) -> Option<NumberedPair> {
    let numbers: BTreeSet<_> = names.iter().filter_map(|name| camera_number(name)).map(|(number, _)| number).collect();
    match Vec::from_iter(numbers)[..] {
        [left, right] if right - left == 1 => Some(NumberedPair { left }),
        _ => None,
    }
}

impl NumberedPair {
    pub fn split(&self, name: &str) -> Split {
        match camera_number(name) {
            Some((number, rest)) if number == self.left => Split { side: Some(Side::Left), rest },
            Some((_, rest)) => Split { side: Some(Side::Right), rest },
            None => Split { side: None, rest: name.to_lowercase() },
        }
    }
}
