//! Gathers the frames in which both eyes see the whole board.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use trepang_footage::source::{Source, StereoImage};
use trepang_vision::{
    geometry::{Pixel, Size},
    image::Plane,
};

use crate::chessboard::{self, Pattern};

/// Of a longer input, this many frames are looked at, evenly spaced.
const MOST_FRAMES: usize = 300;

#[derive(Clone)]
pub struct BoardView {
    pub name: String,
    /// For each eye, row by row.
    pub corners: [Vec<Pixel>; 2],
}

/// Gives `look` the eyes of each of `frames`. One that it refuses, or that cannot be read, is named and skipped.
pub(super) fn each_frame(
    source: &mut dyn Source,
    eye: Size,
    frames: impl Iterator<Item = usize>,
    mut look: impl FnMut(usize, &str, [Plane; 2]) -> Result<()>,
) {
    let (names, mut image) = (source.names(), StereoImage::default());
    for index in frames {
        let outcome = source.read(index, &mut image).and_then(|()| {
            let eyes = image.eyes()?;
            ensure!(eyes[0].size() == eye, "its eyes are {}, not {eye}", eyes[0].size());
            look(index, &names[index], eyes.map(|eye| eye.brightness()))
        });
        if let Err(cause) = outcome {
            log::warn!("skipped {}: {cause:#}", names[index]);
        }
    }
}

/// The frames to look at, out of `count`.
pub fn spread(count: usize) -> impl ExactSizeIterator<Item = usize> {
    evenly(count, MOST_FRAMES)
}

pub(super) fn evenly(count: usize, most: usize) -> impl ExactSizeIterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |index| index * count / taken)
}

/// Never empty.
pub fn gather(
    source: &mut dyn Source,
    eye: Size,
    frames: impl Iterator<Item = usize>,
    pattern: Pattern,
) -> Result<Vec<BoardView>> {
    let (mut views, mut others) = (Vec::new(), BTreeMap::<Pattern, usize>::new());
    each_frame(source, eye, frames, |_, name, [left, right]| {
        let mut find = |side: &str, plane: &Plane, diagonal: Pixel| {
            chessboard::find(plane, pattern, diagonal).map_err(|other| {
                *others.entry(other).or_default() += 1;
                anyhow::anyhow!("the {side} eye shows no whole {pattern} board")
            })
        };
        let left = find("left", &left, Pixel::repeat(1.0))?;
        let right = find("right", &right, left[left.len() - 1] - left[0])?;
        views.push(BoardView { name: name.to_owned(), corners: [left, right] });
        Ok(())
    });
    others.retain(|other, _| other.corners() >= 12 && *other != pattern);
    match others.into_iter().max_by_key(|(other, count)| other.corners() * count) {
        // Part of a larger board may pass for the whole of this one, so a few finds prove nothing.
        Some((other, count)) if count > views.len() && (views.is_empty() || other.corners() > pattern.corners()) => {
            bail!(
                "the frames show a grid of {other}, not {pattern}: --board counts inner corners, where four squares \
                 meet, and all of them must be in view"
            )
        }
        _ if views.is_empty() => bail!("no frame shows a whole {pattern} board to both eyes"),
        _ => Ok(views),
    }
}
