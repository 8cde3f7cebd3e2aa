//! AVX-512 with VNNI: tiles of 5 samples by 64 outputs. With 6, the compiler runs out of registers.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::stage::Stage;
use super::tiled::{self, Job, Simd};

/// Only [`detect`](Self::detect) makes one, so its methods may use the instructions.
#[derive(Clone, Copy)]
pub(super) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vnni")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }

    #[target_feature(enable = "avx512bw,avx512vnni,popcnt")]
    fn enabled(self, job: Job) {
        tiled::run_layer::<Self, 5>(self, job);
    }

    /// The high word of each lane times `factor`.
    #[inline(always)]
    fn high_words(self, sums: __m512i, factor: i32) -> __m512i {
        unsafe {
            let even = _mm512_mul_epi32(sums, self.splat(factor));
            let odd = _mm512_mul_epi32(_mm512_srli_epi64::<32>(sums), self.splat(factor));
            _mm512_mask_shuffle_epi32::<_MM_PERM_DDBB>(odd, 0x5555, even)
        }
    }

    /// Requantizes up to four vectors by way of [`Stage::to_halves`].
    #[inline(always)]
    fn round_half_up(self, sums: &[__m512i], factor: i32, least: i8) -> [i8; 64] {
        let mut halves = [self.splat(0); 4];
        for (halves, &sums) in halves.iter_mut().zip(sums) {
            *halves = self.high_words(sums, factor);
        }
        unsafe {
            // A rounding multiplication by 2^14 is `(halves + 1) >> 1`.
            let halve = _mm512_set1_epi16(1 << 14);
            let first = _mm512_mulhrs_epi16(_mm512_packs_epi32(halves[0], halves[1]), halve);
            let second = _mm512_mulhrs_epi16(_mm512_packs_epi32(halves[2], halves[3]), halve);
            let bytes = _mm512_packs_epi16(first, second);
            let bytes = _mm512_max_epi8(bytes, _mm512_set1_epi8(least));
            // Packing interleaves the vectors in groups of four.
            let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            std::mem::transmute(_mm512_permutexvar_epi32(order, bytes))
        }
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
    const VECTORS: usize = 4;

    fn run_layer(self, job: Job) {
        unsafe { self.enabled(job) }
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
    unsafe fn load(self, from: *const i8) -> __m512i {
        unsafe { _mm512_loadu_si512(from.cast()) }
    }

    #[inline(always)]
    fn dot<const WIDE: bool>(self, sums: __m512i, inputs: __m512i, weights: __m512i) -> __m512i {
        unsafe { _mm512_dpbusd_epi32(sums, inputs, weights) }
    }

    #[inline(always)]
    fn finish(self, sums: __m512i, stage: &Stage, outputs: &mut [i8]) {
        unsafe {
            let sums = _mm512_max_epi32(sums, self.splat(stage.bounds.0));
            let sums = _mm512_min_epi32(sums, self.splat(stage.bounds.1));
            let even = self.product(sums, stage);
            let odd = self.product(_mm512_srli_epi64::<32>(sums), stage);
            let even = _mm512_srlv_epi64(even, _mm512_set1_epi64(stage.shift));
            let odd = _mm512_sllv_epi64(odd, _mm512_set1_epi64(32 - stage.shift));
            let bytes = _mm512_cvtsepi32_epi8(_mm512_mask_blend_epi32(0xaaaa, even, odd));
            _mm_storeu_si128(outputs[..16].as_mut_ptr().cast(), bytes);
        }
    }

    #[inline(always)]
    fn finish_tile<const ROWS: usize, const VECTORS: usize>(
        self,
        sums: [[__m512i; VECTORS]; ROWS],
        stage: &Stage,
        outputs: &mut [i8],
        stride: usize,
    ) {
        let Stage { to_halves: Some(factor), least, .. } = *stage else {
            return tiled::finish_each(self, sums, stage, outputs, stride);
        };
        // Narrow tiles fill a register with several rows.
        let rows_at_once = 4 / VECTORS;
        for (index, rows) in sums.chunks(rows_at_once).enumerate() {
            let bytes = self.round_half_up(rows.as_flattened(), factor, least);
            for (row, bytes) in bytes.chunks_exact(16 * VECTORS).take(rows.len()).enumerate() {
                let at = (index * rows_at_once + row) * stride;
                outputs[at..][..16 * VECTORS].copy_from_slice(bytes);
            }
        }
    }

    #[inline(always)]
    fn survey<const ROWS: usize>(
        self,
        rows: [&[[i8; 4]]; ROWS],
        list: &mut [u32],
    ) -> Option<usize> {
        let (groups, mut count) = (rows[0].len(), 0);
        unsafe {
            let mut indices =
                _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            let mut all = self.splat(0);
            for first in (0..groups).step_by(16) {
                // The mask keeps the last load within the rows.
                let present = u16::MAX >> (first + 16).saturating_sub(groups);
                let mut any = self.splat(0);
                for row in rows {
                    let from = row.as_ptr().add(first);
                    any = _mm512_or_si512(any, _mm512_maskz_loadu_epi32(present, from.cast()));
                    _mm_prefetch::<_MM_HINT_T0>(from.wrapping_add(ROWS * groups).cast());
                }
                let wanted = _mm512_test_epi32_mask(any, any);
                let found = _mm512_maskz_compress_epi32(wanted, indices);
                _mm512_storeu_si512(list[count..][..16].as_mut_ptr().cast(), found);
                count += wanted.count_ones() as usize;
                indices = _mm512_add_epi32(indices, self.splat(16));
                all = _mm512_or_si512(all, any);
            }
            (_mm512_movepi8_mask(all) == 0).then_some(count)
        }
    }
}
