//! Coral's vector instructions: Zve32x, Zve32f, Zvfbfmin and Zvfbfwma.
//!
//! The forms of one operation, such as `vadd.vv` and `vadd.vx`, share a [`Vector`] value; funct3
//! in the word tells them apart.

mod arithmetic;
mod form;
mod transfer;

pub use arithmetic::{FixedPoint, Floating, Integer, Mask, Permutation, Reduction};
pub use form::{SIMM5, VM};
pub use transfer::{Addressing, Transfer};

use super::{operand::*, row::Row};

/// An instruction of the vector unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vector {
    /// `vsetvli`
    Setvli,
    /// `vsetivli`
    Setivli,
    /// `vsetvl`
    Setvl,
    /// A load or store.
    Transfer(Transfer),
    /// An integer operation on each element.
    Integer(Integer),
    /// A rounding or saturating operation on each element.
    FixedPoint(FixedPoint),
    /// An integer reduction.
    Reduction(Reduction),
    /// An operation on mask bits.
    Mask(Mask),
    /// An operation that moves elements.
    Permutation(Permutation),
    /// A floating-point operation.
    Floating(Floating),
}

const SEW: Operand = Operand::new(Syntax::Names(&["e8", "e16", "e32", "e64"]), &[(23, 3, 0)]);
const LMUL: Operand =
    Operand::new(Syntax::Names(&["m1", "m2", "m4", "m8", "", "mf8", "mf4", "mf2"]), &[(20, 3, 0)]);
const VTA: Operand = Operand::new(Syntax::Names(&["tu", "ta"]), &[(26, 1, 0)]);
const VMA: Operand = Operand::new(Syntax::Names(&["mu", "ma"]), &[(27, 1, 0)]);

/// The bits of an immediate `vtype` from Zvt's `altfmt` up, which stock assemblers cannot spell.
const fn upper_type(pieces: &'static [(u32, u32, u32)]) -> Operand {
    Operand::new(Syntax::Names(&["", "alt"]), pieces).or(0)
}

const SETVLI: &[Operand] = &[RD, RS1, SEW, LMUL, VTA, VMA, upper_type(&[(28, 3, 0)])];
const SETIVLI: &[Operand] = &[RD, UIMM5, SEW, LMUL, VTA, VMA, upper_type(&[(28, 2, 0)])];

pub(super) fn rows() -> Vec<Row<Vector>> {
    let mut rows = vec![
        Row::new(Vector::Setvli, "vsetvli", 0x0000_7057, SETVLI),
        Row::new(Vector::Setivli, "vsetivli", 0xc000_7057, SETIVLI),
        Row::new(Vector::Setvl, "vsetvl", 0x8000_7057, &[RD, RS1, RS2]),
    ];
    rows.extend(Integer::rows().map(|row| row.map(Vector::Integer)));
    rows.extend(FixedPoint::rows().map(|row| row.map(Vector::FixedPoint)));
    rows.extend(Reduction::rows().map(|row| row.map(Vector::Reduction)));
    rows.extend(Mask::rows().map(|row| row.map(Vector::Mask)));
    rows.extend(Permutation::rows().map(|row| row.map(Vector::Permutation)));
    rows.extend(Floating::rows().map(|row| row.map(Vector::Floating)));
    rows.extend(transfer::rows().into_iter().map(|row| row.map(Vector::Transfer)));
    rows
}
