//! The commands and the options that all of them take.

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use serde_json::json;

use crate::{
    commands::{
        Outcome, eval, explore, export, inspect, predict, quantize, report, run, sim, targets,
        train, verify,
    },
    ui::{Page, Progress},
};

/// Trains int8 MLPs, exports RISC-V accelerator firmware and proves it bit-exact.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object
    #[arg(long, global = true, help_heading = "General")]
    pub json: bool,
    /// Print only the verdict, and show no progress
    #[arg(long, short, global = true, help_heading = "General")]
    pub quiet: bool,
    /// Threads to use; results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

const AFTER_HELP: &str =
    "Start with `mulshift run`, which takes MNIST to verified firmware in seconds.

Exit status: 0 success, 1 a comparison found a mismatch, 2 could not run.";

#[derive(Subcommand)]
pub enum Command {
    Run(run::Args),
    Train(train::Args),
    Quantize(quantize::Args),
    Eval(eval::Args),
    Predict(predict::Args),
    Inspect(inspect::Args),
    Export(export::Args),
    Verify(verify::Args),
    Sim(sim::Args),
    Explore(explore::Args),
    Report(report::Args),
    Targets(targets::Args),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  mulshift completions bash > ~/.local/share/bash-completion/completions/mulshift"
    )]
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Cli {
    pub fn run(&self) -> anyhow::Result<Outcome> {
        let progress = Progress { quiet: self.quiet };
        match &self.command {
            Command::Run(args) => args.run(progress),
            Command::Train(args) => args.run(progress),
            Command::Quantize(args) => args.run(progress),
            Command::Eval(args) => args.run(),
            Command::Predict(args) => args.run(),
            Command::Inspect(args) => args.run(),
            Command::Export(args) => args.run(),
            Command::Verify(args) => args.run(progress),
            Command::Sim(args) => args.run(progress, !self.json),
            Command::Explore(args) => args.run(progress),
            Command::Report(args) => args.run(progress),
            Command::Targets(args) => args.run(),
            Command::Completions { shell } => completions(*shell),
        }
    }
}

fn completions(shell: Shell) -> anyhow::Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mulshift", &mut script);
    let script = String::from_utf8(script)?;
    let mut page = Page::default();
    page.verbatim(&script);
    Ok(Outcome { page, json: json!({ "script": script }) })
}
