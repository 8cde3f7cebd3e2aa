//! What a processor adds to the one RV32 core: extensions, CSRs, devices, halting and time.

use mulshift_hardware::isa::{Instruction, Scalar};

use crate::activity::{Activity, Span};
use crate::code::Code;
use crate::fault::{Cause, Stop, Strays};
use crate::hart::Hart;
use crate::memory::{AccessError, Memory};
use crate::scalar::{Effect, Operation};

/// When an interrupt will next be pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wake {
    /// In this cycle, which may be past.
    At(u64),
    /// When the host sends a byte to the UART.
    OnInput,
    Never,
}

/// A processor around the core.
///
/// The core is generic over it, so these calls inline. An integer instruction gets
/// [`issue`](Self::issue), runs, and gets [`retire`](Self::retire). Any other gets only
/// [`execute`](Self::execute). If either kind raises an exception, [`trap`](Self::trap) follows.
/// An `Err(Cause::Trap(..))` from any method traps; every other cause ends the run.
pub(crate) trait Platform: Send + Sized + 'static {
    /// The platform's own predecoded form of an instruction outside the integer set.
    type Extension: Send;

    /// Whether there are 16-bit instructions. Without them a jump must land on a multiple of 4.
    const COMPRESSED: bool;
    /// Whether a load or store traps unless its address is a multiple of its size.
    const ALIGNED_ACCESSES: bool;

    /// Predecodes a word that is not an integer instruction; `None` makes it illegal.
    /// `instruction` is what the table makes of it. Called once for each address, until the code
    /// changes, so the result must not depend on run-time state.
    fn decode(&self, word: u32, instruction: Option<&Instruction>) -> Option<Self::Extension>;

    /// Executes and times an extension instruction. The core then advances the pc and clears `x0`.
    /// Map a refused access with [`Cause::of_access`].
    fn execute(
        &mut self,
        extension: &Self::Extension,
        hart: &mut Hart,
        memory: &mut Memory,
    ) -> Result<(), Cause>;

    /// Waits until an integer instruction may touch memory.
    #[inline]
    fn issue(&mut self, _operation: &Operation, _memory: &mut Memory) -> Result<(), Cause> {
        Ok(())
    }

    /// Times an integer instruction that has executed.
    fn retire(&mut self, operation: &Operation, effect: Effect);

    /// Times the entry to a trap handler. Fetch had gone on to `next`.
    fn trap(&mut self, next: u32, handler: u32);

    /// Ends the run at `ebreak` or `mpause`, which are neither retired nor counted.
    /// [`Cause::Failed`] inside a trap handler is reported as the exception that led there.
    fn halt(&mut self, op: Scalar, hart: &mut Hart) -> Result<Stop, Cause>;

    /// Reads a CSR; `None` makes the instruction illegal. Leave the trap CSRs to [`Hart::read_csr`].
    fn read_csr(&self, number: u16, hart: &Hart) -> Option<u32>;

    /// Writes a CSR; `None` makes the instruction illegal.
    fn write_csr(&mut self, number: u16, value: u32, hart: &mut Hart) -> Option<()>;

    /// Serves an integer load (`stored` is `None`) or store that memory refused.
    fn access_device(
        &mut self,
        refusal: AccessError,
        _stored: Option<u32>,
        _pc: u32,
    ) -> Result<u32, Cause> {
        Err(Cause::of_access(refusal))
    }

    /// Cycles up to and including the one in which the last instruction left the pipeline's front.
    /// Read after every instruction, so it must be cheap, and it must keep growing.
    fn now(&self) -> u64;

    /// The cycle in which a halt would commit, once everything in flight has finished.
    fn cycles(&self) -> u64;

    /// The accelerator's totals.
    fn activity(&self) -> Activity;

    /// Starts keeping the spans that [`take_timeline`](Self::take_timeline) returns.
    fn record_timeline(&mut self) {}

    /// The spans recorded since the last call.
    fn take_timeline(&mut self) -> Vec<Span> {
        Vec::new()
    }

    /// When one of the `enabled` interrupts will be pending.
    fn next_interrupt(&self, _enabled: u32) -> Wake {
        Wake::Never
    }

    /// Lets time pass until [`now`](Self::now) is at least `cycle`.
    fn sleep_until(&mut self, _cycle: u64) {}

    /// A reason to hand control to the host before the next instruction.
    #[inline]
    fn take_stop(&mut self, _hart: &Hart, _memory: &Memory) -> Option<Stop> {
        None
    }

    /// Brings memory up to date, because the run returns to the host.
    fn pause(&mut self, _memory: &mut Memory) -> Result<(), Cause> {
        Ok(())
    }

    /// Accesses that missed all memory without a trap.
    fn strays(&self) -> Option<Strays> {
        None
    }

    /// Runs any number of instructions by a faster route, with exactly the result of stepping. It
    /// must stop short of a breakpoint, and must not take [`now`](Self::now) past `deadline`.
    #[inline]
    fn run_ahead(
        &mut self,
        _hart: &mut Hart,
        _memory: &mut Memory,
        _code: &mut Code<Self::Extension>,
        _deadline: u64,
    ) {
    }

    /// Drops whatever [`run_ahead`](Self::run_ahead) derived from the code, which has changed.
    fn forget_code(&mut self) {}
}
