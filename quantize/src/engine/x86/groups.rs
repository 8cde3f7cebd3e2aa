//! Which groups of its inputs a tile goes through.
#![allow(unsafe_code)]

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use super::bits::{self, Ones};
use super::simd::Simd;
use super::{GROUP, room};

/// One way through a layer, which suits some tiles.
pub trait Groups {
    /// Whether this way suits a tile, whose `ROWS` rows lie end to end in `inputs`.
    fn admit<S: Simd, const ROWS: usize>(&mut self, simd: S, tile: usize, inputs: &[i8]) -> bool;

    /// The groups that an admitted tile needs. Kernels rely on each being one of the layer's.
    fn of(&self, tile: usize) -> impl Iterator<Item = usize>;
}

/// The groups that are not zero, for tiles with no negative input and enough zeros to pay for it.
pub struct NonZero<'a> {
    groups: usize,
    /// A bit for each group, in whole words for each tile.
    bits: &'a mut [u64],
}

impl<'a> NonZero<'a> {
    pub fn new(groups: usize, tiles: usize, bits: &'a mut Vec<u64>) -> Self {
        Self { groups, bits: room(bits, tiles * groups.div_ceil(64)) }
    }
}

impl Groups for NonZero<'_> {
    #[inline(always)]
    fn admit<S: Simd, const ROWS: usize>(&mut self, simd: S, tile: usize, inputs: &[i8]) -> bool {
        let (groups, words, stride) = (self.groups, self.groups.div_ceil(64), inputs.len() / ROWS);
        assert!(groups * GROUP <= stride);
        let mut all = simd.splat(0);
        let count = bits::fill(
            &mut self.bits[tile * words..][..words],
            groups,
            S::LANES,
            #[inline(always)]
            |group| {
                let mut any = simd.splat(0);
                for row in 0..ROWS {
                    // SAFETY: `fill` keeps the vector among the row's groups. No prefetch faults.
                    unsafe {
                        let from = inputs.as_ptr().add(row * stride + group * GROUP);
                        any = simd.or(any, from.cast::<S::Vector>().read_unaligned());
                        _mm_prefetch::<_MM_HINT_T0>(from.wrapping_add(inputs.len()));
                    }
                }
                all = simd.or(all, any);
                simd.non_zero_lanes(any)
            },
        );
        count <= groups - groups / 8 && !simd.has_negative_byte(all)
    }

    #[inline(always)]
    fn of(&self, tile: usize) -> impl Iterator<Item = usize> {
        let words = self.groups.div_ceil(64);
        Ones::new(&self.bits[tile * words..][..words])
    }
}

/// Every group.
pub struct Every {
    pub groups: usize,
    /// Whether to refuse a tile with a negative input.
    pub is_checked: bool,
}

impl Groups for Every {
    #[inline(always)]
    fn admit<S: Simd, const ROWS: usize>(&mut self, simd: S, _: usize, inputs: &[i8]) -> bool {
        !(self.is_checked && has_negative(simd, inputs))
    }

    #[inline(always)]
    fn of(&self, _: usize) -> impl Iterator<Item = usize> {
        0..self.groups
    }
}

#[inline(always)]
fn has_negative<S: Simd>(simd: S, inputs: &[i8]) -> bool {
    let Some(last) = inputs.len().checked_sub(S::BYTES) else {
        return inputs.iter().any(|&input| input < 0);
    };
    let mut any = simd.or(simd.load(inputs), simd.load(&inputs[last..]));
    for &vector in bytemuck::pod_align_to(inputs).1 {
        any = simd.or(any, vector);
    }
    simd.has_negative_byte(any)
}
