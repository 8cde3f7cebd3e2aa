//! Directed test vectors: small programs for the corners of the arithmetic.
//!
//! A trained model almost never meets a tie, a weight of −128 or a shift of 0, so hardware can be
//! wrong there and still agree with the host on a whole data set.

use mulshift_data::{Features, Samples};
use mulshift_hardware::{Requantize, Target};
use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{Layer, Model};

use crate::{ExportError, Options, Program, Tile, compile, kernel};

const SEED: u64 = 1;

/// One directed case: a firmware of its own, and the samples to run it on.
#[derive(Clone, Debug)]
pub struct Directed {
    /// A short name, fit for a folder.
    pub name: &'static str,
    /// What it exercises.
    pub about: &'static str,
    /// The firmware. Its model reads a table, so that inputs can be negative.
    pub program: Program,
    /// At least one full pass, and then a partial one.
    pub samples: Samples,
}

/// A case's name and purpose, the style of its model, and what then changes in the first layer,
/// given the target's largest multiplier.
type Case = (&'static str, &'static str, Style, fn(&mut Layer, u16));

const CASES: [Case; 8] = [
    ("ties", "results halfway between two outputs, with both signs", Style::Ties, |_, _| ()),
    (
        "extremes",
        "-128 and 127 as inputs and weights; the largest multiplier",
        Style::Random,
        extremes,
    ),
    ("saturation", "results beyond both ends of int8", Style::Random, saturation),
    ("relu", "negative results under a ReLU", Style::Random, |layer, _| {
        layer.requantize.relu = true
    }),
    (
        "shift-0",
        "no rounding, and results at and just beyond both ends of int8",
        Style::Ties,
        shift_0,
    ),
    ("wide-sums", "accumulators of each width from 17 to 32 bits", Style::Random, wide_sums),
    ("shift-31", "accumulators that fill 32 bits, on and beside ties", Style::Random, shift_31),
    (RAGGED, "two layers whose sizes end inside a tile", Style::Random, |_, _| ()),
];
const RAGGED: &str = "ragged";

/// Every directed case for a target.
pub fn directed_vectors(target: &Target) -> Result<Vec<Directed>, ExportError> {
    target.check()?;
    let Tile { rows, columns } = kernel::for_target(target)?.tile();
    let (inputs, outputs) = (rows.clamp(16, 64) + 3, columns.clamp(16, 64) + 1);
    let build = |(name, about, style, change): Case| {
        let program = |sizes: &[usize]| {
            let model = synthetic::table_model(sizes, style, target, SEED);
            let model = model.with_layers(|layers| change(&mut layers[0], target.max_multiplier()));
            compile(&model.expect("no case can overflow"), target, &Options::default())
        };
        // Where memory holds very few tiles, a smaller model is better than none.
        let sizes = [inputs, outputs, outputs - 2];
        let program =
            program(&sizes[..if name == RAGGED { 3 } else { 2 }]).or_else(|_| program(&[3, 3]))?;
        let samples = samples(program.model(), program.plan().batch.max(32) + 3);
        Ok(Directed { name, about, program, samples })
    };
    CASES.into_iter().map(build).collect()
}

/// Random samples, but the second is all −128 and the third all 127.
fn samples(model: &Model, count: usize) -> Samples {
    let mut samples = synthetic::samples(model, count, SEED);
    if let Features::Values(values) = &mut samples.features {
        values.row_mut(1).fill(-128.0);
        values.row_mut(2).fill(127.0);
    }
    samples
}

fn extremes(layer: &mut Layer, mul: u16) {
    for ((row, column), weight) in layer.weights.indexed_iter_mut() {
        match column % 4 {
            0 => *weight = i8::MIN,
            1 => *weight = i8::MAX,
            2 => *weight = if (row + column / 4) % 3 == 0 { i8::MIN } else { i8::MAX },
            _ => {}
        }
    }
    // The largest sum, 2^14 for each input, stays in range, so that no error hides in saturation.
    let largest = (layer.inputs() as u64 * u64::from(mul)) << 14;
    layer.requantize = Requantize { mul, shift: largest.ilog2() as u8 - 6, relu: false };
}

fn saturation(layer: &mut Layer, _: u16) {
    layer.requantize.shift -= 2;
}

fn shift_0(layer: &mut Layer, _: u16) {
    layer.requantize = Requantize { mul: 1, shift: 0, relu: false };
    let edges = [127, 128, -128, -129, 0x105, -0x1_0005];
    for (column, edge) in (1..layer.outputs()).zip(edges) {
        layer.weights.column_mut(column).fill(0);
        layer.bias[column] = edge;
    }
}

fn wide_sums(layer: &mut Layer, _: u16) {
    layer.requantize = Requantize { mul: 1, shift: 17, relu: false };
    for (column, bias) in layer.bias.iter_mut().enumerate() {
        *bias = (if column % 2 == 0 { 3 } else { -3 }) << (14 + column % 16);
    }
}

fn shift_31(layer: &mut Layer, largest_mul: u16) {
    let mul = 1 << largest_mul.ilog2().min(6);
    layer.requantize = Requantize { mul, shift: 31, relu: false };
    // Odd multiples of `half` are ties. Sums push some columns off them, to either side.
    let (half, ties) = ((1 << 30) / i32::from(mul), i32::from(mul));
    for column in 0..layer.outputs() {
        let odd = 2 * (ties - 1 - (column as i32 / 2 * 7) % ties) + 1;
        layer.bias[column] = if column % 2 == 0 { odd * half } else { -odd * half };
        if column % 3 != 2 {
            layer.weights.column_mut(column).fill(0);
        }
    }
}
