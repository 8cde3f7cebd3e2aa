//! AVX2: tiles of 4 samples by 16 outputs, in 8 of the 16 registers.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::stage::Stage;
use super::tiled::{self, Job, Simd};

/// Only [`detect`](Self::detect) makes one, so its methods may use the instructions.
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        is_x86_feature_detected!("avx2").then_some(Self(()))
    }

    #[target_feature(enable = "avx2")]
    fn enabled(self, job: Job) {
        tiled::run_layer::<Self, 4>(self, job);
    }

    /// Pairs of products are summed in 16 bits with saturation, which inputs up to 128 never reach.
    #[inline(always)]
    fn add_products(self, sums: __m256i, inputs: __m256i, weights: __m256i) -> __m256i {
        unsafe {
            let pairs = _mm256_maddubs_epi16(inputs, weights);
            _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        }
    }

    /// The even lanes times the multiplier, plus what rounds them.
    #[inline(always)]
    fn product(self, sums: __m256i, stage: &Stage) -> __m256i {
        unsafe {
            let product = _mm256_mul_epi32(sums, _mm256_set1_epi64x(stage.mul));
            let rounded = _mm256_add_epi64(product, _mm256_set1_epi64x(stage.addend));
            let Some((if_negative, if_odd)) = stage.adjustment else { return rounded };
            let sign = _mm256_cmpgt_epi64(self.splat(0), product);
            let quotient = _mm256_srlv_epi64(product, _mm256_set1_epi64x(stage.shift));
            let negative = _mm256_and_si256(sign, _mm256_set1_epi64x(if_negative));
            let odd = _mm256_and_si256(quotient, _mm256_set1_epi64x(if_odd));
            _mm256_add_epi64(rounded, _mm256_add_epi64(negative, odd))
        }
    }
}

impl Simd for Avx2 {
    type Vector = __m256i;
    const LANES: usize = 8;
    const VECTORS: usize = 2;

    fn run_layer(self, job: Job) {
        unsafe { self.enabled(job) }
    }

    #[inline(always)]
    fn splat(self, group: i32) -> __m256i {
        unsafe { _mm256_set1_epi32(group) }
    }

    #[inline(always)]
    fn add(self, a: __m256i, b: __m256i) -> __m256i {
        unsafe { _mm256_add_epi32(a, b) }
    }

    #[inline(always)]
    unsafe fn load(self, from: *const i8) -> __m256i {
        unsafe { _mm256_loadu_si256(from.cast()) }
    }

    #[inline(always)]
    fn dot<const WIDE: bool>(self, sums: __m256i, inputs: __m256i, weights: __m256i) -> __m256i {
        if !WIDE {
            return self.add_products(sums, inputs, weights);
        }
        let (low, top) = unsafe {
            let top_bit = _mm256_set1_epi8(i8::MIN);
            (_mm256_andnot_si256(top_bit, inputs), _mm256_and_si256(top_bit, inputs))
        };
        self.add_products(self.add_products(sums, low, weights), top, weights)
    }

    #[inline(always)]
    fn finish(self, sums: __m256i, stage: &Stage, outputs: &mut [i8]) {
        unsafe {
            let sums = _mm256_max_epi32(sums, self.splat(stage.bounds.0));
            let sums = _mm256_min_epi32(sums, self.splat(stage.bounds.1));
            let even = self.product(sums, stage);
            let odd = self.product(_mm256_srli_epi64::<32>(sums), stage);
            let even = _mm256_srlv_epi64(even, _mm256_set1_epi64x(stage.shift));
            let odd = _mm256_sllv_epi64(odd, _mm256_set1_epi64x(32 - stage.shift));
            let words = _mm256_blend_epi32::<0xaa>(even, odd);
            let upper = _mm256_extracti128_si256::<1>(words);
            let halves = _mm_packs_epi32(_mm256_castsi256_si128(words), upper);
            _mm_storeu_si64(outputs[..8].as_mut_ptr().cast(), _mm_packs_epi16(halves, halves));
        }
    }

    #[inline(always)]
    fn survey<const ROWS: usize>(
        self,
        rows: [&[[i8; 4]]; ROWS],
        list: &mut [u32],
    ) -> Option<usize> {
        let (mut all, mut count) = (0, 0);
        let any = &mut list[..rows[0].len()];
        any.fill(0);
        for row in rows {
            any.iter_mut()
                .zip(row)
                .for_each(|(any, &group)| *any |= bytemuck::cast::<_, u32>(group));
        }
        // The list overwrites those bits from the front, with no branch to mispredict.
        for group in 0..any.len() {
            let bits = any[group];
            any[count] = group as u32;
            count += usize::from(bits != 0);
            all |= bits;
        }
        (all & 0x8080_8080 == 0).then_some(count)
    }
}
