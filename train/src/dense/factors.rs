//! The weights' gradient, as the product of the transposed inputs and the delta.

use bytemuck::{cast_slice, cast_slice_mut};
use candle_core::{Error, Result};
use fearless_simd::{dispatch, f32x16, prelude::*};

use super::backward::Delta;
use super::{Pass, Setup};
use crate::simd::product::{self, Left};
use crate::simd::{Aligned, LANES, pack};
use crate::storage::{Values, read_values};

/// A neuron whose deltas are all below this has none.
const NEGLIGIBLE: f32 = 1e-30;

/// A batch's inputs and delta: as floats, or as quads of samples if the layer multiplies bytes.
#[derive(Default)]
pub struct Factors {
    inputs: Aligned<i32>,
    delta: Aligned<i32>,
    /// For each output, the real gradient of a product of 1.
    scales: Vec<f32>,
}

impl Factors {
    /// Takes the factors from all of a batch's `passes`, which have gone backward.
    pub fn gather(&mut self, setup: &Setup, passes: &[&Pass]) -> Result<()> {
        let deltas: Option<Vec<&Delta>> = passes.iter().map(|pass| pass.delta.get()).collect();
        let deltas = deltas.ok_or_else(|| Error::msg("a pass has not gone backward"))?;
        let per_word = if setup.in_bytes { 4 } else { 1 };
        let rows = |delta: &Delta| delta.values.len() / setup.outputs / per_word;
        let all_rows: usize = deltas.iter().copied().map(rows).sum();

        // In bytes, each neuron's peak becomes 127.
        let mut per_step = vec![1.0; setup.outputs];
        if setup.in_bytes {
            per_step.fill(NEGLIGIBLE);
            for delta in &deltas {
                per_step
                    .iter_mut()
                    .zip(&delta.peaks)
                    .for_each(|(peak, own)| *peak = own.max(*peak));
            }
            per_step.iter_mut().for_each(|peak| *peak = 127.0 / *peak);
        }
        self.scales = per_step.iter().map(|per_step| setup.input_scale / per_step).collect();

        let mut inputs_left = self.inputs.reuse(all_rows * setup.inputs);
        let mut delta_left = self.delta.reuse(all_rows * setup.outputs);
        for (pass, delta) in passes.iter().zip(deltas) {
            let (inputs_out, delta_out);
            (inputs_out, inputs_left) = inputs_left.split_at_mut(rows(delta) * setup.inputs);
            (delta_out, delta_left) = delta_left.split_at_mut(rows(delta) * setup.outputs);
            read_values(&pass.inputs, |inputs| {
                if setup.in_bytes {
                    pack_inputs(setup, inputs, inputs_out);
                    pack_delta(setup, &delta.values, &per_step, delta_out);
                } else {
                    inputs_out.copy_from_slice(cast_slice(&inputs.floats(setup.level)));
                    delta_out.copy_from_slice(cast_slice(&delta.values));
                }
            })?;
        }
        Ok(())
    }

    /// Fills `rows` with the weights' gradient, from row `first` on.
    pub fn multiply(&self, setup: &Setup, first: usize, rows: &mut [f32]) {
        let Setup { level, inputs, outputs, in_bytes, .. } = *setup;
        let left = Left::columns(&self.inputs, inputs, first);
        if in_bytes {
            product::bytes(level, left, &self.delta, outputs, cast_slice_mut(rows));
        } else {
            product::floats(level, left, cast_slice(&self.delta), outputs, rows);
        }
        dispatch!(level, simd => for row in rows.chunks_exact_mut(outputs) {
            for (sums, scales) in row.chunks_exact_mut(LANES).zip(self.scales.chunks_exact(LANES)) {
                let words = f32x16::from_slice(simd, sums);
                let products = if in_bytes { words.to_bits().cast_signed().to_float() } else { words };
                (products * f32x16::from_slice(simd, scales)).store_slice(sums);
            }
        });
    }
}

fn pack_inputs(setup: &Setup, inputs: Values, out: &mut [i32]) {
    let width = setup.inputs;
    dispatch!(setup.level, simd => match inputs {
        Values::Bytes(bytes) => pack::byte_quads(simd, bytes, width, out),
        Values::Floats(floats) => pack::quads(floats, width, out, |it, _, _| pack::round_to_byte(it)),
    });
}

/// Each sample has its own rounding threshold. Samples come in random order, so small deltas keep
/// their mean instead of vanishing.
fn pack_delta(setup: &Setup, delta: &[f32], per_step: &[f32], out: &mut [i32]) {
    let dither = |sample: usize| f32::from((sample * 159 + 128) as u8) / 256.0 - 0.498;
    let per_step = per_step.as_chunks::<LANES>().0;
    dispatch!(setup.level, _ => pack::quads(delta, setup.outputs, out, |delta, sample, (vector, lane)| {
        pack::round_to_byte(delta * per_step[vector][lane] + dither(sample))
    }));
}
