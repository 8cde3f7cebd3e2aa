//! The place of one difference between host and hardware.

use std::fmt;

use serde::Serialize;

/// The kind of value that differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// A converted input.
    Input,
    /// The CRC of the converted inputs, from a source that does not give the values.
    InputChecksum,
    /// An output of a layer.
    Layer,
    /// The CRC of a layer's outputs, from a source that does not give the values.
    LayerChecksum,
    /// The class, although the outputs agree.
    Class,
    /// A stored weight or bias that affected none of the compared values.
    Weights,
    /// The weights' address, which is outside the DTCM.
    Placement,
    /// The cycles of a pass, on mulshift's own RTL against its timing model.
    Cycles,
}

/// One difference. Indices count from 0, and what the source cannot tell is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    /// The kind of value.
    pub stage: Stage,
    /// The set of directed vectors, unless the sample is from the data.
    pub vectors: Option<String>,
    /// The sample.
    pub sample: Option<usize>,
    /// The layer.
    pub layer: Option<usize>,
    /// The layer's output tile.
    pub tile: Option<usize>,
    /// The sample's row in its pass.
    pub row: Option<usize>,
    /// The output of the layer, or the input of the model.
    pub column: Option<usize>,
    /// Where the value lies in the target's memory.
    pub address: Option<u32>,
    /// The host's accumulator for that output.
    pub accumulator: Option<i32>,
    /// The host's value.
    pub expected: i64,
    /// The hardware's value.
    pub actual: i64,
}

impl Mismatch {
    pub(crate) fn new(stage: Stage, expected: impl Into<i64>, actual: impl Into<i64>) -> Self {
        Self {
            stage,
            vectors: None,
            sample: None,
            layer: None,
            tile: None,
            row: None,
            column: None,
            address: None,
            accumulator: None,
            expected: expected.into(),
            actual: actual.into(),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let indices = [
            ("sample", self.sample),
            ("layer", self.layer),
            ("tile", self.tile),
            ("row", self.row),
            ("column", self.column),
        ];
        let mut place: Vec<_> =
            self.vectors.iter().map(|name| format!("directed vectors `{name}`")).collect();
        place.extend(
            indices.iter().filter_map(|(name, index)| Some(format!("{name} {}", (*index)?))),
        );
        place.extend(self.address.map(|address| format!("address {address:#010x}")));
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        let Self { expected, actual, .. } = self;
        match self.stage {
            Stage::Layer => write!(f, "expected {expected}, actual {actual}"),
            Stage::Input => write!(f, "converted input expected {expected}, actual {actual}"),
            Stage::LayerChecksum => write!(f, "CRC expected {expected:08x}, actual {actual:08x}"),
            Stage::InputChecksum => {
                write!(f, "the inputs' CRC expected {expected:08x}, actual {actual:08x}")
            }
            Stage::Placement => {
                write!(f, "the weights lie at {actual:#010x}, and the DTCM at {expected:#010x}")
            }
            Stage::Class => write!(f, "class expected {expected}, actual {actual}"),
            Stage::Weights if self.address.is_none() => {
                write!(f, "the weights' CRC expected {expected:08x}, actual {actual:08x}")
            }
            Stage::Weights => write!(f, "stored byte expected {expected}, actual {actual}"),
            Stage::Cycles => write!(f, "cycles expected {expected}, actual {actual}"),
        }?;
        self.accumulator.iter().try_for_each(|sum| write!(f, ", accumulator {sum}"))
    }
}
