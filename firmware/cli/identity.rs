//! Takes up the models that a recording names, unless others were typed.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ArgMatches, Command, parser::ValueSource};
use trepang_footage::recording::{Identity, Models};
use trepang_service::config::Switch;

use crate::model::MeasuringOptions;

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

impl MeasuringOptions {
    /// Gives the identities of the models that are then chosen.
    pub fn adopt(&mut self, recorded: &Models, typed: &Typed) -> Result<Models> {
        let take = |option: &str, path: &mut PathBuf, then: Option<&Identity>| {
            let Some(then) = then.filter(|_| !typed.has(option)) else { return Ok(()) };
            *path = (&then.name).into();
            let is_here = trepang::built_in(path).is_some() || path.is_file();
            ensure!(is_here, "it was recorded with {then}, which is not here: give --{}", option.replace('_', "-"));
            Ok(())
        };
        take("model", &mut self.model.model, recorded.model.as_ref())?;
        // The second look goes with the detector. One that has changed since gets the second look that suits it.
        let is_same_detector = recorded.model == Some(self.loader().identify(&self.model.model)?);
        if is_same_detector && !typed.has("second_look") && !typed.has("second_look_model") {
            let then = recorded.second_look_model.as_ref();
            self.model.second_look = Some(if then.is_some() { Switch::On } else { Switch::Off });
            if then.is_some() {
                take("second_look_model", self.model.second_look_model.insert(PathBuf::new()), then)?;
            }
        }
        for ([check, option], switch, path, then) in [
            (
                ["occlusion", "occlusion_model"],
                &mut self.occlusion,
                &mut self.occlusion_model,
                &recorded.occlusion_model,
            ),
            (["refine", "refine_model"], &mut self.refine, &mut self.refine_model, &recorded.refine_model),
        ] {
            if recorded.model.is_some() && !typed.has(check) && !typed.has(option) {
                *switch = if then.is_some() { Switch::On } else { Switch::Off };
            }
            take(option, path, then.as_ref().filter(|_| *switch == Switch::On))?;
        }
        let chosen = self.loader().identities()?;
        for (then, now) in recorded.networks().into_iter().zip(chosen.networks()) {
            if let Some((then, now)) = then.zip(now).filter(|(then, now)| then.name == now.name && then != now) {
                log::warn!("it was recorded with {then}, and is replayed with {now}");
            }
        }
        Ok(chosen)
    }
}
