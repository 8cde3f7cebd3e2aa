//! The dot product of Zvt's FP8, FP16 and BF16 multiplies: terms aligned to the largest and
//! summed in fixed point, then two roundings to odd.

use super::ieee::{
    CANONICAL_NAN, INFINITY, SIGN, flag, is_signalling, power_of_two, sum_to_odd, value,
};

/// A floating-point format of 8 or 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    E4M3,
    E5M2,
    Fp16,
    Bf16,
}

/// An unpacked operand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Factor {
    /// Also tells infinities and NaNs.
    value: f32,
    /// The weight of the leading significand bit. Subnormals are not normalised.
    exponent: i32,
    signalling: bool,
}

impl Format {
    pub fn unpack(self, bits: u32) -> Factor {
        let (exponent_bits, fraction_bits) = match self {
            Self::E4M3 => (4, 3),
            Self::E5M2 => (5, 2),
            Self::Fp16 => (5, 10),
            Self::Bf16 => (8, 7),
        };
        let (top, one) = ((1 << exponent_bits) - 1, 1 << fraction_bits);
        let (field, fraction) = ((bits >> fraction_bits) & top, bits & (one - 1));
        let exponent = field.max(1) as i32 - (top / 2) as i32;
        let special = field == top && (self != Self::E4M3 || fraction == one - 1);
        let magnitude = match (special, fraction) {
            (true, 0) => f64::INFINITY,
            (true, _) => f64::NAN,
            _ => {
                f64::from(fraction + if field == 0 { 0 } else { one })
                    * power_of_two(exponent - fraction_bits)
            }
        };
        let negative = (bits >> (exponent_bits + fraction_bits)) & 1 == 1;
        Factor {
            value: if negative { -magnitude } else { magnitude } as f32,
            exponent,
            signalling: matches!(self, Self::Fp16 | Self::Bf16)
                && magnitude.is_nan()
                && fraction < one / 2,
        }
    }
}

/// Accumulates dot products, collecting the invalid and overflow flags.
pub struct DotProduct {
    /// Round the exact sum of the terms, which are at most two, instead of aligning them.
    pub exact_sum: bool,
    /// The magnitude that an overflowing accumulation gives.
    pub overflow: u32,
    pub flags: u32,
}

impl DotProduct {
    /// `c + a·b` over `K` terms, where `K` is KMAX and unused terms are zero.
    #[inline]
    pub fn accumulate<const K: usize>(&mut self, c: u32, a: &[Factor; K], b: &[Factor; K]) -> u32 {
        let dot = self.dot(a, b);
        let sum = sum_to_odd(value(c), value(dot));
        if sum.is_nan() {
            if is_signalling(c) || (value(c).is_infinite() && value(dot).is_infinite()) {
                self.flags |= flag::INVALID;
            }
            return CANONICAL_NAN;
        }
        self.round_to_odd(sum, self.overflow)
    }

    #[inline]
    fn dot<const K: usize>(&mut self, a: &[Factor; K], b: &[Factor; K]) -> u32 {
        let terms: [f64; K] =
            std::array::from_fn(|k| f64::from(a[k].value) * f64::from(b[k].value));
        let rough: f64 = terms.iter().sum();
        if rough.is_nan() {
            return self.not_a_number(a, b, &terms);
        }
        if self.exact_sum || rough.is_infinite() {
            return self
                .round_to_odd(terms.into_iter().reduce(sum_to_odd).unwrap_or_default(), INFINITY);
        }
        let Some(largest) =
            (0..K).filter(|&k| terms[k] != 0.0).map(|k| a[k].exponent + b[k].exponent).max()
        else {
            return 0;
        };
        let unit = largest - 23 - K.ilog2() as i32;
        let aligned = terms.map(|term| {
            let scaled = term.abs() * power_of_two(-unit);
            let jammed = scaled as i32 | i32::from(f64::from(scaled as i32) != scaled);
            if term < 0.0 { -jammed } else { jammed }
        });
        self.round_to_odd(f64::from(aligned.iter().sum::<i32>()) * power_of_two(unit), INFINITY)
    }

    #[cold]
    fn not_a_number(&mut self, a: &[Factor], b: &[Factor], terms: &[f64]) -> u32 {
        let invalid_term = a.iter().zip(b).zip(terms).any(|((a, b), term)| {
            a.signalling
                || b.signalling
                || (term.is_nan() && !a.value.is_nan() && !b.value.is_nan())
        });
        if invalid_term || (terms.contains(&f64::INFINITY) && terms.contains(&f64::NEG_INFINITY)) {
            self.flags |= flag::INVALID;
        }
        CANONICAL_NAN
    }

    /// Zero is always positive, and nothing else rounds to zero.
    #[inline]
    fn round_to_odd(&mut self, exact: f64, overflow: u32) -> u32 {
        let (magnitude, sign) = (exact.abs(), if exact < 0.0 { SIGN } else { 0 });
        if magnitude >= power_of_two(128) && magnitude.is_finite() {
            self.flags |= flag::OVERFLOW;
            return sign | overflow;
        }
        let nearest = (magnitude as f32).to_bits();
        sign | (nearest - u32::from(value(nearest) > magnitude))
            | u32::from(value(nearest) != magnitude)
    }
}
