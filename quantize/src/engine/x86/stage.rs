//! A layer's requantization in the x86 kernels.

use mulshift_hardware::{Requantize, Rounding};

use super::simd::{Simd, unrolled};

/// Vectors clamp, multiply to 64 bits, add, shift, and narrow with saturation.
#[derive(Clone, Copy)]
pub struct Stage {
    /// Accumulators outside these bounds give the same output as the bounds. Inside them, the
    /// shifted product fits 32 bits, so a logical shift will do. A ReLU makes the lower one 0.
    pub bounds: (i32, i32),
    pub mul: i64,
    pub shift: i64,
    pub addend: i64,
    /// For rules that need more: what a negative product adds, and 1 if an odd quotient adds 1.
    pub adjustment: Option<(i64, i64)>,
    /// A short cut for `half-up` with a factor below 1/4. The high word of an accumulator times this
    /// is the output in halves, rounded down, and the output is `(halves + 1) >> 1`.
    to_halves: Option<i32>,
    /// The least output.
    least: i8,
}

impl Stage {
    pub fn new(Requantize { mul, shift, relu }: Requantize, rounding: Rounding) -> Self {
        let (mul, one) = (i64::from(mul), 1_i64 << shift);
        let bound = i32::try_from(128 * one / mul.max(1) + 1).ok();
        let least = if relu { 0 } else { bound.map_or(i32::MIN, |bound| -bound) };
        let (addend, adjustment) = match rounding {
            _ if shift == 0 => (0, None),
            Rounding::HalfUp => (one / 2, None),
            Rounding::Floor => (0, None),
            Rounding::TowardZero => (0, Some((one - 1, 0))),
            Rounding::HalfAway => (one / 2, Some((-1, 0))),
            Rounding::HalfEven => (one / 2 - 1, Some((0, 1))),
        };
        let bounds = (least, bound.unwrap_or(i32::MAX));
        let to_halves =
            i32::try_from(mul << (33 - shift)).ok().filter(|_| rounding == Rounding::HalfUp);
        let least = if relu { 0 } else { i8::MIN };
        Self { bounds, mul, shift: shift.into(), addend, adjustment, to_halves, least }
    }

    /// Requantizes `sums` into rows that lie `stride` apart.
    #[inline(always)]
    pub fn finish<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        sums: [[S::Vector; VECTORS]; ROWS],
        outputs: &mut [i8],
        stride: usize,
    ) {
        let mut halves = sums;
        match self.to_halves {
            Some(factor) => unrolled::<ROWS>(
                #[inline(always)]
                |row| {
                    for sum in &mut halves[row] {
                        *sum = simd.high_words(*sum, factor);
                    }
                },
            ),
            None => {
                // Only this copy has to be in memory.
                let mut copy = sums;
                self.halves_by_any_rule(simd, copy.as_flattened_mut());
                halves = copy;
            }
        }
        // Four vectors narrow to one, so several short rows go together.
        let (together, width) = (4 / VECTORS, VECTORS * S::LANES);
        unrolled::<ROWS>(
            #[inline(always)]
            |row| {
                let (rows, place) = (&halves[row - row % together..], row % together);
                let mut four = [simd.splat(0); 4];
                four.iter_mut().zip(rows.as_flattened()).for_each(|(to, &from)| *to = from);
                let bytes = [simd.narrow(four, self.least)];
                let bytes = &bytemuck::cast_slice(&bytes)[place * width..][..width];
                outputs[row * stride..][..width].copy_from_slice(bytes);
            },
        );
    }

    #[inline(never)]
    fn halves_by_any_rule<S: Simd>(self, simd: S, sums: &mut [S::Vector]) {
        simd.enabled(
            #[inline(always)]
            || {
                for sum in sums {
                    let output = simd.scale(*sum, &self);
                    *sum = simd.add(output, output);
                }
            },
        );
    }
}
