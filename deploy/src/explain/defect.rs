//! Ways in which hardware computes a layer wrongly, each as arithmetic that can be tried.

use mulshift_export::Tile;
use mulshift_hardware::{Accumulator, Rounding};
use mulshift_quantize::Layer;

/// One departure from the specified arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Defect {
    Rounding(Rounding),
    Unsigned {
        inputs: bool,
        weights: bool,
    },
    SignedMultiplier,
    /// A quantity keeps only its low bits.
    Narrow(Quantity, u32),
    TransposedTiles,
    TransposedMatrix,
    /// The bytes of each word are reversed, in these transfers.
    ByteOrder {
        weights: bool,
        inputs: bool,
        biases: bool,
        outputs: bool,
    },
    DroppedBias,
    DroppedRelu,
    NoSaturation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantity {
    Multiplier,
    /// An input times a weight.
    Term,
    Accumulator(Accumulator),
    /// The accumulator times the multiplier.
    Product,
}

impl Defect {
    /// Every defect worth trying. Those that differ only in a width are adjacent.
    pub fn all(rounding: Rounding) -> Vec<Self> {
        let mut all: Vec<_> =
            Rounding::ALL.into_iter().filter(|&r| r != rounding).map(Self::Rounding).collect();
        all.extend(
            (1..4).map(|bits| Self::Unsigned { inputs: bits & 1 > 0, weights: bits & 2 > 0 }),
        );
        all.push(Self::SignedMultiplier);
        for (quantity, widths) in [
            (Quantity::Multiplier, 2..16),
            (Quantity::Term, 8..16),
            (Quantity::Accumulator(Accumulator::Wrap), 8..32),
            (Quantity::Accumulator(Accumulator::Saturate), 8..32),
            (Quantity::Product, 16..48),
        ] {
            all.extend(widths.map(|bits| Self::Narrow(quantity, bits)));
        }
        all.extend([Self::TransposedTiles, Self::TransposedMatrix]);
        all.extend((1..16).map(|bits| Self::ByteOrder {
            weights: bits & 1 > 0,
            inputs: bits & 2 > 0,
            biases: bits & 4 > 0,
            outputs: bits & 8 > 0,
        }));
        all.extend([Self::DroppedBias, Self::DroppedRelu, Self::NoSaturation]);
        all
    }

    /// What the hardware does, as a clause. `bits` is the width, or the range of widths that fit.
    pub fn describe(self, bits: &str) -> String {
        let list = |items: &[(bool, &str)]| {
            let names: Vec<_> = items.iter().filter(|item| item.0).map(|item| item.1).collect();
            names.join(" and ")
        };
        match self {
            Self::Rounding(rule) => format!("the hardware's rounding rule is {rule}"),
            Self::Unsigned { inputs, weights } => {
                let operands = list(&[(inputs, "inputs"), (weights, "weights")]);
                format!("signedness is wrong: {operands} are multiplied as unsigned")
            }
            Self::SignedMultiplier => {
                "signedness is wrong: the multiplier is read as signed".into()
            }
            Self::Narrow(Quantity::Multiplier, _) => {
                format!("the multiplier is too narrow, at {bits} bits")
            }
            Self::Narrow(Quantity::Term, _) => {
                format!("the product of an input and a weight is too narrow, at {bits} bits")
            }
            Self::Narrow(Quantity::Accumulator(overflow), _) => {
                let overflow = if overflow == Accumulator::Wrap { "wraps" } else { "saturates" };
                format!("the accumulator is too narrow: it {overflow} at {bits} bits")
            }
            Self::Narrow(Quantity::Product, _) => {
                format!("the product of accumulator and multiplier is too narrow, at {bits} bits")
            }
            Self::TransposedTiles => "the weights of each tile are transposed".into(),
            Self::TransposedMatrix => "the weights are stored transposed".into(),
            Self::ByteOrder { weights, inputs, biases, outputs } => {
                let words = [
                    (weights, "weights"),
                    (inputs, "inputs"),
                    (biases, "biases"),
                    (outputs, "outputs"),
                ];
                format!("the byte order is reversed in each word of {}", list(&words))
            }
            Self::DroppedBias => "the bias is dropped".into(),
            Self::DroppedRelu => "the ReLU is dropped".into(),
            Self::NoSaturation => "outputs wrap instead of saturating".into(),
        }
    }
}

/// A layer on hardware that may have a defect.
pub(super) struct Datapath<'a> {
    pub layer: &'a Layer,
    pub rounding: Rounding,
    pub tile: Tile,
    pub defect: Option<Defect>,
}

impl Datapath<'_> {
    /// The outputs, padded to whole tiles: a defect can move values into the padding and back.
    pub fn run(&self, inputs: &[i8]) -> Vec<i8> {
        let swap = matches!(self.defect, Some(Defect::ByteOrder { outputs: true, .. }));
        let columns =
            0..self.layer.outputs().next_multiple_of(self.tile.columns).next_multiple_of(4);
        columns.map(|column| self.output(self.accumulator(inputs, swapped(column, swap)))).collect()
    }

    pub fn accumulator(&self, inputs: &[i8], column: usize) -> i64 {
        let swap = matches!(self.defect, Some(Defect::ByteOrder { inputs: true, .. }));
        let bias = self.layer.bias.get(column).copied().unwrap_or(0);
        let mut sum = i64::from(match self.defect {
            Some(Defect::DroppedBias) => 0,
            Some(Defect::ByteOrder { biases: true, .. }) => bias.swap_bytes(),
            _ => bias,
        });
        for (index, &input) in inputs.iter().enumerate() {
            if input != 0 {
                sum += self.term(input, self.weight(swapped(index, swap), column));
            }
            if let Some(Defect::Narrow(Quantity::Accumulator(Accumulator::Saturate), bits)) =
                self.defect
                && ((index + 1) % self.tile.rows == 0 || index + 1 == inputs.len())
            {
                sum = sum.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1);
            }
        }
        match self.defect {
            Some(Defect::Narrow(Quantity::Accumulator(_), bits)) => wrap(sum, bits),
            _ => wrap(sum, 32),
        }
    }

    fn weight(&self, row: usize, column: usize) -> i8 {
        let (rows, columns) = self.layer.weights.dim();
        let place = match self.defect {
            Some(Defect::ByteOrder { weights, .. }) => (row, swapped(column, weights)),
            Some(Defect::TransposedTiles) => {
                let (r, c) = (row % self.tile.rows, column % self.tile.columns);
                (row - r + c, column - c + r)
            }
            Some(Defect::TransposedMatrix) if row < rows => {
                let index = row * columns + column;
                (index % rows, index / rows)
            }
            _ => (row, column),
        };
        self.layer.weights.get(place).copied().unwrap_or(0)
    }

    fn term(&self, input: i8, weight: i8) -> i64 {
        let read =
            |value: i8, unsigned| if unsigned { i64::from(value as u8) } else { value.into() };
        match self.defect {
            Some(Defect::Unsigned { inputs, weights }) => {
                read(input, inputs) * read(weight, weights)
            }
            Some(Defect::Narrow(Quantity::Term, bits)) => {
                wrap(read(input, false) * read(weight, false), bits)
            }
            _ => read(input, false) * read(weight, false),
        }
    }

    pub fn output(&self, accumulator: i64) -> i8 {
        let mut stage = self.layer.requantize;
        let mul = i64::from(stage.mul);
        let product = match self.defect {
            Some(Defect::SignedMultiplier) => accumulator * wrap(mul, 16),
            Some(Defect::Narrow(Quantity::Multiplier, bits)) => accumulator * (mul % (1 << bits)),
            Some(Defect::Narrow(Quantity::Product, bits)) => wrap(accumulator * mul, bits),
            _ => accumulator * mul,
        };
        stage.relu &= self.defect != Some(Defect::DroppedRelu);
        match self.defect {
            Some(Defect::Rounding(rule)) => stage.narrow(product, rule),
            Some(Defect::NoSaturation) if !stage.relu || product >= 0 => {
                self.rounding.shift_right(product, stage.shift) as i8
            }
            _ => stage.narrow(product, self.rounding),
        }
    }
}

/// The index of a byte once its word is reversed.
fn swapped(index: usize, swap: bool) -> usize {
    if swap { index ^ 3 } else { index }
}

fn wrap(value: i64, bits: u32) -> i64 {
    value << (64 - bits) >> (64 - bits)
}
