//! Names the models for a recording or a survey, and takes them up again when a recording is replayed.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use clap::{ArgMatches, Command, parser::ValueSource};
use trepang_service::{
    occlusion::Switch,
    recording::{Identity, Models},
};

use crate::{embedded, model::MeasuringOptions};

/// The options that were typed. One that was left at its default gives way to what a recording says.
pub struct Typed(Vec<clap::Id>);

impl clap::FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let typed = matches.ids().filter(|id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine));
        Ok(Self(typed.cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|typed| *self = typed)
    }
}

impl clap::Args for Typed {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl Typed {
    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|id| id == option)
    }
}

fn identify(path: &Path) -> Result<Identity> {
    if let Some(built_in) = embedded::built_in(path) {
        let identity = Identity::new(path.display(), built_in.model);
        embedded::release();
        return Ok(identity);
    }
    let bytes = fs::read(path).with_context(|| format!("cannot read the model {}", path.display()))?;
    Ok(Identity::new(std::path::absolute(path)?.display(), &bytes))
}

impl MeasuringOptions {
    pub fn identities(&self) -> Result<Models> {
        let occlusion_model = (self.occlusion == Switch::On).then(|| identify(&self.occlusion_model)).transpose()?;
        Ok(Models { model: Some(identify(&self.model.model)?), occlusion_model, curves: None })
    }

    pub fn adopt(&mut self, recorded: &Models, typed: &Typed) -> Result<()> {
        if recorded.model.is_some() && !typed.has("occlusion") && !typed.has("occlusion_model") {
            self.occlusion = if recorded.occlusion_model.is_some() { Switch::On } else { Switch::Off };
        }
        let occlusion_model = recorded.occlusion_model.as_ref().filter(|_| self.occlusion == Switch::On);
        for (option, path, then) in [
            ("model", &mut self.model.model, recorded.model.as_ref()),
            ("occlusion_model", &mut self.occlusion_model, occlusion_model),
        ] {
            let Some(then) = then.filter(|_| !typed.has(option)) else { continue };
            *path = (&then.name).into();
            let is_here = embedded::built_in(path).is_some() || path.is_file();
            ensure!(is_here, "it was recorded with {then}, which is not here: give --{}", option.replace('_', "-"));
            let now = identify(path)?;
            if now.sha256 != then.sha256 {
                log::warn!("it was recorded with {then}, and is replayed with {now}");
            }
        }
        Ok(())
    }
}
