//! The files that options name.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use mulshift_data::limits;

/// Refuses an output that would take the place of one of the command's own inputs.
pub fn keep_apart<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let same =
        inputs.into_iter().any(|input| same_file::is_same_file(input, output).unwrap_or(false));
    ensure!(!same, "{} is also an input, and writing it would destroy that", output.display());
    Ok(())
}

/// A whole file that an option names, such as firmware or a log.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let cannot = || format!("cannot read {}", path.display());
    let metadata = fs::metadata(path).with_context(cannot)?;
    ensure!(metadata.is_file(), "{} is a folder or a device, not a file", path.display());
    let (size, limit) = (metadata.len(), limits::FILE_BYTES);
    ensure!(size <= limit, "{} has {size} bytes, and the limit is {limit}", path.display());
    fs::read(path).with_context(cannot)
}
