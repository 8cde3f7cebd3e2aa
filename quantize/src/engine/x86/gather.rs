//! One sample through a wide layer after a ReLU, whose zeros are many but seldom fill a group. It
//! reads the weights of its non-zero inputs alone, and makes groups of those.

use super::packed::Packed;
use super::simd::{Simd, unrolled};
use super::{FEW_INPUTS, GROUP, room};

/// In a narrower layer, listing the inputs takes longer than it saves.
const LEAST_PANELS: usize = 4;

/// Whether a layer of this size is worth its [rows](Packed::rows).
pub fn suits(inputs: usize, panels: usize) -> bool {
    inputs > FEW_INPUTS && panels >= LEAST_PANELS
}

/// The non-zero inputs of a sample.
#[derive(Default)]
pub struct List {
    indices: Vec<u32>,
    values: Vec<i8>,
}

/// Computes whole panels of `outputs`, `PANELS` at a time, and returns true, unless the layer has no
/// [rows](Packed::rows) or more than about `most` inputs are not zero.
#[inline(always)]
pub fn run<S: Simd, const PANELS: usize>(
    layer: &Packed<S>,
    inputs: &[i8],
    most: usize,
    outputs: &mut [i8],
    list: &mut List,
) -> bool {
    const { assert!(PANELS <= LEAST_PANELS) };
    let (simd, panels, inputs) = (layer.simd, layer.bias.len(), &inputs[..layer.inputs]);
    if layer.rows.is_empty() {
        return false;
    }
    let indices = room(&mut list.indices, inputs.len() + S::LANES);
    let values = room(&mut list.values, inputs.len() + S::LANES);
    simd.enabled(
        #[inline(always)]
        move || {
            let count = simd.list_non_zero(inputs, indices, values);
            if count * panels.next_multiple_of(PANELS) > most * panels {
                return false;
            }
            // Inputs of zero fill the last group.
            indices[count..][..GROUP].fill(0);
            values[count..][..GROUP].fill(0);
            let indices = &indices.as_chunks().0[..count.div_ceil(GROUP)];
            for pass in 0..panels.div_ceil(PANELS) {
                // The last pass may overlap the one before.
                let first = (pass * PANELS).min(panels - PANELS);
                let sums = sums::<S, PANELS>(layer, indices, values.as_chunks().0, first);
                layer.stage.finish(simd, sums, &mut outputs[first * S::BYTES..], S::BYTES);
            }
            true
        },
    )
}

/// The sums of `PANELS` panels from `first` on.
#[inline(always)]
fn sums<S: Simd, const PANELS: usize>(
    layer: &Packed<S>,
    indices: &[[u32; GROUP]],
    values: &[[i8; GROUP]],
    first: usize,
) -> [[S::Vector; 4]; PANELS] {
    let (simd, panels, rows) = (layer.simd, layer.bias.len(), &layer.rows[first..]);
    let mut sums = *layer.bias[first..].first_chunk().expect("so many panels");
    for (&[a, b, c, d], &group) in indices.iter().zip(values) {
        let row = |input: u32| &rows[input as usize * panels..][..PANELS];
        let (a, b, c, d) = (row(a), row(b), row(c), row(d));
        let group = simd.splat(bytemuck::cast(group));
        unrolled::<PANELS>(
            #[inline(always)]
            |panel| {
                let weights = simd.interleave([a[panel], b[panel], c[panel], d[panel]]);
                for (sum, weights) in sums[panel].iter_mut().zip(weights) {
                    *sum = simd.dot::<false>(*sum, group, weights);
                }
            },
        );
    }
    sums
}
