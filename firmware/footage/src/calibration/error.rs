//! Why a calibration cannot be used, in words that say what to do.

use std::fmt::Display;

use trepang_vision::geometry::Size;

const DIALECTS: &str = "ZED, OAK, OpenCV, VIAME, MATLAB, ROS, Kalibr or Middlebury";

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum CalibrationError {
    #[error("it holds no stereo calibration in the form of {DIALECTS}")]
    NoCalibration,
    #[error(
        "it has {keys}, and so no stereo calibration in the form of {DIALECTS}; \
         OpenCV's results are read if they are saved as K1, D1, K2, D2, R and T"
    )]
    UnknownDialect { keys: String },
    #[error(
        "it holds a MATLAB object, or its fields, whose conventions are not OpenCV's. Export it in MATLAB R2021b or \
         later: `[K1,D1,K2,D2,R,T] = stereoParametersToOpenCV(stereoParams); \
         save('rig.mat','K1','D1','K2','D2','R','T','-v7')`"
    )]
    MatlabObject,
    #[error("it is an OAK camera's, but {0}")]
    Oak(String),
    #[error("it is not a ZED or Middlebury file, nor sound YAML, JSON or XML: {0}")]
    Syntax(String),
    #[error("it is nested deeper than the limit of {0} levels")]
    TooDeep(usize),
    #[error("it holds {0}; give a folder with all of the calibration's files")]
    Half(&'static str),
    #[error(
        "the names of its single cameras' files do not say which is the left and which the right; \
         put `left` in the name of one and `right` in the other"
    )]
    NoSides,
    #[error(
        "it holds more than one calibration, for {one} and {other} differ in {what}; \
         name a file that holds a whole calibration, or move the stale one away"
    )]
    Contradiction { one: String, other: String, what: &'static str },
    #[error("{file}: {cause}")]
    InFile { file: String, cause: Box<Self> },
    #[error("it holds more than one calibration; name one file, or give a pair a folder of its own")]
    Several,
    #[error("{0} is missing")]
    Missing(String),
    #[error("line {line}: {key} {problem}")]
    BadEntry { line: usize, key: String, problem: String },
    #[error("{key} {problem}")]
    BadValue { key: String, problem: String },
    #[error(
        "it does not say in what unit the cameras are {baseline:.4} apart: give --unit (`unit` in a configuration) \
         as mm, cm, m, in, or the side of a chessboard square, such as 24.5mm"
    )]
    NoUnit { baseline: f64 },
    #[error(
        "it does not say what lies between the lens and the water: give --optics (`optics` in a configuration) \
         as as-calibrated or flat-port"
    )]
    NoOptics,
    #[error(
        "it has the {setting} {stated}, but {given} was given; leave out --{setting} (`{setting}` in a configuration)"
    )]
    Conflict { setting: &'static str, stated: String, given: String },
    #[error("it is for eyes of {available}, but these are {wanted}")]
    OtherSize { wanted: Size, available: String },
    #[error("{0}")]
    Implausible(String),
}

impl CalibrationError {
    /// Whether another file could supply what is missing.
    pub fn is_incomplete(&self) -> bool {
        matches!(self, Self::NoCalibration | Self::Half(_) | Self::NoSides)
    }

    pub(super) fn eyes_differ(one: Size, other: Size) -> Self {
        Self::Implausible(format!("its eyes differ: {one} and {other}"))
    }

    pub(super) fn conflict(setting: &'static str, stated: impl Display, given: impl Display) -> Self {
        Self::Conflict { setting, stated: stated.to_string(), given: given.to_string() }
    }
}
