//! `trepang doctor`

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use trepang::EMBEDDED;
use trepang_footage::source::StereoImage;
use trepang_service::{
    config::{CameraConfig, Config, RecorderConfig},
    link::Address,
    live::{
        self, Signals,
        cameras::Cameras,
        feed::{Feed, RawFrame, Unpacker},
        playback::Playback,
    },
    models::ModelLoader,
    occlusion::Pace,
};
use trepang_vision::{camera::Rig, health::Health};
use trepang_wire::{Faults, Provider};

use crate::{output, run::ConfigFile};

const FRAMES_TO_SEE: u32 = 15;
const CAMERA_PATIENCE: Duration = Duration::from_secs(6);
const LEAST_FREE_MB: u64 = 200;

/// Check everything that `run` needs, and build its engines ahead of the dive
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sudo systemctl stop trepang && sudo -u trepang trepang doctor")]
pub struct Doctor {
    #[command(flatten)]
    file: ConfigFile,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self) -> Result<()> {
        let config = Config::read(&self.file.config)?;
        let (camera, model) = (&config.camera, ModelLoader::for_vehicle(&config.model, &EMBEDDED));
        let mut failures = 0;
        let mut verdict = |check: &str, outcome: Result<String>, mend: &str| {
            failures += usize::from(outcome.is_err());
            self.print(check, outcome, mend)
        };
        let rig = camera.read_rig();
        let (known_rig, describe) =
            (rig.as_ref().ok().copied(), |rig: Rig| format!("eyes of {}, {:.1} mm apart", rig.size, rig.baseline()));
        verdict(
            "calibration",
            rig.map(describe),
            "set `calibration` to this camera's own file, and `eye_size` to a mode that it has",
        )?;
        if Playback::is_at(&camera.device) {
            let outcome = Playback::open(camera).map(|footage| format!("{} stored frames", footage.frames()));
            verdict("camera", outcome, "name a recording, a video or a folder of frames with eyes of `eye_size`")?;
        } else {
            let (outcome, faults) = watch_camera(camera, known_rig);
            verdict("camera", outcome, camera_mend(faults))?;
        }
        verdict(
            "disk",
            check_disk(model.cache_folder().as_deref()),
            "free some space, or set `cache` under [model] to a folder that this user may write",
        )?;
        if let Some(recorder) = &config.recorder {
            let mend =
                "move earlier dives off the vehicle, raise `budget_gb`, or choose a folder that this user may write";
            verdict("recorder", check_recorder(recorder), mend)?;
        }
        let provider = model.trunks(Pace::Live).map(|trunks| trunks.provider());
        let engine = match provider {
            Ok(Provider::Cpu | Provider::Cuda) => Ok("none is needed".into()),
            Ok(_) => Ok("built, and gives the known answer".into()),
            Err(_) => Err(anyhow::anyhow!("not built")),
        };
        let mend = "check `file` under [model]; on a Jetson install onnxruntime-gpu for its JetPack, or set `runtime` to its library";
        verdict("provider", provider.map(|provider| provider.to_string()), mend)?;
        verdict("engine", engine, "mend the provider first")?;
        let mend =
            "check the port's name, that this user is in the dialout group, and that no console or getty uses the port";
        verdict("link", check_link(&Address::of(&config.link)), mend)?;
        let pins = Signals::open(&config.pins).map(|_| "every pin named is free".into());
        verdict("pins", pins, "find labels and lines with gpioinfo, and check that this user is in the gpio group")?;
        ensure!(failures == 0, "no-go: {failures} of the checks failed");
        Ok(())
    }

    fn print(&self, check: &str, outcome: Result<String>, mend: &str) -> Result<()> {
        let (go, detail) = outcome.map_or_else(|error| (false, format!("{error:#}")), |detail| (true, detail));
        match (self.json, go) {
            (true, _) => output::json(
                &json!({"type": "check", "check": check, "go": go, "detail": detail, "mend": (!go).then_some(mend)}),
            ),
            (false, true) => output::line(format_args!("go     {check:<12} {detail}")),
            (false, false) => output::line(format_args!("NO-GO  {check:<12} {detail}\n{:20}mend: {mend}", "")),
        }
    }
}

/// Takes some frames as `run` would. Gives the faults too, which choose the mend.
fn watch_camera(config: &CameraConfig, rig: Option<Rig>) -> (Result<String>, Faults) {
    let mut unpacker = match Unpacker::new(config) {
        Ok(unpacker) => unpacker,
        Err(error) => return (Err(error), Faults::empty()),
    };
    let (mut cameras, mut raw, mut health) =
        (Cameras::new(config), RawFrame::new(config.eye_size), rig.as_ref().map(Health::new));
    let (deadline, mut frames, mut sound, mut faults) = (Instant::now() + CAMERA_PATIENCE, 0, 0, Faults::empty());
    let mut image = StereoImage::default();
    while frames < FRAMES_TO_SEE && Instant::now() < deadline && cameras.trouble.is_none() {
        let unpacked =
            cameras.next(&mut raw).and_then(|()| unpacker.unpack(&mut raw, &mut image).ok_or(Faults::BAD_FRAME));
        let seen = unpacked.and_then(|()| image.eyes().map_err(|_| Faults::BAD_FRAME));
        let found = seen.map_or_else(
            |fault| fault,
            |eyes| health.as_mut().map_or(Faults::empty(), |health| health.check(&eyes.map(|eye| eye.brightness()))),
        );
        frames += u32::from(seen.is_ok());
        sound += u32::from(seen.is_ok() && found.is_empty());
        faults |= found;
    }
    let problems: Vec<&str> = cameras.trouble.iter().chain(cameras.complaints()).map(String::as_str).collect();
    // A camera's first frames are often dark or short.
    let outcome = match &problems[..] {
        [] if 2 * sound > FRAMES_TO_SEE => Ok(format!("{sound} of {frames} frames were sound")),
        [] => Err(anyhow::anyhow!("{sound} of {frames} frames were sound: {faults}")),
        _ => Err(anyhow::anyhow!(problems.join("; "))),
    };
    (outcome, faults)
}

fn camera_mend(faults: Faults) -> &'static str {
    let mends = [
        (Faults::CAMERA_ABSENT, "plug it in, and name it by its link in /dev/v4l/by-id"),
        (
            Faults::CAMERA_REFUSED,
            "stop the service and any viewer; choose a mode from v4l2-ctl --list-formats-ext; join the video group",
        ),
        (Faults::UNPAIRED, "trigger the two cameras together, or raise `pairing_ms` and accept the error"),
        (
            Faults::EYES_EXCHANGED,
            "exchange `device` and `right_device`, or plug the camera in again; but first see that `trepang inspect` \
             puts the right camera where it really is",
        ),
        (
            Faults::MISCALIBRATED,
            "check that the calibration is this camera's; if so, it has been knocked and needs a new one",
        ),
        (Faults::EYE_DARK, "take off the lens cap, and turn on the lamps"),
        (
            Faults::PICTURE | Faults::CAPTURE,
            "plug the camera in again, on a USB 3 port of its own and with a short cable",
        ),
    ];
    let mend = mends.into_iter().find(|(cause, _)| faults.intersects(*cause));
    mend.map_or("leave out the setting that this camera lacks", |(_, mend)| mend)
}

fn check_disk(cache: Option<&Path>) -> Result<String> {
    let cache = cache.context("there is no home folder to keep engines in")?;
    let probe = cache.join(".doctor");
    let written =
        fs::create_dir_all(cache).and_then(|()| fs::write(&probe, "go")).and_then(|()| fs::remove_file(&probe));
    written.with_context(|| format!("cannot write in {}", cache.display()))?;
    let disk = rustix::fs::statvfs(cache)?;
    let free_mb = (disk.f_bavail * disk.f_frsize) >> 20;
    ensure!(free_mb >= LEAST_FREE_MB, "{} has {free_mb} MB free, and engines need {LEAST_FREE_MB}", cache.display());
    Ok(format!("{} has {free_mb} MB free", cache.display()))
}

fn check_recorder(config: &RecorderConfig) -> Result<String> {
    let folder = config.folder.display();
    let (_, room) = live::free_place(config).with_context(|| format!("cannot record in {folder}"))?;
    rustix::fs::access(&config.folder, rustix::fs::Access::WRITE_OK)
        .with_context(|| format!("cannot write in {folder}"))?;
    ensure!(room >> 20 >= LEAST_FREE_MB, "{folder} has room for only {} MB", room >> 20);
    Ok(format!("{folder} has room for {:.1} GB", room as f64 / 1e9))
}

fn check_link(address: &Address) -> Result<String> {
    if let Address::Serial(path, ..) = address
        && let Some(name) = path.canonicalize().ok().as_deref().and_then(Path::file_name).and_then(|name| name.to_str())
    {
        let is_console = fs::read_to_string("/sys/class/tty/console/active")
            .is_ok_and(|names| names.split_whitespace().any(|console| console == name));
        let has_getty = Path::new(&format!("/run/systemd/units/invocation:serial-getty@{name}.service")).is_symlink();
        if is_console || has_getty {
            bail!("{address} is a login console");
        }
    }
    address.open().with_context(|| format!("cannot open {address}"))?;
    Ok(format!("{address} opens"))
}
