//! The live service in this process, with a scripted camera and a pseudo-terminal.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::{
    os::unix::net::UnixDatagram,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use tempfile::TempDir;
use trepang_board::{Systemd, monotonic_time};
use trepang_infer::{Detector, Network, Runtime, Threads};
use trepang_service::{
    config::Config,
    live::{
        self, Statistics,
        feed::{Feed, RawFrame},
    },
    occlusion::OcclusionModel,
    trunks::{Checks, Trunks},
};
use trepang_wire::Faults;

use crate::{controller::Controller, frames};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::load(env!("TREPANG_BUNDLED_RUNTIME").as_ref()).unwrap());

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
        let (controller, folder, stop) =
            (Controller::new(), tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
        let text = frames::camera_settings(frames::SCENE.to_str().unwrap()) + "device = 'scripted'\n" + settings;
        let config = Config::parse(&text.replace("PORT", controller.port.to_str().unwrap()), folder.path()).unwrap();
        let socket = folder.path().join("notify");
        let (systemd, notifier, stopper) =
            (UnixDatagram::bind(&socket).unwrap(), Systemd::at(socket.as_os_str()).unwrap(), stop.clone());
        systemd.set_nonblocking(true).unwrap();
        let load = || {
            let occlusion =
                occlusion.map(|model| OcclusionModel::new(Detector::on_cpu(&RUNTIME, &model, Threads::One)?));
            let checks = Checks { occlusion: occlusion.transpose()?, ..Checks::default() };
            Trunks::network(Detector::on_cpu(&RUNTIME, &model(), Threads::All)?, checks)
        };
        let service = thread::spawn(move || {
            live::run(&config, Scripted(camera), load, Default::default(), notifier, stopper).unwrap()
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
