//! What each floating-point, vector and matrix instruction does.

mod configure;
mod elementwise;
mod floating;
mod integer;
mod kernel;
mod multiply;
mod product;
mod rearrange;
mod shortcut;
mod simd;
mod step;
mod tile;
mod transfer;

use mulshift_hardware::isa::{
    Instruction, Op, Vector, Zvt,
    vector::{Addressing, Permutation, Transfer},
};
pub use shortcut::Shortcut;
pub use step::Step;
use step::{ILLEGAL, Result, require};

use super::state::{Vtype, context};
use crate::memory::Memory;

impl Step<'_> {
    #[inline]
    pub fn execute(&mut self, instruction: &Instruction, memory: &mut Memory) -> Result {
        let outcome = match instruction.op {
            Op::Float(op) => return self.float(op, instruction.imm, memory),
            Op::Vector(op) => self.vector(op, memory),
            Op::Zvt(op) => self.matrix(op, memory),
            Op::Scalar(_) | Op::Systolic(_) => ILLEGAL,
        };
        if outcome.is_ok() {
            self.state.vstart = 0;
        }
        if !outcome.as_ref().is_err_and(|refusal| refusal.is_illegal()) {
            self.state.vs = context::DIRTY;
        }
        outcome
    }

    #[inline]
    fn vector(&mut self, op: Vector, memory: &mut Memory) -> Result {
        let ignores_vtype = matches!(
            op,
            Vector::Setvli
                | Vector::Setivli
                | Vector::Setvl
                | Vector::Transfer(Transfer { addressing: Addressing::Whole, .. })
                // Compilers copy registers without setting vtype first.
                | Vector::Permutation(Permutation::Whole)
        );
        require(ignores_vtype || self.state.vtype != Vtype::ILLEGAL)?;
        self.usage.reads = self.masked().into();
        match (op, self.size()) {
            (Vector::Setvli, _) => self.vsetvli(),
            (Vector::Setivli, _) => self.vsetivli(),
            (Vector::Setvl, _) => self.vsetvl(),
            (Vector::Transfer(op), _) => self.transfer(op, memory),
            (Vector::Integer(op), 1) => self.integer::<1, 2, 0, 0>(op),
            (Vector::Integer(op), 2) => self.integer::<2, 4, 1, 0>(op),
            (Vector::Integer(op), _) => self.integer::<4, 8, 2, 1>(op),
            (Vector::FixedPoint(op), 1) => self.fixed_point::<1, 2>(op),
            (Vector::FixedPoint(op), 2) => self.fixed_point::<2, 4>(op),
            (Vector::FixedPoint(op), _) => self.fixed_point::<4, 8>(op),
            (Vector::Reduction(op), _) => self.reduction(op),
            (Vector::Mask(op), _) => self.mask(op),
            (Vector::Permutation(op), _) => self.permutation(op),
            (Vector::Floating(op), _) => self.floating(op),
        }
    }

    #[inline]
    fn matrix(&mut self, op: Zvt, memory: &mut Memory) -> Result {
        use Zvt::*;
        if !matches!(op, Msetmtype | Msetmtypei | Msettn | Msettm | Msettk) {
            require(self.state.ms != context::OFF && self.state.vtype != Vtype::ILLEGAL)?;
            require(op == Vtdiscard || self.state.mtype.mtwiden != 0)?;
        }
        match op {
            Msetmtype => self.msetmtype(self.x1, self.x2),
            Msetmtypei => self.msetmtypei(),
            Msettn => self.msettn(),
            Msettm => self.msettm()?,
            Msettk => self.msettk()?,
            Vtle8 | Vtse8 => self.tile_access(op == Vtse8, 1, memory)?,
            Vtle16 | Vtse16 => self.tile_access(op == Vtse16, 2, memory)?,
            Vtle32 | Vtse32 => self.tile_access(op == Vtse32, 4, memory)?,
            Vtle64 | Vtse64 => return ILLEGAL,
            VtmvVT => self.tile_to_vector()?,
            VtmvTV => self.vector_to_tile()?,
            Vtzero => self.zero_tile()?,
            Vtdiscard => require(self.state.vstart == 0)?,
            Vtmmu | Vtmms => self.multiply_integers(op == Vtmms)?,
            Vtfmm | VtfmmAlt => self.multiply_floats(op == VtfmmAlt)?,
        }
        match op {
            Vtle8 | Vtle16 | Vtle32 | VtmvTV | Vtzero | Vtmmu | Vtmms | Vtfmm | VtfmmAlt => {
                self.state.ms = context::DIRTY;
            }
            Vtdiscard => self.state.ms = context::INITIAL,
            _ => {}
        }
        Ok(())
    }
}
