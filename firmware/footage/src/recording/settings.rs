//! What a dive was measured with.

use std::fmt;

use anyhow::{Context, Result, ensure};
use nalgebra::{Matrix3, Rotation3};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use trepang_vision::camera::{Camera, Distortion, Rig};

use super::FORMAT;
use crate::calibration::Calibration;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub sha256: String,
}

impl Identity {
    pub fn new(name: impl fmt::Display, bytes: &[u8]) -> Self {
        Self {
            name: name.to_string(),
            sha256: Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} (SHA-256 {:.12})", self.name, self.sha256)
    }
}

/// Where the trunks came from. Each is `None` if it was not used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Models {
    pub model: Option<Identity>,
    pub second_look_model: Option<Identity>,
    pub occlusion_model: Option<Identity>,
    pub refine_model: Option<Identity>,
    pub curves: Option<Identity>,
}

impl Models {
    pub fn networks(&self) -> [Option<&Identity>; 4] {
        [&self.model, &self.second_look_model, &self.occlusion_model, &self.refine_model].map(Option::as_ref)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub format: u32,
    /// The release that measured it.
    pub trepang: String,
    /// The dive's name.
    pub input: String,
    pub frames_per_second: f64,
    #[serde(flatten)]
    pub models: Models,
    /// The digest is that of `calibration`, so it is the same whichever dialect the numbers came in.
    pub calibration_file: Identity,
    /// The rig as it was used, in the form of Trepang's own calibration files.
    calibration: Value,
    /// The vehicle's configuration file.
    pub configuration: Option<String>,
}

impl Settings {
    pub fn new(input: String, frames_per_second: f64, models: Models, calibration_name: &str, rig: &Rig) -> Self {
        let calibration = describe(rig);
        Self {
            format: FORMAT,
            trepang: env!("CARGO_PKG_VERSION").into(),
            input,
            frames_per_second,
            models,
            calibration_file: Identity::new(calibration_name, calibration.to_string().as_bytes()),
            calibration,
            configuration: None,
        }
    }

    pub(super) fn parse(json: &[u8]) -> Result<Self> {
        let settings: Value = serde_json::from_slice(json)?;
        let format = &settings["format"];
        ensure!(*format == FORMAT, "its format is {format}, and this release reads up to {FORMAT}");
        let settings: Self = serde_json::from_value(settings)?;
        ensure!((1e-6..=1e6).contains(&settings.frames_per_second), "its frame rate is absurd");
        Ok(settings)
    }

    pub fn calibration(&self) -> Result<Calibration> {
        Ok(Calibration::parse(&self.calibration.to_string())?)
    }

    pub fn rig(&self) -> Result<Rig> {
        let read = || {
            let calibration = self.calibration()?;
            let rig = calibration.rig(calibration.sizes().next().context("it has no size")?)?;
            // Reading tidies a rotation, which would change its last bits, and now and then a result.
            let rows: [f64; 9] = Deserialize::deserialize(&self.calibration["R"])?;
            let rotation = Rotation3::from_matrix_unchecked(Matrix3::from_row_slice(&rows));
            anyhow::Ok(Rig { rotation, ..rig }.behind(calibration.choose_optics(None)?))
        };
        read().context("cannot use the recorded calibration")
    }

    /// Labels and values, for people.
    pub fn summary(&self) -> Result<Vec<(&'static str, String)>> {
        let (rig, Models { model, second_look_model, occlusion_model, refine_model, curves }) =
            (self.rig()?, &self.models);
        let named = [
            ("Model", model),
            ("Second look", second_look_model),
            ("Refiner", refine_model),
            ("Occlusion model", occlusion_model),
            ("Curves", curves),
        ];
        let named = named.into_iter().filter_map(|(label, identity)| Some((label, identity.as_ref()?.to_string())));
        let camera =
            format!("eyes of {}, {:.1} mm apart, focal length {:.1} px", rig.size, rig.baseline(), rig.left.focal.x);
        let Identity { name, sha256 } = &self.calibration_file;
        let others = [
            ("Calibration", format!("{name} (its numbers have SHA-256 {sha256:.12})")),
            ("Camera", camera),
            ("Optics", rig.left.optics.to_string()),
            ("Trepang", self.trepang.clone()),
        ];
        Ok(named.chain(others).collect())
    }
}

fn describe(rig: &Rig) -> Value {
    let matrix = |Camera { focal, centre, .. }: Camera| [focal.x, 0.0, centre.x, 0.0, focal.y, centre.y, 0.0, 0.0, 1.0];
    let [(model, left_terms), (right_model, right_terms)] =
        [rig.left, rig.right].map(|camera| match camera.distortion() {
            Distortion::Fisheye { k } => ("fisheye", k.to_vec()),
            rational => ("rational_polynomial", rational.terms()),
        });
    // The form has one model for both lenses. A rig with two must be refused when it is read, and not misread.
    let model = if model == right_model { model } else { "one of each kind" };
    json!({
        "trepang_calibration": 1, "unit": "mm", "optics": rig.left.optics.to_string(),
        "image_width": rig.size.width, "image_height": rig.size.height, "distortion_model": model,
        "K1": matrix(rig.left), "D1": left_terms, "K2": matrix(rig.right), "D2": right_terms,
        "R": rig.rotation.matrix().transpose().as_slice(), "T": rig.translation.as_slice(),
    })
}
