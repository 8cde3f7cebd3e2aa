//! What simulated firmware runs on.

use mulshift_hardware::Target;
use mulshift_machine::{Coprocessor, CoprocessorError, Machine, systolic::Rtl};

use crate::Error;

/// Makes a fresh coprocessor.
type NewCoprocessor<'a> = dyn Fn() -> Result<Box<dyn Coprocessor>, CoprocessorError> + Sync + 'a;

/// A simulated machine, with a choice of what sits on its NICE port.
#[derive(Clone, Copy)]
pub struct Hardware<'a> {
    /// The machine.
    pub target: &'a Target,
    /// Its accelerator.
    pub accelerator: Accelerator<'a>,
}

/// A model of the accelerator.
#[derive(Clone, Copy)]
pub enum Accelerator<'a> {
    /// The instruction-level model that the target describes.
    Fast,
    /// mulshift's own Verilog, whose cycles must equal the fast model's.
    OwnRtl(&'a Rtl),
    /// The user's Verilog, which may take any number of cycles.
    UserRtl(&'a Rtl),
    /// Any other model of the coprocessor.
    Other(&'a NewCoprocessor<'a>),
}

impl<'a> Hardware<'a> {
    /// The machine exactly as `target` describes it.
    pub fn of(target: &'a Target) -> Self {
        Self { target, accelerator: Accelerator::Fast }
    }

    /// A fresh machine, with `spare` more bytes of DTCM for the verifier's own buffers.
    pub(super) fn machine(&self, spare: u32) -> Result<Machine, Error> {
        let mut target = self.target.clone();
        target.dtcm.size += spare;
        let coprocessor = match self.accelerator {
            Accelerator::Fast => return Ok(Machine::new(&target)?),
            Accelerator::OwnRtl(rtl) | Accelerator::UserRtl(rtl) => rtl.coprocessor()?,
            Accelerator::Other(new) => new()?,
        };
        Ok(Machine::with_coprocessor(&target, coprocessor)?)
    }
}
