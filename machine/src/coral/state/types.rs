//! The configuration CSRs `vtype` and `mtype`.

/// Bytes in the widest element.
pub const ELEN_BYTES: usize = 4;

/// The value of `vtype`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vtype(pub u32);

impl Vtype {
    pub const ILLEGAL: Self = Self(1 << 31);
    pub const VLMUL: u32 = 7;
    pub const VTA: u32 = 1 << 6;
    pub const VMA: u32 = 1 << 7;
    pub const ALTFMT: u32 = 1 << 8;

    #[inline]
    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// SEW in bytes.
    #[inline]
    pub fn size(self) -> usize {
        1 << self.vsew()
    }

    #[inline]
    pub fn vsew(self) -> i32 {
        (self.0 >> 3 & 7) as i32
    }

    /// log₂ LMUL.
    #[inline]
    pub fn vlmul(self) -> i32 {
        (self.0 << 29) as i32 >> 29
    }

    /// Whether a machine with ELEN 32 has this type, leaving `altfmt` aside.
    #[inline]
    pub fn is_supported(self) -> bool {
        self.0 < 2 * Self::ALTFMT && self.size() <= ELEN_BYTES && self.vsew() - self.vlmul() <= 2
    }

    /// KMAX: the most terms in one multiply's dot products.
    #[inline]
    pub fn kmax(self) -> usize {
        ELEN_BYTES >> self.vsew()
    }
}

/// The fields of `mtype`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mtype {
    /// 0 while the matrix engine is unconfigured.
    pub mtwiden: u32,
    pub tk: usize,
    pub tm: usize,
}

impl Mtype {
    /// Drops the reserved bits.
    pub fn from_bits(bits: u32) -> Self {
        Self { mtwiden: bits & 3, tk: (bits >> 5 & 7) as usize, tm: (bits >> 10 & 0x3fff) as usize }
    }

    pub fn bits(self) -> u32 {
        self.mtwiden | (self.tk as u32) << 5 | (self.tm as u32) << 10
    }

    /// TWIDEN, or 0 while unconfigured.
    #[inline]
    pub fn twiden(self) -> usize {
        1 << self.mtwiden >> 1
    }
}
