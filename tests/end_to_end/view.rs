//! The live view of a replay. `tests/live_allocations.rs` has it on the vehicle.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    thread,
};

use serde_json::Value;
use tempfile::tempdir;

use crate::{harness::*, survey::awkward_replay, viewer::ask};

/// At two frames a second, so that a busy machine has time to look.
fn slowed(replay: Command) -> Command {
    let (mut slow, mut arguments) = (Command::new(replay.get_program()), replay.get_args());
    slow.args(arguments.by_ref().take_while(|argument| *argument != "--fps"));
    slow.args(["--fps", "2"]).args(arguments.skip(1)).env_remove("ORT_DYLIB_PATH");
    slow
}

/// Gives the address that it names.
fn start(mut replay: Command) -> (Child, String) {
    let mut child = replay.args(["--view", "0"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address = lines.find_map(|line| Some(line.strip_prefix("live view: http://")?.replace('/', ""))).unwrap();
    thread::spawn(|| lines.count());
    (child, address)
}

#[test]
fn it_is_read_only_on_loopback_and_a_stuck_viewer_costs_no_frames() {
    let (child, address) = start(slowed(replay_curves(&DIVE)));
    assert!(address.starts_with("127.0.0.1:"));
    assert!(ask(&address, "POST /status").0 == 405 && ask(&address, "GET /../Cargo.toml").0 == 404);
    let frame = std::iter::repeat_with(|| ask(&address, "GET /frame")).find(|(code, _)| *code == 200).unwrap().1;
    let frame: Value = serde_json::from_str(&frame).unwrap();
    let mut stuck = TcpStream::connect(&address).unwrap();
    stuck.write_all(&b"GET /frame HTTP/1.1\r\n\r\n".repeat(300)).unwrap();
    let output = child.wait_with_output().unwrap();
    let watched = Outcome { stdout: String::from_utf8(output.stdout).unwrap(), stderr: String::new() };
    assert!(output.status.success() && watched.stdout == succeed(&mut slowed(replay_curves(&DIVE))).stdout);
    let same = watched.records("frame").into_iter().find(|record| record["frame"] == frame["results"]["frame"]);
    assert_eq!(same.unwrap()["animals"], frame["results"]["animals"]);
}

#[test]
#[ignore = "needs Chromium: make test-readers"]
fn a_browser_shows_the_live_view() {
    let folder = tempdir().unwrap();
    let replay = slowed(awkward_replay(FRAMES, folder.path()));
    // The browser starts it, since a short replay would be over before a browser had loaded.
    succeed(python("browser.py").arg("view").arg(replay.get_program()).args(replay.get_args()).args(["--view", "0"]));
}
