//! The loop behind every instruction that works element by element.
//!
//! Each operation becomes a kernel over whole chunks of 16 bytes, which the compiler turns into the
//! host's SIMD. Masks and ragged ends are handled once for all of them: the active elements are
//! packed into working space and padded with repeats, which raise no flags of their own.
//!
//! The parameters `D`, `A` and `B` are the bytes in an element of vd, vs2 and vs1.

use std::ops::Range;

use super::step::{Refusal, Result, Step, require};
use crate::coral::state::{ELEN_BYTES, Element, Group, MAX_GROUP_BYTES, Registers, SCRATCH, SPLAT};

/// Bytes of vs1 in a chunk.
const CHUNK: usize = 16;

/// Where a kernel's operands lie in the register file.
#[derive(Clone, Copy)]
struct Run {
    result: usize,
    a: usize,
    b: usize,
    /// The destination's old value, or the carries.
    c: usize,
    /// 1 if `b` is a vector, and 0 if it is the same for every element.
    b_step: usize,
    chunks: usize,
}

/// Four runs of working space.
const PACKED: Run = Run {
    result: SCRATCH,
    a: SCRATCH + MAX_GROUP_BYTES,
    b: SCRATCH + 2 * MAX_GROUP_BYTES,
    c: SCRATCH + 3 * MAX_GROUP_BYTES,
    b_step: 1,
    chunks: 0,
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

#[inline(always)]
fn element(bytes: &[u8; 2 * CHUNK], size: usize, index: usize) -> Element {
    let at = index * size;
    match size {
        1 => Element { u: bytes[at].into(), s: (bytes[at] as i8).into() },
        2 => {
            let bits = u16::from_le_bytes([bytes[at], bytes[at + 1]]);
            Element { u: bits.into(), s: (bits as i16).into() }
        }
        _ => Element::new(
            u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]),
            4,
        ),
    }
}

impl Step<'_> {
    #[inline(always)]
    pub fn unary<const D: usize, const A: usize, const B: usize>(
        &mut self,
        mut operation: impl FnMut(Element) -> i64,
    ) -> Result {
        self.map::<D, A, B>(Shape::Unary, |a, _, _| operation(a))
    }

    #[inline(always)]
    pub fn binary<const D: usize, const A: usize, const B: usize>(
        &mut self,
        mut operation: impl FnMut(Element, Element) -> i64,
    ) -> Result {
        self.map::<D, A, B>(Shape::Binary, |a, b, _| operation(a, b))
    }

    #[inline(always)]
    pub fn compare<const S: usize>(
        &mut self,
        mut relation: impl FnMut(Element, Element) -> bool,
    ) -> Result {
        self.map::<S, S, S>(Shape::Compare, |a, b, _| relation(a, b).into())
    }

    /// Applies `operation` to vs2, vs1 and the third operand, keeping the low `D` bytes.
    #[inline(always)]
    pub fn map<const D: usize, const A: usize, const B: usize>(
        &mut self,
        shape: Shape,
        mut operation: impl FnMut(Element, Element, Element) -> i64,
    ) -> Result {
        if const { D > ELEN_BYTES || A > ELEN_BYTES || A == 0 } {
            return Err(Refusal::Illegal);
        }
        self.run::<D, A, B>(shape, &mut |file, run| {
            let lanes = CHUNK / B;
            for first in (0..run.chunks).map(|chunk| chunk * lanes) {
                let chunk =
                    |offset: usize| *file.0[offset..].first_chunk().expect("working space follows");
                let a = chunk(run.a + first * A);
                let b = chunk(run.b + first * B * run.b_step);
                let c = chunk(run.c + first * D);
                let mut result = [0; 2 * CHUNK];
                for i in 0..lanes {
                    let bits = operation(element(&a, A, i), element(&b, B, i), element(&c, D, i));
                    result[i * D..][..D].copy_from_slice(&bits.to_le_bytes()[..D]);
                }
                file.0[run.result + first * D..][..lanes * D].copy_from_slice(&result[..lanes * D]);
            }
        })
    }

    #[inline(never)]
    fn run<const D: usize, const A: usize, const B: usize>(
        &mut self,
        shape: Shape,
        kernel: &mut dyn FnMut(&mut Registers, &Run),
    ) -> Result {
        let into_mask = matches!(shape, Shape::Compare | Shape::CarryOut);
        let carries = matches!(shape, Shape::Carry | Shape::CarryOut);
        let vd = if into_mask { self.single_destination(0) } else { self.destination(D)? };
        let mut run =
            Run { result: vd.offset, a: SCRATCH, b: SPLAT, c: vd.offset, b_step: 0, chunks: 0 };
        if shape != Shape::Move {
            run.a = self.operand(&vd, self.rs2(), A)?;
        }
        if shape != Shape::Unary {
            match self.scalar() {
                Some(bits) => {
                    let splat: [u8; CHUNK] = std::array::from_fn(|i| bits.to_le_bytes()[i % B]);
                    self.state.v.0[SPLAT..][..CHUNK].copy_from_slice(&splat);
                }
                None => (run.b, run.b_step) = (self.operand(&vd, self.rs1(), B)?, 1),
            }
        }
        if shape == Shape::Accumulate {
            self.reads(vd);
        }
        if carries {
            run.c = PACKED.c;
            let spread = Group { offset: PACKED.c, size: D, ..vd };
            for i in self.body() {
                let carry = self.masked() && self.state.v.bit(0, i);
                self.state.v.set(&spread, i, carry.into());
            }
        }
        if into_mask {
            run.result = PACKED.result;
        }

        let masked = self.masked() && !carries;
        let mut rest = self.body();
        if rest.start == 0 && !masked {
            run.chunks = rest.end / (CHUNK / B);
            kernel(&mut self.state.v, &run);
            rest.start = run.chunks * (CHUNK / B);
        }
        if !rest.is_empty() {
            self.run_packed([D, A, B], &run, rest, masked, kernel);
        }

        if into_mask {
            self.produce_mask(&vd, masked, |step, i| step.state.v.0[PACKED.result + i * D] != 0);
        } else {
            if masked {
                self.fill_inactive(&vd, 0);
            }
            self.fill_tail(&vd, self.state.vl);
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&mut self, vd: &Group, register: usize, size: usize) -> Result<usize> {
        let source = self.source(register, size)?;
        require(vd.may_overlap(&source))?;
        Ok(source.offset)
    }

    /// Runs the kernel on the active ones of `elements`.
    #[inline(never)]
    fn run_packed(
        &mut self,
        [d, a, b]: [usize; 3],
        run: &Run,
        elements: Range<usize>,
        masked: bool,
        kernel: &mut dyn FnMut(&mut Registers, &Run),
    ) {
        let file = &mut self.state.v;
        let active = &mut self.state.worklist;
        active.clear();
        active.extend(elements.filter(|&i| !masked || file.bit(0, i)).map(|i| i as u32));
        let Some(&last) = active.last() else { return };
        let chunks = (active.len() * b).div_ceil(CHUNK);
        for slot in 0..(chunks * CHUNK) >> b.trailing_zeros() {
            let i = *active.get(slot).unwrap_or(&last) as usize;
            file.copy(PACKED.a + slot * a, run.a + i * a, a);
            file.copy(PACKED.b + slot * b, run.b + i * b * run.b_step, b);
            file.copy(PACKED.c + slot * d, run.c + i * d, d);
        }
        // The results replace `c`, since those of earlier chunks may lie in `PACKED.result`.
        kernel(file, &Run { result: PACKED.c, chunks, ..PACKED });
        for (slot, &i) in active.iter().enumerate() {
            file.copy(run.result + i as usize * d, PACKED.c + slot * d, d);
        }
    }
}
