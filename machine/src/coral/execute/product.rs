//! The loops of a tile multiply: C\[m\]\[n\] += Σ A\[k\]\[m\] · B\[k\]\[n\].

use super::simd::{self, Block, EDGE};
use crate::coral::state::{Element, Group, State};

/// The checked operands of a multiply. Side 0 is A and side 1 is B.
pub struct Operands {
    pub tile: usize,
    /// The first row of each side.
    pub factors: [Group; 2],
    /// Bytes from one row of either to the next.
    pub row_step: usize,
    /// tm and tn.
    pub lengths: [usize; 2],
    pub tk: usize,
}

impl Operands {
    /// Replaces each element of C with `update(c, a, b)`, where `a` and `b` are its `K` terms'
    /// factors as `read(side, element)` gives them, and zero from tk on.
    #[inline(never)]
    pub fn accumulate<T: Copy + Default, const K: usize>(
        &self,
        state: &mut State,
        read: impl Fn(usize, Element) -> T,
        mut update: impl FnMut(u32, &[T; K], &[T; K]) -> u32,
    ) {
        let (file, edge) = (&state.v, state.tiles.edge());
        let terms = |side: usize, i: usize| -> [T; K] {
            let first = self.factors[side];
            let row = |k: usize| Group { offset: first.offset + k * self.row_step, ..first };
            std::array::from_fn(|k| {
                if k < self.tk { read(side, file.get(&row(k), i)) } else { T::default() }
            })
        };
        let [tm, tn] = self.lengths;
        let columns: Vec<_> = (0..tn).map(|n| terms(1, n)).collect();
        for (m, row) in state.tiles.words(self.tile).chunks_mut(edge).take(tm).enumerate() {
            let a = terms(0, m);
            row.iter_mut().zip(&columns).for_each(|(c, b)| *c = update(*c, &a, b));
        }
    }

    /// The wrapping 8-bit multiply, for tiles that hold whole blocks.
    #[inline(never)]
    pub fn multiply_bytes(&self, state: &mut State, signed: [bool; 2]) {
        /// From byte `EDGE - n` on, a mask for the first `n` bytes of a row.
        const KEEP: [[u8; EDGE]; 2] = [[!0; EDGE], [0; EDGE]];
        let (file, edge) = (&state.v, state.tiles.edge());
        let block = |side: usize, first: usize| {
            let start = self.factors[side].offset + first;
            let keep =
                &KEEP.as_flattened()[EDGE.saturating_sub(self.lengths[side] - first)..][..EDGE];
            let mut rows = [[0; EDGE]; 4];
            for k in (0..4).filter(|&k| k < self.tk) {
                let bytes = file.window(start + k * self.row_step);
                rows[k] = std::array::from_fn(|i| bytes[i] & keep[i]);
            }
            Block { rows, signed: signed[side] }
        };
        let c = state.tiles.words(self.tile);
        let starts = |side: usize| (0..self.lengths[side].div_ceil(EDGE)).map(|i| i * EDGE);
        for m in starts(0) {
            for n in starts(1) {
                simd::multiply(&mut c[m * edge + n..], edge, &block(0, m), &block(1, n));
            }
        }
    }
}
