//! The 8-bit integer tile multiply in the host's SIMD instructions.

#![allow(unsafe_code)]

/// Elements in a row of the blocks that the kernel works on.
pub const EDGE: usize = 16;

/// Sixteen columns of an operand's four rows, zero wherever the multiply does not reach.
#[derive(Clone, Copy)]
pub struct Block {
    pub rows: [[u8; EDGE]; 4],
    pub signed: bool,
}

/// Adds `aᵀ·b`, wrapping, to the 16 × 16 elements that start `c`, whose rows lie `stride` apart.
#[inline]
pub fn multiply(c: &mut [u32], stride: usize, a: &Block, b: &Block) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::multiply(c, stride, a, b) };
    }
    multiply_plain(c, stride, a, b);
}

/// Shaped so that compilers turn it into the baseline SIMD instructions of other processors.
fn multiply_plain(c: &mut [u32], stride: usize, a: &Block, b: &Block) {
    let widen = |block: &Block| {
        block.rows.map(|row| {
            row.map(|byte| if block.signed { i16::from(byte as i8) } else { i16::from(byte) })
        })
    };
    let (a, b) = (widen(a), widen(b));
    for m in 0..EDGE {
        for (n, element) in c[m * stride..][..EDGE].iter_mut().enumerate() {
            *element = element
                .wrapping_add_signed((0..4).map(|k| i32::from(a[k][m]) * i32::from(b[k][n])).sum());
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Block, EDGE};

    /// Rows `k` and `k + 1` as a pair of 16-bit values for each column, eight columns a register.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn pairs(block: &Block, k: usize) -> [__m256i; 2] {
        let (upper, lower) = (cast(block.rows[k]), cast(block.rows[k + 1]));
        let (left, right) = (_mm_unpacklo_epi8(upper, lower), _mm_unpackhi_epi8(upper, lower));
        if block.signed {
            [_mm256_cvtepi8_epi16(left), _mm256_cvtepi8_epi16(right)]
        } else {
            [_mm256_cvtepu8_epi16(left), _mm256_cvtepu8_epi16(right)]
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn multiply(c: &mut [u32], stride: usize, a: &Block, b: &Block) {
        let a: [[i32; EDGE]; 2] = cast([pairs(a, 0), pairs(a, 2)]);
        let b = [pairs(b, 0), pairs(b, 2)];
        for m in 0..EDGE {
            let (first, second) = (_mm256_set1_epi32(a[0][m]), _mm256_set1_epi32(a[1][m]));
            for (half, elements) in
                c[m * stride..][..EDGE].as_chunks_mut::<8>().0.iter_mut().enumerate()
            {
                let dot = _mm256_add_epi32(
                    _mm256_madd_epi16(first, b[0][half]),
                    _mm256_madd_epi16(second, b[1][half]),
                );
                *elements = cast(_mm256_add_epi32(cast(*elements), dot));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_chosen_kernel_equals_the_plain_one() {
        let mut random = rand_pcg::Pcg32::seed_from_u64(1);
        for _ in 0..200 {
            let [a, b] = [(); 2].map(|()| Block { rows: random.random(), signed: random.random() });
            let mut fast: Vec<u32> = (0..32 * EDGE).map(|_| random.random()).collect();
            let mut plain = fast.clone();
            multiply(&mut fast, 32, &a, &b);
            multiply_plain(&mut plain, 32, &a, &b);
            assert_eq!(fast, plain);
        }
    }
}
