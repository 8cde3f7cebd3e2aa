//! The table that describes a layer to the `dense` routine: a header, then the runs of each panel.

use mulshift_hardware::Requantize;
use ndarray::Axis;

use super::geometry::ACCUMULATORS;
use crate::plan::{Buffer, LayerPlan, Tiles};

// The header's fields, by their byte offsets.
pub(super) const WEIGHTS: usize = 0;
pub(super) const BIASES: usize = 4;
pub(super) const INPUTS: usize = 8;
pub(super) const OUTPUTS: usize = 12;
pub(super) const WIDTH: usize = 16;
pub(super) const MULTIPLIER: usize = 20;
pub(super) const SHIFT: usize = 24;
pub(super) const LOWEST: usize = 28;
pub(super) const AMPLIFIED: usize = 32;
pub(super) const INPUT_STRIDE: usize = 36;
pub(super) const OUTPUT_STRIDE: usize = 40;
pub(super) const RUNS: usize = 44;

/// A run's word holds its first step, then its number of steps, then four times its pattern.
pub(super) const FIRST_STEP_BIT: u32 = 16;
pub(super) const STEPS_BIT: u32 = 6;
const LONGEST_RUN: usize = (1 << (FIRST_STEP_BIT - STEPS_BIT)) - 1;

/// With a scale of a half or more, an accumulator beyond this saturates the output.
pub(super) const AMPLIFIED_BOUND: i32 = 256;
/// The left shift of an amplified accumulator.
pub(super) const AMPLIFIED_BITS: u32 = 17;

/// An output stage as Zve32x can do it, without a 64-bit product: the high word of
/// `acc × multiplier`, then a rounding shift. The shift is never 0, so the bits that the
/// multiplication drops lie below the one that decides the rounding.
pub(super) struct Scaling {
    multiplier: u32,
    shift: u32,
    /// Whether the accumulator is first clamped and shifted left, as a scale of a half or more needs.
    pub amplified: bool,
}

impl Scaling {
    pub fn new(Requantize { mul, shift, .. }: Requantize) -> Self {
        let (mul, shift) = (u32::from(mul), u32::from(shift));
        match u32::try_from(u64::from(mul) << (33 - shift)) {
            Ok(multiplier) => Self { multiplier, shift: 1, amplified: false },
            Err(_) => {
                Self { multiplier: mul << 16, shift: shift + AMPLIFIED_BITS - 16, amplified: true }
            }
        }
    }
}

/// For each panel and each of its steps, a bit for each tile that is stored.
fn patterns(tiles: &Tiles) -> impl Iterator<Item = Vec<usize>> {
    tiles.stored.axis_chunks_iter(Axis(1), ACCUMULATORS).map(|panel| {
        let steps = panel.rows().into_iter();
        steps
            .map(|step| step.indexed_iter().map(|(at, tile)| tile.map_or(0, |_| 1 << at)).sum())
            .collect()
    })
}

/// The patterns of stored tiles that occur in `layers`, in ascending order and without the empty one.
pub(super) fn used_patterns(layers: &[LayerPlan]) -> Vec<usize> {
    let steps = layers.iter().flat_map(|layer| patterns(&layer.weights)).flatten();
    let seen = steps.fold(0, |seen, pattern| seen | 1 << pattern);
    (1..1 << ACCUMULATORS).filter(|pattern| seen >> pattern & 1 == 1).collect()
}

/// One layer's table. A run names its pattern by its place in `used`, and a zero ends a panel.
pub(super) fn table(
    layer: &LayerPlan,
    inputs: &Buffer,
    requantize: Requantize,
    used: &[usize],
) -> Vec<i32> {
    let Scaling { multiplier, shift, amplified } = Scaling::new(requantize);
    let first_tile = layer.weights.stored.iter().flatten().map(|tile| tile.offset).min();
    let mut words = vec![0; RUNS / 4];
    for (field, value) in [
        (WEIGHTS, first_tile.unwrap_or(layer.bias) as i32),
        (BIASES, layer.bias as i32),
        (INPUTS, inputs.offset as i32),
        (OUTPUTS, layer.outputs.offset as i32),
        (WIDTH, layer.outputs.values as i32),
        (MULTIPLIER, multiplier as i32),
        (SHIFT, shift as i32),
        (LOWEST, if requantize.relu { 0 } else { -128 }),
        (AMPLIFIED, amplified.into()),
        (INPUT_STRIDE, inputs.stride as i32),
        (OUTPUT_STRIDE, layer.outputs.stride as i32),
    ] {
        words[field / 4] = value;
    }
    for panel in patterns(&layer.weights) {
        let mut first = 0;
        for run in panel.chunk_by(|a, b| a == b).flat_map(|run| run.chunks(LONGEST_RUN)) {
            if let Ok(place) = used.binary_search(&run[0]) {
                words.push((first << FIRST_STEP_BIT | run.len() << STEPS_BIT | place << 2) as i32);
            }
            first += run.len();
        }
        words.push(0);
    }
    words
}
