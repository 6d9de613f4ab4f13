//! The service's one configuration file. `board/packaging/trepang.toml` explains every key.

use std::{
    fmt::Display,
    net::SocketAddr,
    num::{NonZeroU8, NonZeroU32},
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Deserializer, de::Error};
use trepang_board::{camera::PixelFormat, pins::PinName};
use trepang_footage::{
    calibration::{CalibrationFile, Unit},
    text,
};
use trepang_infer::ProviderChoice;
use trepang_vision::{
    camera::Rig,
    geometry::{Point, Size},
    optics::Optics,
};

use crate::{link::Mounting, view::ViewAddress};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub camera: CameraConfig,
    #[serde(default)]
    pub model: ModelConfig,
    pub link: LinkConfig,
    pub mounting: Option<Mounting>,
    #[serde(default)]
    pub pins: PinsConfig,
    #[serde(default)]
    pub thermal: ThermalConfig,
    pub recorder: Option<RecorderConfig>,
    pub view: Option<ViewConfig>,
    /// The file as it was written, which a recording keeps.
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CameraConfig {
    /// Both eyes side by side, or the left one if there is a `right_device`.
    pub device: PathBuf,
    pub right_device: Option<PathBuf>,
    pub calibration: PathBuf,
    #[serde(default, deserialize_with = "some_parsed")]
    pub unit: Option<Unit>,
    #[serde(default, deserialize_with = "some_parsed")]
    pub optics: Option<Optics>,
    #[serde(deserialize_with = "parsed")]
    pub eye_size: Size,
    #[serde(default)]
    pub format: PixelFormat,
    #[serde(default = "number::<15>")]
    pub fps: NonZeroU32,
    pub exposure_us: Option<u32>,
    pub gain: Option<u32>,
    #[serde(default = "number::<3>")]
    pub pairing_ms: NonZeroU32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    /// `None` is the built-in model.
    pub file: Option<PathBuf>,
    #[serde(deserialize_with = "parsed")]
    pub provider: ProviderChoice,
    /// `None` leaves it on for the built-in model, and off for a user's own.
    #[serde(deserialize_with = "some_parsed")]
    pub second_look: Option<Switch>,
    pub second_look_file: Option<PathBuf>,
    #[serde(deserialize_with = "parsed")]
    pub occlusion: Switch,
    pub occlusion_file: Option<PathBuf>,
    #[serde(deserialize_with = "parsed")]
    pub refine: Switch,
    pub refine_file: Option<PathBuf>,
    pub runtime: Option<PathBuf>,
    pub cache: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Switch {
    #[default]
    On,
    Off,
}

impl FromStr for Switch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = [Self::On, Self::Off].into_iter().find(|switch| format!("{switch:?}").eq_ignore_ascii_case(text));
        named.ok_or("expected on or off")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LinkFormat {
    #[default]
    Postcard,
    Mavlink,
    #[serde(rename = "summary-8")]
    Summary8,
    #[serde(rename = "summary-2")]
    Summary2,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinkConfig {
    #[serde(default)]
    pub format: LinkFormat,
    pub serial: Option<PathBuf>,
    pub udp: Option<SocketAddr>,
    #[serde(default = "number::<115_200>")]
    pub baud: NonZeroU32,
    pub system_id: Option<NonZeroU8>,
    pub component_id: Option<NonZeroU8>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinsConfig {
    pub led: Option<PinName>,
    pub pulse: Option<PinName>,
    pub enable: Option<PinName>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThermalConfig {
    pub hot_c: u8,
    pub hot_fps: NonZeroU32,
    pub sensors: PathBuf,
}

impl Default for ThermalConfig {
    fn default() -> Self {
        Self { hot_c: 85, hot_fps: number::<5>(), sensors: "/sys/class/thermal".into() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecorderConfig {
    pub folder: PathBuf,
    /// For all the recordings in the folder together.
    pub budget_gb: f64,
    #[serde(default = "number::<90>")]
    pub quality: NonZeroU32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ViewConfig {
    #[serde(deserialize_with = "parsed")]
    pub address: ViewAddress,
}

fn number<const N: u32>() -> NonZeroU32 {
    NonZeroU32::new(N).unwrap_or(NonZeroU32::MIN)
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<T, D::Error> {
    String::deserialize(from)?.parse().map_err(D::Error::custom)
}

fn some_parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<Option<T>, D::Error> {
    parsed(from).map(Some)
}

impl CameraConfig {
    pub fn read_rig(&self) -> Result<Rig> {
        CalibrationFile::read(&self.calibration, self.unit)?.rig(self.eye_size, self.optics)
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let config = text::read(path, 1).and_then(|text| Self::parse(&text, path.parent().unwrap_or(path)));
        config.with_context(|| format!("cannot use the configuration {}", path.display()))
    }

    /// Relative paths are taken from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let mut config: Self = toml::from_str(text).map_err(|error| {
            // The error quotes its line, which may be the whole file.
            let lines: Vec<_> = error.to_string().lines().map(|line| format!("{line:.200}")).collect();
            anyhow!(lines.join("\n"))
        })?;
        config.text = text.into();
        if let Some(recorder) = &mut config.recorder {
            recorder.folder = folder.join(&recorder.folder);
            ensure!(recorder.budget_gb > 0.0, "[recorder] needs a budget_gb above 0");
            ensure!(recorder.quality.get() <= 100, "[recorder] needs a quality from 1 to 100");
        }
        let (camera, model, link) = (&mut config.camera, &mut config.model, &mut config.link);
        let optional = [
            &mut camera.right_device,
            &mut model.file,
            &mut model.occlusion_file,
            &mut model.second_look_file,
            &mut model.refine_file,
            &mut model.runtime,
            &mut model.cache,
            &mut link.serial,
        ];
        for path in optional.into_iter().flatten().chain([
            &mut camera.device,
            &mut camera.calibration,
            &mut config.thermal.sensors,
        ]) {
            *path = folder.join(&*path);
        }
        ensure!(camera.right_device.as_ref() != Some(&camera.device), "[camera] names one device for both eyes");
        if camera.optics.is_none() {
            camera
                .read_rig()
                .map_err(|cause| anyhow!("[camera] needs `optics`, or a calibration with them: {cause:#}"))?;
        }
        ensure!(link.serial.is_none() || link.udp.is_none(), "[link] has both serial and udp; choose one");
        ensure!(
            link.serial.is_some() || link.udp.is_some() || link.format == LinkFormat::Mavlink,
            "[link] needs serial or udp"
        );
        ensure!(
            config.mounting.is_none_or(|mounting| mounting.to_vehicle(Point::z()).norm().is_finite()),
            "[mounting] has a value that is not a number"
        );
        Ok(config)
    }
}
