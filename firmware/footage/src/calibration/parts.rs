//! Tells a file's dialect from what it holds, and joins the dialects that come as several files.

use super::{
    Array, Calibration, CalibrationError, Entries, Side, Storage, Unit, kalibr, lenses, middlebury, oak, opencv, ros,
    zed,
};

/// One file: a whole calibration, or a piece of one.
pub struct Part<'a> {
    dialect: Dialect<'a>,
    /// For messages. Empty for a file that is read by itself.
    pub name: &'a str,
    /// The side that its name gives, which is all that tells the files of two single cameras apart.
    pub side: Option<Side>,
}

enum Dialect<'a> {
    Zed(Entries<'a>),
    Middlebury(Entries<'a>),
    Oak(&'a str),
    Kalibr(Storage),
    /// Lenses whose keys name their sides, or a pose, or both.
    OpenCv(Storage),
    /// One lens and nothing else.
    SingleCamera(Storage),
    RosEye(Storage),
}

impl<'a> Part<'a> {
    /// Reads no values yet, so that a calibration with a mistake in it is never passed over as a stray file.
    pub fn recognise(text: &'a str) -> Result<Self, CalibrationError> {
        let entries = Entries::parse(text);
        if entries.has("", "cam0") {
            return Ok(Self::new(Dialect::Middlebury(entries)));
        }
        if zed::modes(&entries).next().is_some() {
            return Ok(Self::new(Dialect::Zed(entries)));
        }
        let file = Storage::parse(text)?;
        if oak::is_dump(&file) {
            return Ok(Self::new(Dialect::Oak(text)));
        }
        Self::of_storage(file)
    }

    pub fn of_arrays(arrays: &[Array]) -> Result<Self, CalibrationError> {
        Self::of_storage(Storage::of_arrays(arrays))
    }

    fn of_storage(file: Storage) -> Result<Self, CalibrationError> {
        let is_from_matlab = file.mentions("rotationOfCamera2") || file.mentions("poseCamera2");
        Ok(Self::new(match file {
            _ if kalibr::is_chain(&file) => Dialect::Kalibr(file),
            _ if is_from_matlab && !opencv::has_pose(&file) => return Err(CalibrationError::MatlabObject),
            _ if opencv::has_sided_lens(&file) || opencv::has_pose(&file) => Dialect::OpenCv(file),
            _ if ros::is_eye(&file) => Dialect::RosEye(file),
            _ if lenses::is_single(&file) => Dialect::SingleCamera(file),
            _ => return Err(CalibrationError::UnknownDialect { keys: file.keys() }),
        }))
    }

    fn new(dialect: Dialect<'a>) -> Self {
        Self { dialect, name: "", side: None }
    }

    pub fn is_from_oak(&self) -> bool {
        matches!(self.dialect, Dialect::Oak(_))
    }

    /// ROS's calibrator for one camera writes the same file as for one eye of a pair.
    fn as_opencv(&self) -> Option<opencv::File<'_>> {
        match &self.dialect {
            Dialect::OpenCv(values) | Dialect::SingleCamera(values) | Dialect::RosEye(values) => {
                Some(opencv::File { name: self.name, side: self.side, values })
            }
            _ => None,
        }
    }
}

impl Calibration {
    /// One file that needs no unit.
    pub fn parse(text: &str) -> Result<Self, CalibrationError> {
        Self::join(&[Part::recognise(text)?], None)
    }

    /// `unit` is needed where the files state none, and must agree where they do.
    pub fn join(parts: &[Part], unit: Option<Unit>) -> Result<Self, CalibrationError> {
        use Dialect::*;
        let dialects = parts.iter().map(|part| &part.dialect);
        // A single camera's file is often left over from a step on the way to the stereo calibration.
        let stereo: Vec<_> = dialects.filter(|dialect| !matches!(dialect, SingleCamera(_))).collect();
        let opencv_files: Option<Vec<_>> = parts.iter().map(Part::as_opencv).collect();
        let calibration = match (&stereo[..], opencv_files) {
            _ if parts.is_empty() => return Err(CalibrationError::NoCalibration),
            ([Zed(entries)], _) => Self::new("ZED", Unit::MILLIMETRE, zed::rigs(entries)?),
            ([Middlebury(entries)], _) => Self::new("Middlebury", Unit::MILLIMETRE, vec![middlebury::rig(entries)?]),
            ([Oak(text)], _) => oak::calibration(text)?,
            ([Kalibr(file)], _) => kalibr::calibration(file)?,
            ([RosEye(one), RosEye(other)], _) => ros::calibration(one, other)?,
            ([RosEye(_)], _) => return Err(CalibrationError::Half("one eye of a ROS pair")),
            (_, Some(files)) if !has_rival_ros_eyes(&stereo) => opencv::calibration(&files, unit)?,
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

/// An eye that was calibrated as one of a ROS pair has a pose of its own, so it is not just a lens.
fn has_rival_ros_eyes(dialects: &[&Dialect]) -> bool {
    dialects.iter().any(|dialect| matches!(dialect, Dialect::RosEye(eye) if ros::has_offset(eye)))
}
