//! Chooses the model and the ONNX Runtime library.

use std::{
    borrow::Cow,
    env, fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Context, Result, ensure};
use trepang_board::is_jetson;
use trepang_footage::decode::Jpeg;
use trepang_infer::{
    Detector, Loading, Network, ProviderChoice, Refiner, Rescoring, Runtime, SecondLook, Threads, installed_gpu_library,
};
use trepang_service::{
    config::{ModelConfig, Switch},
    occlusion::{OcclusionModel, Pace},
    trunks::{Checks, Trunks},
};
use trepang_vision::image::Image;

use crate::embedded::{self, KNOWN_FRAME, built_in};

const RUNTIME_VARIABLE: &str = "ORT_DYLIB_PATH";

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// `tisc`, `o2r` or `o2r-apple`, which are built in, or an ONNX file. Measuring needs one with trunks
    #[arg(long, default_value = "tisc")]
    pub model: PathBuf,
    /// Whether a classifier looks again at each sea cucumber [default: on for `tisc` or with --second-look-model]
    #[arg(long, value_name = "on|off")]
    pub second_look: Option<Switch>,
    /// An export of your own, in place of the built-in `second-look`
    #[arg(long, value_name = "MODEL")]
    pub second_look_model: Option<PathBuf>,
    /// auto, gpu, tensorrt, cuda, openvino or cpu
    #[arg(long, default_value = "auto")]
    provider: ProviderChoice,
    /// An ONNX Runtime library to use in place of a Jetson's GPU build or the built-in CPU one
    #[arg(long, env = RUNTIME_VARIABLE, value_name = "LIBRARY")]
    runtime: Option<PathBuf>,
    /// Where compiled engines are kept [default: ~/.cache/trepang]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct MeasuringOptions {
    #[command(flatten)]
    pub model: ModelOptions,
    /// Whether to look for what covers each animal
    #[arg(long, default_value = "on", value_name = "on|off")]
    pub occlusion: Switch,
    /// `o2r`, which is built in, or an O2RNet export with the class sea_cucumber
    #[arg(long, default_value = "o2r", value_name = "MODEL")]
    pub occlusion_model: PathBuf,
    /// Whether to correct each trunk's tips, curve and breadth from the body's relief
    #[arg(long, default_value = "on", value_name = "on|off")]
    pub refine: Switch,
    /// `refiner`, which is built in, or an export of your own
    #[arg(long, default_value = "refiner", value_name = "MODEL")]
    pub refine_model: PathBuf,
}

pub fn model_bytes(path: &Path) -> Result<Cow<'static, [u8]>> {
    let read = || fs::read(path).map(Cow::Owned).with_context(|| format!("cannot read the model {}", path.display()));
    built_in(path).map_or_else(read, |built_in| Ok(built_in.model.into()))
}

impl MeasuringOptions {
    /// A Jetson that has lost its GPU must say so, not crawl: there the CPU is used only when named.
    pub fn for_vehicle(config: &ModelConfig) -> Self {
        let needs_gpu = config.provider == ProviderChoice::Auto && is_jetson();
        let model = ModelOptions {
            model: config.file.clone().unwrap_or_else(|| "tisc".into()),
            second_look: config.second_look,
            second_look_model: config.second_look_file.clone(),
            provider: if needs_gpu { ProviderChoice::Gpu } else { config.provider },
            runtime: config.runtime.clone().or_else(|| env::var_os(RUNTIME_VARIABLE).map(Into::into)),
            cache: config.cache.clone(),
        };
        let occlusion_model = config.occlusion_file.clone().unwrap_or_else(|| "o2r".into());
        let refine_model = config.refine_file.clone().unwrap_or_else(|| "refiner".into());
        Self { model, occlusion: config.occlusion, occlusion_model, refine: config.refine, refine_model }
    }

    pub fn trunks(&self, pace: Pace) -> Result<Trunks> {
        let (runtime, model) = (self.model.runtime()?, &self.model);
        let threads = if pace == Pace::Live { Threads::All } else { Threads::Shared };
        let refiner = (self.refine == Switch::On).then(|| {
            let refiner = Refiner::load(runtime, &model_bytes(&self.refine_model)?);
            refiner.with_context(|| format!("cannot run the model {}", self.refine_model.display()))
        });
        let (detector, twins) = model.load_detector(&model.model, threads)?;
        let checks = Checks {
            second_look: model.second_look(Threads::One)?.pop(),
            refiner: refiner.transpose()?,
            occlusion: (self.occlusion == Switch::On).then(|| self.occlusion_model()).transpose()?,
        };
        Trunks::network(detector, checks)?.with_twins(twins)
    }

    fn occlusion_model(&self) -> Result<OcclusionModel> {
        let (detector, _) = self.model.load_detector(&self.occlusion_model, Threads::One)?;
        let mut occlusion = OcclusionModel::new(detector)?;
        occlusion.may_veto = built_in(&self.model.model).is_some() || built_in(&self.occlusion_model).is_none();
        Ok(occlusion)
    }
}

impl ModelOptions {
    pub fn cache_folder(&self) -> Option<PathBuf> {
        self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("trepang")))
    }

    pub fn detector(&self) -> Result<Detector> {
        Ok(self.load_detector(&self.model, Threads::All)?.0)
    }

    /// For single pictures: at least one, and any copies that can work beside it.
    pub fn detectors(&self) -> Result<Vec<Rescoring>> {
        let (first, twins) = self.load_detector(&self.model, Threads::Shared)?;
        let mut second_looks = self.second_look(Threads::Shared)?;
        let can_rescore = first.has_trunks() && first.sea_cucumber().is_some();
        ensure!(can_rescore || second_looks.is_empty(), "a second look needs a model that gives sea cucumbers' trunks");
        let detectors = std::iter::once(first).chain(twins);
        Ok(detectors.map(|detector| Rescoring { detector, second_look: second_looks.pop() }).collect())
    }

    /// `None` if it is off. The built-in one knows the built-in detector's mistakes, and not those of a user's own.
    pub fn second_look_path(&self) -> Option<&Path> {
        let own = self.second_look_model.as_deref();
        let is_on = match self.second_look {
            Some(switch) => switch == Switch::On,
            None => own.is_some() || self.model == Path::new("tisc"),
        };
        is_on.then(|| own.unwrap_or(Path::new("second-look")))
    }

    /// Every copy that `threads` calls for, or none if it is off.
    fn second_look(&self, threads: Threads) -> Result<Vec<SecondLook>> {
        let Some(path) = self.second_look_path() else { return Ok(Vec::new()) };
        let (first, mut copies) = self.load(path, threads)?;
        copies.push(first);
        Ok(copies)
    }

    fn load_detector(&self, path: &Path, threads: Threads) -> Result<(Detector, Vec<Detector>)> {
        let (detector, twins): (Detector, _) = self.load(path, threads)?;
        log::info!("running {} on {}", path.display(), detector.provider());
        Ok((detector, twins))
    }

    fn runtime(&self) -> Result<&'static Runtime> {
        static LOADED: OnceLock<Runtime> = OnceLock::new();
        if let Some(runtime) = LOADED.get() {
            return Ok(runtime);
        }
        let library = match self.runtime.clone().or_else(|| is_jetson().then(installed_gpu_library)?) {
            Some(library) => library,
            None => embedded::runtime_library().context("cannot unpack the built-in ONNX Runtime")?,
        };
        let runtime = Runtime::load(&library)?;
        Ok(LOADED.get_or_init(|| runtime))
    }

    fn load<N: Network>(&self, path: &Path, threads: Threads) -> Result<(N, Vec<N>)> {
        let (name, model) = (path.display(), model_bytes(path)?);
        let (for_cpu, known_animal) = built_in(path).map(|it| (it.for_cpu, it.known_animal)).unwrap_or_default();
        let (cache, mut frame) = (self.cache_folder(), Image::default());
        Jpeg::new(true)?.decode(KNOWN_FRAME, &mut frame)?;
        let known = frame.picture().and_then(|both| both.halves()).context("the known frame is not a stereo pair")?;
        let loading = Loading {
            runtime: self.runtime()?,
            model: &model,
            for_cpu,
            choice: self.provider,
            threads,
            cache: cache.as_deref(),
            known,
            known_animal,
        };
        let copies = loading.load_copies().with_context(|| format!("cannot run the model {name}"))?;
        embedded::release();
        Ok(copies)
    }
}
