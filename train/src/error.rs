//! Why training could not start or finish.

/// Why training could not start or finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options, the network or the data cannot be trained on.
    #[error("{0}")]
    Invalid(String),
    /// The loss or a parameter stopped being a finite number.
    #[error(
        "training diverged in epoch {epoch}: the loss or a weight is not finite, so there is no model"
    )]
    Diverged {
        /// The epoch, counting from 1.
        epoch: usize,
    },
    /// A checkpoint belongs to another training run.
    #[error("cannot resume: the checkpoint {0}")]
    OtherRun(String),
    /// A model or a checkpoint is invalid.
    #[error(transparent)]
    Model(#[from] mulshift_quantize::Error),
    /// A tensor operation failed, which is a defect in this crate.
    #[error("a tensor operation failed: {0}")]
    Tensor(Box<dyn std::error::Error + Send + Sync>),
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Tensor(error.into())
    }
}

/// Returns [`Error::Invalid`] with the formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
