//! `trepang completions`

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  trepang completions bash > ~/.local/share/bash-completion/completions/trepang")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut command: clap::Command) -> Result<()> {
        // Given standard output itself, `generate` would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "trepang", &mut script);
        output::line(String::from_utf8(script)?.trim_end())
    }
}
