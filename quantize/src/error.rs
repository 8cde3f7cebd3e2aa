//! Why a model could not be read, built or quantized.

use std::path::{Path, PathBuf};

/// Why a model could not be read, built or quantized. Layers are counted from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Any other error, with the file that it is about.
    #[error("{}: {error}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        error: Box<Error>,
    },
    /// The file cannot be read.
    #[error("cannot read it: {0}")]
    Io(std::io::Error),
    /// The file is shorter than its header says.
    #[error("the file is cut off: it has {actual} bytes and needs {expected}")]
    CutOff {
        /// The least length that the header allows.
        expected: u64,
        /// The file's length.
        actual: u64,
    },
    /// The file fails its checksum, or cannot be decoded.
    #[error("the file is corrupt: {0}")]
    Corrupt(String),
    /// A later release wrote the file.
    #[error(
        "this {kind} has format version {found}, and this release reads up to version {supported}; upgrade mulshift"
    )]
    NewerVersion {
        /// The kind of file.
        kind: &'static str,
        /// The file's version.
        found: u64,
        /// The newest version that this release reads.
        supported: u32,
    },
    /// The file is of another kind than the one needed.
    #[error("{0}")]
    WrongKind(String),
    /// The parts of a model do not fit together, or do not fit the data.
    #[error("{0}")]
    Invalid(String),
    /// A size is past one of the product's limits.
    #[error("{found} {what} is past the limit of {limit}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The count.
        found: u64,
        /// The limit.
        limit: u64,
    },
    /// Some input would overflow a neuron's accumulator.
    #[error("layer {layer}, neuron {neuron}: the accumulator can reach {worst}, outside int32")]
    Overflow {
        /// The layer.
        layer: usize,
        /// The output of that layer.
        neuron: usize,
        /// The worst sum of the bias and the products.
        worst: i64,
    },
    /// No multiplier and shift give a rescale factor.
    #[error("no {bits}-bit multiplier and shift of 0 to 31 give the rescale factor {factor:e}")]
    Unrepresentable {
        /// The factor.
        factor: f64,
        /// The multiplier's width.
        bits: u32,
    },
    /// A foreign model uses something that a dense ReLU network cannot express.
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    /// Names the file that the error is about.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::File { path: path.to_owned(), error: Box::new(self) }
    }

    pub(crate) fn corrupt(cause: impl ToString) -> Self {
        Self::Corrupt(cause.to_string())
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

pub(crate) fn within_limit(what: &'static str, found: usize, limit: usize) -> Result<(), Error> {
    if found > limit {
        return Err(Error::Limit { what, found: found as u64, limit: limit as u64 });
    }
    Ok(())
}
