//! Vector loads and stores, whose mnemonics and words are built from a few fields.

use super::form::VM;
use crate::isa::{operand::*, row::Row};

/// How a vector load or store finds its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// Consecutive elements.
    Unit,
    /// Consecutive elements, stopping quietly at a fault after the first.
    FaultOnlyFirst,
    /// Elements x\[rs2\] bytes apart.
    Strided,
    /// Elements at the offsets in vs2, ordered or not.
    Indexed,
    /// Whole registers, whatever `vl` and `vtype` are.
    Whole,
    /// The bytes that hold `vl` mask bits.
    Mask,
}

/// A vector load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    /// Whether it writes memory.
    pub store: bool,
    /// How it finds its addresses.
    pub addressing: Addressing,
    /// Bytes in an element, or in an index.
    pub size: u8,
    /// Fields in a segment, or whole registers.
    pub fields: u8,
}

impl Transfer {
    /// The row whose mnemonic ends in `name` and whose word has `bits` in mop, vm and lumop.
    fn row(self, name: String, bits: u32) -> Row<Self> {
        let operands: &'static [Operand] = match self.addressing {
            Addressing::Unit | Addressing::FaultOnlyFirst => &[VD, BASE, VM],
            Addressing::Strided => &[VD, BASE, RS2, VM],
            Addressing::Indexed => &[VD, BASE, VS2, VM],
            Addressing::Whole | Addressing::Mask => &[VD, BASE],
        };
        let (start, opcode) = if self.store { ("vs", 0x27) } else { ("vl", 0x07) };
        let width = [0, 5, 6][self.size.ilog2() as usize];
        let bits = u32::from(self.fields - 1) << 29 | bits | width << 12 | opcode;
        Row::new(self, format!("{start}{name}.v"), bits, operands)
    }
}

pub(super) fn rows() -> Vec<Row<Transfer>> {
    use Addressing::*;
    let mut rows = Vec::new();
    for (store, size) in
        [false, true].into_iter().flat_map(|store| [1, 2, 4].map(|size| (store, size)))
    {
        for fields in 1..=8 {
            let mut add = |addressing, name, bits| {
                rows.push(Transfer { store, addressing, size, fields }.row(name, bits));
            };
            let segment = if fields == 1 { String::new() } else { format!("seg{fields}") };
            let width = 8 * size;
            add(Unit, format!("{segment}e{width}"), 0);
            add(Indexed, format!("ux{segment}ei{width}"), 0x0400_0000);
            add(Strided, format!("s{segment}e{width}"), 0x0800_0000);
            add(Indexed, format!("ox{segment}ei{width}"), 0x0c00_0000);
            if !store {
                add(FaultOnlyFirst, format!("{segment}e{width}ff"), 0x0100_0000);
            }
            if fields.is_power_of_two() && (!store || size == 1) {
                let name = if store { format!("{fields}r") } else { format!("{fields}re{width}") };
                add(Whole, name, 0x0280_0000);
            }
            if (fields, size) == (1, 1) {
                add(Mask, "m".into(), 0x02b0_0000);
            }
        }
    }
    rows
}
