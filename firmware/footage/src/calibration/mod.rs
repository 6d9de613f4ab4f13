//! Calibration files, in the dialects that people have them in.

mod entries;
mod file;
mod kalibr;
mod lenses;
mod matrices;
mod middlebury;
mod oak;
mod opencv;
mod parts;
mod plausibility;
mod ros;
mod storage;
mod unit;
mod zed;

use std::fmt::Display;

use entries::Entries;
pub use file::CalibrationFile;
pub use parts::{Part, Side};
pub use storage::Array;
use storage::Storage;
use trepang_vision::{camera::Rig, geometry::Size, optics::Optics};
pub use unit::Unit;
pub use zed::MODES as ZED_MODES;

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

    fn eyes_differ(one: Size, other: Size) -> Self {
        Self::Implausible(format!("its eyes differ: {one} and {other}"))
    }

    fn conflict(setting: &'static str, stated: impl Display, given: impl Display) -> Self {
        Self::Conflict { setting, stated: stated.to_string(), given: given.to_string() }
    }
}

/// What a file or a set of files holds: a rig for each picture size that it covers.
#[derive(Debug, PartialEq)]
pub struct Calibration {
    pub dialect: &'static str,
    pub unit: Unit,
    /// Only Trepang's own files state it.
    pub optics: Option<Optics>,
    /// If not, the one size is a guess from the lenses' centres, and any size near it is accepted.
    pub states_size: bool,
    /// The file's first camera lies on the right, so it is taken for the right eye.
    pub exchanged: bool,
    rigs: Vec<Rig>,
}

impl Calibration {
    /// One file that needs no unit.
    pub fn parse(text: &str) -> Result<Self, CalibrationError> {
        Self::join(&[Part::recognise(text)?], None)
    }

    fn new(dialect: &'static str, unit: Unit, rigs: Vec<Rig>) -> Self {
        Self { dialect, unit, optics: None, states_size: true, exchanged: false, rigs }
    }

    /// These dialects fix the direction of the pose, so its sign tells for certain which camera is on the left.
    fn of_either_order(
        dialect: &'static str,
        unit: Unit,
        mut rig: Rig,
        second_size: Size,
    ) -> Result<Self, CalibrationError> {
        if rig.size != second_size {
            return Err(CalibrationError::eyes_differ(rig.size, second_size));
        }
        let exchanged = rig.is_reversed();
        if exchanged {
            let back = rig.rotation.inverse();
            rig = Rig { left: rig.right, right: rig.left, rotation: back, translation: back * -rig.translation, ..rig };
        }
        Ok(Self { exchanged, ..Self::new(dialect, unit, vec![rig]) })
    }

    pub fn sizes(&self) -> impl Iterator<Item = Size> {
        self.rigs.iter().map(|rig| rig.size)
    }

    /// A calibration is never rescaled: a picture of another size may be a crop, and its lengths would be wrong.
    pub fn rig(&self, eye: Size) -> Result<Rig, CalibrationError> {
        let is_near = |size: Size| (size.bounds().max.component_div(&eye.bounds().max)).add_scalar(-1.0).amax() < 0.12;
        let rig = self.rigs.iter().find(|rig| rig.size == eye || !self.states_size && is_near(rig.size));
        let rig = rig.map(|rig| Rig { size: eye, ..*rig }).ok_or_else(|| {
            let sizes = self.sizes().map(|size| size.to_string()).collect::<Vec<_>>().join(" or ");
            let available = if self.states_size { sizes } else { format!("about {sizes}, to judge by its centres") };
            CalibrationError::OtherSize { wanted: eye, available }
        })?;
        plausibility::check(&rig).map_err(CalibrationError::Implausible)?;
        Ok(rig)
    }

    /// The optics are never guessed, and of two that differ neither is preferred.
    pub fn choose_optics(&self, given: Option<Optics>) -> Result<Optics, CalibrationError> {
        match (self.optics, given) {
            (Some(stated), Some(given)) if stated != given => Err(CalibrationError::conflict("optics", stated, given)),
            (stated, given) => stated.or(given).ok_or(CalibrationError::NoOptics),
        }
    }
}
