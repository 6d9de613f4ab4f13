//! Why an animal has no length, and what is wrong with the camera.

use bitflags::bitflags;
use serde::{Deserialize, Serialize};

/// Why an animal has no length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags(#[serde(with = "postcard::fixint::le")] u16);

/// What is wrong with the camera or its line. A frame with a fault gives no lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faults(#[serde(with = "postcard::fixint::le")] u32);

bitflags! {
    impl Flags: u16 {
        /// It reaches the edge of either eye.
        const CUT_OFF = 1 << 0;
        /// Something lies over part of it.
        const COVERED = 1 << 1;
        /// It points at the camera, so its tips cannot be told.
        const END_ON = 1 << 2;
        /// The right eye shows nothing like it.
        const NO_MATCH = 1 << 3;
        /// It is too near, too far or too small to measure.
        const OUT_OF_RANGE = 1 << 4;
        /// The occlusion check had not answered in time.
        const OCCLUSION_UNCHECKED = 1 << 5;
        /// More than one depth, or more than one length, fits what was seen.
        const AMBIGUOUS = 1 << 6;
        /// The frame had a fault.
        const CAMERA_FAULT = 1 << 7;
        /// Only the occlusion network saw it, and that draws no trunk.
        const NO_TRUNK = 1 << 8;
    }

    impl Faults: u32 {
        const EYES_EXCHANGED = 1 << 0;
        const EYE_DARK = 1 << 1;
        const FROZEN = 1 << 2;
        /// Rows do not line up as the calibration says they should.
        const MISCALIBRATED = 1 << 3;
        const SAME_EYE_TWICE = 1 << 4;
        /// The picture has slipped sideways and wrapped round.
        const ROLLED = 1 << 5;
        const CAMERA_ABSENT = 1 << 6;
        /// The camera is there but sends no frames.
        const CAMERA_SILENT = 1 << 7;
        /// A frame was damaged, short or flagged by the driver.
        const BAD_FRAME = 1 << 8;
        /// The network failed, or gave values that are not numbers.
        const MODEL_FAILED = 1 << 9;
        /// The camera is there but will not stream as asked: another format, in use, or short of USB bandwidth.
        const CAMERA_REFUSED = 1 << 10;
        /// Two cameras send frames, but never at the same instant.
        const UNPAIRED = 1 << 11;
        /// The pipeline has stopped advancing.
        const STALLED = 1 << 12;
        /// The frame rate has been lowered. Lengths are not affected, by this or by those that follow.
        const HOT = 1 << 13;
        /// The port took no bytes for a second, or had to be opened again.
        const LINE_BLOCKED = 1 << 14;
        /// Bytes arrived that were not packets.
        const LINE_NOISE = 1 << 15;
    }
}

impl Faults {
    /// Those that keep frames from arriving.
    pub const CAPTURE: Self = Self::CAMERA_ABSENT
        .union(Self::CAMERA_SILENT)
        .union(Self::CAMERA_REFUSED)
        .union(Self::UNPAIRED)
        .union(Self::BAD_FRAME);
    /// Those that are seen in a frame.
    pub const PICTURE: Self = Self::EYES_EXCHANGED
        .union(Self::EYE_DARK)
        .union(Self::FROZEN)
        .union(Self::MISCALIBRATED)
        .union(Self::SAME_EYE_TWICE)
        .union(Self::ROLLED);
}

/// The names of the faults, as JSON gives them.
impl core::fmt::Display for Faults {
    fn fmt(&self, out: &mut core::fmt::Formatter) -> core::fmt::Result {
        self.iter_names().enumerate().try_for_each(|(index, (name, _))| {
            out.write_str(if index > 0 { ", " } else { "" })?;
            name.chars().try_for_each(|letter| write!(out, "{}", letter.to_ascii_lowercase()))
        })
    }
}
