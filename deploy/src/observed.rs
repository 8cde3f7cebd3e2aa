//! What hardware was seen to compute, in one form for every source.

use mulshift_export::Plan;
use ndarray::{Array2, ArrayView1};

/// What a source gives for a run of consecutive samples.
#[derive(Clone, Debug)]
pub(crate) struct Observed {
    /// The index of the first sample.
    pub first: usize,
    pub samples: usize,
    /// The converted inputs, where the firmware's own conversion made them.
    pub inputs: Evidence,
    pub layers: Vec<Evidence>,
    pub classes: Option<Vec<usize>>,
}

impl Observed {
    /// The first `samples` of a pass, from a copy of the workspace.
    pub fn in_workspace(plan: &Plan, workspace: &[u8], samples: usize) -> Self {
        let read = |stage| Evidence::Values(plan.layer_inputs(stage).read(workspace, samples));
        Self {
            first: 0,
            samples,
            inputs: read(0),
            layers: (1..=plan.layers.len()).map(read).collect(),
            classes: None,
        }
    }
}

/// What is known of the inputs or of one layer's outputs, one sample a row.
#[derive(Clone, Debug)]
pub(crate) enum Evidence {
    Missing,
    Values(Array2<i8>),
    Checksums(Vec<u32>),
}

impl Evidence {
    pub fn sample(&self, row: usize) -> Seen {
        match self {
            Self::Missing => Seen::Nothing,
            Self::Values(values) => Seen::Values(values.row(row).to_vec()),
            Self::Checksums(checksums) => Seen::Checksum(checksums[row]),
        }
    }

    /// How many values, and how many checksums, it holds.
    pub fn counts(&self) -> (usize, usize) {
        match self {
            Self::Missing => (0, 0),
            Self::Values(values) => (values.len(), 0),
            Self::Checksums(checksums) => (0, checksums.len()),
        }
    }

    /// How many of one sample's values, or checksums, differ from `expected`.
    pub fn differences(&self, row: usize, expected: ArrayView1<i8>) -> usize {
        match self {
            Self::Missing => 0,
            Self::Values(values) if values.row(row) == expected => 0,
            Self::Values(values) => {
                values.row(row).iter().zip(expected).filter(|(a, b)| a != b).count()
            }
            Self::Checksums(checksums) => {
                usize::from(checksums[row] != checksum(&expected.to_vec()))
            }
        }
    }
}

/// What is known of one layer's outputs for one sample.
#[derive(Clone, Debug)]
pub(crate) enum Seen {
    Nothing,
    Values(Vec<i8>),
    Checksum(u32),
}

impl Seen {
    pub fn admits(&self, outputs: &[i8]) -> bool {
        match self {
            Self::Nothing => true,
            Self::Values(values) => values == outputs,
            Self::Checksum(crc) => *crc == checksum(outputs),
        }
    }
}

/// The CRC-32 that the self-test prints for a layer.
pub(crate) fn checksum(values: &[i8]) -> u32 {
    crc32fast::hash(bytemuck::cast_slice(values))
}

/// Where a firmware's data really lies, as far as the source tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Placement {
    pub weights: Option<u32>,
    pub workspace: Option<u32>,
}
