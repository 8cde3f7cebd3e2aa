//! A few samples by a panel of outputs, held in registers while the groups go by.
#![allow(unsafe_code)]

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use super::GROUP;
use super::simd::Simd;

/// No input is negative unless `SIGNED`.
pub struct Tile<'a, S: Simd, const ROWS: usize, const VECTORS: usize, const SIGNED: bool> {
    pub simd: S,
    /// `ROWS` rows of `stride` bytes.
    pub inputs: &'a [i8],
    pub stride: usize,
    /// For each group.
    pub weights: &'a [[S::Vector; VECTORS]],
}

impl<S: Simd, const ROWS: usize, const VECTORS: usize, const SIGNED: bool>
    Tile<'_, S, ROWS, VECTORS, SIGNED>
{
    /// The `bias` plus the products of the `groups`.
    ///
    /// # Safety
    /// The weights and each row must have all of the `groups`.
    #[inline(always)]
    pub unsafe fn sums(
        &self,
        bias: [S::Vector; VECTORS],
        mut groups: impl Iterator<Item = usize>,
    ) -> [[S::Vector; VECTORS]; ROWS] {
        let (mut sums, mut others) = ([bias; ROWS], [[self.simd.splat(0); VECTORS]; ROWS]);
        // So few sums would wait for each other, so every other group gets its own.
        let is_small = ROWS * VECTORS <= 4;
        while let Some(group) = groups.next() {
            unsafe { self.step(&mut sums, group) };
            if is_small {
                let Some(group) = groups.next() else { break };
                unsafe { self.step(&mut others, group) };
            }
        }
        if is_small {
            for (sum, &other) in sums.as_flattened_mut().iter_mut().zip(others.as_flattened()) {
                *sum = self.simd.add(*sum, other);
            }
        }
        sums
    }

    #[inline(always)]
    unsafe fn step(&self, sums: &mut [[S::Vector; VECTORS]; ROWS], group: usize) {
        let Self { simd, inputs, stride, weights } = *self;
        unsafe {
            if ROWS > 2 && VECTORS == 4 {
                // Only these steps are long enough to fetch the next tile's inputs for nothing.
                let ahead = inputs.as_ptr().wrapping_add(ROWS * (stride + group * GROUP));
                _mm_prefetch::<_MM_HINT_T0>(ahead);
            }
            let weights = *weights.get_unchecked(group);
            for (row, sums) in sums.iter_mut().enumerate() {
                let row = inputs.as_ptr().add(row * stride).cast::<i32>();
                let inputs = simd.splat(row.add(group).read_unaligned());
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = simd.dot::<SIGNED>(*sum, inputs, weights);
                }
            }
        }
    }
}
