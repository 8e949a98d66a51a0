//! The `gauss` command.

mod commands;
mod data_input;
mod display;
mod failure;
mod interrupt;
mod model_file;
mod model_input;
mod output;
mod pictures;
mod progress;
mod report;
mod table_input;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};

use commands::Command;
use report::Report;

/// Learn Gaussian graphical models from data, and ask them questions.
#[derive(Parser)]
#[command(name = "gauss", version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 an answer; 1 bad input, or no answer exists; 2 bad usage; 3 did not \
         converge."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Every command")]
struct Common {
    /// Print one JSON object in place of the summary
    #[arg(long, global = true)]
    json: bool,
    /// Write the result in the form that the extension names; may be repeated
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// The number of threads [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = failure::count::<NonZeroUsize>)]
    threads: Option<NonZeroUsize>,
    /// The seed for shuffling, resampling and simulation
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::exit(&error),
    }
}

fn run(Cli { command, common }: Cli) -> anyhow::Result<()> {
    if let Some(threads) = common.threads {
        const MAX_THREADS: usize = 1024;
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.get().min(MAX_THREADS))
            .build_global()?;
    }
    let mut report = Report::new(common);
    command.run(&mut report)?;
    report.print()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn check_examples(command: &clap::Command, line: &str) {
        for subcommand in command.get_subcommands() {
            let line = format!("{line} {}", subcommand.get_name());
            let help = subcommand.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples =
                Vec::from_iter(help.lines().filter(|text| text.trim().starts_with(&line)));
            assert!(!examples.is_empty(), "{line} has no example");
            for example in examples {
                let words = shlex::split(example.split(" > ").next().unwrap()).unwrap();
                assert!(Cli::try_parse_from(words).is_ok(), "{example} is bad usage");
            }
            check_examples(subcommand, &line);
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        check_examples(&Cli::command(), "gauss");
    }
}
