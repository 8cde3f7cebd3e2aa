//! A row of the instruction table.

use std::borrow::Cow;

use super::operand::{Operand, Syntax};

/// One instruction: its name, its fixed bits and its operands in assembly order.
///
/// Each unit's table has its own kind of `Op`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<Op> {
    /// What the machines match on.
    pub op: Op,
    /// Its name in assembly.
    pub mnemonic: Cow<'static, str>,
    /// A word is this instruction when `word & mask == bits`.
    pub bits: u32,
    /// Every bit that belongs to no operand.
    pub mask: u32,
    /// Its operands.
    pub operands: Cow<'static, [Operand]>,
}

impl<Op> Row<Op> {
    /// A row whose mask follows from its operands.
    pub fn new(
        op: Op,
        mnemonic: impl Into<Cow<'static, str>>,
        bits: u32,
        operands: impl Into<Cow<'static, [Operand]>>,
    ) -> Self {
        let operands = operands.into();
        let mask = operands.iter().fold(!0, |mask, operand| mask & !operand.mask());
        Self { op, mnemonic: mnemonic.into(), bits, mask, operands }
    }

    /// The same row, with its operation as part of a wider set.
    pub(super) fn map<Wider>(self, widen: impl Fn(Op) -> Wider) -> Row<Wider> {
        let Self { op, mnemonic, bits, mask, operands } = self;
        Row { op: widen(op), mnemonic, bits, mask, operands }
    }

    /// The operands that assembly writes.
    pub fn written(&self) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(|operand| operand.syntax != Syntax::Ignored)
    }

    /// `word` as assembly text. `target` spells a jump's target, given its distance.
    pub fn format(&self, word: u32, target: impl Fn(i32) -> String) -> String {
        let mut operands: Vec<_> = self.written().map(|o| (o, o.extract(word))).collect();
        while operands.pop_if(|(operand, value)| operand.default == Some(*value)).is_some() {}
        let mut text = self.mnemonic.to_string();
        let mut separator = " ";
        for (operand, value) in operands {
            text += separator;
            text += &match operand.syntax {
                Syntax::Target => target(value).into(),
                _ => operand.spell(value),
            };
            separator = if operand.syntax == Syntax::Offset { "" } else { ", " };
        }
        text
    }
}

/// Declares an enum of operations, and `rows()` with a [`Row`] for each.
macro_rules! instructions {
    ($(#[$doc:meta])* $name:ident { $($op:ident $mnemonic:literal $bits:literal $operands:expr;)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $mnemonic, "`")] $op,)+
        }

        impl $name {
            pub(super) fn rows() -> Vec<$crate::isa::row::Row<Self>> {
                vec![$($crate::isa::row::Row::new(
                    Self::$op,
                    $mnemonic,
                    $bits,
                    const { &$operands as &[$crate::isa::operand::Operand] },
                )),+]
            }
        }
    };
}
pub(super) use instructions;
