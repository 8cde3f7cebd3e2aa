//! The 7-bit estimates `vfrec7.v` and `vfrsqrt7.v`.
//!
//! The specification lists both as tables. Each entry is the function's value at the middle of its
//! interval, rounded to seven bits, so they are computed here.

use super::ieee::{Environment, INFINITY, SIGN, flag, is_nan};

const FRACTION: u32 = 0x007F_FFFF;

/// The biased exponent, below 1 for a subnormal, and the fraction after the leading one.
fn normalize(bits: u32) -> (i32, u32) {
    let magnitude = bits & !SIGN;
    match magnitude >> 23 {
        0 => {
            let shift = magnitude.leading_zeros() - 8;
            (1 - shift as i32, (magnitude << shift) & FRACTION)
        }
        exponent => (exponent as i32, magnitude & FRACTION),
    }
}

/// The fraction field that holds a value between 1 and 2 to seven bits.
fn fraction_of(value: f64) -> u32 {
    (((value - 1.0) * 128.0).round() as u32) << 16
}

impl Environment {
    pub fn reciprocal_estimate(&mut self, a: u32) -> u32 {
        let sign = a & SIGN;
        if let Some(result) = self.estimate_special(a) {
            return result;
        }
        let (exponent, fraction) = normalize(a);
        let fraction = fraction_of(2.0 / (1.0 + (f64::from(fraction >> 16) + 0.5) / 128.0));
        sign | match 253 - exponent {
            255.. => {
                self.flags |= flag::OVERFLOW | flag::INEXACT;
                INFINITY - u32::from(self.mode.truncates(sign != 0))
            }
            exponent @ 1.. => (exponent as u32) << 23 | fraction,
            exponent => (1 << 23 | fraction) >> (1 - exponent),
        }
    }

    pub fn reciprocal_root_estimate(&mut self, a: u32) -> u32 {
        if a > SIGN {
            return self.not_a_number(&[a]);
        }
        if let Some(result) = self.estimate_special(a) {
            return result;
        }
        let (exponent, fraction) = normalize(a);
        let middle = (1.0 + (f64::from(fraction >> 17) + 0.5) / 64.0)
            * if exponent & 1 == 0 { 2.0 } else { 1.0 };
        (((380 - exponent) / 2) as u32) << 23 | fraction_of(2.0 / middle.sqrt())
    }

    /// What both estimates make of zeros, infinities and NaNs.
    fn estimate_special(&mut self, a: u32) -> Option<u32> {
        match a & !SIGN {
            0 => {
                self.flags |= flag::DIVIDE_BY_ZERO;
                Some(a | INFINITY)
            }
            INFINITY => Some(a & SIGN),
            _ => is_nan(a).then(|| self.not_a_number(&[a])),
        }
    }
}
