//! The kernel for any processor, in loops that compilers vectorise on both x86 and Arm.
//!
//! It lists a sample's non-zero inputs, and takes them two at a time across a panel of outputs.
//! Two products of int8 values sum to between −32512 and 32768. Negated, that fits 16 bits, so the
//! list holds the inputs negated and their products are subtracted.

use std::ops::Range;

use mulshift_hardware::{Requantize, Rounding};

use super::Network;
use crate::model::{Layer, Model};

/// Outputs whose sums stay in registers together.
const PANEL: usize = 32;

/// Inputs that are passed over together if all are zero.
const WORD: usize = 8;

pub(super) struct Portable {
    layers: Vec<Widened>,
    rounding: Rounding,
}

struct Widened {
    inputs: usize,
    outputs: usize,
    /// `[panel][input]`. The last panel is padded with zeros.
    weights: Vec<[i16; PANEL]>,
    /// Padded with zeros to whole words of outputs.
    bias: Vec<i32>,
    requantize: Requantize,
}

/// A non-zero input.
#[derive(Clone, Copy, Default)]
struct Term {
    index: u32,
    negated: i16,
}

impl Portable {
    pub fn new(model: &Model) -> Self {
        let widen = |layer: &Layer| {
            let (inputs, outputs) = layer.weights.dim();
            let mut weights = vec![[0; PANEL]; outputs.div_ceil(PANEL) * inputs];
            for ((input, output), &weight) in layer.weights.indexed_iter() {
                weights[output / PANEL * inputs + input][output % PANEL] = weight.into();
            }
            let mut bias = layer.bias.to_vec();
            bias.resize(outputs.next_multiple_of(WORD), 0);
            Widened { inputs, outputs, weights, bias, requantize: layer.requantize }
        };
        Self { layers: model.layers().iter().map(widen).collect(), rounding: model.rounding() }
    }
}

impl Network for Portable {
    fn run(&self, layers: Range<usize>, inputs: &[i8], outputs: &mut [i8]) {
        let layers = &self.layers[layers];
        let (width, classes) = (layers[0].inputs, layers[layers.len() - 1].outputs);
        let widest = layers.iter().map(|it| it.outputs).fold(width, usize::max);
        let mut values = vec![0; widest.next_multiple_of(WORD)];
        let mut words = vec![0; values.len() / WORD];
        let mut terms = vec![Term::default(); values.len() + 1];
        for (sample, outputs) in inputs.chunks(width).zip(outputs.chunks_mut(classes)) {
            values[..width].copy_from_slice(sample);
            values[width..width.next_multiple_of(WORD)].fill(0);
            for layer in layers {
                let inputs = &values.as_chunks().0[..layer.inputs.div_ceil(WORD)];
                let pairs = list_terms(inputs, &mut words, &mut terms);
                layer.run(pairs, self.rounding, &mut values);
            }
            outputs.copy_from_slice(&values[..classes]);
        }
    }
}

impl Widened {
    fn run(&self, pairs: &[[Term; 2]], rounding: Rounding, outputs: &mut [i8]) {
        let panels = self.weights.chunks(self.inputs).zip(self.bias.chunks(PANEL));
        for ((weights, bias), outputs) in panels.zip(outputs.chunks_mut(PANEL)) {
            let sums = products(pairs, weights);
            // The usual rule is named as a constant, so that its loop vectorises.
            match rounding {
                Rounding::HalfUp => self.finish(&sums, bias, Rounding::HalfUp, outputs),
                other => self.finish(&sums, bias, other, outputs),
            }
        }
    }

    #[inline(always)]
    fn finish(&self, products: &[i32], bias: &[i32], rounding: Rounding, outputs: &mut [i8]) {
        let requantize = self.requantize;
        for ((output, products), bias) in outputs.iter_mut().zip(products).zip(bias) {
            *output = requantize.apply(products + bias, rounding);
        }
    }
}

/// Lists the `words` of `values` that are not zero, and then their `terms` in pairs, with no branch
/// to mispredict.
fn list_terms<'a>(
    values: &[[i8; WORD]],
    words: &mut [u32],
    terms: &'a mut [Term],
) -> &'a [[Term; 2]] {
    let mut count = 0;
    for (word, values) in (0..).zip(values) {
        words[count] = word;
        count += usize::from(*values != [0; WORD]);
    }
    let (words, mut count) = (&words[..count], 0);
    for &word in words {
        for (index, value) in (word * WORD as u32..).zip(values[word as usize]) {
            terms[count] = Term { index, negated: -i16::from(value) };
            count += usize::from(value != 0);
        }
    }
    terms[count] = Term::default();
    terms[..=count].as_chunks().0
}

#[inline(never)]
fn products(pairs: &[[Term; 2]], weights: &[[i16; PANEL]]) -> [i32; PANEL] {
    let mut sums = [0; PANEL];
    for [a, b] in pairs {
        let (of_a, of_b) = (&weights[a.index as usize], &weights[b.index as usize]);
        for output in 0..PANEL {
            sums[output] -= i32::from(a.negated * of_a[output] + b.negated * of_b[output]);
        }
    }
    sums
}
