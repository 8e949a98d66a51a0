//! `gauss completions`.

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::report::Report;

/// Print a script that completes commands and options in a shell
#[derive(Args)]
#[command(
    after_help = "Example:\n  gauss completions bash > ~/.local/share/bash-completion/completions/gauss"
)]
pub(crate) struct Completions {
    /// The shell that will run the script
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, report: &mut Report) -> Result<()> {
        report.expect_outputs(&[], [])?;
        report.finish_reading();
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "gauss", &mut script);
        let script = String::from_utf8(script)?;
        report.finish_computing();
        report.say(script.trim_end());
        report.set("script", script);
        Ok(())
    }
}
