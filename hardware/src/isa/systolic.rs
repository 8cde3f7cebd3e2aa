//! The systolic coprocessor's instructions. The target file supplies the opcode and funct7.

use super::{
    operand::*,
    row::{Row, instructions},
};

/// The coprocessor does not look at a register field whose xd, xs1 or xs2 bit is clear.
const fn unused(field: Operand) -> Operand {
    Operand::new(Syntax::Ignored, field.pieces)
}

instructions! {
    /// An instruction of the systolic coprocessor.
    Systolic {
        Sparam "sparam" 0x2000 [RS1, unused(RS2), unused(RD)];
        Lybuf  "lybuf"  0x2000 [RS1, unused(RS2), unused(RD)];
        Lwbuf  "lwbuf"  0x3000 [RS1, RS2, unused(RD)];
        Matmul "matmul" 0x3000 [RS1, RS2, unused(RD)];
        Sybuf  "sybuf"  0x3000 [RS1, RS2, unused(RD)];
        Swait  "swait"  0x0000 [unused(RS1), unused(RS2), unused(RD)];
    }
}

pub(super) fn rows(array: &crate::Systolic) -> Vec<Row<Systolic>> {
    let crate::Funct7 { sparam, lybuf, lwbuf, matmul, sybuf, swait } = array.funct7;
    let mut rows = Systolic::rows();
    for (row, funct7) in rows.iter_mut().zip([sparam, lybuf, lwbuf, matmul, sybuf, swait]) {
        row.bits |= u32::from(funct7) << 25 | u32::from(array.opcode);
    }
    rows.retain(|row| array.is_queued() || row.op != Systolic::Swait);
    rows
}
