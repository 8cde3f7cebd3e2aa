//! The C extension: each 16-bit instruction stands for one 32-bit instruction.

use super::Scalar::{self, *};
use super::operand::{Operand, Syntax};

const ZERO: i32 = 0;
const RA: i32 = 1;
const SP: i32 = 2;

const fn unsigned(pieces: &'static [(u32, u32, u32)]) -> Operand {
    Operand::new(Syntax::Decimal, pieces)
}

const SHAMT: Operand = unsigned(&[(2, 5, 0), (12, 1, 5)]);
const IMM: Operand = SHAMT.signed();
const ADDI4SPN: Operand = unsigned(&[(6, 1, 2), (5, 1, 3), (11, 2, 4), (7, 4, 6)]);
const ADDI16SP: Operand =
    unsigned(&[(6, 1, 4), (2, 1, 5), (5, 1, 6), (3, 2, 7), (12, 1, 9)]).signed();
const WORD: Operand = unsigned(&[(6, 1, 2), (10, 3, 3), (5, 1, 6)]);
const LWSP: Operand = unsigned(&[(4, 3, 2), (12, 1, 5), (2, 2, 6)]);
const SWSP: Operand = unsigned(&[(9, 4, 2), (7, 2, 6)]);
const BRANCH: Operand =
    unsigned(&[(3, 2, 1), (10, 2, 3), (2, 1, 5), (5, 2, 6), (12, 1, 8)]).signed();
const JUMP: Operand = unsigned(&[
    (3, 3, 1),
    (11, 1, 4),
    (2, 1, 5),
    (7, 1, 6),
    (6, 1, 7),
    (9, 2, 8),
    (8, 1, 10),
    (12, 1, 11),
])
.signed();

/// Whether an instruction that starts with these 16 bits ends with them.
pub fn is_compressed(first: u16) -> bool {
    first & 3 != 3
}

/// The operation that an RV32C instruction stands for, and its operands in assembly order with
/// zeros after them. Reserved encodings and floating-point accesses give `None`.
pub(super) fn expand(bits: u16) -> Option<(Scalar, [i32; 3])> {
    let value = |operand: Operand| operand.extract(bits.into());
    let field = |at: u32, width: u32| i32::from(bits >> at) & ((1 << width) - 1);
    let (rd, rs2) = (field(7, 5), field(2, 5));
    // The three-bit register fields name x8 to x15.
    let (high, low) = (8 + field(7, 3), 8 + field(2, 3));
    let bit12 = field(12, 1) == 1;
    Some(match (field(0, 2), field(13, 3)) {
        (0, 0) if value(ADDI4SPN) != 0 => (Addi, [low, SP, value(ADDI4SPN)]),
        (0, 2) => (Lw, [low, value(WORD), high]),
        (0, 6) => (Sw, [low, value(WORD), high]),
        (1, 0) => (Addi, [rd, rd, value(IMM)]),
        (1, 1) => (Jal, [RA, value(JUMP), 0]),
        (1, 2) => (Addi, [rd, ZERO, value(IMM)]),
        (1, 3) if value(IMM) == 0 => return None,
        (1, 3) if rd == SP => (Addi, [SP, SP, value(ADDI16SP)]),
        (1, 3) => (Lui, [rd, value(IMM) & 0xf_ffff, 0]),
        (1, 4) => match field(10, 2) {
            2 => (Andi, [high, high, value(IMM)]),
            _ if bit12 => return None,
            0 => (Srli, [high, high, value(SHAMT)]),
            1 => (Srai, [high, high, value(SHAMT)]),
            _ => ([Sub, Xor, Or, And][field(5, 2) as usize], [high, high, low]),
        },
        (1, 5) => (Jal, [ZERO, value(JUMP), 0]),
        (1, 6) => (Beq, [high, ZERO, value(BRANCH)]),
        (1, 7) => (Bne, [high, ZERO, value(BRANCH)]),
        (2, 0) if !bit12 => (Slli, [rd, rd, value(SHAMT)]),
        (2, 2) if rd != ZERO => (Lw, [rd, value(LWSP), SP]),
        (2, 4) => match (bit12, rd, rs2) {
            (false, ZERO, ZERO) => return None,
            (false, _, ZERO) => (Jalr, [ZERO, 0, rd]),
            (false, ..) => (Add, [rd, ZERO, rs2]),
            (true, ZERO, ZERO) => (Ebreak, [0; 3]),
            (true, _, ZERO) => (Jalr, [RA, 0, rd]),
            (true, ..) => (Add, [rd, rd, rs2]),
        },
        (2, 6) => (Sw, [rs2, value(SWSP), SP]),
        _ => return None,
    })
}
