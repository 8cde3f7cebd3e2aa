//! The forward pass.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use mulshift_hardware::{Requantize, Rounding};
use mulshift_quantize::Scales;

use super::Setup;
use crate::simd::product::{self, Left};
use crate::simd::{Aligned, LANES};
use crate::storage::Values;

/// The outputs in steps of their scale, and the extremes of the real outputs before the ReLU.
pub fn run(setup: &Setup, inputs: Values, weights: &[f32], bias: &[f32]) -> (Vec<f32>, (f32, f32)) {
    let Setup { level, outputs: width, in_bytes, .. } = *setup;
    let len = inputs.len() / setup.inputs * width;
    let (mut sums, mut outputs) = (Aligned::zeros(len), vec![0.0; len]);
    if in_bytes {
        let bytes = inputs.bytes(level);
        product::bytes(
            level,
            Left::rows(&bytes, setup.inputs / 4),
            &setup.rounded,
            width,
            &mut sums,
        );
    } else {
        let weights =
            if setup.quantization.is_some() { cast_slice(&setup.rounded) } else { weights };
        let floats = inputs.floats(level);
        product::floats(
            level,
            Left::rows(&floats, setup.inputs),
            weights,
            width,
            cast_slice_mut(&mut sums),
        );
    }
    let extremes = dispatch!(level, simd => match setup.quantization {
        Some(quantization) => finish_integers(simd, quantization, in_bytes, &mut sums, bias, &mut outputs),
        None => finish_floats(simd, setup, cast_slice(&sums), bias, &mut outputs),
    });
    (outputs, extremes)
}

/// Scales the sums, adds the bias and applies the ReLU. Returns the extremes.
#[inline(always)]
fn finish_floats<S: Simd>(
    simd: S,
    setup: &Setup,
    sums: &[f32],
    bias: &[f32],
    outputs: &mut [f32],
) -> (f32, f32) {
    let (mut lowest, mut highest) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
    let vectors = sums.chunks_exact(LANES).zip(outputs.chunks_exact_mut(LANES));
    for ((sums, outputs), bias) in vectors.zip(bias.chunks_exact(LANES).cycle()) {
        let value = f32x16::from_slice(simd, sums)
            .mul_add(setup.input_scale, f32x16::from_slice(simd, bias));
        (lowest, highest) = (lowest.min(value), highest.max(value));
        if setup.relu { value.max(0.0) } else { value }.store_slice(outputs);
    }
    (lowest.reduce_min(), highest.reduce_max())
}

/// Adds the bias and requantizes as the target does. Returns the extremes.
#[inline(always)]
fn finish_integers<S: Simd>(
    simd: S,
    (scales, rounding): (Scales, Rounding),
    in_bytes: bool,
    sums: &mut [i32],
    bias: &[f32],
    outputs: &mut [f32],
) -> (f32, f32) {
    let mut steps = vec![0; bias.len()];
    steps.iter_mut().zip(bias).for_each(|(steps, &bias)| *steps = scales.bias(bias));
    let (mut lowest, mut highest) = (i32x16::splat(simd, 0), i32x16::splat(simd, 0));
    for (sums, bias) in sums.chunks_exact_mut(LANES).zip(steps.chunks_exact(LANES).cycle()) {
        let words = i32x16::from_slice(simd, sums);
        let products = if in_bytes { words } else { words.bitcast::<f32x16<S>>().to_int() };
        let accumulators = products + i32x16::from_slice(simd, bias);
        (lowest, highest) = (lowest.min(accumulators), highest.max(accumulators));
        accumulators.store_slice(sums);
    }
    // The usual rule is named as a constant, so that its loop vectorizes.
    match rounding {
        Rounding::HalfUp => requantize(scales.requantize, Rounding::HalfUp, sums, outputs),
        other => requantize(scales.requantize, other, sums, outputs),
    }
    let real = |accumulator: i32| accumulator as f32 * scales.accumulator;
    (real(lowest.reduce_min()), real(highest.reduce_max()))
}

#[inline(always)]
fn requantize(stage: Requantize, rounding: Rounding, accumulators: &[i32], outputs: &mut [f32]) {
    for (output, &accumulator) in outputs.iter_mut().zip(accumulators) {
        *output = stage.apply(accumulator, rounding).into();
    }
}
