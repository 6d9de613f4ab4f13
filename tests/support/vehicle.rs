//! The live service in this process, with a scripted camera and a pseudo-terminal.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::{
    fs,
    os::unix::net::UnixDatagram,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use tempfile::TempDir;
use trepang_board::{Systemd, monotonic_time};
use trepang_service::{
    config::{Config, ModelConfig, Switch},
    live::{
        self, Statistics,
        feed::{Feed, RawFrame},
    },
    models::ModelLoader,
    occlusion::Pace,
    trunks::Trunks,
};
use trepang_wire::Faults;

use crate::{controller::Controller, frames};

struct Scripted<F>(F);

impl<F: FnMut(&mut RawFrame) -> Result<(), Faults> + Send> Feed for Scripted<F> {
    fn next(&mut self, out: &mut RawFrame) -> Result<(), Faults> {
        (self.0)(out).map(|()| (out.time, out.lost_before) = (monotonic_time(), 0))
    }
}

pub fn fill(out: &mut RawFrame, bytes: &[u8]) {
    out.bytes[0].clear();
    out.bytes[0].extend_from_slice(bytes);
}

/// Loads a detector of the test's own, and no other network but `occlusion`, as the binary loads a user's files.
pub fn load_plain(config: &ModelConfig, detector: &[u8], occlusion: Option<&[u8]>) -> anyhow::Result<Trunks> {
    let folder = tempfile::tempdir().unwrap();
    let saved = |name: &str, bytes: &[u8]| {
        let path = folder.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    };
    let config = ModelConfig {
        file: Some(saved("detector.onnx", detector)),
        occlusion: if occlusion.is_some() { Switch::On } else { Switch::Off },
        occlusion_file: occlusion.map(|bytes| saved("occlusion.onnx", bytes)),
        refine: Switch::Off,
        ..config.clone()
    };
    load_configured(&config)
}

fn load_configured(config: &ModelConfig) -> anyhow::Result<Trunks> {
    ModelLoader::for_vehicle(config, &trepang::EMBEDDED).trunks(Pace::Live)
}

fn whole_configuration(settings: &str) -> String {
    frames::camera_settings(frames::SCENE.to_str().unwrap()) + "device = 'scripted'\n" + settings
}

pub struct Vehicle {
    pub controller: Controller,
    pub systemd: UnixDatagram,
    pub folder: TempDir,
    stop: Arc<AtomicBool>,
    service: JoinHandle<Option<Statistics>>,
}

impl Vehicle {
    /// `settings` follow the `[camera]` section. `PORT` in them is the controller's.
    pub fn start(
        settings: &str,
        camera: impl FnMut(&mut RawFrame) -> Result<(), Faults> + Send + 'static,
        model: impl FnOnce() -> Vec<u8> + Send + 'static,
    ) -> Self {
        Self::start_with_occlusion(settings, camera, model, None)
    }

    pub fn start_with_occlusion(
        settings: &str,
        camera: impl FnMut(&mut RawFrame) -> Result<(), Faults> + Send + 'static,
        model: impl FnOnce() -> Vec<u8> + Send + 'static,
        occlusion: Option<Vec<u8>>,
    ) -> Self {
        let load = move |config: &_| load_plain(config, &model(), occlusion.as_deref());
        Self::start_loading(&whole_configuration(settings), camera, load)
    }

    /// With the networks that `settings` choose, which by default are all the shipped ones.
    pub fn start_as_configured(
        settings: &str,
        camera: impl FnMut(&mut RawFrame) -> Result<(), Faults> + Send + 'static,
    ) -> Self {
        Self::start_loading(&whole_configuration(settings), camera, load_configured)
    }

    /// `text` is the whole configuration.
    pub fn start_loading(
        text: &str,
        camera: impl FnMut(&mut RawFrame) -> Result<(), Faults> + Send + 'static,
        load: impl FnOnce(&ModelConfig) -> anyhow::Result<Trunks> + Send + 'static,
    ) -> Self {
        let (controller, folder, stop) =
            (Controller::new(), tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
        let config = Config::parse(&text.replace("PORT", controller.port.to_str().unwrap()), folder.path()).unwrap();
        let socket = folder.path().join("notify");
        let (systemd, notifier, stopper) =
            (UnixDatagram::bind(&socket).unwrap(), Systemd::at(socket.as_os_str()).unwrap(), stop.clone());
        systemd.set_nonblocking(true).unwrap();
        let models = config.model.clone();
        let load = move || load(&models);
        let service = thread::spawn(move || {
            live::run(&config, Box::new(Scripted(camera)), load, Default::default(), notifier, stopper).unwrap()
        });
        Self { controller, systemd, folder, stop, service }
    }

    /// Whether the watchdog has been fed since this was last asked.
    pub fn was_fed(&self) -> bool {
        let mut message = [0; 64];
        std::iter::from_fn(|| self.systemd.recv(&mut message).ok().map(|size| message[..size].ends_with(b"WATCHDOG=1")))
            .fold(false, |any, fed| any | fed)
    }

    pub fn finish(self) -> (Option<Statistics>, Controller) {
        self.stop.store(true, Ordering::Relaxed);
        (self.service.join().unwrap(), self.controller)
    }
}
