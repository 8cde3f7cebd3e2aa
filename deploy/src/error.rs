//! Why a verification could not be carried out.

use mulshift_export::{ExportError, ManifestError, selftest::LogError};
use mulshift_machine::{AccessError, Cause, CoprocessorError, ElfError, Fault, SetupError};

/// Why there is no [`Verdict`](crate::Verdict). The caller names the file that it concerns.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is nothing to compare, which must never count as a pass.
    #[error("there are no samples to compare")]
    NoSamples,
    /// The model cannot be compiled for the target.
    #[error(transparent)]
    Export(#[from] ExportError),
    /// The firmware's manifest cannot be read.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    /// The self-test's output is incomplete.
    #[error(transparent)]
    Log(#[from] LogError),
    /// The file is no program for these machines.
    #[error(transparent)]
    Elf(#[from] ElfError),
    /// The machine cannot be built, or cannot hold the program.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// The firmware's data lies outside the machine's memory.
    #[error("the firmware's data does not lie in the machine's memory: {0}")]
    Memory(#[from] AccessError),
    /// The firmware made a mistake from which it cannot go on.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
    /// The coprocessor failed outside a run.
    #[error(transparent)]
    Coprocessor(#[from] CoprocessorError),
    /// The firmware, log or dump is not what this model and target need, or is incomplete.
    #[error("{0}")]
    Unusable(String),
    /// The host's C compiler, or the program that it built, failed.
    #[error("{0}")]
    Compiler(String),
    /// A port or a temporary file failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    /// Whether the hardware under test is to blame: it broke a rule of the NICE port. That is a
    /// negative answer, like a mismatch, and no failure to run.
    pub fn is_broken_handshake(&self) -> bool {
        let cause = match self {
            Self::Coprocessor(cause) => cause,
            Self::Fault(fault) if let Cause::Coprocessor(cause) = &fault.cause => cause,
            _ => return false,
        };
        matches!(cause, CoprocessorError::Handshake { .. })
    }
}
