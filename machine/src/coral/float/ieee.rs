//! IEEE 754 single precision with RISC-V's rounding modes, flags and canonical NaN.
//!
//! Every operation finds its result in `f64`, exactly or rounded to odd, which keeps all that a
//! later rounding to 24 bits can depend on. [`Mode::round`] then rounds once.

/// The bits of `fflags`.
pub mod flag {
    pub const INEXACT: u32 = 1;
    pub const UNDERFLOW: u32 = 2;
    pub const OVERFLOW: u32 = 4;
    pub const DIVIDE_BY_ZERO: u32 = 8;
    pub const INVALID: u32 = 16;
}

pub const SIGN: u32 = 0x8000_0000;
pub const INFINITY: u32 = 0x7F80_0000;
pub const CANONICAL_NAN: u32 = 0x7FC0_0000;
/// The upper half of a register that holds a 16-bit value.
pub const BOX: u32 = 0xffff_0000;
const QUIET: u32 = 0x0040_0000;

/// A rounding mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    NearestEven,
    TowardZero,
    Down,
    Up,
    NearestAway,
}

impl Mode {
    /// The mode with this number in `frm`, unless the number is reserved.
    #[inline]
    pub fn from_bits(bits: u32) -> Option<Self> {
        [Self::NearestEven, Self::TowardZero, Self::Down, Self::Up, Self::NearestAway]
            .get(bits as usize)
            .copied()
    }

    /// Rounds a magnitude to a whole number.
    fn to_whole(self, magnitude: f64, negative: bool) -> f64 {
        match self {
            Self::NearestEven => magnitude.round_ties_even(),
            Self::NearestAway => magnitude.round(),
            _ if self.truncates(negative) => magnitude.floor(),
            _ => magnitude.ceil(),
        }
    }

    /// Rounds to `precision` significant bits within the exponent range of single precision.
    /// Returns the bits and the flags.
    #[inline(never)]
    fn round(self, exact: f64, precision: i32) -> (u32, u32) {
        if exact == 0.0 || exact.is_infinite() {
            return ((exact as f32).to_bits(), 0);
        }
        let (magnitude, negative) = (exact.abs(), exact < 0.0);
        let exponent = (magnitude.to_bits() >> 52) as i32 - 1023;
        let round_at = |exponent: i32| {
            let unit = exponent + 1 - precision;
            self.to_whole(magnitude * power_of_two(-unit), negative) * power_of_two(unit)
        };
        let (rounded, sign) = (round_at(exponent.max(-126)), if negative { SIGN } else { 0 });
        if rounded >= power_of_two(128) {
            let short = if self.truncates(negative) { 1 << (24 - precision) } else { 0 };
            return (sign | (INFINITY - short), flag::OVERFLOW | flag::INEXACT);
        }
        // RISC-V detects tininess after rounding, as if the exponent had no lower bound.
        let tiny = exponent < -126 && round_at(exponent) < power_of_two(-126);
        let flags = if tiny { flag::INEXACT | flag::UNDERFLOW } else { flag::INEXACT };
        (sign | (rounded as f32).to_bits(), if rounded == magnitude { 0 } else { flags })
    }

    /// Whether values of this sign always move toward zero, and so never overflow to infinity.
    pub fn truncates(self, negative: bool) -> bool {
        self == Self::TowardZero || self == if negative { Self::Up } else { Self::Down }
    }
}

/// The BF16 value in a floating-point register: NaN unless it is properly boxed.
pub fn unbox(bits: u32) -> u32 {
    if bits & BOX == BOX { bits & !BOX } else { CANONICAL_NAN >> 16 }
}

pub fn is_nan(bits: u32) -> bool {
    bits & !SIGN > INFINITY
}

pub fn is_signalling(bits: u32) -> bool {
    is_nan(bits) && bits & QUIET == 0
}

/// The exact value of a bit pattern.
#[inline]
pub fn value(bits: u32) -> f64 {
    f64::from(f32::from_bits(bits))
}

/// 2 to the given power, which must be in the normal range of `f64`.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `a + b`, with the last bit set if the sum is inexact.
#[inline]
pub fn sum_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let from_b = sum - a;
    let error = (a - (sum - from_b)) + (b - from_b);
    // An infinite sum has a NaN error, which is neither above nor below zero.
    let inexact = error.abs() > 0.0;
    let too_large = inexact && (error < 0.0) != (sum < 0.0);
    f64::from_bits((sum.to_bits() - u64::from(too_large)) | u64::from(inexact))
}

/// The one-hot result of `fclass.s`.
pub fn classify(bits: u32) -> u32 {
    let distance_from_zero = match bits & !SIGN {
        0 => 0,
        1..0x0080_0000 => 1,
        0x0080_0000..INFINITY => 2,
        INFINITY => 3,
        _ => return if is_signalling(bits) { 1 << 8 } else { 1 << 9 },
    };
    if bits & SIGN == 0 { 16 << distance_from_zero } else { 8 >> distance_from_zero }
}

/// The magnitude of `a` under the top bit of `sign`.
pub fn with_sign(a: u32, sign: u32) -> u32 {
    a & !SIGN | sign & SIGN
}

/// A rounding mode, and the flags that operations under it have raised. Values are bit patterns.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    pub mode: Mode,
    pub flags: u32,
}

impl Environment {
    pub fn new(mode: Mode) -> Self {
        Self { mode, flags: 0 }
    }

    #[inline]
    pub fn add(&mut self, a: u32, b: u32) -> u32 {
        let sum = self.sum(value(a), value(b));
        self.result(sum, [a, b])
    }

    #[inline]
    pub fn subtract(&mut self, a: u32, b: u32) -> u32 {
        self.add(a, b ^ SIGN)
    }

    #[inline]
    pub fn multiply(&mut self, a: u32, b: u32) -> u32 {
        self.result(value(a) * value(b), [a, b])
    }

    /// `a·b + c`, rounded once.
    #[inline(always)]
    pub fn multiply_add(&mut self, a: u32, b: u32, c: u32) -> u32 {
        let product = value(a) * value(b);
        let rough = product + value(c);
        // With one of its low 28 bits set, this sum is on no rounding boundary, and so on the same
        // side of each as the exact one.
        if rough.to_bits() << 36 != 0 && self.is_ordinary(rough as f32) {
            self.flags |= flag::INEXACT;
            return (rough as f32).to_bits();
        }
        if product.is_nan() {
            // Infinity times zero is invalid even if the addend is a quiet NaN.
            self.not_a_number(&[a, b]);
        }
        let sum = self.sum(product, value(c));
        self.result(sum, [a, b, c])
    }

    // A quotient or root of 24-bit values is never so near a rounding boundary that 53 bits
    // would put it on one, so these two need no rounding to odd.
    #[inline]
    pub fn divide(&mut self, a: u32, b: u32) -> u32 {
        let quotient = value(a) / value(b);
        if quotient.is_infinite() && value(a).is_finite() {
            self.flags |= flag::DIVIDE_BY_ZERO;
        }
        self.result(quotient, [a, b])
    }

    #[inline]
    pub fn square_root(&mut self, a: u32) -> u32 {
        self.result(value(a).sqrt(), [a])
    }

    #[inline]
    pub fn minimum(&mut self, a: u32, b: u32) -> u32 {
        self.select(a, b, f32::from_bits(a).total_cmp(&f32::from_bits(b)).is_le())
    }

    #[inline]
    pub fn maximum(&mut self, a: u32, b: u32) -> u32 {
        self.select(a, b, f32::from_bits(a).total_cmp(&f32::from_bits(b)).is_ge())
    }

    #[inline]
    pub fn equal(&mut self, a: u32, b: u32) -> bool {
        self.invalid_if(is_signalling(a) || is_signalling(b));
        value(a) == value(b)
    }

    #[inline]
    pub fn less(&mut self, a: u32, b: u32) -> bool {
        self.invalid_if(is_nan(a) || is_nan(b));
        value(a) < value(b)
    }

    #[inline]
    pub fn less_or_equal(&mut self, a: u32, b: u32) -> bool {
        self.invalid_if(is_nan(a) || is_nan(b));
        value(a) <= value(b)
    }

    /// Converts a signed or unsigned integer of at most 32 bits.
    #[inline]
    pub fn integer_to_float(&mut self, integer: impl Into<f64>) -> u32 {
        self.result(integer.into(), [])
    }

    /// Converts to an integer in `min..=max`, saturating. NaN gives `max`.
    pub fn float_to_integer(&mut self, a: u32, min: impl Into<f64>, max: impl Into<f64>) -> u32 {
        let (exact, min, max) = (value(a), min.into(), max.into());
        let whole = self.mode.to_whole(exact.abs(), exact < 0.0).copysign(exact);
        if !(min..=max).contains(&whole) {
            self.flags |= flag::INVALID;
            return if whole < min { min } else { max } as i64 as u32;
        }
        self.flags |= u32::from(whole != exact) * flag::INEXACT;
        whole as i64 as u32
    }

    pub fn float_to_bf16(&mut self, a: u32) -> u32 {
        (if is_nan(a) { self.not_a_number(&[a]) } else { self.round(value(a), 8) }) >> 16
    }

    pub fn bf16_to_float(&mut self, a: u32) -> u32 {
        if is_nan(a << 16) { self.not_a_number(&[a << 16]) } else { a << 16 }
    }

    pub fn invalid_if(&mut self, invalid: bool) {
        self.flags |= u32::from(invalid) * flag::INVALID;
    }

    /// The sum rounded to odd, with the sign that this mode gives an exact zero.
    #[inline]
    fn sum(&self, a: f64, b: f64) -> f64 {
        if self.mode == Mode::Down { -sum_to_odd(-a, -b) } else { sum_to_odd(a, b) }
    }

    fn select(&mut self, a: u32, b: u32, prefer_a: bool) -> u32 {
        self.invalid_if(is_signalling(a) || is_signalling(b));
        match (is_nan(a), is_nan(b)) {
            (true, true) => CANONICAL_NAN,
            (false, true) => a,
            (false, false) if prefer_a => a,
            _ => b,
        }
    }

    /// Whether the host's rounding, which gave `nearest`, is ours and can only have been inexact.
    #[inline(always)]
    fn is_ordinary(&self, nearest: f32) -> bool {
        self.mode == Mode::NearestEven
            && (0x0080_0001..INFINITY).contains(&(nearest.to_bits() & !SIGN))
    }

    /// Rounds an operation's result to single precision.
    #[inline(always)]
    fn result<const N: usize>(&mut self, exact: f64, operands: [u32; N]) -> u32 {
        let nearest = exact as f32;
        if self.is_ordinary(nearest) || exact == 0.0 {
            self.flags |= u32::from(f64::from(nearest) != exact) * flag::INEXACT;
            nearest.to_bits()
        } else if exact.is_nan() {
            self.not_a_number(&operands)
        } else {
            self.round(exact, 24)
        }
    }

    /// A NaN result is invalid unless it only passes on quiet NaNs.
    #[inline(always)]
    pub fn not_a_number(&mut self, operands: &[u32]) -> u32 {
        self.invalid_if(
            operands.iter().any(|&a| is_signalling(a)) || !operands.iter().any(|&a| is_nan(a)),
        );
        CANONICAL_NAN
    }

    #[inline(always)]
    fn round(&mut self, exact: f64, precision: i32) -> u32 {
        let (bits, flags) = self.mode.round(exact, precision);
        self.flags |= flags;
        bits
    }
}
