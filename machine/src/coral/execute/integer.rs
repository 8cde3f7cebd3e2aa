//! Vector integer and fixed-point arithmetic. `a` is vs2, `b` is vs1 or the scalar, `d` is vd.

use mulshift_hardware::isa::vector::{FixedPoint, Integer, Reduction};

use super::elementwise::Shape::{Accumulate, Binary, Carry, CarryOut, Move};
use super::kernel::Context;
use super::step::{Result, Step, require};
use crate::coral::state::{ELEN_BYTES, Element};
use crate::coral::usage::Unit;

/// The shift that `b` asks of an element of `size` bytes.
#[inline(always)]
fn shift(b: Element, size: usize) -> u32 {
    b.bits() & (8 * size as u32 - 1)
}

impl Context {
    /// `value >> shift` under the rounding mode `vxrm`.
    #[inline(always)]
    fn roundoff(&self, value: i64, shift: u32) -> i64 {
        let (kept, lost, half) = (value >> shift, value & ((1 << shift) - 1), 1 << shift >> 1);
        match self.vxrm {
            0 => (value + half) >> shift,
            1 => kept + i64::from(lost != 0 && lost + (kept & 1) > half),
            2 => kept,
            _ => kept | i64::from(lost != 0),
        }
    }

    /// Saturates to a signed integer of `size` bytes.
    #[inline(always)]
    fn clip(&mut self, value: i64, size: usize) -> i64 {
        let half = 1 << (8 * size - 1);
        self.saturate(value, -half, half - 1)
    }

    #[inline(always)]
    fn clip_unsigned(&mut self, value: i64, size: usize) -> i64 {
        self.saturate(value, 0, (1 << (8 * size)) - 1)
    }

    #[inline(always)]
    fn saturate(&mut self, value: i64, min: i64, max: i64) -> i64 {
        let kept = value.clamp(min, max);
        self.saturated |= kept != value;
        kept
    }
}

impl Step<'_> {
    /// `S` is SEW in bytes; `W`, `H` and `Q` are twice, a half and a quarter of it.
    pub fn integer<const S: usize, const W: usize, const H: usize, const Q: usize>(
        &mut self,
        op: Integer,
    ) -> Result {
        use Integer::*;
        self.usage.unit = match op {
            Divu | Div | Remu | Rem => Unit::Divider,
            Mul | Mulh | Mulhu | Mulhsu | Madd | Nmsub | Macc | Nmsac | Wmulu | Wmulsu | Wmul
            | Wmaccu | Wmacc | Wmaccus | Wmaccsu => Unit::Multiplier,
            _ => Unit::Alu,
        };
        match op {
            Add => self.binary::<S, S, S>(|a, b| a.s + b.s),
            Sub => self.binary::<S, S, S>(|a, b| a.s - b.s),
            Rsub => self.binary::<S, S, S>(|a, b| b.s - a.s),
            Minu => self.binary::<S, S, S>(|a, b| a.u.min(b.u)),
            Min => self.binary::<S, S, S>(|a, b| a.s.min(b.s)),
            Maxu => self.binary::<S, S, S>(|a, b| a.u.max(b.u)),
            Max => self.binary::<S, S, S>(|a, b| a.s.max(b.s)),
            And => self.binary::<S, S, S>(|a, b| a.u & b.u),
            Or => self.binary::<S, S, S>(|a, b| a.u | b.u),
            Xor => self.binary::<S, S, S>(|a, b| a.u ^ b.u),
            Adc => self.map::<S, S, S>(Carry, |a, b, carry| a.u + b.u + carry.u),
            Sbc => self.map::<S, S, S>(Carry, |a, b, borrow| a.u - b.u - borrow.u),
            Madc => self.map::<S, S, S>(CarryOut, |a, b, carry| (a.u + b.u + carry.u) >> (8 * S)),
            Msbc => self.map::<S, S, S>(CarryOut, |a, b, borrow| (a.u < b.u + borrow.u).into()),
            Merge => {
                self.map::<S, S, S>(Carry, |a, b, choice| if choice.u == 0 { a.u } else { b.u })
            }
            Mv => self.map::<S, S, S>(Move, |_, b, _| b.u),
            Mseq => self.compare::<S>(|a, b| a.u == b.u),
            Msne => self.compare::<S>(|a, b| a.u != b.u),
            Msltu => self.compare::<S>(|a, b| a.u < b.u),
            Mslt => self.compare::<S>(|a, b| a.s < b.s),
            Msleu => self.compare::<S>(|a, b| a.u <= b.u),
            Msle => self.compare::<S>(|a, b| a.s <= b.s),
            Msgtu => self.compare::<S>(|a, b| a.u > b.u),
            Msgt => self.compare::<S>(|a, b| a.s > b.s),
            Sll => self.binary::<S, S, S>(|a, b| a.u << shift(b, S)),
            Srl => self.binary::<S, S, S>(|a, b| a.u >> shift(b, S)),
            Sra => self.binary::<S, S, S>(|a, b| a.s >> shift(b, S)),
            Nsrl => self.binary::<S, W, S>(|a, b| a.u >> shift(b, W)),
            Nsra => self.binary::<S, W, S>(|a, b| a.s >> shift(b, W)),
            ZextVf2 => self.unary::<S, H>(|a| a.u),
            SextVf2 => self.unary::<S, H>(|a| a.s),
            ZextVf4 => self.unary::<S, Q>(|a| a.u),
            SextVf4 => self.unary::<S, Q>(|a| a.s),
            Divu => self.binary::<S, S, S>(|a, b| a.u.checked_div(b.u).unwrap_or(-1)),
            Div => self.binary::<S, S, S>(|a, b| a.s.checked_div(b.s).unwrap_or(-1)),
            Remu => self.binary::<S, S, S>(|a, b| a.u.checked_rem(b.u).unwrap_or(a.u)),
            Rem => self.binary::<S, S, S>(|a, b| a.s.checked_rem(b.s).unwrap_or(a.s)),
            Mul => self.binary::<S, S, S>(|a, b| a.s * b.s),
            Mulh => self.binary::<S, S, S>(|a, b| (a.s * b.s) >> (8 * S)),
            Mulhu => self.binary::<S, S, S>(|a, b| a.u.wrapping_mul(b.u) >> (8 * S)),
            Mulhsu => self.binary::<S, S, S>(|a, b| (a.s * b.u) >> (8 * S)),
            Madd => self.map::<S, S, S>(Accumulate, |a, b, d| a.s + b.s * d.s),
            Nmsub => self.map::<S, S, S>(Accumulate, |a, b, d| a.s - b.s * d.s),
            Macc => self.map::<S, S, S>(Accumulate, |a, b, d| d.s + a.s * b.s),
            Nmsac => self.map::<S, S, S>(Accumulate, |a, b, d| d.s - a.s * b.s),
            Waddu => self.binary::<W, S, S>(|a, b| a.u + b.u),
            Wadd => self.binary::<W, S, S>(|a, b| a.s + b.s),
            Wsubu => self.binary::<W, S, S>(|a, b| a.u - b.u),
            Wsub => self.binary::<W, S, S>(|a, b| a.s - b.s),
            WadduW => self.binary::<W, W, S>(|a, b| a.u + b.u),
            WaddW => self.binary::<W, W, S>(|a, b| a.s + b.s),
            WsubuW => self.binary::<W, W, S>(|a, b| a.u - b.u),
            WsubW => self.binary::<W, W, S>(|a, b| a.s - b.s),
            Wmulu => self.binary::<W, S, S>(|a, b| a.u * b.u),
            Wmulsu => self.binary::<W, S, S>(|a, b| a.s * b.u),
            Wmul => self.binary::<W, S, S>(|a, b| a.s * b.s),
            Wmaccu => self.map::<W, S, S>(Accumulate, |a, b, d| d.s + a.u * b.u),
            Wmacc => self.map::<W, S, S>(Accumulate, |a, b, d| d.s + a.s * b.s),
            Wmaccus => self.map::<W, S, S>(Accumulate, |a, b, d| d.s + a.s * b.u),
            Wmaccsu => self.map::<W, S, S>(Accumulate, |a, b, d| d.s + a.u * b.s),
        }
    }

    pub fn fixed_point<const S: usize, const W: usize>(&mut self, op: FixedPoint) -> Result {
        use FixedPoint::*;
        self.usage.unit = if op == Smul { Unit::Multiplier } else { Unit::Alu };
        match op {
            Saddu => self.fixed::<S, S>(|fixed, a, b| fixed.clip_unsigned(a.u + b.u, S)),
            Sadd => self.fixed::<S, S>(|fixed, a, b| fixed.clip(a.s + b.s, S)),
            Ssubu => self.fixed::<S, S>(|fixed, a, b| fixed.clip_unsigned(a.u - b.u, S)),
            Ssub => self.fixed::<S, S>(|fixed, a, b| fixed.clip(a.s - b.s, S)),
            Aaddu => self.fixed::<S, S>(|fixed, a, b| fixed.roundoff(a.u + b.u, 1)),
            Aadd => self.fixed::<S, S>(|fixed, a, b| fixed.roundoff(a.s + b.s, 1)),
            Asubu => self.fixed::<S, S>(|fixed, a, b| fixed.roundoff(a.u - b.u, 1)),
            Asub => self.fixed::<S, S>(|fixed, a, b| fixed.roundoff(a.s - b.s, 1)),
            Smul => self.fixed::<S, S>(|fixed, a, b| {
                fixed.clip(fixed.roundoff(a.s * b.s, 8 * S as u32 - 1), S)
            }),
            Ssrl => self.fixed::<S, S>(|fixed, a, b| fixed.roundoff(a.u, shift(b, S))),
            Ssra => self.fixed::<S, S>(|fixed, a, b| fixed.roundoff(a.s, shift(b, S))),
            Nclipu => self.fixed::<S, W>(|fixed, a, b| {
                fixed.clip_unsigned(fixed.roundoff(a.u, shift(b, W)), S)
            }),
            Nclip => {
                self.fixed::<S, W>(|fixed, a, b| fixed.clip(fixed.roundoff(a.s, shift(b, W)), S))
            }
        }
    }

    /// `A` is the size of an element of vs2.
    fn fixed<const S: usize, const A: usize>(
        &mut self,
        operation: impl Fn(&mut Context, Element, Element) -> i64 + Send + 'static,
    ) -> Result {
        self.map_raising::<S, A, S>(Binary, move |context, a, b, _| operation(context, a, b))
    }

    pub fn reduction(&mut self, op: Reduction) -> Result {
        use Reduction::*;
        self.usage.unit = Unit::Alu;
        let (size, signed, unsigned) = (self.size(), |e: Element| e.s, |e: Element| e.u);
        match op {
            Sum => self.reduce(size, signed, |total, a| total + a),
            And => self.reduce(size, unsigned, |total, a| total & a),
            Or => self.reduce(size, unsigned, |total, a| total | a),
            Xor => self.reduce(size, unsigned, |total, a| total ^ a),
            Minu => self.reduce(size, unsigned, i64::min),
            Min => self.reduce(size, signed, i64::min),
            Maxu => self.reduce(size, unsigned, i64::max),
            Max => self.reduce(size, signed, i64::max),
            Wsumu => self.reduce(2 * size, unsigned, |total, a| total + a),
            Wsum => self.reduce(2 * size, signed, |total, a| total + a),
        }
    }

    /// Folds the active elements of vs2, in order, into a scalar of `size` bytes.
    #[inline]
    pub fn reduce<T: Into<i64>>(
        &mut self,
        size: usize,
        read: impl Fn(Element) -> T,
        combine: impl FnMut(T, T) -> T,
    ) -> Result {
        require(self.state.vstart == 0 && size <= ELEN_BYTES)?;
        let elements = self.source(self.rs2(), self.size())?;
        let (first, vd) = (self.single_source(self.rs1(), size), self.single_destination(size));
        if self.state.vl > 0 {
            let active = self.body().filter(|&i| self.is_active(i));
            let values = active.map(|i| read(self.state.v.get(&elements, i)));
            let total = values.fold(read(self.state.v.get(&first, 0)), combine);
            self.state.v.set(&vd, 0, total.into() as u32);
            self.fill_tail(&vd, 1);
        }
        Ok(())
    }
}
