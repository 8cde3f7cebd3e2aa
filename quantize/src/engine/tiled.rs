//! What the x86 kernels share: the weights' layout and the loops over tiles.
//!
//! Their instructions multiply a group of four unsigned bytes by four signed ones and add the
//! products to a 32-bit lane. A tile is a few samples by a few vectors of outputs, held in registers
//! while the groups go by. Groups that are zero in all of its samples are skipped.
//!
//! A tile with negative inputs has 128 added to each, and starts from a bias that takes
//! `128 × Σ weights` off again. Its sums may wrap on the way, and end up right.
#![allow(unsafe_code)]

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::cell::RefCell;
use std::ops::Range;

use mulshift_hardware::Rounding;

use super::Network;
use super::stage::Stage;
use crate::model::{Layer, Model};

/// Inputs that one lane takes at a time.
const GROUP: usize = 4;

/// A layer with no more groups than this is not worth searching for zeros.
const FEW_GROUPS: usize = 16;

/// An instruction set. A value of the type proves that the processor has it.
pub(super) trait Simd: Copy + Send + Sync {
    /// [`LANES`](Self::LANES) 32-bit lanes.
    type Vector: Copy;
    const LANES: usize;
    /// The most vectors across a tile, up to 4.
    const VECTORS: usize;

    /// Calls [`run_layer`] with the instruction set enabled.
    fn run_layer(self, job: Job);

    fn splat(self, group: i32) -> Self::Vector;

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    /// # Safety
    /// A whole vector must be readable at `from`.
    unsafe fn load(self, from: *const i8) -> Self::Vector;

    /// Adds to each lane of `sums` the products of its four `inputs` and `weights`. The inputs are
    /// unsigned, and below 128 unless `WIDE`.
    fn dot<const WIDE: bool>(
        self,
        sums: Self::Vector,
        inputs: Self::Vector,
        weights: Self::Vector,
    ) -> Self::Vector;

    /// Requantizes a vector of accumulators into the first `LANES` of `outputs`.
    fn finish(self, sums: Self::Vector, stage: &Stage, outputs: &mut [i8]);

    /// Requantizes a tile into rows that lie `stride` apart.
    #[inline(always)]
    fn finish_tile<const ROWS: usize, const VECTORS: usize>(
        self,
        sums: [[Self::Vector; VECTORS]; ROWS],
        stage: &Stage,
        outputs: &mut [i8],
        stride: usize,
    ) {
        finish_each(self, sums, stage, outputs, stride);
    }

    /// Lists the groups that are not zero in some row and returns their number, or `None` if any
    /// input is negative. The rows are equally long, and `list` has `LANES` entries to spare.
    fn survey<const ROWS: usize>(self, rows: [&[[i8; 4]]; ROWS], list: &mut [u32])
    -> Option<usize>;
}

#[inline(always)]
pub(super) fn finish_each<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: [[S::Vector; VECTORS]; ROWS],
    stage: &Stage,
    outputs: &mut [i8],
    stride: usize,
) {
    for (index, &sums) in sums.as_flattened().iter().enumerate() {
        let at = index / VECTORS * stride + index % VECTORS * S::LANES;
        simd.finish(sums, stage, &mut outputs[at..]);
    }
}

/// Aligns weights so that no vector straddles two cache lines.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([i8; 64]);

struct Packed {
    inputs: usize,
    outputs: usize,
    /// The outputs, padded to whole vectors. The padding has zero weights and biases.
    stride: usize,
    /// Panels of up to `VECTORS` vectors of outputs, each as `[group][output][input in the group]`.
    weights: Vec<Line>,
    bias: Vec<i32>,
    /// The bias for inputs that have had 128 added.
    raised_bias: Vec<i32>,
    stage: Stage,
    /// Whether a ReLU comes before, so that no input is negative.
    follows_relu: bool,
    /// Every group's index.
    all_groups: Vec<u32>,
}

impl Packed {
    fn new<S: Simd>(layer: &Layer, rounding: Rounding, follows_relu: bool) -> Self {
        let (inputs, outputs) = layer.weights.dim();
        let (groups, stride) = (inputs.div_ceil(GROUP), outputs.next_multiple_of(S::LANES));
        let mut weights = vec![Line([0; 64]); (groups * GROUP * stride).div_ceil(64)];
        let mut bias = layer.bias.to_vec();
        bias.resize(stride, 0);
        let mut raised_bias = bias.clone();
        let panel = S::VECTORS * S::LANES;
        for ((input, output), &weight) in layer.weights.indexed_iter() {
            let first = output - output % panel;
            let lane = first * groups + input / GROUP * panel.min(stride - first) + output % panel;
            let at = lane * GROUP + input % GROUP;
            weights[at / 64].0[at % 64] = weight;
            raised_bias[output] = raised_bias[output].wrapping_sub(128 * i32::from(weight));
        }
        let (stage, all_groups) = (Stage::new(layer.requantize, rounding), 0..groups as u32);
        let all_groups = all_groups.collect();
        Self {
            inputs,
            outputs,
            stride,
            weights,
            bias,
            raised_bias,
            stage,
            follows_relu,
            all_groups,
        }
    }
}

/// A thread's buffers, kept between calls so that a single sample costs no allocation.
#[derive(Default)]
struct Scratch {
    values: [Vec<i8>; 2],
    raised: Vec<i8>,
    list: Vec<u32>,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

/// The first `len` entries of `buffer`, whatever they hold.
fn room<T: Default + Clone>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

pub(super) struct Tiled<S> {
    simd: S,
    layers: Vec<Packed>,
}

impl<S: Simd> Tiled<S> {
    pub fn new(simd: S, model: &Model) -> Self {
        let pack = |(index, layer): (usize, &Layer)| {
            let follows_relu = index > 0 && model.layers()[index - 1].requantize.relu;
            Packed::new::<S>(layer, model.rounding(), follows_relu)
        };
        Self { simd, layers: model.layers().iter().enumerate().map(pack).collect() }
    }
}

impl<S: Simd> Network for Tiled<S> {
    fn run(&self, layers: Range<usize>, inputs: &[i8], outputs: &mut [i8]) {
        let layers = &self.layers[layers];
        let (width, classes) = (layers[0].inputs, layers[layers.len() - 1].outputs);
        let samples = inputs.len() / width;
        SCRATCH.with_borrow_mut(|Scratch { values: [current, next], raised, list }| {
            let mut stride = width.next_multiple_of(GROUP);
            let mut in_place = (stride == width).then_some(inputs);
            if in_place.is_none() {
                let padded = room(current, samples * stride).chunks_mut(stride);
                for (padded, sample) in padded.zip(inputs.chunks(width)) {
                    padded[..width].copy_from_slice(sample);
                    padded[width..].fill(0);
                }
            }
            for layer in layers {
                self.simd.run_layer(Job {
                    layer,
                    samples,
                    inputs: in_place.take().unwrap_or(current),
                    stride,
                    outputs: room(next, samples * layer.stride),
                    list: room(list, layer.all_groups.len() + S::LANES),
                    raised,
                    is_dense: layer.all_groups.len() <= FEW_GROUPS,
                });
                stride = layer.stride;
                std::mem::swap(current, next);
            }
            for (outputs, padded) in outputs.chunks_mut(classes).zip(current.chunks(stride)) {
                outputs.copy_from_slice(&padded[..classes]);
            }
        });
    }
}

/// One layer's work on a block of samples.
pub(super) struct Job<'a> {
    layer: &'a Packed,
    samples: usize,
    /// Samples of whole groups, `stride` bytes apart.
    inputs: &'a [i8],
    stride: usize,
    outputs: &'a mut [i8],
    list: &'a mut [u32],
    raised: &'a mut Vec<i8>,
    /// Whether to stop looking for zeros, as after a tile that had none.
    is_dense: bool,
}

/// Does `job` in tiles of `ROWS` samples, and what is left in smaller ones.
#[inline(always)]
pub(super) fn run_layer<S: Simd, const ROWS: usize>(simd: S, mut job: Job) {
    let mut done = 0;
    while done < job.samples {
        done += match job.samples - done {
            left if left >= ROWS => run_rows::<S, ROWS>(simd, &mut job, done),
            1 => run_rows::<S, 1>(simd, &mut job, done),
            _ => run_rows::<S, 2>(simd, &mut job, done),
        };
    }
}

/// Does `ROWS` samples from `first` on, and returns their number.
#[inline(always)]
fn run_rows<S: Simd, const ROWS: usize>(simd: S, job: &mut Job, first: usize) -> usize {
    let (layer, stride) = (job.layer, job.stride);
    let groups = layer.all_groups.len();
    let inputs = &job.inputs[first * stride..][..ROWS * stride];
    let outputs = &mut job.outputs[first * layer.stride..][..ROWS * layer.stride];
    let rows = split::<ROWS>(inputs, stride, groups);

    let list = if job.is_dense {
        let unsigned = layer.follows_relu || inputs.iter().fold(0, |all, input| all | input) >= 0;
        unsigned.then_some(&layer.all_groups[..])
    } else {
        let count = simd.survey(rows, job.list);
        job.is_dense = count == Some(groups);
        count.map(|count| &job.list[..count])
    };
    if let Some(list) = list {
        Tiles { simd, layer, rows, list, bias: &layer.bias }.run::<false>(outputs);
    } else {
        let raised = room(job.raised, inputs.len());
        raised.iter_mut().zip(inputs).for_each(|(raised, input)| *raised = input ^ i8::MIN);
        let (rows, list) = (split::<ROWS>(raised, stride, groups), &layer.all_groups);
        Tiles { simd, layer, rows, list, bias: &layer.raised_bias }.run::<true>(outputs);
    }
    ROWS
}

#[inline(always)]
fn split<const ROWS: usize>(inputs: &[i8], stride: usize, groups: usize) -> [&[[i8; 4]]; ROWS] {
    let mut rows = [&[][..]; ROWS];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = &inputs[index * stride..].as_chunks().0[..groups];
    }
    rows
}

/// The tiles of `ROWS` samples. Each row has all of the layer's groups, and `list` names some.
struct Tiles<'a, S, const ROWS: usize> {
    simd: S,
    layer: &'a Packed,
    rows: [&'a [[i8; GROUP]]; ROWS],
    list: &'a [u32],
    bias: &'a [i32],
}

impl<S: Simd, const ROWS: usize> Tiles<'_, S, ROWS> {
    #[inline(always)]
    fn run<const WIDE: bool>(&self, outputs: &mut [i8]) {
        let mut first = 0;
        while first < self.layer.stride {
            match ((self.layer.stride - first) / S::LANES).min(S::VECTORS) {
                1 => self.tile::<1, WIDE>(first, outputs),
                2 => self.tile::<2, WIDE>(first, outputs),
                3 => self.tile::<3, WIDE>(first, outputs),
                _ => self.tile::<4, WIDE>(first, outputs),
            }
            first += S::VECTORS * S::LANES;
        }
    }

    /// The panel of `VECTORS` vectors that begins at output `first`.
    #[inline(always)]
    fn tile<const VECTORS: usize, const WIDE: bool>(&self, first: usize, outputs: &mut [i8]) {
        let Self { simd, layer, rows, list, bias } = *self;
        let vector_bytes = S::LANES * GROUP;
        let bias = bias[first..][..VECTORS * S::LANES].as_ptr().cast::<i8>();
        let panel = first * layer.all_groups.len() * GROUP;
        let panel = layer.weights.as_ptr().cast::<i8>().wrapping_add(panel);
        let load = |from: *const i8| {
            let mut vectors = [simd.splat(0); VECTORS];
            for (index, vector) in vectors.iter_mut().enumerate() {
                // SAFETY: the bias was sliced to `VECTORS` vectors, and the panel has that many for
                // each of the layer's groups.
                *vector = unsafe { simd.load(from.add(index * vector_bytes)) };
            }
            vectors
        };

        let next_tile = rows[0].as_ptr().wrapping_add(ROWS * rows[0].len());
        let step = |sums: &mut [[S::Vector; VECTORS]; ROWS], group: u32| {
            if ROWS > 2 && VECTORS == 4 {
                let ahead = next_tile.wrapping_add(ROWS * group as usize);
                // SAFETY: a prefetch never faults.
                unsafe { _mm_prefetch::<_MM_HINT_T0>(ahead.cast()) };
            }
            let weights = load(panel.wrapping_add(group as usize * VECTORS * vector_bytes));
            for row in 0..ROWS {
                // SAFETY: the list names only groups that the rows have.
                let inputs = unsafe { rows[row].get_unchecked(group as usize) };
                let inputs = simd.splat(bytemuck::cast(*inputs));
                for (sum, weights) in sums[row].iter_mut().zip(weights) {
                    *sum = simd.dot::<WIDE>(*sum, inputs, weights);
                }
            }
        };

        let (mut sums, mut list) = ([load(bias); ROWS], list);
        if ROWS == 1 {
            // One sample's sums wait for each other, so each half of the list gets its own.
            let mut others = [[simd.splat(0); VECTORS]; ROWS];
            let (front, back) = list.split_at(list.len() / 2);
            for (&a, &b) in front.iter().zip(back) {
                step(&mut sums, a);
                step(&mut others, b);
            }
            list = &back[front.len()..];
            for (sum, other) in sums[0].iter_mut().zip(others[0]) {
                *sum = simd.add(*sum, other);
            }
        }
        for &group in list {
            step(&mut sums, group);
        }

        simd.finish_tile(sums, &layer.stage, &mut outputs[first..], layer.stride);
    }
}
