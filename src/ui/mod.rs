//! The terminal: what commands print, and how they show progress.

mod figures;
mod page;
mod progress;

pub use figures::{bytes, count, duration, percent, shell_word};
pub use page::{Page, Table, Verdict};
pub use progress::Progress;
