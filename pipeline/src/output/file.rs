//! Replacing one file.

use std::{
    fs, io,
    io::Write,
    path::{Path, PathBuf},
};

use tempfile::TempPath;

/// Why an output was not written. Nothing was changed.
#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    /// The system refused.
    #[error("cannot write {}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Writing would destroy someone's work.
    #[error(
        "{} is in the way: mulshift did not write it, or it was edited since. \
         Move it, or choose another folder with -o",
        .0.display()
    )]
    Foreign(PathBuf),
}

pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> OutputError {
    move |cause| OutputError::Io { path: path.into(), cause }
}

/// A file that appears under its name only once it is complete.
#[derive(Debug)]
pub struct PendingFile {
    file: fs::File,
    temporary: TempPath,
    path: PathBuf,
}

impl PendingFile {
    /// Starts a replacement for `path`, creating its folder. Dropping it leaves `path` as it was.
    pub fn create(path: &Path) -> Result<Self, OutputError> {
        // Replace what a link points to, not the link.
        let path =
            if path.is_symlink() { fs::canonicalize(path).map_err(at(path))? } else { path.into() };
        let folder = parent(&path).to_owned();
        Self::create_in(&folder, path)
    }

    pub(super) fn create_in(staging: &Path, path: PathBuf) -> Result<Self, OutputError> {
        if path.exists() && !path.is_file() {
            return Err(at(&path)(io::Error::other("it exists and is not a regular file")));
        }
        fs::create_dir_all(staging).map_err(at(&path))?;
        // `create_new` gives the usual permissions, where tempfile's default is private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".mulshift-")
            .make_in(staging, |name| fs::File::create_new(name))
            .map_err(at(&path))?
            .into_parts();
        Ok(Self { file, temporary, path })
    }

    /// A handle through which to fill it.
    pub fn writer(&self) -> Result<fs::File, OutputError> {
        self.file.try_clone().map_err(at(&self.path))
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<(), OutputError> {
        self.close()?.rename()
    }

    pub(super) fn fill(mut self, bytes: &[u8]) -> Result<Staged, OutputError> {
        self.file.write_all(bytes).map_err(at(&self.path))?;
        self.close()
    }

    fn close(self) -> Result<Staged, OutputError> {
        self.file.sync_all().map_err(at(&self.path))?;
        Ok(Staged { temporary: self.temporary, path: self.path })
    }
}

/// A complete file that lacks only its name.
pub(super) struct Staged {
    temporary: TempPath,
    path: PathBuf,
}

impl Staged {
    pub(super) fn rename(self) -> Result<(), OutputError> {
        self.temporary.persist(&self.path).map_err(|error| at(&self.path)(error.error))
    }
}

/// Replaces the file at `path` with `bytes`, or leaves it as it was.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<(), OutputError> {
    PendingFile::create(path)?.fill(bytes)?.rename()
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
