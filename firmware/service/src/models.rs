//! Chooses the networks and the ONNX Runtime library, and loads them.

use std::{
    borrow::Cow,
    env, fs,
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock},
};

use anyhow::{Context, Result, ensure};
use trepang_board::is_jetson;
use trepang_footage::{
    decode::Jpeg,
    recording::{Identity, Models},
};
use trepang_infer::{
    Detector, Loading, Network, ProviderChoice, Refiner, Rescoring, Runtime, SecondLook, Threads, installed_gpu_library,
};
use trepang_vision::{geometry::Bounds, image::Image};

use crate::{
    config::{ModelConfig, Switch},
    lock::lock,
    occlusion::{OcclusionModel, Pace},
    trunks::{Checks, Trunks},
};

pub const RUNTIME_VARIABLE: &str = "ORT_DYLIB_PATH";
/// The built-in models that are used unless others are named.
pub const DETECTOR: &str = "tisc";
pub const SECOND_LOOK: &str = "second-look";
pub const OCCLUSION: &str = "o2r";
pub const REFINER: &str = "refiner";

pub struct BuiltIn {
    pub model: &'static [u8],
    pub for_cpu: Option<&'static [u8]>,
    /// What it must find in the known frame.
    pub known_animal: Option<Bounds>,
}

/// The files that a program carries within it.
pub struct Embedded {
    pub built_in: fn(&Path) -> Option<BuiltIn>,
    /// A side-by-side JPEG, on which every provider is checked.
    pub known_frame: &'static [u8],
    /// Unpacks the CPU's runtime.
    pub runtime_library: fn() -> Result<PathBuf>,
    /// Gives back the memory that reading any of them took.
    pub release: fn(),
}

/// Loads the networks that a configuration or a command line has chosen.
pub struct ModelLoader {
    config: ModelConfig,
    embedded: &'static Embedded,
}

impl ModelLoader {
    pub fn new(config: ModelConfig, embedded: &'static Embedded) -> Self {
        Self { config, embedded }
    }

    /// A Jetson that has lost its GPU must say so, not crawl: there the CPU is used only when named.
    pub fn for_vehicle(config: &ModelConfig, embedded: &'static Embedded) -> Self {
        let mut config = config.clone();
        if config.provider == ProviderChoice::Auto && is_jetson() {
            config.provider = ProviderChoice::Gpu;
        }
        config.runtime = config.runtime.or_else(|| env::var_os(RUNTIME_VARIABLE).map(Into::into));
        Self::new(config, embedded)
    }

    /// Every network that measuring uses.
    pub fn trunks(&self, pace: Pace) -> Result<Trunks> {
        let threads = if pace == Pace::Live { Threads::All } else { Threads::Shared };
        self.runtime()?;
        let (detector, twins) = self.load_detector(self.detector_path(), threads)?;
        let checks = Checks {
            second_look: self.second_looks(Threads::One)?.pop(),
            refiner: self.refiner_path().map(|path| self.refiner(path)).transpose()?,
            occlusion: self.occlusion_path().map(|path| self.occlusion_model(path)).transpose()?,
        };
        Trunks::network(detector, checks)?.with_twins(twins)
    }

    pub fn detector(&self) -> Result<Detector> {
        Ok(self.load_detector(self.detector_path(), Threads::All)?.0)
    }

    /// For single pictures: at least one, and any copies that can work beside it.
    pub fn detectors(&self) -> Result<Vec<Rescoring>> {
        let (first, twins) = self.load_detector(self.detector_path(), Threads::Shared)?;
        let mut second_looks = self.second_looks(Threads::Shared)?;
        let can_rescore = first.has_trunks() && first.sea_cucumber().is_some();
        ensure!(can_rescore || second_looks.is_empty(), "a second look needs a model that gives sea cucumbers' trunks");
        let detectors = std::iter::once(first).chain(twins);
        Ok(detectors.map(|detector| Rescoring { detector, second_look: second_looks.pop() }).collect())
    }

    /// Names the networks for a recording or a survey.
    pub fn identities(&self) -> Result<Models> {
        let identify = |path: Option<&Path>| path.map(|path| self.identify(path)).transpose();
        Ok(Models {
            model: identify(Some(self.detector_path()))?,
            second_look_model: identify(self.second_look_path())?,
            occlusion_model: identify(self.occlusion_path())?,
            refine_model: identify(self.refiner_path())?,
            curves: None,
        })
    }

    pub fn identify(&self, path: &Path) -> Result<Identity> {
        let name = if self.is_built_in(path) { path.into() } else { std::path::absolute(path)? };
        let identity = Identity::new(name.display(), &self.bytes(path)?);
        (self.embedded.release)();
        Ok(identity)
    }

    pub fn cache_folder(&self) -> Option<PathBuf> {
        self.config.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("trepang")))
    }

    fn detector_path(&self) -> &Path {
        own_or(&self.config.file, DETECTOR)
    }

    /// `None` if it is off. The built-in one knows the built-in detector's mistakes, and not those of a user's own.
    fn second_look_path(&self) -> Option<&Path> {
        let is_on = match self.config.second_look {
            Some(switch) => switch == Switch::On,
            None => self.config.second_look_file.is_some() || self.detector_path() == Path::new(DETECTOR),
        };
        is_on.then(|| own_or(&self.config.second_look_file, SECOND_LOOK))
    }

    fn occlusion_path(&self) -> Option<&Path> {
        (self.config.occlusion == Switch::On).then(|| own_or(&self.config.occlusion_file, OCCLUSION))
    }

    fn refiner_path(&self) -> Option<&Path> {
        (self.config.refine == Switch::On).then(|| own_or(&self.config.refine_file, REFINER))
    }

    fn is_built_in(&self, path: &Path) -> bool {
        (self.embedded.built_in)(path).is_some()
    }

    fn bytes(&self, path: &Path) -> Result<Cow<'static, [u8]>> {
        match (self.embedded.built_in)(path) {
            Some(built_in) => Ok(built_in.model.into()),
            None => Ok(fs::read(path).with_context(|| format!("cannot read the model {}", path.display()))?.into()),
        }
    }

    /// Every copy that `threads` calls for, or none if it is off.
    fn second_looks(&self, threads: Threads) -> Result<Vec<SecondLook>> {
        let Some(path) = self.second_look_path() else { return Ok(Vec::new()) };
        let (first, mut copies) = self.load(path, threads)?;
        copies.push(first);
        Ok(copies)
    }

    fn refiner(&self, path: &Path) -> Result<Refiner> {
        let refiner = Refiner::load(self.runtime()?, &self.bytes(path)?);
        (self.embedded.release)();
        refiner.with_context(|| format!("cannot run the model {}", path.display()))
    }

    fn occlusion_model(&self, path: &Path) -> Result<OcclusionModel> {
        let (detector, _) = self.load_detector(path, Threads::One)?;
        let mut occlusion = OcclusionModel::new(detector)?;
        // The built-in one may never have seen the animals that a user's own detector finds.
        occlusion.may_veto = self.is_built_in(self.detector_path()) || !self.is_built_in(path);
        Ok(occlusion)
    }

    fn load_detector(&self, path: &Path, threads: Threads) -> Result<(Detector, Vec<Detector>)> {
        let (detector, twins): (Detector, _) = self.load(path, threads)?;
        log::info!("running {} on {}", path.display(), detector.provider());
        Ok((detector, twins))
    }

    /// A process can load only one.
    fn runtime(&self) -> Result<&'static Runtime> {
        static LOADED: OnceLock<Runtime> = OnceLock::new();
        static LOADING: Mutex<()> = Mutex::new(());
        let _alone = lock(&LOADING);
        if let Some(runtime) = LOADED.get() {
            return Ok(runtime);
        }
        let library = match self.config.runtime.clone().or_else(|| is_jetson().then(installed_gpu_library)?) {
            Some(library) => library,
            None => (self.embedded.runtime_library)().context("cannot unpack the built-in ONNX Runtime")?,
        };
        let runtime = Runtime::load(&library)?;
        Ok(LOADED.get_or_init(|| runtime))
    }

    fn load<N: Network>(&self, path: &Path, threads: Threads) -> Result<(N, Vec<N>)> {
        let model = self.bytes(path)?;
        let built_in = (self.embedded.built_in)(path);
        let cache = self.cache_folder();
        let mut frame = Image::default();
        Jpeg::new(true)?.decode(self.embedded.known_frame, &mut frame)?;
        let known = frame.picture().and_then(|both| both.halves()).context("the known frame is not a stereo pair")?;
        let loading = Loading {
            runtime: self.runtime()?,
            model: &model,
            for_cpu: built_in.as_ref().and_then(|built_in| built_in.for_cpu),
            choice: self.config.provider,
            threads,
            cache: cache.as_deref(),
            known,
            known_animal: built_in.and_then(|built_in| built_in.known_animal),
        };
        let copies = loading.load_copies().with_context(|| format!("cannot run the model {}", path.display()))?;
        (self.embedded.release)();
        Ok(copies)
    }
}

fn own_or<'a>(own: &'a Option<PathBuf>, built_in: &'static str) -> &'a Path {
    own.as_deref().unwrap_or(Path::new(built_in))
}
