//! The instruction table: every instruction that a target has, stated once.
//!
//! A [`Row`] gives an instruction's fixed bits and its operands, and the mask follows from them.
//! Decoding, disassembly and [assembly](crate::asm) all read these rows.

mod compressed;
pub mod float;
mod names;
pub mod operand;
mod row;
mod scalar;
mod systolic;
pub mod vector;
pub mod zvt;

use std::collections::HashMap;

pub use compressed::is_compressed;
pub use float::Float;
pub use names::{FLOAT_REGISTERS, INTEGER_REGISTERS};
use operand::{Operand, Syntax};
pub use scalar::Scalar;
pub use systolic::Systolic;
pub use vector::Vector;
pub use zvt::Zvt;

use crate::Target;

/// A row of a target's table.
pub type Row = row::Row<Op>;

/// An operation, grouped by the unit that executes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The integer pipeline's.
    Scalar(Scalar),
    /// The systolic coprocessor's.
    Systolic(Systolic),
    /// The scalar floating-point unit's.
    Float(Float),
    /// The vector unit's.
    Vector(Vector),
    /// The matrix engine's.
    Zvt(Zvt),
}

impl Op {
    /// Whether stock GNU and LLVM assemblers lack the mnemonic.
    pub fn is_custom(self) -> bool {
        matches!(self, Self::Systolic(_) | Self::Zvt(_) | Self::Scalar(Scalar::Mpause))
    }
}

/// A decoded 32-bit instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The operation.
    pub op: Op,
    /// The word, for operands that have no field here: see [`Operand::extract`].
    pub word: u32,
    /// The integer register that it writes, or 0.
    pub rd: u8,
    /// The integer register that it reads through the rs1 field, or 0.
    pub rs1: u8,
    /// The integer register that it reads through the rs2 field, or 0.
    pub rs2: u8,
    /// Its first immediate, displacement, jump distance or CSR number, as written; or 0.
    pub imm: i32,
}

/// The instructions of one target.
#[derive(Clone, Debug)]
pub struct Isa {
    rows: Vec<Row>,
    by_mnemonic: HashMap<String, usize>,
}

impl Isa {
    /// The table for `target`, with its encodings.
    pub fn new(target: &Target) -> Self {
        fn widened<O>(rows: Vec<row::Row<O>>, unit: fn(O) -> Op) -> impl Iterator<Item = Row> {
            rows.into_iter().map(move |row| row.map(unit))
        }
        let mut rows: Vec<_> = widened(scalar::rows(target.core), Op::Scalar).collect();
        if let Some(array) = &target.systolic {
            rows.extend(widened(systolic::rows(array), Op::Systolic));
        }
        if let Some(engine) = &target.zvt {
            rows.extend(widened(zvt::rows(engine), Op::Zvt));
            rows.extend(widened(Float::rows(), Op::Float));
            rows.extend(widened(vector::rows(), Op::Vector));
        }
        let by_mnemonic = rows.iter().map(|row| row.mnemonic.to_string()).zip(0..).collect();
        Self { rows, by_mnemonic }
    }

    /// Every row.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The row with this mnemonic.
    pub fn named(&self, mnemonic: &str) -> Option<&Row> {
        self.by_mnemonic.get(mnemonic).map(|&index| &self.rows[index])
    }

    /// The row that `word` matches. This is a linear search: machines decode each word once.
    pub fn matching(&self, word: u32) -> Option<&Row> {
        self.rows.iter().find(|row| word & row.mask == row.bits)
    }

    /// Decodes a 32-bit word.
    pub fn decode(&self, word: u32) -> Option<Instruction> {
        use Syntax::{Base, Csr, Decimal, Hex, Integer, Offset, Target};
        let row = self.matching(word)?;
        let first = |wanted: &dyn Fn(&Operand) -> bool| {
            row.operands.iter().find(|o| wanted(o)).map_or(0, |operand| operand.extract(word))
        };
        let register = |field: Operand| {
            first(&|o| matches!(o.syntax, Integer | Base) && o.pieces == field.pieces) as u8
        };
        Some(Instruction {
            op: row.op,
            word,
            rd: register(operand::RD),
            rs1: register(operand::RS1),
            rs2: register(operand::RS2),
            imm: first(&|o| matches!(o.syntax, Decimal | Hex | Offset | Target | Csr)),
        })
    }

    /// The 32-bit word that a compressed instruction stands for, unless it is reserved.
    pub fn expand(&self, bits: u16) -> Option<u32> {
        let (op, values) = compressed::expand(bits)?;
        let row = self.rows.iter().find(|row| row.op == Op::Scalar(op))?;
        let mut operands = row.written().zip(values);
        operands.try_fold(row.bits, |word, (operand, value)| Some(word | operand.insert(value)?))
    }

    /// The 32-bit `word` at address `pc`, as assembly text.
    pub fn disassemble(&self, word: u32, pc: u32) -> String {
        match self.matching(word) {
            Some(row) => {
                row.format(word, |distance| format!("{:#x}", pc.wrapping_add_signed(distance)))
            }
            None => format!(".word {word:#010x}"),
        }
    }
}
