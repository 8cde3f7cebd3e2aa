//! AVX-512 with VNNI: panels of 64 outputs, in 4 of the 32 registers.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::job::{Buffers, Job};
use super::simd::Simd;
use super::stage::Stage;

/// Only [`detect`](Self::detect) makes one, so its methods may use the instructions.
#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }

    /// The even lanes times the multiplier, plus what rounds them.
    #[inline(always)]
    fn product(self, sums: __m512i, stage: &Stage) -> __m512i {
        unsafe {
            let product = _mm512_mul_epi32(sums, _mm512_set1_epi64(stage.mul));
            let rounded = _mm512_add_epi64(product, _mm512_set1_epi64(stage.addend));
            let Some((if_negative, if_odd)) = stage.adjustment else { return rounded };
            let sign = _mm512_srai_epi64::<63>(product);
            let quotient = _mm512_srlv_epi64(product, _mm512_set1_epi64(stage.shift));
            let negative = _mm512_and_si512(sign, _mm512_set1_epi64(if_negative));
            let odd = _mm512_and_si512(quotient, _mm512_set1_epi64(if_odd));
            _mm512_add_epi64(rounded, _mm512_add_epi64(negative, odd))
        }
    }
}

impl Simd for Avx512 {
    type Vector = __m512i;
    const LANES: usize = 16;

    #[inline(always)]
    fn run(job: Job<Self>, buffers: &mut Buffers) {
        job.run::<2, 6, 4>(buffers);
    }

    #[inline(always)]
    fn enabled<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512bw,avx512vl,avx512vnni,bmi1,popcnt")]
        fn call<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        unsafe { call(work) }
    }

    #[inline(always)]
    fn splat(self, group: i32) -> __m512i {
        unsafe { _mm512_set1_epi32(group) }
    }

    #[inline(always)]
    fn add(self, a: __m512i, b: __m512i) -> __m512i {
        unsafe { _mm512_add_epi32(a, b) }
    }

    #[inline(always)]
    fn or(self, a: __m512i, b: __m512i) -> __m512i {
        unsafe { _mm512_or_si512(a, b) }
    }

    #[inline(always)]
    fn has_negative_byte(self, bytes: __m512i) -> bool {
        unsafe { _mm512_movepi8_mask(bytes) != 0 }
    }

    #[inline(always)]
    fn non_zero_lanes(self, lanes: __m512i) -> u64 {
        unsafe { _mm512_test_epi32_mask(lanes, lanes).into() }
    }

    #[inline(always)]
    fn list_non_zero(self, inputs: &[i8], indices: &mut [u32], values: &mut [i8]) -> usize {
        let mut count = 0;
        unsafe {
            let mut places =
                _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            for inputs in inputs.chunks(16) {
                let present = u16::MAX >> (16 - inputs.len());
                let lanes = _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(present, inputs.as_ptr()));
                let wanted = _mm512_test_epi32_mask(lanes, lanes);
                let found = _mm512_maskz_compress_epi32(wanted, places);
                _mm512_storeu_si512(indices[count..][..16].as_mut_ptr().cast(), found);
                let found = _mm512_cvtepi32_epi8(_mm512_maskz_compress_epi32(wanted, lanes));
                _mm_storeu_si128(values[count..][..16].as_mut_ptr().cast(), found);
                count += wanted.count_ones() as usize;
                places = self.add(places, self.splat(16));
            }
        }
        count
    }

    #[inline(always)]
    fn interleave(self, [a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
        unsafe {
            let low = (_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
            let high = (_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
            [
                _mm512_unpacklo_epi16(low.0, low.1),
                _mm512_unpackhi_epi16(low.0, low.1),
                _mm512_unpacklo_epi16(high.0, high.1),
                _mm512_unpackhi_epi16(high.0, high.1),
            ]
        }
    }

    #[inline(always)]
    fn dot<const SIGNED: bool>(self, sums: __m512i, inputs: __m512i, weights: __m512i) -> __m512i {
        unsafe {
            let top_bit = _mm512_set1_epi8(if SIGNED { i8::MIN } else { 0 });
            _mm512_dpbusd_epi32(sums, _mm512_xor_si512(inputs, top_bit), weights)
        }
    }

    #[inline(always)]
    fn high_words(self, sums: __m512i, factor: i32) -> __m512i {
        unsafe {
            let even = _mm512_mul_epi32(sums, self.splat(factor));
            let odd = _mm512_mul_epi32(_mm512_srli_epi64::<32>(sums), self.splat(factor));
            _mm512_mask_shuffle_epi32::<_MM_PERM_DDBB>(odd, 0x5555, even)
        }
    }

    #[inline(always)]
    fn scale(self, sums: __m512i, stage: &Stage) -> __m512i {
        unsafe {
            let sums = _mm512_max_epi32(sums, self.splat(stage.bounds.0));
            let sums = _mm512_min_epi32(sums, self.splat(stage.bounds.1));
            let even = self.product(sums, stage);
            let odd = self.product(_mm512_srli_epi64::<32>(sums), stage);
            let even = _mm512_srlv_epi64(even, _mm512_set1_epi64(stage.shift));
            let odd = _mm512_sllv_epi64(odd, _mm512_set1_epi64(32 - stage.shift));
            _mm512_mask_blend_epi32(0xaaaa, even, odd)
        }
    }

    #[inline(always)]
    fn narrow(self, [a, b, c, d]: [__m512i; 4], least: i8) -> __m512i {
        unsafe {
            // A rounding multiplication by 2^14 is `(halves + 1) >> 1`.
            let halve = _mm512_set1_epi16(1 << 14);
            let first = _mm512_mulhrs_epi16(_mm512_packs_epi32(a, b), halve);
            let second = _mm512_mulhrs_epi16(_mm512_packs_epi32(c, d), halve);
            let bytes = _mm512_max_epi8(_mm512_packs_epi16(first, second), _mm512_set1_epi8(least));
            // Packing interleaves the vectors in groups of four.
            let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            _mm512_permutexvar_epi32(order, bytes)
        }
    }
}
