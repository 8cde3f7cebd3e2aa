//! The tile multiplies: their types, their legality and the arithmetic of one element.

use mulshift_hardware::{Accumulator, Bf16Overflow, ZvtExtension::*, isa::zvt::EVEN_TILE};

use super::product::Operands;
use super::shortcut::Shortcut;
use super::simd::EDGE;
use super::step::{ILLEGAL, Result, Step, require};
use crate::coral::float::{DotProduct, Environment, Factor, Format, INFINITY, flag};
use crate::coral::state::{ELEN_BYTES, Element, Mtype, Vtype, context};
use crate::coral::usage::Unit;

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
        let tile = operands.tile;
        if size == 1 && !saturates && self.state.tiles.edge() >= EDGE {
            operands.multiply_bytes(self.state, signed);
            self.offer(Shortcut::MultiplyBytes { operands, signed });
        } else {
            let mut saturated = false;
            let read =
                |side: usize, element: Element| if signed[side] { element.s } else { element.u };
            operands.accumulate::<_, 4>(self.state, read, |c, a, b| {
                let sum = i64::from(c as i32) + a.iter().zip(b).map(|(a, b)| a * b).sum::<i64>();
                let kept =
                    if saturates { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum };
                saturated |= kept != sum;
                kept as u32
            });
            self.state.vxsat |= saturated;
        }
        self.fill_tile_tail(tile, ELEN_BYTES);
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
            _ => return ILLEGAL,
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
        operands.accumulate(
            self.state,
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
            1 => operands
                .accumulate::<Factor, 4>(self.state, read, |c, a, b| dot.accumulate(c, a, b)),
            _ => operands
                .accumulate::<Factor, 2>(self.state, read, |c, a, b| dot.accumulate(c, a, b)),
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
}
