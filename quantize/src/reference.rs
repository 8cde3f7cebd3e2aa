//! The slow, obvious engine that every other one is compared with.
//!
//! It shares no arithmetic with the fast engine or the machines: it sums in 64 bits, and rounds by
//! dividing and looking at the remainder where they add and shift.

use std::cmp::Ordering;

use mulshift_hardware::{Requantize, Rounding};
use ndarray::{Array2, ArrayView2};

use crate::model::{Layer, Model};

/// What one layer computed, samples × outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayerValues {
    /// The bias plus the products.
    pub accumulators: Array2<i32>,
    /// The accumulators, requantized.
    pub outputs: Array2<i8>,
}

/// The last layer's outputs for converted `inputs`, one sample a row.
pub fn run(model: &Model, inputs: ArrayView2<i8>) -> Array2<i8> {
    trace(model, inputs).pop().expect("a model has a layer").outputs
}

/// Every layer's accumulators and outputs for converted `inputs`, one sample a row.
pub fn trace(model: &Model, inputs: ArrayView2<i8>) -> Vec<LayerValues> {
    let mut values: Vec<LayerValues> = Vec::new();
    for layer in model.layers() {
        let inputs = values.last().map_or(inputs.view(), |previous| previous.outputs.view());
        values.push(run_layer(layer, model.rounding(), inputs));
    }
    values
}

/// One layer of a [`Model`] on `inputs`, one sample a row.
pub fn run_layer(layer: &Layer, rounding: Rounding, inputs: ArrayView2<i8>) -> LayerValues {
    let products = inputs.mapv(i64::from).dot(&layer.weights.mapv(i64::from));
    let sums = products + layer.bias.mapv(i64::from);
    let sums = sums.as_standard_layout();
    let accumulators = sums.mapv(|sum| i32::try_from(sum).expect("a model cannot overflow"));
    let outputs = accumulators.mapv(|sum| requantize(sum, layer.requantize, rounding));
    LayerValues { accumulators, outputs }
}

/// `accumulator × mul / 2^shift`, rounded once and clamped.
pub fn requantize(accumulator: i32, stage: Requantize, rounding: Rounding) -> i8 {
    let numerator = i64::from(accumulator) * i64::from(stage.mul);
    let denominator = 2_i64.pow(stage.shift.into());
    let below = numerator.div_euclid(denominator);
    let remainder = numerator.rem_euclid(denominator);
    let round_up = match (rounding, (2 * remainder).cmp(&denominator)) {
        (Rounding::Floor, _) => false,
        (Rounding::TowardZero, _) => numerator < 0 && remainder != 0,
        (_, Ordering::Less) => false,
        (_, Ordering::Greater) => true,
        (Rounding::HalfUp, Ordering::Equal) => true,
        (Rounding::HalfAway, Ordering::Equal) => numerator > 0,
        (Rounding::HalfEven, Ordering::Equal) => below % 2 != 0,
    };
    let least = if stage.relu { 0 } else { -128 };
    (below + i64::from(round_up)).clamp(least, 127) as i8
}
