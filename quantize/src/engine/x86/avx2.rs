//! AVX2, with AVX-VNNI or without: panels of 32 outputs, in 4 of the 16 registers.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::job::{Buffers, Job};
use super::simd::Simd;
use super::stage::Stage;

/// Only [`detect`](Self::detect) makes one, so its methods may use the instructions.
#[derive(Clone, Copy)]
pub struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt")
            && (!VNNI || is_x86_feature_detected!("avxvnni"));
        present.then_some(Self(()))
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

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    type Vector = __m256i;
    const LANES: usize = 8;

    #[inline(always)]
    fn run(job: Job<Self>, buffers: &mut Buffers) {
        if VNNI { job.run::<2, 2, 2>(buffers) } else { job.run::<1, 2, 2>(buffers) }
    }

    #[inline(always)]
    fn enabled<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,popcnt")]
        fn call<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2,avxvnni,bmi1,popcnt")]
        fn call_with_vnni<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        unsafe { if VNNI { call_with_vnni(work) } else { call(work) } }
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
    fn or(self, a: __m256i, b: __m256i) -> __m256i {
        unsafe { _mm256_or_si256(a, b) }
    }

    #[inline(always)]
    fn has_negative_byte(self, bytes: __m256i) -> bool {
        unsafe { _mm256_movemask_epi8(bytes) != 0 }
    }

    #[inline(always)]
    fn non_zero_lanes(self, lanes: __m256i) -> u64 {
        unsafe {
            let zeros = _mm256_cmpeq_epi32(lanes, self.splat(0));
            (_mm256_movemask_ps(_mm256_castsi256_ps(zeros)) ^ 0xff) as u64
        }
    }

    #[inline(always)]
    fn list_non_zero(self, inputs: &[i8], indices: &mut [u32], values: &mut [i8]) -> usize {
        let mut count = 0;
        for (index, &input) in (0..).zip(inputs) {
            (indices[count], values[count]) = (index, input);
            count += usize::from(input != 0);
        }
        count
    }

    #[inline(always)]
    fn interleave(self, [a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
        unsafe {
            let low = (_mm256_unpacklo_epi8(a, b), _mm256_unpacklo_epi8(c, d));
            let high = (_mm256_unpackhi_epi8(a, b), _mm256_unpackhi_epi8(c, d));
            [
                _mm256_unpacklo_epi16(low.0, low.1),
                _mm256_unpackhi_epi16(low.0, low.1),
                _mm256_unpacklo_epi16(high.0, high.1),
                _mm256_unpackhi_epi16(high.0, high.1),
            ]
        }
    }

    #[inline(always)]
    fn dot<const SIGNED: bool>(self, sums: __m256i, inputs: __m256i, weights: __m256i) -> __m256i {
        unsafe {
            let top_bit = _mm256_set1_epi8(if SIGNED { i8::MIN } else { 0 });
            if VNNI {
                return _mm256_dpbusd_avx_epi32(sums, _mm256_xor_si256(inputs, top_bit), weights);
            }
            // A signed input plus 128 is its low seven bits, and 128 if it is not negative.
            let sums = self.add_products(sums, _mm256_andnot_si256(top_bit, inputs), weights);
            let top = _mm256_andnot_si256(inputs, top_bit);
            if SIGNED { self.add_products(sums, top, weights) } else { sums }
        }
    }

    #[inline(always)]
    fn high_words(self, sums: __m256i, factor: i32) -> __m256i {
        unsafe {
            let even = _mm256_mul_epi32(sums, self.splat(factor));
            let odd = _mm256_mul_epi32(_mm256_srli_epi64::<32>(sums), self.splat(factor));
            _mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<32>(even), odd)
        }
    }

    #[inline(always)]
    fn scale(self, sums: __m256i, stage: &Stage) -> __m256i {
        unsafe {
            let sums = _mm256_max_epi32(sums, self.splat(stage.bounds.0));
            let sums = _mm256_min_epi32(sums, self.splat(stage.bounds.1));
            let even = self.product(sums, stage);
            let odd = self.product(_mm256_srli_epi64::<32>(sums), stage);
            let even = _mm256_srlv_epi64(even, _mm256_set1_epi64x(stage.shift));
            let odd = _mm256_sllv_epi64(odd, _mm256_set1_epi64x(32 - stage.shift));
            _mm256_blend_epi32::<0xaa>(even, odd)
        }
    }

    #[inline(always)]
    fn narrow(self, [a, b, c, d]: [__m256i; 4], least: i8) -> __m256i {
        unsafe {
            let halve = _mm256_set1_epi16(1 << 14);
            let first = _mm256_mulhrs_epi16(_mm256_packs_epi32(a, b), halve);
            let second = _mm256_mulhrs_epi16(_mm256_packs_epi32(c, d), halve);
            let bytes = _mm256_max_epi8(_mm256_packs_epi16(first, second), _mm256_set1_epi8(least));
            _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
        }
    }
}
