//! What one track's frames have shown, and which of them count.
//!
//! Cover is checked only now and then. A view counts if the checks on both sides of it found the animal clear,
//! or if none ever found it covered.

use trepang_wire::Flags;

use crate::fusion::{Estimate, Fusion, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cover {
    /// Nothing checks.
    #[default]
    Ignored,
    Unchecked,
    Clear,
    Covered,
}

#[derive(Debug, Default)]
pub struct Views {
    cover: Cover,
    was_covered: bool,
    fusion: Fusion,
    /// As it stood at the second of the latest two clear checks in a row.
    settled: Fusion,
    /// Frames in which stereo saw a nearer surface at a tip.
    overhung: u32,
    flags: Flags,
}

impl Views {
    pub fn new(cover: Cover) -> Self {
        Self { cover, ..Self::default() }
    }

    pub fn cover(&self) -> Cover {
        self.cover
    }

    /// Gives the view back if it may be reported.
    pub fn add(&mut self, result: Result<View, Flags>) -> Result<View, Flags> {
        self.overhung = self.overhung.saturating_add(u32::from(result == Err(Flags::COVERED)));
        let result = match (result, self.cover) {
            (_, Cover::Covered) => Err(result.err().unwrap_or_default() | Flags::COVERED),
            _ => result,
        };
        match result {
            Ok(view) => self.fusion.add(view),
            Err(flags) => self.flags |= flags,
        }
        result.and_then(|view| self.withheld().map_or(Ok(view), Err))
    }

    pub fn check(&mut self, is_covered: bool) {
        if is_covered {
            (self.fusion, self.was_covered) = (self.settled.clone(), true);
            self.flags |= Flags::COVERED;
        } else if self.cover == Cover::Clear {
            self.settled = self.fusion.clone();
        }
        self.cover = if is_covered { Cover::Covered } else { Cover::Clear };
    }

    fn counted(&self) -> &Fusion {
        if self.was_covered { &self.settled } else { &self.fusion }
    }

    fn withheld(&self) -> Option<Flags> {
        // Stereo sees an overhang only where it has texture, so the frames in which it saw none prove little.
        let is_overhung = 2 * u64::from(self.overhung) > u64::from(self.fusion.views());
        match self.cover {
            _ if is_overhung || self.was_covered && self.settled.views() == 0 => Some(Flags::COVERED),
            Cover::Unchecked if self.fusion.views() > 0 => Some(Flags::OCCLUSION_UNCHECKED),
            _ => None,
        }
    }

    /// The frames that gave a length that counts.
    pub fn count(&self) -> u32 {
        if self.withheld().is_some() { 0 } else { self.counted().views() }
    }

    /// The length so far, or every reason why there is none.
    pub fn estimate(&self) -> Result<Estimate, Flags> {
        let why = self.withheld().unwrap_or(if self.count() > 0 { Flags::AMBIGUOUS } else { Flags::empty() });
        self.counted().estimate().filter(|_| self.count() > 0).ok_or(self.flags | why)
    }
}
