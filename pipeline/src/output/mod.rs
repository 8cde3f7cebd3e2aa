//! Writing files so that a kill, a full disk or a second run leaves earlier ones whole.
//!
//! Every file is written and synced under a temporary name, then renamed. [`write_file`] does that
//! for one file that the user named, and [`Folder`] for a set of files in a folder that may also
//! hold the user's own.

mod file;
mod folder;
mod ledger;

pub use file::{OutputError, PendingFile, write_file};
pub use folder::Folder;
