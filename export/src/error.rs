//! Why a model cannot be exported.

use std::fmt;

use mulshift_hardware::{Rounding, TargetError};

/// Why a model cannot be compiled for a target.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    /// The target description is impossible.
    #[error(transparent)]
    Target(#[from] TargetError),
    /// An option has a value that cannot be used.
    #[error("{option} {cause}")]
    Option {
        /// The option as the command line spells it.
        option: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// The model was quantized for another rounding rule.
    #[error(
        "the model rounds {model} but target {target} rounds {hardware}; \
         quantize or train it again with this --target"
    )]
    Rounding {
        /// The target's name.
        target: String,
        /// The model's rule.
        model: Rounding,
        /// The target's rule.
        hardware: Rounding,
    },
    /// A layer's multiplier is wider than the target's.
    #[error(
        "layer {layer} multiplies by {mul} but target {target} stops at {limit}; \
         quantize or train the model again with this --target"
    )]
    Multiplier {
        /// The target's name.
        target: String,
        /// The layer, from 0.
        layer: usize,
        /// Its multiplier.
        mul: u16,
        /// The target's largest multiplier.
        limit: u16,
    },
    /// The program is larger than one of the target's memories.
    #[error(transparent)]
    Misfit(#[from] Misfit),
    /// The target lacks something that the kernel or the format needs.
    #[error("target {target} {cause}")]
    Unsupported {
        /// The target's name.
        target: String,
        /// What it lacks, as the rest of the sentence.
        cause: String,
    },
}

/// A program that is larger than a memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The target's name.
    pub target: String,
    /// `"DTCM"` or `"ITCM"`.
    pub memory: &'static str,
    /// The batch that was tried.
    pub batch: usize,
    /// Bytes that the program takes.
    pub needed: u64,
    /// Bytes in the memory.
    pub available: u64,
    /// What takes the bytes.
    pub parts: Vec<(&'static str, u64)>,
    /// Changes that would make it fit.
    pub ways_out: Vec<String>,
}

impl Misfit {
    /// The bytes too many.
    pub fn excess(&self) -> u64 {
        self.needed - self.available
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { target, memory, batch, needed, available, .. } = self;
        let parts: Vec<_> =
            self.parts.iter().map(|(part, bytes)| format!("{part} {bytes}")).collect();
        write!(
            f,
            "the model does not fit target {target}: it is {} byte{} over. At batch {batch} it \
             needs {needed} bytes of {memory} ({}) and there are {available}. To make it fit, {}",
            self.excess(),
            if self.excess() == 1 { "" } else { "s" },
            parts.join(", "),
            self.ways_out.join(", or ")
        )
    }
}

impl std::error::Error for Misfit {}
