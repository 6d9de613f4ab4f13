//! A chessboard's size.

use std::{fmt, str::FromStr};

/// Counts inner corners, where four squares meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    pub columns: usize,
    pub rows: usize,
}

impl Pattern {
    pub fn corners(self) -> usize {
        self.columns * self.rows
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| text.trim().parse::<usize>().ok().filter(|side| (3..=40).contains(side));
        let sides = text.split_once(['x', 'X', '×']).and_then(|(first, second)| side(first).zip(side(second)));
        sides
            .map(|(first, second)| Self { columns: first.max(second), rows: first.min(second) })
            .ok_or("expected the inner corners each way, from 3 to 40, as in 9x6")
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}x{}", self.columns, self.rows)
    }
}
