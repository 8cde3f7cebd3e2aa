//! The kernel for any processor.
//!
//! Each output is a dot product of 16-bit values, which compilers turn into widening
//! multiply-accumulate instructions on both x86 and Arm.

use std::ops::Range;

use mulshift_hardware::{Requantize, Rounding};

use super::Network;
use crate::model::{Layer, Model};

/// Neurons that share one pass over the inputs.
const NEURONS: usize = 4;

pub(super) struct Portable {
    layers: Vec<Widened>,
    rounding: Rounding,
}

struct Widened {
    inputs: usize,
    /// A neuron after another, padded with zeros to a multiple of [`NEURONS`].
    weights: Vec<i16>,
    bias: Vec<i32>,
    requantize: Requantize,
}

impl Portable {
    pub fn new(model: &Model) -> Self {
        let widen = |layer: &Layer| {
            let mut weights: Vec<i16> = layer.weights.t().iter().map(|&it| it.into()).collect();
            weights.resize(layer.inputs() * layer.outputs().next_multiple_of(NEURONS), 0);
            let (bias, requantize) = (layer.bias.to_vec(), layer.requantize);
            Widened { inputs: layer.inputs(), weights, bias, requantize }
        };
        Self { layers: model.layers().iter().map(widen).collect(), rounding: model.rounding() }
    }
}

impl Network for Portable {
    fn run(&self, layers: Range<usize>, inputs: &[i8], outputs: &mut [i8]) {
        let mut values: Vec<i16> = inputs.iter().map(|&input| input.into()).collect();
        for layer in &self.layers[layers] {
            values = layer.run(&values, self.rounding);
        }
        outputs.iter_mut().zip(values).for_each(|(output, value)| *output = value as i8);
    }
}

impl Widened {
    fn run(&self, inputs: &[i16], rounding: Rounding) -> Vec<i16> {
        let width = self.bias.len();
        let mut outputs = vec![0; inputs.len() / self.inputs * width];
        let groups =
            self.weights.chunks_exact(NEURONS * self.inputs).zip(self.bias.chunks(NEURONS));
        for (group, (weights, bias)) in groups.enumerate() {
            for (sample, outputs) in inputs.chunks_exact(self.inputs).zip(outputs.chunks_mut(width))
            {
                let sums = dot_products(sample, weights).into_iter().zip(bias);
                for (output, (sum, bias)) in outputs[group * NEURONS..].iter_mut().zip(sums) {
                    *output = self.requantize.apply(sum + bias, rounding).into();
                }
            }
        }
        outputs
    }
}

fn dot_products(inputs: &[i16], weights: &[i16]) -> [i32; NEURONS] {
    let neurons: [_; NEURONS] =
        std::array::from_fn(|i| &weights[i * inputs.len()..][..inputs.len()]);
    let mut sums = [0; NEURONS];
    for (i, &input) in inputs.iter().enumerate() {
        for (sum, neuron) in sums.iter_mut().zip(neurons) {
            *sum += i32::from(input) * i32::from(neuron[i]);
        }
    }
    sums
}
