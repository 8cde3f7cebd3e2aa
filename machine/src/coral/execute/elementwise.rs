//! What the instructions that work element by element share: operands, masks and tails.
//!
//! The parameters `D`, `A` and `B` are the bytes in an element of vd, vs2 and vs1.

use super::kernel::{Context, Kernel, Run};
use super::shortcut::Shortcut;
use super::step::{ILLEGAL, Result, Step, require};
use crate::coral::state::{ELEN_BYTES, Element, Group, MAX_GROUP_BYTES, SCRATCH, SPLAT};

/// Four runs of working space.
const WORKING: Run = Run {
    result: SCRATCH,
    a: SCRATCH + MAX_GROUP_BYTES,
    b: SCRATCH + 2 * MAX_GROUP_BYTES,
    c: SCRATCH + 3 * MAX_GROUP_BYTES,
    b_step: 1,
    len: 0,
};

/// Which operands an instruction has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// vs2.
    Unary,
    /// vs1 or a scalar.
    Move,
    /// Both.
    Binary,
    /// Both, and vd.
    Accumulate,
    /// Both, and the bit of v0 if the instruction names it. Every element is active.
    Carry,
    /// As `Binary`, into a mask.
    Compare,
    /// As `Carry`, into a mask.
    CarryOut,
}

const fn exists(size: usize) -> bool {
    0 < size && size <= ELEN_BYTES
}

impl Step<'_> {
    pub fn unary<const D: usize, const A: usize>(
        &mut self,
        operation: impl Fn(Element) -> i64 + Send + 'static,
    ) -> Result {
        self.map::<D, A, D>(Shape::Unary, move |a, _, _| operation(a))
    }

    pub fn binary<const D: usize, const A: usize, const B: usize>(
        &mut self,
        operation: impl Fn(Element, Element) -> i64 + Send + 'static,
    ) -> Result {
        self.map::<D, A, B>(Shape::Binary, move |a, b, _| operation(a, b))
    }

    pub fn compare<const S: usize>(
        &mut self,
        relation: impl Fn(Element, Element) -> bool + Send + 'static,
    ) -> Result {
        self.map::<S, S, S>(Shape::Compare, move |a, b, _| relation(a, b).into())
    }

    /// Applies `operation` to vs2, vs1 and the third operand, keeping the low `D` bytes.
    pub fn map<const D: usize, const A: usize, const B: usize>(
        &mut self,
        shape: Shape,
        operation: impl Fn(Element, Element, Element) -> i64 + Send + 'static,
    ) -> Result {
        if const { exists(D) && exists(A) } {
            self.run([D, A, B], shape, Kernel::quiet::<D, A, B>(operation))
        } else {
            ILLEGAL
        }
    }

    /// As [`map`](Self::map), for an operation that rounds or raises flags.
    pub fn map_raising<const D: usize, const A: usize, const B: usize>(
        &mut self,
        shape: Shape,
        operation: impl Fn(&mut Context, Element, Element, Element) -> i64 + Send + 'static,
    ) -> Result {
        if const { exists(D) && exists(A) } {
            self.run([D, A, B], shape, Kernel::raising::<D, A, B>(operation))
        } else {
            ILLEGAL
        }
    }

    #[inline(never)]
    fn run(&mut self, sizes @ [d, a, b]: [usize; 3], shape: Shape, kernel: Kernel) -> Result {
        let into_mask = matches!(shape, Shape::Compare | Shape::CarryOut);
        let carries = matches!(shape, Shape::Carry | Shape::CarryOut);
        let vd = if into_mask { self.single_destination(0) } else { self.destination(d)? };
        let mut run = Run {
            result: vd.offset,
            a: SCRATCH,
            b: SPLAT,
            c: vd.offset,
            b_step: 0,
            len: self.state.vl,
        };
        if shape != Shape::Move {
            run.a = self.operand(&vd, self.rs2(), a)?;
        }
        let scalar = if shape == Shape::Unary { None } else { self.scalar() };
        match scalar {
            Some(scalar) => scalar.splat(self.state, self.x1, b),
            None if shape == Shape::Unary => {}
            None => (run.b, run.b_step) = (self.operand(&vd, self.rs1(), b)?, 1),
        }
        if shape == Shape::Accumulate {
            self.reads(vd);
        }
        if carries {
            run.c = WORKING.c;
            self.spread_carries(&Group { offset: run.c, size: d, ..vd });
        }

        let masked = self.masked() && !carries;
        if !masked && !into_mask && self.state.vstart == 0 {
            kernel.apply(self.state, &run);
            self.fill_tail(&vd, run.len);
            if !carries {
                self.offer(Shortcut::Elementwise {
                    kernel,
                    run,
                    scalar: scalar.map(|scalar| (scalar, b)),
                });
            }
            return Ok(());
        }
        match kernel {
            Kernel::Quiet(_) => kernel.apply(self.state, &Run { result: WORKING.result, ..run }),
            Kernel::Raising(_) => self.apply_to_active(&kernel, &run, sizes, masked),
        }
        let result = |step: &Self, i: usize| step.state.v.word(WORKING.result + i * d);
        if into_mask {
            self.produce_mask(&vd, masked, |step, i| result(step, i) & 1 == 1);
        } else {
            self.produce_where(&vd, 0, masked, result);
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&mut self, vd: &Group, register: usize, size: usize) -> Result<usize> {
        let source = self.source(register, size)?;
        require(vd.may_overlap(&source))?;
        Ok(source.offset)
    }

    /// Gives each element its bit of v0, or zero if the instruction does not name v0.
    fn spread_carries(&mut self, carries: &Group) {
        for i in self.body() {
            let carry = self.masked() && self.state.v.bit(0, i);
            self.state.v.set(carries, i, carry.into());
        }
    }

    /// Computes only the active elements, packed together, and spreads them out in working space.
    fn apply_to_active(&mut self, kernel: &Kernel, run: &Run, [d, a, b]: [usize; 3], masked: bool) {
        let mut active = std::mem::take(&mut self.state.worklist);
        active.clear();
        active.extend(self.body().filter(|&i| !masked || self.state.v.bit(0, i)).map(|i| i as u32));
        let slots = || active.iter().map(|&i| i as usize).enumerate();
        for (slot, i) in slots() {
            self.state.v.copy(WORKING.a + slot * a, run.a + i * a, a);
            self.state.v.copy(WORKING.b + slot * b, run.b + i * b * run.b_step, b);
            self.state.v.copy(WORKING.c + slot * d, run.c + i * d, d);
        }
        kernel.apply(self.state, &Run { result: WORKING.c, len: active.len(), ..WORKING });
        slots().for_each(|(slot, i)| {
            self.state.v.copy(WORKING.result + i * d, WORKING.c + slot * d, d)
        });
        self.state.worklist = active;
    }
}
