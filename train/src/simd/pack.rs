//! Rounding and rearranging matrices into the operands of a product.

use bytemuck::cast_slice_mut;
use fearless_simd::{prelude::*, u8x16};

use super::LANES;

/// Adding this to a small float rounds it to the nearest integer, ties to even, and leaves that
/// integer's two's complement in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

/// The nearest integer to a value below 2^22, in a form that vectorizes on every processor.
#[inline(always)]
pub fn round(value: f32) -> f32 {
    value + ROUNDER - ROUNDER
}

/// The low byte of [`round`].
#[inline(always)]
pub fn round_to_byte(value: f32) -> u8 {
    (value + ROUNDER).to_bits() as u8
}

/// Turns each four rows of `matrix` into one row of words, whose bytes are
/// `byte(value, row, (vector, lane))`.
#[inline(always)]
pub fn quads(
    matrix: &[f32],
    width: usize,
    out: &mut [i32],
    byte: impl Fn(f32, usize, (usize, usize)) -> u8,
) {
    let groups = matrix.chunks_exact(4 * width).zip(out.chunks_exact_mut(width));
    for (group, (rows, out)) in groups.enumerate() {
        let row = |row: usize| &rows[row * width..][..width];
        let rows = [row(0), row(1), row(2), row(3)];
        for (vector, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut words = [0; LANES];
            for (row, values) in rows.iter().enumerate() {
                let values = &values.as_chunks::<LANES>().0[vector];
                for lane in 0..LANES {
                    let byte = byte(values[lane], 4 * group + row, (vector, lane));
                    words[lane] |= i32::from(byte) << (8 * row);
                }
            }
            *out = words;
        }
    }
}

/// As [`quads`], for a matrix that is bytes already.
#[inline(always)]
pub fn byte_quads<S: Simd>(simd: S, matrix: &[u8], width: usize, out: &mut [i32]) {
    for (rows, out) in matrix.chunks_exact(4 * width).zip(out.chunks_exact_mut(width)) {
        let row = |row: usize| rows[row * width..][..width].as_chunks::<LANES>().0;
        let (rows, out) = ([row(0), row(1), row(2), row(3)], cast_slice_mut(out));
        for (vector, out) in out.chunks_exact_mut(4 * LANES).enumerate() {
            let load = |row: usize| u8x16::load_array_ref(simd, &rows[row][vector]);
            let (even, odd) = (load(0).interleave(load(2)), load(1).interleave(load(3)));
            let ((a, b), (c, d)) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            a.combine(b).combine(c.combine(d)).store_slice(out);
        }
    }
}

/// Transposes the columns of `matrix` from `first` on into the rows of `out`, as many as it holds.
///
/// `V` has [`LANES`] lanes, and both sizes are multiples of that.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdBase<S>>(
    simd: S,
    matrix: &[V::Element],
    width: usize,
    first: usize,
    out: &mut [V::Element],
) {
    let height = matrix.len() / width;
    for (band, out) in out.chunks_exact_mut(LANES * height).enumerate() {
        let column = first + band * LANES;
        for (block, rows) in matrix.chunks_exact(LANES * width).enumerate() {
            let mut vectors = [V::from_slice(simd, &rows[..LANES]); LANES];
            for (row, vector) in vectors.iter_mut().enumerate() {
                *vector = V::from_slice(simd, &rows[row * width + column..][..LANES]);
            }
            // Each perfect shuffle moves one bit of the row number into the column number.
            let vectors = shuffle(shuffle(shuffle(shuffle(vectors))));
            for (row, vector) in vectors.iter().enumerate() {
                vector.store_slice(&mut out[row * height + block * LANES..][..LANES]);
            }
        }
    }
}

#[inline(always)]
fn shuffle<S: Simd, V: SimdBase<S>>(vectors: [V; LANES]) -> [V; LANES] {
    let mut shuffled = vectors;
    for row in 0..LANES / 2 {
        (shuffled[2 * row], shuffled[2 * row + 1]) =
            vectors[row].interleave(vectors[row + LANES / 2]);
    }
    shuffled
}
