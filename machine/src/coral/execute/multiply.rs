//! The tile multiplies: C\[m\]\[n\] += Σ A\[k\]\[m\] · B\[k\]\[n\], with A in vs2 and B in vs1.

use mulshift_hardware::{Accumulator, Bf16Overflow, ZvtExtension::*, isa::zvt::EVEN_TILE};

use super::simd::{self, Block, EDGE};
use super::step::{Refusal, Result, Step, require};
use crate::coral::float::{DotProduct, Environment, Factor, Format, INFINITY, flag};
use crate::coral::state::{ELEN_BYTES, Element, Group, Mtype, Vtype, context};
use crate::coral::usage::Unit;

/// The checked operands of a multiply.
struct Operands {
    tile: usize,
    /// The first row of A and of B.
    factors: [Group; 2],
    /// Bytes from one row of either to the next.
    row_step: usize,
    /// tm and tn.
    lengths: [usize; 2],
    tk: usize,
}

impl Step<'_> {
    /// `vtmmu.tvv` and `vtmms.tvv`.
    #[inline]
    pub fn multiply_integers(&mut self, a_signed: bool) -> Result {
        let size = self.size();
        require(
            size < 4 && self.state.engine.has(if size == 1 { Zvti8i32mm } else { Zvti16i32mm }),
        )?;
        let Some(operands) = self.multiply_operands()? else { return Ok(()) };
        let signed = [a_signed, self.state.vtype.has(Vtype::ALTFMT)];
        let saturates = self.state.engine.accumulator == Accumulator::Saturate;
        if size == 1 && !saturates && self.state.tiles.edge() >= EDGE {
            self.multiply_blocks(&operands, signed);
        } else {
            let mut saturated = false;
            let read =
                |side: usize, element: Element| if signed[side] { element.s } else { element.u };
            self.accumulate::<_, 4>(&operands, read, |c, a, b| {
                let sum = i64::from(c as i32) + a.iter().zip(b).map(|(a, b)| a * b).sum::<i64>();
                let kept =
                    if saturates { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum };
                saturated |= kept != sum;
                kept as u32
            });
            self.state.vxsat |= saturated;
        }
        self.fill_tile_tail(operands.tile, ELEN_BYTES);
        Ok(())
    }

    /// `vtfmm.tvv`, or with `alt`, `vtfmm.alt.tvv`.
    pub fn multiply_floats(&mut self, alt: bool) -> Result {
        let fp8 = |alt| if alt { Format::E5M2 } else { Format::E4M3 };
        let (extension, formats) = match (self.size(), alt, self.state.vtype.has(Vtype::ALTFMT)) {
            (1, a, b) => (Zvtofp8fmm, Some([fp8(a), fp8(b)])),
            (2, false, false) => (Zvtfp16fmm, Some([Format::Fp16; 2])),
            (2, true, true) => (Zvtbf16fmm, Some([Format::Bf16; 2])),
            (4, false, false) => (Zvtfmm, None),
            _ => return Err(Refusal::Illegal),
        };
        require(self.state.engine.has(extension))?;
        self.rounding(self.state.frm, |step, env| {
            if let Some(operands) = step.multiply_operands()? {
                match formats {
                    Some(formats) => env.flags = step.multiply_narrow(&operands, formats),
                    None => step.multiply_single(&operands, env),
                }
                step.fill_tile_tail(operands.tile, ELEN_BYTES);
            }
            step.state.fs = context::DIRTY;
            Ok(())
        })
    }

    fn multiply_single(&mut self, operands: &Operands, env: &mut Environment) {
        self.accumulate(
            operands,
            |_, element| element.bits(),
            |c, &[a], &[b]| {
                let product = env.multiply(a, b);
                env.add(c, product)
            },
        );
        env.flags &= flag::INVALID | flag::OVERFLOW;
    }

    /// Returns the flags.
    fn multiply_narrow(&mut self, operands: &Operands, formats: [Format; 2]) -> u32 {
        let bf16 = formats[0] == Format::Bf16;
        let stays_finite = bf16 && self.state.engine.bf16_overflow == Bf16Overflow::LargestFinite;
        let mut dot = DotProduct {
            exact_sum: bf16 && self.as_coral(),
            overflow: INFINITY - u32::from(stays_finite),
            flags: 0,
        };
        let read = |side: usize, element: Element| formats[side].unpack(element.bits());
        match self.size() {
            1 => self.accumulate::<Factor, 4>(operands, read, |c, a, b| dot.accumulate(c, a, b)),
            _ => self.accumulate::<Factor, 2>(operands, read, |c, a, b| dot.accumulate(c, a, b)),
        }
        dot.flags
    }

    /// Checks what all multiplies have in common. `None` means that there is nothing to compute.
    #[inline]
    fn multiply_operands(&mut self) -> Result<Option<Operands>> {
        let (size, tile) = (self.size(), EVEN_TILE.extract(self.word) as usize);
        let (Mtype { tm, tk, .. }, tn) = (self.state.mtype, self.state.vl);
        let spacing = 2 * size; // 8 / KMAX registers
        require(self.state.vstart == 0 && size * self.state.mtype.twiden() == ELEN_BYTES)?;
        require(
            tile.is_multiple_of(ELEN_BYTES) && self.rs2() % 8 < spacing && self.rs1() % 8 < spacing,
        )?;
        let factors = [self.group(self.rs2(), size)?, self.group(self.rs1(), size)?];
        let first_rows = factors[0].registers | factors[1].registers;
        self.usage.reads = (0..tk).fold(0, |all, k| all | first_rows << (k * spacing));
        self.usage.unit =
            Unit::TileMultiply { tile: tile as u8, rows: tm as u32, macs: (tm * tn * tk) as u32 };
        let row_step = spacing * self.state.vlenb();
        Ok((tm * tn * tk > 0).then_some(Operands {
            tile,
            factors,
            row_step,
            lengths: [tm, tn],
            tk,
        }))
    }

    /// Replaces each element of C with `update(c, a, b)`, where `a` and `b` are its `K` terms'
    /// factors as `read(side, element)` gives them, and zero from tk on.
    #[inline(never)]
    fn accumulate<T: Copy + Default, const K: usize>(
        &mut self,
        operands: &Operands,
        read: impl Fn(usize, Element) -> T,
        mut update: impl FnMut(u32, &[T; K], &[T; K]) -> u32,
    ) {
        let (file, edge) = (&self.state.v, self.state.tiles.edge());
        let terms = |side: usize, i: usize| -> [T; K] {
            let first = operands.factors[side];
            let row = |k: usize| Group { offset: first.offset + k * operands.row_step, ..first };
            std::array::from_fn(|k| {
                if k < operands.tk { read(side, file.get(&row(k), i)) } else { T::default() }
            })
        };
        let [tm, tn] = operands.lengths;
        let columns: Vec<_> = (0..tn).map(|n| terms(1, n)).collect();
        for (m, row) in self.state.tiles.words(operands.tile).chunks_mut(edge).take(tm).enumerate()
        {
            let a = terms(0, m);
            row.iter_mut().zip(&columns).for_each(|(c, b)| *c = update(*c, &a, b));
        }
    }

    /// The wrapping 8-bit multiply, in blocks of 16 × 16.
    #[inline]
    fn multiply_blocks(&mut self, operands: &Operands, signed: [bool; 2]) {
        let (file, edge) = (&self.state.v.0, self.state.tiles.edge());
        let block = |side: usize, first: usize| {
            let mut rows = [[0; EDGE]; 4];
            let start = operands.factors[side].offset + first;
            for (k, row) in rows.iter_mut().enumerate().filter(|(k, _)| *k < operands.tk) {
                row.copy_from_slice(&file[start + k * operands.row_step..][..EDGE]);
            }
            let len = operands.lengths[side] - first;
            if len < EDGE {
                rows.iter_mut().for_each(|row| row[len..].fill(0));
            }
            Block { rows, signed: signed[side] }
        };
        let c = self.state.tiles.words(operands.tile);
        let starts = |side: usize| (0..operands.lengths[side].div_ceil(EDGE)).map(|i| i * EDGE);
        for m in starts(0) {
            for n in starts(1) {
                simd::multiply(&mut c[m * edge + n..], edge, &block(0, m), &block(1, n));
            }
        }
    }
}
