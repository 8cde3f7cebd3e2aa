//! The sums that leave the bottom of the array, in the host's SIMD instructions.

#![allow(unsafe_code)]

/// Columns that are multiplied together, so that their sums stay in vector registers.
pub const LANES: usize = 32;

/// The weights of two neighbouring rows, column by column.
pub type RowPair = [[i16; 2]; LANES];

/// The sum of each column's products with one sample's int8 `inputs`.
#[inline]
pub fn column_sums(inputs: &[u8], weights: &[RowPair]) -> [i32; LANES] {
    let (inputs, _) = inputs.as_chunks();
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2(inputs, weights) };
    }
    plain(inputs, weights)
}

fn plain(inputs: &[[u8; 2]], weights: &[RowPair]) -> [i32; LANES] {
    let mut sums = [0; LANES];
    for (pair, rows) in inputs.iter().zip(weights) {
        let [upper, lower] = pair.map(|input| i32::from(input.cast_signed()));
        for (sum, weights) in sums.iter_mut().zip(rows) {
            *sum += upper * i32::from(weights[0]) + lower * i32::from(weights[1]);
        }
    }
    sums
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2(inputs: &[[u8; 2]], weights: &[RowPair]) -> [i32; LANES] {
    use std::arch::x86_64::*;

    let mut sums = [_mm256_setzero_si256(); LANES / 8];
    for (pair, rows) in inputs.iter().zip(weights) {
        let pair = _mm256_cvtepi8_epi16(_mm_set1_epi16(i16::from_le_bytes(*pair)));
        for (sum, weights) in sums.iter_mut().zip(rows.as_chunks::<8>().0) {
            *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pair, bytemuck::cast(*weights)));
        }
    }
    bytemuck::cast(sums)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_chosen_kernel_equals_the_plain_one() {
        let mut random = rand_pcg::Pcg32::seed_from_u64(1);
        for pairs in (2..=128).step_by(2) {
            let mut inputs: Vec<[u8; 2]> = (0..pairs).map(|_| random.random()).collect();
            let mut row_pair = |_| [(); LANES].map(|()| random.random::<[i8; 2]>().map(i16::from));
            let mut weights: Vec<RowPair> = (0..pairs).map(&mut row_pair).collect();
            (inputs[0], weights[0][0]) = ([0x80; 2], [-128; 2]);
            assert_eq!(column_sums(inputs.as_flattened(), &weights), plain(&inputs, &weights));
        }
    }
}
