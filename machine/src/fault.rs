//! The ways in which a run ends: normally, or with a fault of the firmware.

use std::fmt;

use crate::coprocessor::CoprocessorError;
use crate::memory::{Access, AccessError};

/// Why [`Machine::run`](crate::Machine::run) returned. Running again carries on from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The firmware ended: `ebreak` on the E203, `mpause` on Coral. The pc stays on it.
    Halted,
    /// The instruction at a breakpoint is next.
    Breakpoint,
    /// The cycles granted to this run are used up.
    CycleLimit,
    /// The firmware keeps polling the UART, or sleeps until it has input, and there is none.
    AwaitingInput,
    /// The firmware jumps to itself or sleeps, and no interrupt can ever end that. This is how
    /// most start-up code ends once `main` has returned.
    Idle,
}

/// A mistake of the firmware or of its coprocessor, from which the run cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The address of the instruction at fault.
    pub pc: u32,
    /// That address as `function+0x1c`, if the ELF file names it.
    pub symbol: Option<String>,
    /// What went wrong.
    pub cause: Cause,
    /// Earlier accesses that missed all memory, which are often the real cause.
    pub strays: Option<Strays>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "firmware fault at pc {:#010x}", self.pc)?;
        if let Some(symbol) = &self.symbol {
            write!(f, " ({symbol})")?;
        }
        write!(f, ": {}", self.cause)?;
        self.strays.iter().try_for_each(|strays| write!(f, "; {strays}"))
    }
}

impl std::error::Error for Fault {}

/// What went wrong in a [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// An exception that no trap handler dealt with.
    #[error("{0}")]
    Trap(#[from] Exception),
    /// The interrupt of this number came, and `mtvec` points at no code.
    #[error("interrupt {0}, for which mtvec names no handler")]
    Interrupt(u32),
    /// An access that one of the simulator's own checks refused.
    #[error(transparent)]
    Memory(#[from] AccessError),
    /// The coprocessor refused an instruction or broke a rule of its port.
    #[error(transparent)]
    Coprocessor(#[from] CoprocessorError),
    /// More accesses missed all memory than a probe of the memory's size would make.
    #[error("it keeps using memory that the target does not have")]
    Strayed,
    /// The firmware ended in the way that reports failure on its platform.
    #[error("{0}")]
    Failed(String),
}

/// A synchronous exception, with the value that goes to `mtval`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exception {
    /// A jump to an address at which no instruction can start.
    #[error("jump to the misaligned address {0:#010x}")]
    InstructionMisaligned(u32),
    /// A fetch from an address that holds no code memory.
    #[error("no code can be fetched from {0:#010x}")]
    InstructionAccess(u32),
    /// An instruction word that the machine does not implement, or not in its present state.
    #[error("illegal instruction {0:#010x}")]
    IllegalInstruction(u32),
    /// A load from an address that is not a multiple of its size.
    #[error("misaligned load from {0:#010x}")]
    LoadMisaligned(u32),
    /// A load from an address at which nothing answers.
    #[error("load from {0:#010x}, where there is no memory")]
    LoadAccess(u32),
    /// A store to an address that is not a multiple of its size.
    #[error("misaligned store to {0:#010x}")]
    StoreMisaligned(u32),
    /// A store to an address that cannot be written.
    #[error("store to {0:#010x}, where there is no writable memory")]
    StoreAccess(u32),
    /// `ecall`.
    #[error("ecall, which nothing handles")]
    EnvironmentCall,
}

impl Exception {
    /// The values of `mcause` and `mtval`.
    pub fn cause_and_value(self) -> (u32, u32) {
        match self {
            Self::InstructionMisaligned(address) => (0, address),
            Self::InstructionAccess(address) => (1, address),
            Self::IllegalInstruction(word) => (2, word),
            Self::LoadMisaligned(address) => (4, address),
            Self::LoadAccess(address) => (5, address),
            Self::StoreMisaligned(address) => (6, address),
            Self::StoreAccess(address) => (7, address),
            Self::EnvironmentCall => (11, 0),
        }
    }
}

impl Cause {
    /// What a refused access means to the core: a bus error traps, and a failed check ends the run.
    pub(crate) fn of_access(error: AccessError) -> Self {
        match error {
            AccessError::Unmapped { access: Access::Read, address, .. } => {
                Exception::LoadAccess(address).into()
            }
            AccessError::Unmapped { address, .. } | AccessError::ReadOnly(address) => {
                Exception::StoreAccess(address).into()
            }
            AccessError::Guarded(..) | AccessError::Unwritten(_) => error.into(),
        }
    }
}

/// Accesses above the ITCM's base that missed all memory. The E203's SoC reads zero there and
/// drops writes without a fault, so firmware linked for a larger DTCM goes wrong silently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strays {
    /// How many there were.
    pub count: u64,
    /// The instruction that made the first.
    pub pc: u32,
    /// The direction of the first.
    pub access: Access,
    /// The address of the first.
    pub address: u32,
    /// The size of this machine's DTCM.
    pub dtcm_bytes: u32,
}

impl fmt::Display for Strays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, pc, access, address, dtcm_bytes } = self;
        let accesses = if *count == 1 { "access" } else { "accesses" };
        write!(
            f,
            "{count} {accesses} missed all memory, first a {access} at {address:#010x} by pc \
             {pc:#010x}; the hardware silently reads zero and drops writes there, so check that \
             the firmware is linked for a DTCM of {} KiB",
            dtcm_bytes / 1024
        )
    }
}
