//! What an executed instruction asks of the pipeline: all that the timing model learns of it.

/// The registers and the unit that one floating-point, vector or matrix instruction used.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub unit: Unit,
    /// One bit for each vector register read.
    pub reads: u32,
    /// One bit for each vector register written.
    pub writes: u32,
    /// One bit for each floating-point register read.
    pub float_reads: u32,
    /// The floating-point register written.
    pub float_write: Option<u8>,
    /// Registers in the widest operand.
    pub micro_ops: u32,
}

impl Usage {
    pub const NONE: Self = Self {
        unit: Unit::Issue,
        reads: 0,
        writes: 0,
        float_reads: 0,
        float_write: None,
        micro_ops: 0,
    };
}

/// Where an instruction does its work.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub enum Unit {
    /// The scalar pipeline's issue stage, which also runs `vset*` and `mset*`.
    Issue,
    Float,
    FloatDivider,
    FloatAccess(Traffic),
    Alu,
    Multiplier,
    Divider,
    Access(Traffic),
    TileAccess(Traffic),
    /// `vtmv`.
    TileMove {
        bytes: u32,
    },
    TileZero {
        rows: u32,
    },
    TileMultiply {
        tile: u8,
        rows: u32,
        macs: u32,
    },
}

/// Bytes in a row of the data bus.
pub const BUS_BYTES: u32 = 16;

/// One instruction's memory accesses.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub store: bool,
    /// An address in the memory that served them.
    pub address: u32,
    /// Distinct rows of the bus.
    pub rows: u32,
}

impl Traffic {
    /// An access to `len` consecutive bytes.
    #[inline]
    pub fn contiguous(store: bool, address: u32, len: usize) -> Self {
        let rows =
            if len == 0 { 0 } else { (address % BUS_BYTES + len as u32).div_ceil(BUS_BYTES) };
        Self { store, address, rows }
    }
}
