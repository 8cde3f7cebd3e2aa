//! The x86 kernels.
//!
//! Their instructions multiply a group of four unsigned bytes by four signed ones and add the
//! products to a 32-bit lane, one for each output. A panel is up to four vectors of outputs.
//! [`Job::run`] lists the ways through a layer.

mod avx2;
mod avx512;
mod bits;
mod gather;
mod groups;
mod job;
mod packed;
mod simd;
mod stage;
mod tile;

use std::arch::x86_64::__m512i;
use std::cell::RefCell;
use std::ops::Range;

pub(super) use avx2::Avx2;
pub(super) use avx512::Avx512;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use job::{Buffers, Job};
use packed::Packed;
use simd::Simd;

use super::Network;
use crate::model::{Layer, Model};

/// Inputs that one lane takes at a time.
const GROUP: usize = 4;

/// A layer with no more inputs than this is not worth searching for zeros.
const FEW_INPUTS: usize = 64;

/// What a thread keeps between calls, so that a single sample costs no allocation.
#[derive(Default)]
struct Scratch {
    /// In whole cache lines, so that no vector straddles two.
    values: [Vec<__m512i>; 2],
    buffers: Buffers,
    /// Calls take the panels in alternate directions. When the weights only just outgrow the cache,
    /// always going one way would evict each shortly before it is needed.
    backwards: bool,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

/// The first `len` entries of `buffer`, whatever they hold.
#[inline(always)]
fn room<T: Pod>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::zeroed());
    }
    &mut buffer[..len]
}

/// At least `len` bytes of `lines`.
#[inline(always)]
fn bytes(lines: &mut Vec<__m512i>, len: usize) -> &mut [i8] {
    cast_slice_mut(room(lines, len.div_ceil(64)))
}

pub(super) fn network<S: Simd>(simd: S, model: &Model) -> Box<dyn Network> {
    let pack = |(index, layer): (usize, &Layer)| {
        let follows_relu = index > 0 && model.layers()[index - 1].requantize.relu;
        Packed::new(simd, layer, model.rounding(), follows_relu)
    };
    Box::new(Layers(model.layers().iter().enumerate().map(pack).collect()))
}

struct Layers<S: Simd>(Vec<Packed<S>>);

impl<S: Simd> Network for Layers<S> {
    fn run(&self, layers: Range<usize>, inputs: &[i8], outputs: &mut [i8]) {
        let layers = &self.0[layers];
        let (width, classes) = (layers[0].inputs, layers[layers.len() - 1].outputs);
        let samples = inputs.len() / width;
        SCRATCH.with_borrow_mut(|Scratch { values: [current, next], buffers, backwards }| {
            *backwards = !*backwards;
            let mut stride = width.next_multiple_of(GROUP);
            let mut in_place = (stride == width).then_some(inputs);
            if in_place.is_none() {
                let padded = bytes(current, samples * stride).chunks_mut(stride);
                for (padded, sample) in padded.zip(inputs.chunks(width)) {
                    padded[..width].copy_from_slice(sample);
                    padded[width..].fill(0);
                }
            }
            for layer in layers {
                let inputs = in_place.take().unwrap_or(cast_slice(current));
                let outputs = bytes(next, samples * layer.stride + S::BYTES);
                let backwards = *backwards;
                S::run(Job { layer, samples, inputs, stride, outputs, backwards }, buffers);
                stride = layer.stride;
                std::mem::swap(current, next);
            }
            unpad(cast_slice(current), stride, outputs, classes);
        });
    }
}

/// Fills `outputs` with the first `width` values of each row of `stride`.
fn unpad(padded: &[i8], stride: usize, outputs: &mut [i8], width: usize) {
    // A copy of fixed size needs no call, and the next row overwrites its excess.
    const FIXED: usize = 16;
    let mut done = 0;
    if stride == FIXED {
        for row in padded.as_chunks::<FIXED>().0 {
            let Some(outputs) = outputs[done * width..].first_chunk_mut() else { break };
            *outputs = *row;
            done += 1;
        }
    }
    for (outputs, row) in outputs.chunks_mut(width).zip(padded.chunks(stride)).skip(done) {
        outputs.copy_from_slice(&row[..width]);
    }
}
