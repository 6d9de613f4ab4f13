//! Labelled photos, in one form whatever their format. Pixels have (0, 0) at the picture's corner, as in the files.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use trepang_vision::geometry::{Bounds, Pixel, Size};

use super::keypoints::CONTROL_POINTS;

pub struct Labels {
    pub classes: Vec<String>,
    pub photos: Vec<Photo>,
}

pub struct Photo {
    pub path: PathBuf,
    pub scale: Scale,
    pub labels: Vec<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Pixels(Option<Size>),
    Shares,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Label {
    /// An index into [`Labels::classes`].
    pub class: usize,
    pub bounds: Bounds,
    /// Of the outline, where that is stated.
    pub area: Option<f64>,
    pub controls: Option<[Pixel; CONTROL_POINTS]>,
    /// A heap that nobody counted: whatever is found in it is neither right nor wrong.
    pub is_crowd: bool,
}

impl Photo {
    /// The labels in Trepang's pixels, which have (0, 0) at the centre of the first.
    pub fn labels_at(&self, size: Size) -> Result<Vec<Label>> {
        let scale = match self.scale {
            Scale::Pixels(Some(stated)) if stated != size => bail!("it is {size}, but its labels are for {stated}"),
            Scale::Pixels(_) => Pixel::repeat(1.0),
            Scale::Shares => size.bounds().extent(),
        };
        let place = |at: Pixel| at.component_mul(&scale).add_scalar(-0.5);
        let placed = |label: &Label| Label {
            bounds: Bounds { min: place(label.bounds.min), max: place(label.bounds.max) },
            controls: label.controls.map(|controls| controls.map(place)),
            ..*label
        };
        Ok(self.labels.iter().map(placed).collect())
    }
}

/// `name` may have been written on Windows.
pub(super) fn under(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.trim().replace('\\', "/"))
}
