//! What can go wrong with data.

use std::io;
use std::path::{Path, PathBuf};

/// Why data could not be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file or folder has a problem.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: Problem,
    },
    /// The options make no sense, whatever the data.
    #[error("{0}")]
    Options(&'static str),
    /// No data was named, and the model is not one for the built-in MNIST.
    #[error("the model was not trained on the built-in MNIST: name its data with --data")]
    NeedsData,
    /// The data has nothing to test the model on, though it can calibrate it.
    #[error(
        "{}: the model was trained on all of these samples, so they cannot show its accuracy; \
         give other data, or name this with --test-data to use it all the same", .0.display()
    )]
    NothingUnseen(PathBuf),
}

/// What is wrong with one file's contents.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// It could not be read.
    #[error("{0}")]
    Io(io::Error),
    /// It is damaged, or not in the format that it should be in.
    #[error("{0}")]
    Malformed(String),
    /// A table has a bad cell.
    #[error("line {line}, column {column}: {cause}")]
    Cell {
        /// The line on which the row starts, from 1.
        line: u64,
        /// The column, from 1.
        column: usize,
        /// What is wrong with the cell.
        cause: String,
    },
    /// It is well formed, but does not suit the options, the model or classification.
    #[error("{0}")]
    Unsuitable(String),
    /// It is past one of the [`limits`](crate::limits).
    #[error("it has more than the limit of {limit} {what}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is accepted.
        limit: u64,
    },
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<std::collections::TryReserveError> for Problem {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::Io(io::Error::new(
            io::ErrorKind::OutOfMemory,
            "there is not enough memory to hold it",
        ))
    }
}

/// Refuses a `count` above `limit`.
pub fn within(
    count: impl TryInto<u64>,
    limit: impl TryInto<u64>,
    what: &'static str,
) -> Result<(), Problem> {
    let limit = limit.try_into().unwrap_or(u64::MAX);
    if count.try_into().is_ok_and(|count| count <= limit) {
        Ok(())
    } else {
        Err(Problem::TooLarge { what, limit })
    }
}

/// Names the file that a problem is in.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T, P: Into<Problem>> InFile<T> for Result<T, P> {
    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|problem| Error::File { path: path.to_owned(), problem: problem.into() })
    }
}

/// Quotes the user's text in a message, cut short if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Quotes the first few of `names`.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown =
        names.by_ref().take(8).map(|name| quoted(name.as_ref())).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
