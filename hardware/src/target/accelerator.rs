//! The `[systolic]` and `[zvt]` tables of a target file.

use serde::{Deserialize, Serialize};

/// A weight-stationary array on the E203's NICE port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Systolic {
    /// Array rows: the inputs in one tile. A multiple of 4.
    pub rows: usize,
    /// Array columns: the outputs in one tile. A multiple of 4.
    pub columns: usize,
    /// The samples that the input buffer and the accumulators hold.
    pub batch: usize,
    /// Entries in the command queue; 0 for the blocking design.
    pub queue_depth: usize,
    /// What an accumulator does on overflow.
    pub accumulator: Accumulator,
    /// Whether the output stage reads the multiplier as two's complement.
    pub signed_multiplier: bool,
    /// The major opcode: one of the four custom ones.
    pub opcode: u8,
    /// The funct7 field of each instruction.
    pub funct7: Funct7,
}

impl Systolic {
    /// Whether this is the variant with a command queue, `swait` and sample counts.
    pub fn is_queued(&self) -> bool {
        self.queue_depth > 0
    }
}

/// The funct7 field of each systolic instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the fields are the mnemonics")]
pub struct Funct7 {
    pub sparam: u8,
    pub lybuf: u8,
    pub lwbuf: u8,
    pub matmul: u8,
    pub sybuf: u8,
    pub swait: u8,
}

/// What an int32 accumulator does on overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Accumulator {
    /// It wraps modulo 2³².
    Wrap,
    /// It stops at the nearest limit.
    Saturate,
}

/// Coral NPU's vector unit and matrix engine.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Zvt {
    /// Bits in a vector register.
    pub vlen: usize,
    /// The tile edge.
    pub te: usize,
    /// The matrix extensions that are present.
    pub extensions: Vec<ZvtExtension>,
    /// What an int32 tile element does on overflow. Saturation sets `vxsat`.
    pub accumulator: Accumulator,
    /// What a BF16 multiply gives when its accumulation overflows.
    pub bf16_overflow: Bf16Overflow,
    /// Which words the `mset*` instructions have.
    pub mset_encodings: MsetEncodings,
    /// What becomes of agnostic elements.
    pub agnostic: Agnostic,
    /// Whom to follow in the remaining differences.
    #[serde(default)]
    pub corner_cases: CornerCases,
}

impl Zvt {
    /// Whether `extension` is present.
    pub fn has(&self, extension: ZvtExtension) -> bool {
        self.extensions.contains(&extension)
    }
}

/// The Zvt extensions that a core with ELEN 32 can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ZvtExtension {
    /// State, configuration and 32-bit transfers.
    Zvtbase,
    /// 8-bit transfers.
    Zvt8e,
    /// 16-bit transfers.
    Zvt16e,
    /// 8-bit integers into int32.
    Zvti8i32mm,
    /// 16-bit integers into int32: Coral's own addition to v0.4.
    Zvti16i32mm,
    /// OCP FP8 into FP32.
    Zvtofp8fmm,
    /// FP16 into FP32.
    Zvtfp16fmm,
    /// BF16 into FP32.
    Zvtbf16fmm,
    /// FP32.
    Zvtfmm,
}

impl ZvtExtension {
    /// The extension that this one builds on.
    pub(super) fn needs(self) -> Self {
        match self {
            Self::Zvti8i32mm | Self::Zvtofp8fmm => Self::Zvt8e,
            Self::Zvti16i32mm | Self::Zvtfp16fmm | Self::Zvtbf16fmm => Self::Zvt16e,
            Self::Zvtbase | Self::Zvt8e | Self::Zvt16e | Self::Zvtfmm => Self::Zvtbase,
        }
    }
}

/// The result of a BF16 multiply whose accumulation overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bf16Overflow {
    /// The largest finite value, as on Coral's RTL.
    LargestFinite,
    /// Infinity, as the specification says.
    Infinity,
}

/// The two overlapping sets of `mset*` encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MsetEncodings {
    /// Those of Zvt v0.4.
    #[serde(rename = "v0.4")]
    Current,
    /// Those of Coral's RTL until autumn 2026.
    #[serde(rename = "earlier")]
    Earlier,
}

/// The two things that the specification lets a machine do with agnostic elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Agnostic {
    /// They keep their values, as on Coral.
    Keep,
    /// They become all ones, which exposes firmware that depends on them.
    Ones,
}

/// The reading of the smaller differences between Coral and the specification: the width that
/// `vtzero` clears, misaligned tile transfers, BF16 subnormals and reserved fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CornerCases {
    /// What Coral's RTL does.
    #[default]
    Coral,
    /// What the specification says.
    Specification,
}
