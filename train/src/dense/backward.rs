//! The backward pass.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::Setup;
use crate::simd::LANES;
use crate::simd::product::{self, Left};

/// The gradient of a pass's real outputs before the ReLU.
pub struct Delta {
    /// Samples × outputs.
    pub values: Vec<f32>,
    /// Each output's sum, which is the gradient of its bias.
    pub totals: Vec<f32>,
    /// Each output's largest magnitude.
    pub peaks: Vec<f32>,
}

impl Delta {
    /// From the gradient of the `outputs`, both in steps of their scale.
    pub fn new(setup: &Setup, outputs: &[f32], upstream: &[f32]) -> Self {
        let width = setup.outputs;
        let [mut values, mut totals, mut peaks] =
            [outputs.len(), width, width].map(|len| vec![0.0; len]);
        let per_step = setup.outgoing().scale.recip();
        let blocked_up_to = if setup.relu { 0.0 } else { f32::NEG_INFINITY };
        dispatch!(setup.level, simd => {
            let zero = f32x16::splat(simd, 0.0);
            for column in (0..width).step_by(LANES) {
                let (mut total, mut peak) = (zero, zero);
                for at in (column..outputs.len()).step_by(width) {
                    let passes = f32x16::from_slice(simd, &outputs[at..][..LANES]).simd_gt(blocked_up_to);
                    let value = f32x16::from_slice(simd, &upstream[at..][..LANES]) * per_step;
                    let value = passes.select(value, zero);
                    value.store_slice(&mut values[at..][..LANES]);
                    (total, peak) = (total + value, peak.max(value.abs()));
                }
                total.store_slice(&mut totals[column..][..LANES]);
                peak.store_slice(&mut peaks[column..][..LANES]);
            }
        });
        Self { values, totals, peaks }
    }

    /// The gradient of the inputs, in steps of their scale.
    pub fn input_gradient(&self, setup: &Setup) -> Vec<f32> {
        let mut gradient = vec![0.0; self.values.len() / setup.outputs * setup.inputs];
        let left = Left::rows(&self.values, setup.outputs);
        product::floats(setup.level, left, &setup.transposed, setup.inputs, &mut gradient);
        gradient
    }
}
