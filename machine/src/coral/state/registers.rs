//! The vector register file.

/// Bytes in the largest register group, at the largest VLEN that a target may have.
pub const MAX_GROUP_BYTES: usize = 1024;
/// Where four groups of working space start, after the registers.
pub const SCRATCH: usize = 4 * MAX_GROUP_BYTES;
/// Where a scalar operand is repeated to look like a vector.
pub const SPLAT: usize = SCRATCH + 4 * MAX_GROUP_BYTES;

/// A power of two above every offset. Reducing offsets by it spares hot loops their bounds checks.
const SPAN: usize = 16 * MAX_GROUP_BYTES;
/// The most bytes that a kernel reads or writes at once.
pub const WINDOW: usize = 32;

/// The 32 registers end to end, so that a group is a run of bytes; then working space.
#[repr(align(64))]
pub struct Registers(pub [u8; SPAN + WINDOW]);

/// An element, widened both ways, so that arithmetic on it cannot overflow unnoticed.
#[derive(Clone, Copy)]
pub struct Element {
    pub u: i64,
    pub s: i64,
}

impl Element {
    /// The low `size` bytes of `bits`.
    #[inline(always)]
    pub fn new(bits: u32, size: usize) -> Self {
        let spare = 32 - 8 * size as u32;
        Self { u: i64::from(bits << spare >> spare), s: i64::from((bits << spare) as i32 >> spare) }
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.u as u32
    }
}

/// The registers that hold one operand.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// The first byte in [`Registers`].
    pub offset: usize,
    /// Bytes in an element; 0 for a mask.
    pub size: usize,
    /// One bit for each register.
    pub registers: u32,
    /// How many registers there are.
    pub count: usize,
    /// Whether the elements fill only part of a register.
    pub fractional: bool,
}

impl Group {
    /// The first byte of element `index`.
    #[inline]
    pub fn at(&self, index: usize) -> usize {
        self.offset + index * self.size
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.registers & other.registers != 0
    }

    /// Whether this destination may share registers with `source` in the way that it does. The
    /// allowed overlaps are those in which working upwards reads each element before replacing it.
    #[inline]
    pub fn may_overlap(&self, source: &Self) -> bool {
        let same_end = self.registers.leading_zeros() == source.registers.leading_zeros();
        !self.overlaps(source)
            || self.size == source.size
            || if self.size < source.size {
                self.offset == source.offset
            } else {
                same_end && !source.fractional
            }
    }
}

impl Registers {
    /// The bytes from `offset` on.
    #[inline(always)]
    pub fn window(&self, offset: usize) -> &[u8; WINDOW] {
        self.0[offset % SPAN..].first_chunk().expect("a window follows the span")
    }

    #[inline(always)]
    pub fn window_mut(&mut self, offset: usize) -> &mut [u8] {
        &mut self.0[offset % SPAN..][..WINDOW]
    }

    /// The four bytes at `offset`.
    #[inline]
    pub fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.window(offset).as_chunks().0[0])
    }

    #[inline]
    pub fn get(&self, group: &Group, index: usize) -> Element {
        Element::new(self.word(group.at(index)), group.size)
    }

    #[inline]
    pub fn set(&mut self, group: &Group, index: usize, bits: u32) {
        copy_element(self.window_mut(group.at(index)), &bits.to_le_bytes(), group.size);
    }

    /// Copies one element of `size` bytes.
    #[inline]
    pub fn copy(&mut self, to: usize, from: usize, size: usize) {
        let bytes = self.word(from).to_le_bytes();
        copy_element(self.window_mut(to), &bytes, size);
    }

    /// Bit `index` of the mask register at `offset`.
    #[inline]
    pub fn bit(&self, offset: usize, index: usize) -> bool {
        (self.0[offset + index / 8] >> (index % 8)) & 1 == 1
    }

    #[inline]
    pub fn set_bit(&mut self, offset: usize, index: usize, bit: bool) {
        let byte = &mut self.0[offset + index / 8];
        *byte = *byte & !(1 << (index % 8)) | u8::from(bit) << (index % 8);
    }
}

/// Copies 1, 2 or 4 bytes without a call to `memcpy`.
#[inline(always)]
pub fn copy_element(to: &mut [u8], from: &[u8], size: usize) {
    match size {
        1 => to[0] = from[0],
        2 => to[..2].copy_from_slice(&from[..2]),
        _ => to[..4].copy_from_slice(&from[..4]),
    }
}
