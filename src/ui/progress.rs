//! Progress on standard error: bars on a terminal, and nothing in a pipe or with `--quiet`.

use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub quiet: bool,
}

impl Progress {
    /// A bar that clears itself when dropped.
    pub fn bar(self, label: &str, steps: usize) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let template = "{prefix:<10.cyan} {bar:30} {human_pos}/{human_len}  {msg}  {eta:.dim}";
        let look = ProgressStyle::with_template(template).expect("the template is valid");
        ProgressBar::new(steps as u64)
            .with_style(look.progress_chars("━╸ "))
            .with_prefix(label.to_owned())
            .with_finish(ProgressFinish::AndClear)
    }

    /// A sign of life for work of unknown length, until it is dropped.
    pub fn spinner(self, label: &str, message: &str) -> ProgressBar {
        let look = ProgressStyle::with_template("{prefix:<10.cyan} {msg} {spinner} {elapsed:.dim}");
        let spinner = self.bar(label, 0).with_style(look.expect("the template is valid"));
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner.with_message(message.to_owned())
    }

    /// Something that the user should know even with `--quiet` or `--json`.
    pub fn warn(self, warning: impl std::fmt::Display) {
        eprintln!("{} {warning}", style("warning:").for_stderr().yellow().bold());
    }
}
