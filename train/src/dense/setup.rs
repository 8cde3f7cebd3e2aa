//! What all of a step's passes through a layer share: the scales and the packed weights.

use bytemuck::cast_slice_mut;
use fearless_simd::{Level, dispatch, f32x16};
use mulshift_hardware::Rounding;
use mulshift_quantize::{Arithmetic, Extent, Scales};
use rayon::prelude::*;

use crate::simd::{Aligned, LANES, pack, product, rows_per_task};

/// Packing a weight takes about as long as this many multiplications.
const PACKING_WORK: usize = 128;

/// What a layer needs to know of the one before.
#[derive(Clone, Copy)]
pub struct Incoming {
    /// The real value of one step.
    pub scale: f32,
    /// Whether values can be negative.
    pub signed: bool,
    /// Whether it wants a gradient.
    pub learns: bool,
}

/// A layer's state for one step. It is refreshed in place, so that steps reuse the memory.
pub struct Setup {
    pub(super) level: Level,
    /// The padded sizes.
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    pub(super) relu: bool,
    pub(super) input_scale: f32,
    /// The integer arithmetic, if quantization is on.
    pub(super) quantization: Option<(Scales, Rounding)>,
    /// Whether products are taken in bytes, which needs quantized inputs that are never negative.
    pub(super) in_bytes: bool,
    /// The int8 weights, as quads of bytes or as floats.
    pub(super) rounded: Aligned<i32>,
    /// From an output's delta to the inputs' gradient: the weights that the forward pass uses,
    /// transposed and multiplied by the inputs' scale.
    pub(super) transposed: Aligned<f32>,
}

impl Setup {
    /// For a layer of these padded sizes. It must be [refreshed](Self::refresh) before use.
    pub fn new(level: Level, (inputs, outputs): (usize, usize), relu: bool) -> Self {
        let (quantization, in_bytes, rounded, transposed) = Default::default();
        Self {
            level,
            inputs,
            outputs,
            relu,
            input_scale: 1.0,
            quantization,
            in_bytes,
            rounded,
            transposed,
        }
    }

    /// Takes the layer's present `weights` and `extent`. Quantization is on if there is an `arithmetic`.
    pub fn refresh(
        &mut self,
        weights: &[f32],
        extent: Extent,
        incoming: Incoming,
        arithmetic: Option<Arithmetic>,
    ) {
        self.input_scale = incoming.scale;
        self.quantization =
            arithmetic.map(|it| (Scales::new(incoming.scale, extent, it), it.rounding));
        self.in_bytes =
            arithmetic.is_some() && !incoming.signed && product::multiplies_bytes(self.level);
        if let Some((scales, _)) = self.quantization {
            self.round(weights, scales.weight.recip());
        }
        if incoming.learns {
            self.transpose(weights);
        }
    }

    /// What the next layer gets.
    pub fn outgoing(&self) -> Incoming {
        let scale = self.quantization.map_or(1.0, |(scales, _)| scales.output);
        Incoming { scale, signed: !self.relu, learns: true }
    }

    /// Rounds as `Scales::weight` does.
    fn round(&mut self, weights: &[f32], per_step: f32) {
        let (level, outputs, in_bytes) = (self.level, self.outputs, self.in_bytes);
        let task = rows_per_task(self.inputs, PACKING_WORK * outputs) * outputs;
        let per_word = if in_bytes { 4 } else { 1 };
        let rounded = self.rounded.reuse(weights.len() / per_word).par_chunks_mut(task / per_word);
        weights.par_chunks(task).zip(rounded).for_each(|(weights, rounded)| {
            dispatch!(level, _ => if in_bytes {
                pack::quads(weights, outputs, rounded, |weight, _, _| pack::round_to_byte(weight * per_step));
            } else {
                for (rounded, weight) in cast_slice_mut(rounded).iter_mut().zip(weights) {
                    *rounded = pack::round(weight * per_step);
                }
            });
        });
    }

    fn transpose(&mut self, weights: &[f32]) {
        let Self { level, inputs, outputs, input_scale, .. } = *self;
        let step = self.quantization.map(|(scales, _)| scales.weight);
        let bands = self.transposed.reuse(weights.len()).par_chunks_mut(LANES * inputs);
        let task = rows_per_task(outputs, PACKING_WORK * inputs) / LANES;
        bands.enumerate().with_min_len(task).for_each(|(band, rows)| {
            dispatch!(level, simd => {
                pack::transpose::<_, f32x16<_>>(simd, weights, outputs, band * LANES, rows);
                match step.map(|step| (step.recip(), step * input_scale)) {
                    Some((per_step, scale)) => rows.iter_mut().for_each(|it| *it = pack::round(*it * per_step) * scale),
                    None => rows.iter_mut().for_each(|it| *it *= input_scale),
                }
            });
        });
    }
}
