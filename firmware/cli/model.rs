//! The options that choose the models and the ONNX Runtime library.

use std::path::PathBuf;

use trepang::EMBEDDED;
use trepang_infer::ProviderChoice;
use trepang_service::{
    config::{ModelConfig, Switch},
    models::{self, ModelLoader, RUNTIME_VARIABLE},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// `tisc`, `o2r` or `o2r-apple`, which are built in, or an ONNX file. Measuring needs one with trunks
    #[arg(long, default_value = models::DETECTOR)]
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
    #[arg(long, default_value = models::OCCLUSION, value_name = "MODEL")]
    pub occlusion_model: PathBuf,
    /// Whether to correct each trunk's tips, curve and breadth from the body's relief
    #[arg(long, default_value = "on", value_name = "on|off")]
    pub refine: Switch,
    /// `refiner`, which is built in, or an export of your own
    #[arg(long, default_value = models::REFINER, value_name = "MODEL")]
    pub refine_model: PathBuf,
}

impl ModelOptions {
    pub fn loader(&self) -> ModelLoader {
        ModelLoader::new(self.config(), &EMBEDDED)
    }

    fn config(&self) -> ModelConfig {
        ModelConfig {
            file: Some(self.model.clone()),
            provider: self.provider,
            second_look: self.second_look,
            second_look_file: self.second_look_model.clone(),
            runtime: self.runtime.clone(),
            cache: self.cache.clone(),
            ..ModelConfig::default()
        }
    }
}

impl MeasuringOptions {
    pub fn loader(&self) -> ModelLoader {
        let config = ModelConfig {
            occlusion: self.occlusion,
            occlusion_file: Some(self.occlusion_model.clone()),
            refine: self.refine,
            refine_file: Some(self.refine_model.clone()),
            ..self.model.config()
        };
        ModelLoader::new(config, &EMBEDDED)
    }
}
