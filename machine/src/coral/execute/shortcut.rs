//! Repeats a common instruction without checking or decoding it again.
//!
//! Once an instruction has run the long way, everything but its data is known for as long as the
//! state's [`setting`](State::setting) is the same.

use super::kernel::{Kernel, Run, Scalar};
use super::product::Operands;
use crate::coral::state::{State, Vtype};
use crate::memory::Memory;

/// All that is left to do of an instruction.
#[repr(u8)]
pub enum Shortcut {
    /// `vsetvli` or `vsetivli`: `vl` is x\[rs1\] brought within these limits.
    SetLength {
        vtype: Vtype,
        vlmax: usize,
        least: usize,
        most: usize,
    },
    /// Between `len` bytes of the registers and memory at x\[rs1\].
    Transfer {
        store: bool,
        offset: usize,
        len: usize,
    },
    /// Between registers.
    Copy {
        from: usize,
        to: usize,
        len: usize,
    },
    /// The scalar, if there is one, comes with its size.
    Elementwise {
        kernel: Kernel,
        run: Run,
        scalar: Option<(Scalar, usize)>,
    },
    MultiplyBytes {
        operands: Operands,
        signed: [bool; 2],
    },
}

impl Shortcut {
    /// Returns the value for x\[rd\]; or `None`, having changed nothing, if memory refuses.
    #[inline(always)]
    pub fn take(&self, state: &mut State, x1: u32, memory: &mut Memory) -> Option<u32> {
        match *self {
            Self::SetLength { vtype, vlmax, least, most } => {
                (state.vtype, state.vlmax, state.mtype) = (vtype, vlmax, Default::default());
                state.vl = (x1 as usize).max(least).min(most);
                state.update_setting();
                return Some(state.vl as u32);
            }
            Self::Transfer { store: false, offset, len } => {
                state.v.0[offset..][..len].copy_from_slice(memory.read(x1, len).ok()?);
            }
            Self::Transfer { store: true, offset, len } => {
                memory.write(x1, len).ok()?.copy_from_slice(&state.v.0[offset..][..len]);
            }
            Self::Copy { from, to, len } => state.v.0.copy_within(from..from + len, to),
            Self::Elementwise { ref kernel, ref run, scalar } => {
                if let Some((scalar, size)) = scalar {
                    scalar.splat(state, x1, size);
                }
                kernel.apply(state, run);
            }
            Self::MultiplyBytes { ref operands, signed } => operands.multiply_bytes(state, signed),
        }
        Some(0)
    }
}
