//! Ctrl-C and its kin end a replay early, with its files finished.

use std::{
    io::{self, IsTerminal},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::{Result, ensure};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    flag, low_level,
};

/// The number of the signal that came, or zero.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn catch() -> Result<()> {
    // Under `nohup` there is no terminal, and a hang-up must stay ignored.
    let hang_up = io::stderr().is_terminal().then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
    }
    Ok(())
}

pub fn has_come() -> bool {
    SIGNAL.load(Relaxed) != 0
}

pub fn fail_if_interrupted() -> Result<()> {
    ensure!(!has_come(), "interrupted");
    Ok(())
}

/// Dies by the signal, since only that makes a shell stop the loop or the script that it is running.
pub fn end_if_interrupted() {
    if let signal @ 1.. = SIGNAL.load(Relaxed) {
        low_level::emulate_default_handler(signal as i32).ok();
    }
}
