//! Tells a file's dialect from what it holds, and joins the dialects that come as two files.

use super::{Calibration, CalibrationError, Entries, Storage, Unit, kalibr, middlebury, opencv, ros, zed};

/// One file: a whole calibration, or half of one.
pub struct Part<'a>(Dialect<'a>);

enum Dialect<'a> {
    Zed(Entries<'a>),
    Middlebury(Entries<'a>),
    Kalibr(Storage),
    OpenCv(Storage),
    OpenCvLenses(Storage),
    OpenCvPose(Storage),
    RosEye(Storage),
}

impl<'a> Part<'a> {
    /// Reads no values yet, so that a calibration with a mistake in it is never passed over as a stray file.
    pub fn recognise(text: &'a str) -> Result<Self, CalibrationError> {
        let entries = Entries::parse(text);
        if entries.has("", "cam0") {
            return Ok(Self(Dialect::Middlebury(entries)));
        }
        if zed::modes(&entries).next().is_some() {
            return Ok(Self(Dialect::Zed(entries)));
        }
        let file = Storage::parse(text)?;
        Ok(Self(match (opencv::has_lenses(&file), opencv::has_pose(&file)) {
            _ if kalibr::is_chain(&file) => Dialect::Kalibr(file),
            (true, true) => Dialect::OpenCv(file),
            (true, false) => Dialect::OpenCvLenses(file),
            (false, true) => Dialect::OpenCvPose(file),
            _ if ros::is_eye(&file) => Dialect::RosEye(file),
            _ => return Err(CalibrationError::UnknownDialect),
        }))
    }
}

impl Calibration {
    /// `unit` is needed where the files state none, and must agree where they do.
    pub fn join(parts: &[Part], unit: Option<Unit>) -> Result<Self, CalibrationError> {
        use Dialect::*;
        let calibration = match parts.iter().map(|part| &part.0).collect::<Vec<_>>()[..] {
            [Zed(entries)] => Self::new("ZED", Unit::MILLIMETRE, zed::rigs(entries)?),
            [Middlebury(entries)] => Self::new("Middlebury", Unit::MILLIMETRE, vec![middlebury::rig(entries)?]),
            [Kalibr(file)] => kalibr::calibration(file)?,
            [OpenCv(file)] => opencv::calibration(file, file, unit)?,
            [OpenCvLenses(lenses), OpenCvPose(pose)] | [OpenCvPose(pose), OpenCvLenses(lenses)] => {
                opencv::calibration(lenses, pose, unit)?
            }
            [RosEye(one), RosEye(other)] => ros::calibration(one, other)?,
            [OpenCvLenses(_)] => return Err(CalibrationError::Half("OpenCV's camera matrices but not R and T")),
            [OpenCvPose(_)] => return Err(CalibrationError::Half("OpenCV's R and T but no camera matrices")),
            [RosEye(_)] => return Err(CalibrationError::Half("one eye of a ROS pair")),
            [] => return Err(CalibrationError::UnknownDialect),
            _ => return Err(CalibrationError::Several),
        };
        match unit {
            Some(given) if given != calibration.unit => {
                Err(CalibrationError::conflict("unit", calibration.unit, given))
            }
            _ => Ok(calibration),
        }
    }
}
