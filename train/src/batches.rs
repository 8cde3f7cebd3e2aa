//! From samples to the batches that the network takes.

use candle_core::{Device, Result, Tensor};
use mulshift_data::{Features, Samples};
use mulshift_quantize::Conversion;
use ndarray::Array2;
use rand::Rng;

use crate::simd::padded;
use crate::simd::product::TILE_ROWS;
use crate::warp::Warper;

/// Converted samples and their labels.
pub struct Batch {
    /// Int8 values stored as `u8`, padded with zeros in both directions.
    pub inputs: Tensor,
    pub labels: Vec<u32>,
}

impl Batch {
    /// The fewest even shards of at most about `size` samples. They share this batch's memory.
    pub fn split(&self, size: usize) -> Result<Vec<Self>> {
        let count = self.labels.len();
        let size = count.div_ceil(count.div_ceil(size)).next_multiple_of(TILE_ROWS);
        let shard = |(index, labels): (usize, &[u32])| {
            let inputs =
                self.inputs.narrow(0, index * size, labels.len().next_multiple_of(TILE_ROWS))?;
            Ok(Self { inputs, labels: labels.to_vec() })
        };
        self.labels.chunks(size).enumerate().map(shard).collect()
    }
}

/// Makes batches of a set of samples.
pub struct Source<'a> {
    inputs: Inputs<'a>,
    conversion: Conversion,
    labels: &'a [u32],
}

enum Inputs<'a> {
    /// A table, which is slow enough to convert that it is done once.
    Converted(Array2<i8>),
    Images(&'a Array2<u8>, Option<Warper>),
}

impl<'a> Source<'a> {
    /// Only images are ever warped.
    pub fn new(samples: &'a Samples, conversion: &Conversion, warper: Option<Warper>) -> Self {
        let inputs = match &samples.features {
            Features::Pixels(images) => Inputs::Images(images, warper),
            values => Inputs::Converted(conversion.convert(values)),
        };
        Self { inputs, conversion: conversion.clone(), labels: &samples.labels }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// One batch of the samples at `rows`, which are not warped.
    pub fn plain_batch(&self, rows: impl Iterator<Item = usize>) -> Result<Batch> {
        let rows: Vec<_> = rows.collect();
        if let Inputs::Images(images, _) = &self.inputs {
            prefetch(images, &rows);
        }
        self.batch(&rows, |at, out| match &self.inputs {
            Inputs::Converted(inputs) => out.copy_from_slice(row_of(inputs, rows[at])),
            Inputs::Images(images, _) => {
                self.conversion.convert_pixels(row_of(images, rows[at]), out)
            }
        })
    }

    /// The samples at `rows` in batches of `size`, warped if the source has a warper.
    pub fn batches(&self, rows: &[usize], size: usize, rng: &mut impl Rng) -> Result<Vec<Batch>> {
        let Inputs::Images(images, Some(warper)) = &self.inputs else {
            return rows.chunks(size).map(|rows| self.plain_batch(rows.iter().copied())).collect();
        };
        let warped = warper.apply(images, rows, rng);
        let batch = |(index, rows)| {
            let image = |at| row_of(&warped, index * size + at);
            self.batch(rows, |at, out| self.conversion.convert_pixels(image(at), out))
        };
        rows.chunks(size).enumerate().map(batch).collect()
    }

    /// The batch whose sample `rows[at]` is converted by `convert(at, out)`.
    fn batch(&self, rows: &[usize], convert: impl Fn(usize, &mut [i8])) -> Result<Batch> {
        let inputs = self.conversion.inputs();
        let (height, width) = (rows.len().next_multiple_of(TILE_ROWS), padded(inputs));
        let mut bytes = vec![0u8; height * width];
        for (at, out) in bytes.chunks_exact_mut(width).take(rows.len()).enumerate() {
            convert(at, bytemuck::cast_slice_mut(&mut out[..inputs]));
        }
        Ok(Batch {
            inputs: Tensor::from_vec(bytes, (height, width), &Device::Cpu)?,
            labels: rows.iter().map(|&row| self.labels[row]).collect(),
        })
    }
}

/// Reads a byte of each cache line. Nothing waits for these reads, so many are under way at once,
/// whereas converting the scattered images would wait for memory one image after another.
fn prefetch(images: &Array2<u8>, rows: &[usize]) {
    let lines = rows.iter().flat_map(|&row| row_of(images, row).iter().step_by(64));
    std::hint::black_box(lines.fold(0, |all, byte| all ^ byte));
}

fn row_of<T>(matrix: &Array2<T>, row: usize) -> &[T] {
    matrix.row(row).to_slice().expect("samples have the standard layout")
}
