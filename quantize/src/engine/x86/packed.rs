//! A layer, laid out for the x86 kernels.

use bytemuck::{Zeroable, cast_slice_mut, pod_collect_to_vec};
use mulshift_hardware::Rounding;
use ndarray::aview_mut1;

use super::simd::Simd;
use super::stage::Stage;
use super::{GROUP, gather};
use crate::model::Layer;

/// All padding has zero weights and biases.
pub struct Packed<S: Simd> {
    pub simd: S,
    pub inputs: usize,
    pub groups: usize,
    pub outputs: usize,
    /// The outputs, padded to whole vectors of sums.
    pub stride: usize,
    /// The weights, panel by panel, each as `[group][output][input in the group]`.
    pub panels: Vec<S::Vector>,
    /// The weights again, as `[input][panel]`, if the layer may be [gathered](gather).
    pub rows: Vec<S::Vector>,
    /// For each panel.
    pub bias: Vec<[S::Vector; 4]>,
    /// The bias less `128 × Σ weights`, for signed inputs, to which kernels add 128. Sums that start
    /// from it may wrap on the way, and end up right.
    pub signed_bias: Vec<[S::Vector; 4]>,
    pub stage: Stage,
    /// Whether a ReLU comes before, so that no input is negative.
    pub follows_relu: bool,
}

impl<S: Simd> Packed<S> {
    pub fn new(simd: S, layer: &Layer, rounding: Rounding, follows_relu: bool) -> Self {
        let (inputs, outputs) = layer.weights.dim();
        let (groups, stride) = (inputs.div_ceil(GROUP), outputs.next_multiple_of(S::LANES));
        let panel_count = outputs.div_ceil(S::BYTES);
        let mut bias = layer.bias.to_vec();
        bias.resize(panel_count * S::BYTES, 0);
        let mut signed_bias = bias.clone();

        let mut rows = vec![Zeroable::zeroed(); groups * GROUP * panel_count];
        let mut row = vec![0; bias.len()];
        for (weights, vectors) in layer.weights.outer_iter().zip(rows.chunks_mut(panel_count)) {
            aview_mut1(&mut row[..outputs]).assign(&weights);
            for (bias, &weight) in signed_bias.iter_mut().zip(&row) {
                *bias = bias.wrapping_sub(128 * i32::from(weight));
            }
            for (vector, weights) in vectors.iter_mut().zip(row.chunks(S::BYTES)) {
                *vector = to_interleave::<S>(weights);
            }
        }

        let mut panels = Vec::with_capacity(groups * stride / S::LANES);
        for panel in 0..panel_count {
            let vectors = (stride / S::LANES - 4 * panel).min(4);
            for rows in rows.chunks(GROUP * panel_count) {
                let rows = std::array::from_fn(|input| rows[input * panel_count + panel]);
                let groups = simd.enabled(
                    #[inline(always)]
                    || simd.interleave(rows),
                );
                panels.extend(&groups[..vectors]);
            }
        }
        if !(follows_relu && gather::suits(inputs, panel_count)) {
            rows = Vec::new();
        }
        Self {
            simd,
            inputs,
            groups,
            outputs,
            stride,
            panels,
            rows,
            bias: pod_collect_to_vec(&bias),
            signed_bias: pod_collect_to_vec(&signed_bias),
            stage: Stage::new(layer.requantize, rounding),
            follows_relu,
        }
    }
}

/// A panel's `weights` for one input, in the order that [`Simd::interleave`] puts right.
fn to_interleave<S: Simd>(weights: &[i8]) -> S::Vector {
    let mut vector = [S::Vector::zeroed()];
    let fours = weights.as_chunks::<4>().0;
    for (index, four) in cast_slice_mut(&mut vector).iter_mut().enumerate() {
        *four = fours[index % 4 * S::LANES / 4 + index / 4];
    }
    vector[0]
}
