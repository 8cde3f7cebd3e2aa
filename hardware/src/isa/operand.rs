//! Operands: where their bits lie in a word, and how assembly spells them.

use std::borrow::Cow;

use super::names::{CSRS, FLOAT_REGISTERS, INTEGER_REGISTERS};

/// How an operand is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// An integer register.
    Integer,
    /// An integer register in parentheses, joined to an [`Syntax::Offset`] before it.
    Base,
    /// A floating-point register.
    Float,
    /// A prefix and a number, such as `v8` or `mt4`.
    Numbered(&'static str),
    /// A decimal number.
    Decimal,
    /// A hexadecimal number.
    Hex,
    /// The displacement before a [`Syntax::Base`].
    Offset,
    /// A label, or an address: the value is its distance from the instruction.
    Target,
    /// A CSR's name or number.
    Csr,
    /// One of these names, chosen by the value. Values with no name are written as numbers.
    Names(&'static [&'static str]),
    /// Not written: any bits decode, and zeros are encoded.
    Ignored,
}

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// How it is written.
    pub syntax: Syntax,
    /// Its pieces, as (lowest bit in the word, width, lowest bit in the value).
    pub pieces: &'static [(u32, u32, u32)],
    /// Whether the value is sign-extended from its highest bit.
    pub signed: bool,
    /// The value that it has when left out. Only trailing operands have one.
    pub default: Option<i32>,
}

impl Operand {
    /// An unsigned operand that must be written.
    pub const fn new(syntax: Syntax, pieces: &'static [(u32, u32, u32)]) -> Self {
        Self { syntax, pieces, signed: false, default: None }
    }

    /// The same operand, sign-extended.
    pub const fn signed(self) -> Self {
        Self { signed: true, ..self }
    }

    /// The same operand, with the value that it has when left out.
    pub const fn or(self, default: i32) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The bits of the word that it occupies.
    pub fn mask(&self) -> u32 {
        self.scatter(-1)
    }

    /// Its value in `word`.
    #[inline]
    pub fn extract(&self, word: u32) -> i32 {
        let (mut value, mut top) = (0, 1);
        for &(at, width, to) in self.pieces {
            value |= (word >> at & ((1 << width) - 1)) << to;
            top = top.max(to + width);
        }
        let spare = if self.signed { 32 - top } else { 0 };
        (value << spare) as i32 >> spare
    }

    /// The bits that stand for `value`, unless it is out of range or misaligned.
    pub fn insert(&self, value: i32) -> Option<u32> {
        let bits = self.scatter(value);
        (self.extract(bits) == value).then_some(bits)
    }

    fn scatter(&self, value: i32) -> u32 {
        let piece =
            |&(at, width, to): &(u32, u32, u32)| (value as u32 >> to & ((1 << width) - 1)) << at;
        self.pieces.iter().map(piece).sum()
    }

    /// `value` as assembly text. A [`Syntax::Target`] takes the absolute address.
    pub fn spell(&self, value: i32) -> Cow<'static, str> {
        let index = value as usize;
        match self.syntax {
            Syntax::Integer => INTEGER_REGISTERS[index].into(),
            Syntax::Base => format!("({})", INTEGER_REGISTERS[index]).into(),
            Syntax::Float => FLOAT_REGISTERS[index].into(),
            Syntax::Numbered(prefix) => format!("{prefix}{value}").into(),
            Syntax::Csr => match CSRS.iter().find(|(_, number)| *number == value) {
                Some((name, _)) => (*name).into(),
                None => format!("{value:#x}").into(),
            },
            Syntax::Names(names) if names.get(index).is_some_and(|name| !name.is_empty()) => {
                names[index].into()
            }
            Syntax::Hex | Syntax::Target => format!("{value:#x}").into(),
            _ => value.to_string().into(),
        }
    }

    /// The value that `text` spells; the inverse of [`Self::spell`], without the parentheses.
    pub fn parse(&self, text: &str) -> Option<i32> {
        let named = |names: &[&str]| names.iter().position(|&name| name == text).map(|i| i as i32);
        let numbered = |prefix: &str| text.strip_prefix(prefix)?.parse().ok();
        match self.syntax {
            Syntax::Integer | Syntax::Base => named(&INTEGER_REGISTERS).or_else(|| numbered("x")),
            Syntax::Float => named(&FLOAT_REGISTERS).or_else(|| numbered("f")),
            Syntax::Numbered(prefix) => numbered(prefix),
            Syntax::Csr => match CSRS.iter().find(|(name, _)| *name == text) {
                Some((_, number)) => Some(*number),
                None => parse_number(text),
            },
            Syntax::Names(names) => named(names).or_else(|| parse_number(text)),
            _ => parse_number(text),
        }
    }
}

/// A decimal or `0x` number that fits 32 bits, signed or not.
pub(crate) fn parse_number(text: &str) -> Option<i32> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    let value = sign * i64::from(magnitude);
    (value >= i64::from(i32::MIN)).then_some(value as i32)
}

/// The destination register.
pub const RD: Operand = Operand::new(Syntax::Integer, &[(7, 5, 0)]);
/// The first source register.
pub const RS1: Operand = Operand::new(Syntax::Integer, &[(15, 5, 0)]);
/// The second source register.
pub const RS2: Operand = Operand::new(Syntax::Integer, &[(20, 5, 0)]);
/// rs1 as the base of an address.
pub const BASE: Operand = Operand::new(Syntax::Base, RS1.pieces);
/// The vector destination.
pub const VD: Operand = Operand::new(Syntax::Numbered("v"), RD.pieces);
/// The first vector source.
pub const VS1: Operand = Operand::new(Syntax::Numbered("v"), RS1.pieces);
/// The second vector source.
pub const VS2: Operand = Operand::new(Syntax::Numbered("v"), RS2.pieces);
/// The I-type immediate.
pub const IMM: Operand = Operand::new(Syntax::Decimal, &[(20, 12, 0)]).signed();
/// The displacement of a load or `jalr`.
pub const LOAD_OFFSET: Operand = Operand::new(Syntax::Offset, IMM.pieces).signed();
/// The displacement of a store.
pub const STORE_OFFSET: Operand = Operand::new(Syntax::Offset, &[(7, 5, 0), (25, 7, 5)]).signed();
/// The 20 upper bits of `lui` and `auipc`, not yet shifted.
pub const UPPER: Operand = Operand::new(Syntax::Hex, &[(12, 20, 0)]);
/// A shift amount.
pub const SHAMT: Operand = Operand::new(Syntax::Decimal, RS2.pieces);
/// An unsigned five-bit immediate in rs1's place.
pub const UIMM5: Operand = Operand::new(Syntax::Decimal, RS1.pieces);
/// A CSR.
pub const CSR: Operand = Operand::new(Syntax::Csr, IMM.pieces);
/// The target of a conditional branch.
pub const BRANCH: Operand =
    Operand::new(Syntax::Target, &[(8, 4, 1), (25, 6, 5), (7, 1, 11), (31, 1, 12)]).signed();
/// The target of `jal`.
pub const JUMP: Operand =
    Operand::new(Syntax::Target, &[(21, 10, 1), (20, 1, 11), (12, 8, 12), (31, 1, 20)]).signed();
