//! A calibration once it is read, whatever its dialect.

use trepang_vision::{camera::Rig, geometry::Size, optics::Optics};

use super::{CalibrationError, Unit, plausibility};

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
    pub(super) rigs: Vec<Rig>,
}

impl Calibration {
    pub(super) fn new(dialect: &'static str, unit: Unit, rigs: Vec<Rig>) -> Self {
        Self { dialect, unit, optics: None, states_size: true, exchanged: false, rigs }
    }

    /// These dialects fix the direction of the pose, so its sign tells for certain which camera is on the left.
    pub(super) fn of_either_order(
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
