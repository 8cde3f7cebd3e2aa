//! Matrix products over 32-bit words, each of which holds one float or four bytes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*};

use super::LANES;

/// Rows of the result that are held in registers at once.
pub const TILE_ROWS: usize = 4;

/// A product's left operand, in either orientation.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    words: &'a [i32],
    row_step: usize,
    depth_step: usize,
}

impl<'a> Left<'a> {
    /// Rows of `depth` words each.
    pub fn rows<T: Pod>(values: &'a [T], depth: usize) -> Self {
        Self { words: cast_slice(values), row_step: depth, depth_step: 1 }
    }

    /// The transpose of a matrix that is `width` words wide, from its column `first` on.
    pub fn columns<T: Pod>(values: &'a [T], width: usize, first: usize) -> Self {
        Self { words: &cast_slice(values)[first..], row_step: 1, depth_step: width }
    }

    /// The rows of one tile, each with its words `depth_step` apart.
    #[inline(always)]
    fn tile(self, tile: usize, depth: usize) -> [&'a [i32]; TILE_ROWS] {
        let span = (depth - 1) * self.depth_step + 1;
        let row = |row: usize| &self.words[(tile * TILE_ROWS + row) * self.row_step..][..span];
        [row(0), row(1), row(2), row(3)]
    }

    /// The depths at which a tile has a word that is not zero, tile after tile, and where each starts.
    #[inline(always)]
    fn nonzero_depths(self, tiles: usize, depth: usize) -> (Vec<u32>, Vec<usize>) {
        let (mut depths, mut starts, mut found) = (vec![0; tiles * depth], vec![0; tiles + 1], 0);
        for tile in 0..tiles {
            let rows = self.tile(tile, depth);
            for at in 0..depth {
                depths[found] = at as u32;
                found += usize::from(
                    rows.iter().fold(0, |any, row| any | row[at * self.depth_step]) != 0,
                );
            }
            starts[tile + 1] = found;
        }
        (depths, starts)
    }
}

/// `out = left · right`, where `right` and `out` are `width` floats wide.
///
/// The width is a multiple of [`LANES`] and the number of rows a multiple of [`TILE_ROWS`]. Each
/// sum is taken in order of depth, so a result does not depend on how rows are shared out.
pub fn floats(level: Level, left: Left, right: &[f32], width: usize, out: &mut [f32]) {
    let product = Product { left, right: cast_slice(right), width };
    let wide = has_wide_registers(level);
    dispatch!(level, simd => product.run(simd, wide, cast_slice_mut(out), #[inline(always)] |sum, a, b| {
        a.bitcast::<f32x16<_>>().mul_add(b.bitcast::<f32x16<_>>(), sum.bitcast::<f32x16<_>>()).bitcast()
    }));
}

/// Whether [`bytes`] is faster than [`floats`] at this level.
pub fn multiplies_bytes(level: Level) -> bool {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) | Level::Avx512(_) => true,
        _ => false,
    }
}

/// As [`floats`], for words of four bytes that follow each other in depth: 0 to 127 on the left,
/// and −127 to 127 on the right. The sums are exact.
pub fn bytes(level: Level, left: Left, right: &[i32], width: usize, out: &mut [i32]) {
    let product = Product { left, right, width };
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = level.as_avx512() {
        return x86::bytes_avx512(avx512, product, out);
    } else if let Some(avx2) = level.as_avx2() {
        return x86::bytes_avx2(avx2, product, out);
    }
    dispatch!(level, simd => product.run(simd, false, out, |sum, a, b| {
        let byte = |word: i32x16<_>, index: u32| word << (24 - 8 * index) >> 24;
        (0..4).fold(sum, |sum, index| sum + byte(a, index) * byte(b, index))
    }));
}

fn has_wide_registers(level: Level) -> bool {
    fn lanes<S: Simd>(_: S) -> usize {
        S::f32s::LEN
    }
    dispatch!(level, simd => lanes(simd)) == LANES
}

#[derive(Clone, Copy)]
struct Product<'a> {
    left: Left<'a>,
    right: &'a [i32],
    width: usize,
}

impl Product<'_> {
    /// Covers `out` with the widest tiles whose sums fit in registers.
    #[inline(always)]
    fn run<S: Simd>(
        self,
        simd: S,
        wide: bool,
        out: &mut [i32],
        accumulate: impl Fn(i32x16<S>, i32x16<S>, i32x16<S>) -> i32x16<S> + Copy,
    ) {
        let (tiles, depth) = (out.len() / (TILE_ROWS * self.width), self.right.len() / self.width);
        if wide {
            let (mut column, all) = (0, |_| 0..depth);
            while column < self.width {
                column += match (self.width - column) / LANES {
                    1 => self.panel::<S, _, 1>(simd, column, all, out, accumulate),
                    2 => self.panel::<S, _, 2>(simd, column, all, out, accumulate),
                    3 => self.panel::<S, _, 3>(simd, column, all, out, accumulate),
                    _ => self.panel::<S, _, 4>(simd, column, all, out, accumulate),
                };
            }
        } else {
            // Narrow vectors take long enough that it pays to find the blank pixels first.
            let (depths, starts) = self.left.nonzero_depths(tiles, depth);
            let nonzero =
                |tile: usize| depths[starts[tile]..starts[tile + 1]].iter().map(|&at| at as usize);
            for column in (0..self.width).step_by(LANES) {
                self.panel::<S, _, 1>(simd, column, nonzero, out, accumulate);
            }
        }
    }

    /// Computes `VECTORS` vectors of every row from `column` on, summing over each tile's `depths`.
    /// Returns the columns done.
    #[inline(always)]
    fn panel<S: Simd, D: Iterator<Item = usize>, const VECTORS: usize>(
        self,
        simd: S,
        column: usize,
        depths: impl Fn(usize) -> D,
        out: &mut [i32],
        accumulate: impl Fn(i32x16<S>, i32x16<S>, i32x16<S>) -> i32x16<S>,
    ) -> usize {
        let (depth, right) = (self.right.len() / self.width, &self.right[column..]);
        let (right, stride) = (right.as_chunks::<LANES>().0, self.width / LANES);
        for (tile, out) in out.chunks_exact_mut(TILE_ROWS * self.width).enumerate() {
            let rows = self.left.tile(tile, depth);
            let mut sums = [[i32x16::splat(simd, 0); VECTORS]; TILE_ROWS];
            for at in depths(tile) {
                let right = &right[at * stride..][..VECTORS];
                for (sums, row) in sums.iter_mut().zip(rows) {
                    let a = i32x16::splat(simd, row[at * self.left.depth_step]);
                    for (sum, b) in sums.iter_mut().zip(right) {
                        *sum = accumulate(*sum, a, i32x16::load_array_ref(simd, b));
                    }
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                let out = &mut out[row * self.width + column..][..VECTORS * LANES];
                for (sum, out) in sums.into_iter().zip(out.as_chunks_mut().0) {
                    sum.store_array(out);
                }
            }
        }
        VECTORS * LANES
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::{i32x8, prelude::*};

    use super::Product;

    fearless_simd::kernel!(
        pub(super) fn bytes_avx512(simd: Avx512, product: Product<'_>, out: &mut [i32]) {
            product.run(simd, true, out, |sum, a, b| {
                _mm512_dpbusd_epi32(sum.into(), a.into(), b.into()).simd_into(simd)
            });
        }
    );

    fearless_simd::kernel!(
        pub(super) fn bytes_avx2(simd: Avx2, product: Product<'_>, out: &mut [i32]) {
            // A pair of products is at most 2 × 127 × 127, so the 16-bit sums cannot saturate.
            let dot = |a: i32x8<_>, b: i32x8<_>| -> i32x8<_> {
                let pairs = _mm256_maddubs_epi16(a.into(), b.into());
                _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)).simd_into(simd)
            };
            product.run(simd, false, out, |sum, a, b| {
                let (a, (low, high)) = (a.split().0, b.split());
                sum + dot(a, low).combine(dot(a, high))
            });
        }
    );
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::SeedableRng;
    use rand::seq::IndexedRandom;

    use super::*;
    use crate::simd::{levels, pack};

    #[test]
    fn both_products_are_exact_in_both_orientations_at_every_tile_width() {
        let rng = &mut rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for (depth, width) in [(4, 16), (12, 32), (8, 48), (100, 64), (20, 80), (36, 144)] {
            let mut draw = |dim, values: &[f32]| {
                Array2::from_shape_simple_fn(dim, || *values.choose(rng).unwrap())
            };
            let left = draw((LANES, depth), &[0.0, 0.0, 0.0, 1.0, 90.0, 127.0, 127.0]);
            let right = draw((depth, width), &[-127.0, -127.0, -3.0, 0.0, 50.0, 127.0, 127.0]);
            let flat =
                |matrix: ndarray::ArrayView2<f32>| matrix.iter().copied().collect::<Vec<_>>();
            let quads = |matrix: &[f32], width| {
                let mut quads = vec![0; matrix.len() / 4];
                pack::quads(matrix, width, &mut quads, |value, _, _| pack::round_to_byte(value));
                quads
            };
            let expected = flat(left.dot(&right).view());
            let (rows, columns, right) = (flat(left.view()), flat(left.t()), flat(right.view()));
            let row_bytes: Vec<u8> = rows.iter().map(|&value| value as u8).collect();
            let (column_quads, right_quads) = (quads(&columns, LANES), quads(&right, width));
            for level in levels() {
                for left in [Left::rows(&rows, depth), Left::columns(&columns, LANES, 0)] {
                    let mut out = vec![f32::NAN; expected.len()];
                    floats(level, left, &right, width, &mut out);
                    assert_eq!(out, expected, "{level:?}, {depth}×{width}");
                }
                for left in
                    [Left::rows(&row_bytes, depth / 4), Left::columns(&column_quads, LANES, 0)]
                {
                    let mut out = vec![-1; expected.len()];
                    bytes(level, left, &right_quads, width, &mut out);
                    let out: Vec<_> = out.iter().map(|&sum| sum as f32).collect();
                    assert_eq!(out, expected, "{level:?}, {depth}×{width}");
                }
            }
        }
    }
}
