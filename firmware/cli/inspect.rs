//! `trepang inspect`

use std::{
    fmt::{self, Display},
    path::PathBuf,
};

use anyhow::Result;
use serde::Serialize;
use trepang::EMBEDDED;
use trepang_footage::{
    calibration::{Calibration, CalibrationFile},
    recording::{self, Contents, Settings},
};
use trepang_infer::ProviderChoice;
use trepang_service::{config::ModelConfig, models::ModelLoader};
use trepang_vision::{
    camera::{Camera, Distortion, Rig},
    geometry::Size,
};

use crate::{
    calibration::UnitOption,
    output,
    records::{Losses, rounded},
};

/// Show what Trepang understands of a calibration, a model or a recording
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  trepang inspect SN1234.conf --size 1280x720\n  \
    trepang inspect opencv-folder --unit mm\n  trepang inspect own.onnx\n  trepang inspect dive.mcap")]
pub struct Inspect {
    /// A calibration's file or folder, an ONNX file, a built-in model's name, or a recording
    path: PathBuf,
    /// One eye's size [default: each size that the calibration covers]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    #[command(flatten)]
    unit: UnitOption,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        if trepang::built_in(&self.path).is_some()
            || self.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("onnx"))
        {
            return output::record(self.json, &ModelRecord::read(self.path)?);
        }
        if recording::is_at(&self.path) {
            let contents = Contents::read(&self.path)?;
            output::record(self.json, &RecordingRecord::new(&contents)?)?;
            let (calibration, rig) = (contents.settings.calibration()?, contents.settings.rig()?);
            let size = Some([rig.size.width, rig.size.height]);
            return output::record(self.json, &CalibrationRecord::new(&calibration, &rig, size));
        }
        let file = CalibrationFile::read(&self.path, self.unit.unit)?;
        let sizes = self.size.map_or_else(|| file.calibration.sizes().collect(), |size| vec![size]);
        sizes.into_iter().try_for_each(|size| {
            let known_size = (file.calibration.states_size || self.size.is_some()).then_some([size.width, size.height]);
            output::record(self.json, &CalibrationRecord::new(&file.calibration, &file.bare_rig(size)?, known_size))
        })
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "calibration")]
struct CalibrationRecord {
    baseline_mm: f64,
    focal_px: f64,
    dialect: &'static str,
    size: Option<[usize; 2]>,
    unit: String,
    optics: Option<String>,
    exchanged: bool,
    #[serde(skip)]
    arrangement: &'static str,
    left: LensRecord,
    right: LensRecord,
    rotation_rad: [f64; 3],
    translation_mm: [f64; 3],
}

#[derive(Serialize)]
struct LensRecord {
    focal_px: [f64; 2],
    centre_px: [f64; 2],
    model: &'static str,
    /// In OpenCV's order.
    distortion: Vec<f64>,
}

impl CalibrationRecord {
    fn new(calibration: &Calibration, rig: &Rig, size: Option<[usize; 2]>) -> Self {
        Self {
            baseline_mm: rounded(rig.baseline(), 4),
            focal_px: rig.left.focal.x,
            dialect: calibration.dialect,
            size,
            unit: calibration.unit.to_string(),
            optics: calibration.optics.map(|optics| optics.to_string()),
            exchanged: calibration.exchanged,
            arrangement: rig.arrangement(),
            left: LensRecord::new(&rig.left),
            right: LensRecord::new(&rig.right),
            rotation_rad: rig.rotation.scaled_axis().map(|angle| rounded(angle, 9)).into(),
            translation_mm: rig.translation.map(|offset| rounded(offset, 6)).into(),
        }
    }
}

impl LensRecord {
    fn new(camera: &Camera) -> Self {
        let model = match camera.distortion() {
            Distortion::Rational { .. } | Distortion::Tilted { .. } => "rational",
            Distortion::Fisheye { .. } => "fisheye",
        };
        let distortion = camera.distortion().terms();
        Self { focal_px: camera.focal.into(), centre_px: camera.centre.into(), model, distortion }
    }
}

impl Display for CalibrationRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let size = self.size.map_or("a size that it does not state".into(), |[wide, high]| format!("{wide}x{high}"));
        writeln!(out, "{} calibration in {}, for eyes of {size}", self.dialect, self.unit)?;
        writeln!(out, "  baseline  {:.2} mm, T = {:.2?}", self.baseline_mm, self.translation_mm)?;
        writeln!(out, "            with the right camera {} the left", self.arrangement)?;
        writeln!(out, "  rotation  {:.3?} degrees", self.rotation_rad.map(f64::to_degrees))?;
        for (side, LensRecord { focal_px, centre_px, model, distortion }) in
            [("left", &self.left), ("right", &self.right)]
        {
            writeln!(out, "  {side:8}  focal {focal_px:.1?} px, centre {centre_px:.1?}, {model} {distortion:.4?}")?;
        }
        write!(out, "  optics    {}", self.optics.as_deref().unwrap_or("not stated, so measuring needs --optics"))
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "model")]
struct ModelRecord {
    input_size: [usize; 2],
    classes: Vec<String>,
    measured_class: Option<String>,
    /// `None` for a model that gives boxes only.
    trunk_error: Option<f64>,
    sure_score: f64,
}

impl ModelRecord {
    fn read(path: PathBuf) -> Result<Self> {
        let config = ModelConfig { file: Some(path), provider: ProviderChoice::Cpu, ..ModelConfig::default() };
        let detector = ModelLoader::for_vehicle(&config, &EMBEDDED).detector()?;
        Ok(Self {
            input_size: [detector.input_size().width, detector.input_size().height],
            classes: detector.classes().to_vec(),
            measured_class: detector.sea_cucumber().map(|class| detector.classes()[class].clone()),
            trunk_error: detector.has_trunks().then(|| detector.trunk_error()),
            sure_score: rounded(detector.sure_score().into(), 5),
        })
    }
}

impl Display for ModelRecord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.trunk_error.is_some() { "Trunk" } else { "Occlusion" };
        writeln!(out, "{kind} model with an input of {}x{}", self.input_size[0], self.input_size[1])?;
        writeln!(out, "  classes      {}", self.classes.join(", "))?;
        if let Some(trunk_error) = self.trunk_error {
            writeln!(out, "  measures     {}", self.measured_class.as_deref().unwrap_or("none of them"))?;
            writeln!(out, "  trunk error  {:.1}%", 100.0 * trunk_error)?;
        }
        write!(out, "  sure score   {:.2}", self.sure_score)
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "recording")]
struct RecordingRecord<'a> {
    utc: Option<jiff::Timestamp>,
    duration_s: f64,
    frames: usize,
    pictures: usize,
    animals: usize,
    /// It was closed, and nothing in it is damaged.
    whole: bool,
    #[serde(flatten)]
    losses: Losses,
    #[serde(flatten)]
    settings: &'a Settings,
    #[serde(skip)]
    summary: Vec<(&'static str, String)>,
}

impl<'a> RecordingRecord<'a> {
    fn new(contents: &'a Contents) -> Result<Self> {
        let Contents { started, duration_s, frames, pictures, animals, losses, ref settings, .. } = *contents;
        let (duration_s, whole, summary) = (rounded(duration_s, 3), contents.damage.is_none(), settings.summary()?);
        Ok(Self { utc: started, duration_s, frames, pictures, animals, whole, losses, settings, summary })
    }
}

impl Display for RecordingRecord<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { duration_s, frames, pictures, animals, losses, settings, .. } = self;
        writeln!(out, "Recording of {}, in format {}", settings.input, settings.format)?;
        let start = self.utc.map(|utc| format!(" from {utc:.0}")).unwrap_or_default();
        let rows = [
            ("Time", format!("{duration_s:.1} s{start}{}", if self.whole { "" } else { ", cut short" })),
            ("Holds", format!("{frames} frames, {pictures} with pictures; {animals} animals")),
            ("Recorder", losses.to_string()),
        ];
        rows.iter()
            .chain(&self.summary)
            .try_for_each(|(label, value)| writeln!(out, "  {:16} {value}", label.to_lowercase()))
    }
}
