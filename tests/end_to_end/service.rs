//! `run` and `doctor` on a machine with no camera.

use std::{
    fs,
    os::unix::{fs::symlink, net::UnixDatagram},
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use trepang_wire::{Faults, Message, Provider, State};

use crate::{controller::Controller, frames::*, harness::*};

const PACKAGED: &str = include_str!("../../board/packaging/trepang.toml");

fn configured(subcommand: &str, text: &str) -> (Command, TempDir) {
    let (mut command, folder) = (trepang(subcommand), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("trepang.toml"), text).unwrap();
    command.arg("--config").arg(folder.path().join("trepang.toml"));
    (command, folder)
}

fn settings() -> String {
    camera_settings(SCENE.to_str().unwrap()) + "device = 'video'\n[model]\ncache = 'cache'\n[link]\nserial = 'port'\n"
}

/// Ends the service even if its test fails.
struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
fn with_no_camera_and_a_port_that_comes_and_goes_it_reports_obeys_and_stops_cleanly() {
    let (mut command, folder) = configured("run", &format!("\u{feff}{}", settings().replace('\n', "\r\n")));
    let systemd = UnixDatagram::bind(folder.path().join("notify")).unwrap();
    let mut service = Service(command.env("NOTIFY_SOCKET", folder.path().join("notify")).spawn().unwrap());
    let mut message = [0; 64];
    let size = systemd.recv(&mut message).unwrap();
    assert!(message[..size].starts_with(b"READY=1"));
    let plug_in = || {
        let controller = Controller::new();
        symlink(&controller.port, folder.path().join("port")).unwrap();
        controller
    };
    let mut controller = plug_in();
    let first = controller.wait_for_state(State::Blind);
    assert!(first.faults.contains(Faults::CAMERA_ABSENT) && first.provider == Provider::Cpu);
    for noise in [b"Ubuntu 22.04.5 LTS orin ttyTHS1\r\n\r\norin login: ".as_slice(), &[0; 96]] {
        controller.wait_for_status("a quiet line", |status| !status.faults.contains(Faults::LINE_NOISE));
        controller.send_bytes(noise);
        controller.wait_for_fault(Faults::LINE_NOISE);
    }
    // The link goes first, or the service could reopen its number once another test has it.
    fs::remove_file(folder.path().join("port")).unwrap();
    drop(controller);
    let mut controller = plug_in();
    assert_eq!(controller.wait_for_fault(Faults::LINE_BLOCKED).boot_id, first.boot_id);
    controller.send(Message::Stop);
    controller.wait_for_state(State::Stopped);
    kill_process(Pid::from_child(&service.0), Signal::TERM).unwrap();
    controller.wait_for_state(State::Finished);
    assert!(service.0.wait().unwrap().success());
}

#[test]
fn a_mistake_in_the_configuration_is_named_with_its_line() {
    let cases = [
        ("device", "devise", ["line 5", "unknown field `devise`"]),
        ("672x376", "672", ["line 4", "1280x720"]),
        ("flat-port:8,8", "dome", ["line 3", "as-calibrated"]),
        ("[link]", "[pins]\nled = '12'\n[link]", ["line 9", "tegra234-gpio:144"]),
        ("[link]", "[link]\nbaud = 0", ["line 9", "nonzero"]),
        ("[link]", "[mounting]\npitch_deg = nan\n[link]", ["[mounting]", "number"]),
        ("serial = 'port'", "", ["[link]", "serial or udp"]),
    ];
    for (right, wrong, expected) in cases {
        let (mut command, _folder) = configured("run", &settings().replace(right, wrong));
        fails_saying(&expected, &mut command);
    }
}

#[test]
fn the_packaged_configuration_asks_for_the_optics_and_every_key_in_it_is_real() {
    let parse = |text: &str| {
        trepang_service::config::Config::parse(text, "/etc/trepang".as_ref()).map_err(|error| error.to_string())
    };
    assert!(parse(PACKAGED).unwrap_err().contains("optics"));
    let lines = PACKAGED.lines().filter(|line| !line.starts_with("# ") && !line.starts_with("#udp"));
    let config = parse(&lines.map(|line| line.trim_start_matches('#')).collect::<Vec<_>>().join("\n")).unwrap();
    assert!(config.mounting.is_some() && config.pins.enable.is_some());
}

#[test]
fn doctor_says_what_is_wrong_and_how_to_mend_it() {
    let (mut command, _folder) = configured("doctor", &settings());
    let checks = exits_with(1, command.arg("--json")).records("check");
    let failed: Vec<_> = checks
        .iter()
        .filter(|check| check["go"] == false && check["mend"].is_string())
        .map(|check| &check["check"])
        .collect();
    assert_eq!((checks.len(), failed), (7, vec![&"camera".into(), &"link".into()]));
}
