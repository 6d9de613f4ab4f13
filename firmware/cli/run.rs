//! `trepang run`

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use trepang::EMBEDDED;
use trepang_board::Systemd;
use trepang_service::{
    config::{Config, ViewConfig},
    live,
    models::ModelLoader,
    occlusion::Pace,
    view::ViewAddress,
};

#[derive(clap::Args)]
pub struct ConfigFile {
    /// The configuration file
    #[arg(long, value_name = "FILE", default_value = "/etc/trepang/trepang.toml")]
    pub config: PathBuf,
}

/// Measure from the cameras, or from footage in their place, and report to the vehicle controller, until stopped
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang run --config trepang.toml")]
pub struct Run {
    #[command(flatten)]
    file: ConfigFile,
    /// Show it in a browser. A bare port is on this machine alone [default port: 8370]
    #[arg(long, value_name = "[IP:]PORT")]
    view: Option<Option<ViewAddress>>,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let mut config = Config::read(&self.file.config)?;
        config.view = self.view.map(|address| ViewConfig { address: address.unwrap_or_default() }).or(config.view);
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, stop.clone())?;
        }
        let feed = live::open_feed(&config.camera)?;
        let loader = ModelLoader::for_vehicle(&config.model, &EMBEDDED);
        // A model that cannot be read is reported on the wire, when it is loaded.
        let models = config.recorder.as_ref().and_then(|_| loader.identities().ok()).unwrap_or_default();
        let load = move || loader.trunks(Pace::Live);
        match live::run(&config, feed, load, models, Systemd::from_environment()?, stop)? {
            Some(statistics) => log::info!("{statistics}"),
            // The runtime's destructors would pull its memory from under the thread that is still inside it.
            None => signal_hook::low_level::exit(0),
        }
        Ok(())
    }
}
