//! Everything that can happen to the engine. Time comes only from here.

use trepang_vision::image::Picture;

use crate::{cover::OcclusionBox, detection::Detections};

pub struct Frame<'a> {
    pub time_s: f64,
    /// Each of the rig's size.
    pub eyes: [Picture<'a>; 2],
}

/// What has become of the picture that O2RNet was last given.
#[derive(Clone, Copy)]
pub enum Answer<'a> {
    /// It is still at work.
    NotYet,
    Failed,
    /// The picture comes back too, so that the second look can see what only O2RNet found.
    Found {
        picture: &'a Picture<'a>,
        boxes: &'a [OcclusionBox],
    },
}

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A frame, and the trunks that were found in its left eye.
    Frame(&'a Frame<'a>, &'a Detections),
    /// The reply to [`crate::Requests::answer`].
    Answer(Answer<'a>),
    /// Frames have not come for so long that no track can be followed into the next one.
    Gap { time_s: f64 },
    /// Measuring was stopped, and may be started again.
    Stop { time_s: f64 },
    /// The input is over. Unlike a gap or a stop, this also ends the tracks that the user drew.
    End { time_s: f64 },
}
