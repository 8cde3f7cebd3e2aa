//! One instruction in execution: its fields, its operands and their legality.

use std::ops::Range;

use mulshift_hardware::{
    Agnostic, CornerCases,
    isa::{
        operand::{RD, RS1, RS2},
        vector::{SIMM5, VM},
    },
};

use super::kernel::Scalar;
use super::shortcut::Shortcut;
use crate::coral::float::{Environment, Mode};
use crate::coral::state::{ELEN_BYTES, Group, State, Vtype, context};
use crate::coral::usage::Usage;
use crate::fault::{Cause, Exception};
use crate::memory::AccessError;

/// Why an instruction did not complete: a cause, or none if it is illegal. Small, to return cheaply.
pub struct Refusal(Option<Box<Cause>>);

impl Refusal {
    pub fn is_illegal(&self) -> bool {
        self.0.is_none()
    }

    pub fn cause(self, word: u32) -> Cause {
        self.0.map_or(Exception::IllegalInstruction(word).into(), |cause| *cause)
    }
}

impl From<AccessError> for Refusal {
    #[cold]
    fn from(error: AccessError) -> Self {
        Self(Some(Box::new(Cause::of_access(error))))
    }
}

impl From<Exception> for Refusal {
    fn from(exception: Exception) -> Self {
        Self(Some(Box::new(exception.into())))
    }
}

pub type Result<T = ()> = std::result::Result<T, Refusal>;

pub const ILLEGAL: Result = Err(Refusal(None));

/// Makes the instruction illegal unless `condition` holds. Instructions check before they change
/// anything, so traps are precise.
#[inline]
pub fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { ILLEGAL }
}

/// An instruction and the state that it works on. Asking for an operand checks it and records it
/// in `usage`.
pub struct Step<'a> {
    pub state: &'a mut State,
    pub word: u32,
    /// x\[rs1\].
    pub x1: u32,
    /// x\[rs2\].
    pub x2: u32,
    /// The value for x\[rd\], if the instruction writes one.
    pub result: u32,
    pub usage: &'a mut Usage,
    pub shortcut: &'a mut Option<Shortcut>,
}

impl Step<'_> {
    #[inline(always)]
    pub fn rd(&self) -> usize {
        RD.extract(self.word) as usize
    }

    #[inline(always)]
    pub fn rs1(&self) -> usize {
        RS1.extract(self.word) as usize
    }

    #[inline(always)]
    pub fn rs2(&self) -> usize {
        RS2.extract(self.word) as usize
    }

    #[inline(always)]
    pub fn masked(&self) -> bool {
        VM.extract(self.word) == 0
    }

    /// Whether to follow Coral's RTL where it departs from the specification.
    #[inline]
    pub fn as_coral(&self) -> bool {
        self.state.engine.corner_cases == CornerCases::Coral
    }

    /// Whether agnostic elements become all ones.
    #[inline]
    pub fn fills_agnostic(&self) -> bool {
        self.state.engine.agnostic == Agnostic::Ones
    }

    /// Records how to repeat the instruction, unless it had more to do than a shortcut does.
    #[inline]
    pub fn offer(&mut self, shortcut: Shortcut) {
        if self.state.vstart == 0 && !self.fills_agnostic() {
            *self.shortcut = Some(shortcut);
        }
    }

    pub fn read_float(&mut self, register: usize) -> u32 {
        self.usage.float_reads |= 1 << register;
        self.state.f[register]
    }

    pub fn write_float(&mut self, bits: u32) {
        self.usage.float_write = Some(self.rd() as u8);
        self.state.f[self.rd()] = bits;
        self.state.fs = context::DIRTY;
    }

    /// Runs floating-point work in the rounding mode numbered `mode`, and accrues its flags.
    #[inline]
    pub fn rounding(
        &mut self,
        mode: u32,
        work: impl FnOnce(&mut Self, &mut Environment) -> Result,
    ) -> Result {
        let mut environment = Environment::new(Mode::from_bits(mode).ok_or(Refusal(None))?);
        work(self, &mut environment)?;
        self.state.raise(environment.flags);
        Ok(())
    }

    /// The operand in vs1's place, unless that is a vector.
    #[inline]
    pub fn scalar(&mut self) -> Option<Scalar> {
        match self.word >> 12 & 7 {
            0..3 => None,
            3 => Some(Scalar::Immediate(SIMM5.extract(self.word) as u32)),
            5 => {
                self.read_float(self.rs1());
                Some(Scalar::Float(self.rs1() as u8))
            }
            _ => Some(Scalar::Integer),
        }
    }

    /// SEW in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.state.vtype.size()
    }

    /// The elements that the instruction works on.
    #[inline]
    pub fn body(&self) -> Range<usize> {
        self.state.vstart..self.state.vl
    }

    #[inline]
    pub fn is_active(&self, index: usize) -> bool {
        !self.masked() || self.state.v.bit(0, index)
    }

    /// `count` registers from `first` on, whatever `vtype` is.
    #[inline(always)]
    pub fn registers(&self, first: usize, count: usize, size: usize) -> Group {
        let registers = ((1 << count) - 1) << first;
        Group { offset: first * self.state.vlenb(), size, registers, count, fractional: false }
    }

    /// The group at `first` that holds VLMAX elements of `size` bytes.
    #[inline(always)]
    pub fn group(&self, first: usize, size: usize) -> Result<Group> {
        let vtype = self.state.vtype;
        let emul = vtype.vlmul() + size.trailing_zeros() as i32 - vtype.vsew();
        let count = 1 << emul.clamp(0, 3);
        require(size.wrapping_sub(1) < ELEN_BYTES && emul <= 3 && first & (count - 1) == 0)?;
        Ok(Group { fractional: emul < 0, ..self.registers(first, count, size) })
    }

    #[inline(always)]
    pub fn reads(&mut self, group: Group) -> Group {
        self.usage.reads |= group.registers;
        self.usage.micro_ops = self.usage.micro_ops.max(group.count as u32);
        group
    }

    #[inline(always)]
    pub fn writes(&mut self, group: Group) -> Group {
        self.usage.writes |= group.registers;
        self.usage.micro_ops = self.usage.micro_ops.max(group.count as u32);
        group
    }

    #[inline(always)]
    pub fn source(&mut self, first: usize, size: usize) -> Result<Group> {
        Ok(self.reads(self.group(first, size)?))
    }

    /// A source that is one register whatever LMUL is: a mask, or a scalar in element 0.
    #[inline]
    pub fn single_source(&mut self, register: usize, size: usize) -> Group {
        self.reads(self.registers(register, 1, size))
    }

    /// The group vd, which must not hold the mask.
    #[inline(always)]
    pub fn destination(&mut self, size: usize) -> Result<Group> {
        require(!self.masked() || self.rd() != 0)?;
        Ok(self.writes(self.group(self.rd(), size)?))
    }

    #[inline]
    pub fn single_destination(&mut self, size: usize) -> Group {
        self.writes(self.registers(self.rd(), 1, size))
    }

    /// Writes `element(self, i)` to each active element of the body from `first` on.
    #[inline]
    pub fn produce(&mut self, vd: &Group, first: usize, element: impl FnMut(&Self, usize) -> u32) {
        self.produce_where(vd, first, self.masked(), element);
    }

    /// As [`produce`](Self::produce), but every element is active unless `masked`.
    #[inline]
    pub fn produce_where(
        &mut self,
        vd: &Group,
        first: usize,
        masked: bool,
        mut element: impl FnMut(&Self, usize) -> u32,
    ) {
        for i in first.max(self.state.vstart)..self.state.vl {
            if !masked || self.state.v.bit(0, i) {
                let bits = element(self, i);
                self.state.v.set(vd, i, bits);
            }
        }
        if masked {
            self.fill_inactive(vd, first);
        }
        self.fill_tail(vd, self.state.vl);
    }

    /// Treats the masked-off elements from `first` on as the target and `vma` say.
    #[inline]
    pub fn fill_inactive(&mut self, vd: &Group, first: usize) {
        if self.fills_inactive() {
            for i in first.max(self.state.vstart)..self.state.vl {
                if !self.is_active(i) {
                    self.state.v.set(vd, i, !0);
                }
            }
        }
    }

    #[inline]
    fn fills_inactive(&self) -> bool {
        self.fills_agnostic() && self.state.vtype.has(Vtype::VMA)
    }

    /// Treats the elements from `first` on as the target and `vta` say.
    #[inline]
    pub fn fill_tail(&mut self, vd: &Group, first: usize) {
        if self.fills_agnostic() && self.state.vtype.has(Vtype::VTA) && !self.body().is_empty() {
            let end = vd.offset + vd.count * self.state.vlenb();
            self.state.v.0[vd.at(first)..end].fill(!0);
        }
    }

    /// Writes `bit(self, i)` to each bit of the body, or with `masked` to each active one.
    #[inline]
    pub fn produce_mask(
        &mut self,
        vd: &Group,
        masked: bool,
        mut bit: impl FnMut(&Self, usize) -> bool,
    ) {
        let Range { start, end } = self.body();
        // A byte at a time, so that v0 can be both the mask and the destination.
        for byte in start / 8..end.div_ceil(8) {
            let (mut bits, mask) = (self.state.v.0[vd.offset + byte], self.state.v.0[byte]);
            for i in start.max(8 * byte)..end.min(8 * byte + 8) {
                let place = 1 << (i % 8);
                if !masked || mask & place != 0 {
                    bits = bits & !place | u8::from(bit(self, i)) << (i % 8);
                } else if self.fills_inactive() {
                    bits |= place;
                }
            }
            self.state.v.0[vd.offset + byte] = bits;
        }
        self.fill_mask_tail(vd, end);
    }

    /// A mask's tail is agnostic whatever `vta` says.
    pub fn fill_mask_tail(&mut self, vd: &Group, first: usize) {
        if self.fills_agnostic() && !self.body().is_empty() {
            (first..self.state.engine.vlen).for_each(|i| self.state.v.set_bit(vd.offset, i, true));
        }
    }
}
