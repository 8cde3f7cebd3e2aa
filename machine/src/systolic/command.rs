//! Decoding a request into the work that it asks for.

use mulshift_hardware::isa::{Isa, Op, Row, Systolic as Operation};
use mulshift_hardware::{Systolic, Target};

use crate::coprocessor::{CoprocessorError, Request};

/// An instruction with its operands taken apart. Those that use no memory have an empty tile.
#[derive(Clone, Copy)]
pub struct Command {
    pub operation: Operation,
    pub mnemonic: &'static str,
    pub rs1: u32,
    pub stride: u32,
    /// Rows of the tile in memory: samples, or rows of weights.
    pub rows: usize,
    pub row_bytes: usize,
}

impl Command {
    pub fn row_address(&self, row: usize) -> u32 {
        self.rs1.wrapping_add(self.stride.wrapping_mul(row as u32))
    }

    /// The address of each row.
    pub fn addresses(&self) -> impl Iterator<Item = u32> {
        (0..self.rows).map(|row| self.row_address(row))
    }

    /// The bus words in the tile.
    pub fn words(&self) -> u64 {
        (self.rows * self.row_bytes / 4) as u64
    }

    /// The multiply-accumulates that it makes the array do.
    pub fn macs(&self, array: &Systolic) -> u64 {
        match self.operation {
            Operation::Matmul => (self.rows * array.rows * array.columns) as u64,
            _ => 0,
        }
    }
}

/// The coprocessor's part of a target's instruction table.
pub struct Decoder {
    array: Systolic,
    rows: Vec<(Operation, Row)>,
}

impl Decoder {
    pub fn new(target: &Target, array: Systolic) -> Self {
        let own = |row: &Row| match row.op {
            Op::Systolic(operation) => Some((operation, row.clone())),
            _ => None,
        };
        Self { array, rows: Isa::new(target).rows().iter().filter_map(own).collect() }
    }

    /// Refuses what the hardware would silently get wrong.
    pub fn decode(&self, request: Request) -> Result<Command, CoprocessorError> {
        let Request { word, rs1, rs2 } = request;
        let &(operation, _) = (self.rows.iter().find(|(_, row)| word & row.mask == row.bits))
            .ok_or(CoprocessorError::UnknownInstruction(word))?;
        let Systolic { rows, columns, batch, .. } = self.array;
        let (samples, sample_stride) = match (self.array.is_queued(), rs2 >> 24) {
            (true, count @ 1..) => (count as usize, rs2 & 0xff_ffff),
            _ => (batch, rs2),
        };
        let (mnemonic, stride, rows, row_bytes) = match operation {
            Operation::Sparam => ("sparam", 0, 0, 0),
            Operation::Lybuf => ("lybuf", 0, 1, 4 * columns),
            Operation::Lwbuf => ("lwbuf", rs2, rows, columns),
            Operation::Matmul => ("matmul", sample_stride, samples, rows),
            Operation::Sybuf => ("sybuf", sample_stride, samples, columns),
            Operation::Swait => ("swait", 0, 0, 0),
        };
        let refuse = |cause| Err(CoprocessorError::Operand(format!("{mnemonic}: {cause}")));
        if rows > 0 && rs1 % 4 != 0 {
            refuse(format!("the address {rs1:#010x} is not a multiple of 4"))
        } else if stride % 4 != 0 {
            refuse(format!("the stride {stride} is not a multiple of 4"))
        } else if matches!(operation, Operation::Matmul | Operation::Sybuf) && rows > batch {
            refuse(format!("the sample count is {rows}, but the accumulators hold {batch}"))
        } else {
            Ok(Command { operation, mnemonic, rs1, stride, rows, row_bytes })
        }
    }
}
