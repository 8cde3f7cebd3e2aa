//! The adders and the output stage, as the target file describes them.

use mulshift_hardware::{Accumulator, Requantize, Rounding, Systolic, Target};

/// The arithmetic of one target, with the output stage's register.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    accumulator: Accumulator,
    rounding: Rounding,
    multiplier_bits: u8,
    signed_multiplier: bool,
    stage: Requantize,
    /// The stage's multiplier as the hardware reads it.
    multiplier: i64,
}

impl Arithmetic {
    pub fn new(target: &Target, array: &Systolic) -> Self {
        Self {
            accumulator: array.accumulator,
            rounding: target.rounding,
            multiplier_bits: target.multiplier_bits,
            signed_multiplier: array.signed_multiplier,
            stage: Requantize::default(),
            multiplier: 0,
        }
    }

    /// Executes `sparam`.
    pub fn configure(&mut self, operand: u32) {
        self.stage = Requantize::from_sparam(operand);
        let unread = 32 - self.multiplier_bits;
        let field = operand << unread;
        self.multiplier = match self.signed_multiplier {
            true => i64::from(field.cast_signed() >> unread),
            false => i64::from(field >> unread),
        };
    }

    /// Adds the sum of one column of the array, which cannot overflow, to an accumulator.
    #[inline]
    pub fn accumulate(&self, total: i32, sum: i32) -> i32 {
        match self.accumulator {
            Accumulator::Wrap => total.wrapping_add(sum),
            Accumulator::Saturate => total.saturating_add(sum),
        }
    }

    /// The first half of the output stage.
    #[inline]
    pub fn multiply(&self, total: i32) -> i64 {
        i64::from(total) * self.multiplier
    }

    /// The second half: rounding and clamping.
    #[inline]
    pub fn narrow(&self, product: i64) -> u8 {
        self.stage.narrow(product, self.rounding).cast_unsigned()
    }
}
