//! The `mulshift` command line: arguments in, one page or one JSON object out.

mod cli;
mod commands;
mod files;
mod options;
mod ui;

use std::{io::Write, process::ExitCode};

use clap::Parser;
use console::style;
use serde_json::json;

use crate::{cli::Cli, commands::Outcome, ui::Verdict};

const MISMATCH: u8 = 1;
const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let (text, status) = match run(&cli) {
        Ok(Outcome { page, json }) => {
            let status = if page.verdict() == Verdict::Mismatch { MISMATCH } else { 0 };
            let page = if cli.quiet { page.brief() } else { page };
            (if cli.json { format!("{json:#}\n") } else { page.to_string() }, status)
        }
        Err(error) => {
            complain(&error);
            let json = format!("{:#}\n", json!({ "error": format!("{error:#}") }));
            (if cli.json { json } else { String::new() }, COULD_NOT_RUN)
        }
    };
    match std::io::stdout().write_all(text.as_bytes()) {
        // A reader that has seen enough, such as `head`, is no failure.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            complain(&anyhow::Error::new(error).context("cannot write to standard output"));
            COULD_NOT_RUN.into()
        }
        _ => status.into(),
    }
}

fn run(cli: &Cli) -> anyhow::Result<Outcome> {
    let threads = cli.threads.map_or(0, usize::from);
    // With this thread in the pool, work that needs no other never waits for one.
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    cli.run()
}

fn complain(error: &anyhow::Error) {
    let _ = writeln!(std::io::stderr(), "{} {error:#}", style("error:").for_stderr().red().bold());
}
