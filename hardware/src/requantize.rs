//! The output stage: from an int32 accumulator to an int8 value.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How `acc·mul / 2^shift` becomes an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rounding {
    /// To the nearest, ties towards +∞.
    #[default]
    HalfUp,
    /// Towards −∞: a plain arithmetic shift.
    Floor,
    /// Towards zero, like C's division.
    TowardZero,
    /// To the nearest, ties away from zero.
    HalfAway,
    /// To the nearest, ties to the even neighbour.
    HalfEven,
}

impl Rounding {
    /// Every rule.
    pub const ALL: [Self; 5] =
        [Self::HalfUp, Self::Floor, Self::TowardZero, Self::HalfAway, Self::HalfEven];

    /// `value / 2^shift` under this rule. Every rule is an addend followed by an arithmetic shift.
    #[inline]
    pub fn shift_right(self, value: i64, shift: u8) -> i64 {
        if shift == 0 {
            return value;
        }
        let half = 1 << (shift - 1);
        let negative = i64::from(value < 0);
        let addend = match self {
            Self::HalfUp => half,
            Self::Floor => 0,
            Self::TowardZero => negative * (2 * half - 1),
            Self::HalfAway => half - negative,
            Self::HalfEven => half - 1 + ((value >> shift) & 1),
        };
        (value + addend) >> shift
    }
}

impl fmt::Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::HalfUp => "half-up",
            Self::Floor => "floor",
            Self::TowardZero => "toward-zero",
            Self::HalfAway => "half-away",
            Self::HalfEven => "half-even",
        })
    }
}

/// One layer's output stage: `clamp(round(acc·mul / 2^shift), relu ? 0 : −128, 127)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Requantize {
    /// The multiplier.
    pub mul: u16,
    /// The right shift, at most [`Self::MAX_SHIFT`].
    pub shift: u8,
    /// Whether negative results become zero.
    pub relu: bool,
}

impl Requantize {
    /// The largest shift that the five-bit field holds.
    pub const MAX_SHIFT: u8 = 31;

    /// The output for one accumulator.
    #[inline]
    pub fn apply(self, acc: i32, rounding: Rounding) -> i8 {
        self.narrow(i64::from(acc) * i64::from(self.mul), rounding)
    }

    /// Rounds and clamps the product of an accumulator and the multiplier.
    #[inline]
    pub fn narrow(self, product: i64, rounding: Rounding) -> i8 {
        let lowest = if self.relu { 0 } else { -128 };
        rounding.shift_right(product, self.shift).clamp(lowest, 127) as i8
    }

    /// The operand of `sparam`: ReLU in bit 21, the shift in 20:16 and the multiplier in 15:0.
    pub fn to_sparam(self) -> u32 {
        u32::from(self.relu) << 21 | u32::from(self.shift) << 16 | u32::from(self.mul)
    }

    /// The inverse of [`Self::to_sparam`]. Higher bits are ignored.
    pub fn from_sparam(word: u32) -> Self {
        Self { mul: word as u16, shift: (word >> 16) as u8 & 31, relu: word >> 21 & 1 == 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Products stay below 2^48, so f64 holds the quotient exactly.
    fn exact(rounding: Rounding, value: i64, shift: u8) -> i64 {
        let quotient = value as f64 / (1u64 << shift) as f64;
        (match rounding {
            Rounding::HalfUp => (quotient + 0.5).floor(),
            Rounding::Floor => quotient.floor(),
            Rounding::TowardZero => quotient.trunc(),
            Rounding::HalfAway => quotient.round(),
            Rounding::HalfEven => quotient.round_ties_even(),
        }) as i64
    }

    #[test]
    fn every_rule_is_exact_on_and_beside_ties_of_both_signs() {
        for rounding in Rounding::ALL {
            for shift in 0..=Requantize::MAX_SHIFT {
                for halves in -9..=9 {
                    for nudge in -1..=1 {
                        let value = (halves << shift >> 1) + nudge;
                        let expected = exact(rounding, value, shift);
                        let actual = rounding.shift_right(value, shift);
                        assert_eq!(actual, expected, "{rounding}: {value} >> {shift}");
                    }
                }
            }
        }
    }

    #[test]
    fn an_output_is_the_product_rounded_once() {
        // ±101 × 3 / 8 is ±37.875.
        let stage = Requantize { mul: 3, shift: 3, relu: false };
        assert_eq!([101, -101].map(|acc| stage.apply(acc, Rounding::HalfUp)), [38, -38]);
        assert_eq!([101, -101].map(|acc| stage.apply(acc, Rounding::Floor)), [37, -38]);
    }

    #[test]
    fn rules_print_as_target_files_spell_them() {
        for rounding in Rounding::ALL {
            assert_eq!(toml::Value::from(rounding.to_string()).try_into(), Ok(rounding));
        }
    }

    #[test]
    fn outputs_saturate_and_relu_stops_at_zero() {
        let stage = |relu| Requantize { mul: u16::MAX, shift: 0, relu };
        assert_eq!(stage(false).apply(i32::MAX, Rounding::HalfUp), 127);
        assert_eq!(stage(false).apply(i32::MIN, Rounding::HalfUp), -128);
        assert_eq!(stage(true).apply(i32::MIN, Rounding::HalfUp), 0);
    }

    #[test]
    fn sparam_packs_the_three_fields() {
        let stage = Requantize { mul: 0x8001, shift: 17, relu: true };
        assert_eq!(stage.to_sparam(), 0x0031_8001);
        assert_eq!(Requantize::from_sparam(0xff31_8001), stage);
    }
}
