//! The run loop of the one RV32 core: stepping, traps, interrupts, sleep and breakpoints.

use std::any::Any;

use mulshift_hardware::isa::Isa;

use crate::activity::{Counters, Span};
use crate::code::{Action, Code};
use crate::fault::{Cause, Exception, Stop, Strays};
use crate::hart::{Hart, csr};
use crate::instruction::{self, Outcome};
use crate::memory::Memory;
use crate::platform::{Platform, Wake};
use crate::scalar::Effect;
use crate::trace::Step;

/// One instruction that traps this often with no `mret` in between is inside a broken handler.
const ENDLESS_TRAPS: u32 = 1000;

/// Sees each instruction once it has executed.
pub(crate) type Observer<'a> = &'a mut dyn FnMut(&Step<'_>);

/// A [`Processor`] of any platform.
pub(crate) trait AnyProcessor: Any + Send {
    /// An error comes with the address of the instruction to blame.
    fn run(
        &mut self,
        hart: &mut Hart,
        memory: &mut Memory,
        max_cycles: u64,
        observer: Option<Observer<'_>>,
    ) -> Result<Stop, (u32, Cause)>;
    fn set_breakpoint(&mut self, address: u32, set: bool);
    /// Tells it that the host moved the pc or changed the memory map.
    fn redirect(&mut self, forget_code: bool);
    fn counters(&self, hart: &Hart) -> Counters;
    fn csr(&self, number: u16, hart: &Hart) -> Option<u32>;
    fn strays(&self) -> Option<Strays>;
    fn record_timeline(&mut self);
    fn take_timeline(&mut self) -> Vec<Span>;
}

/// The core on one platform.
pub(crate) struct Processor<P: Platform> {
    pub platform: P,
    code: Code<P::Extension>,
    /// The breakpoint that was reported last, until its instruction has run.
    reported: Option<u32>,
    /// The last instruction that trapped, and how often it has since the last `mret`.
    repeated_trap: (u32, u32),
}

impl<P: Platform> Processor<P> {
    pub fn new(platform: P, isa: Isa, memory: &Memory) -> Self {
        let code = Code::new(isa, P::COMPRESSED, memory.itcm().base);
        Self { platform, code, reported: None, repeated_trap: (0, 0) }
    }

    fn forget_code(&mut self) {
        self.code.forget();
        self.platform.forget_code();
    }

    fn run_until(
        &mut self,
        hart: &mut Hart,
        memory: &mut Memory,
        deadline: u64,
        mut observer: Option<Observer<'_>>,
    ) -> Result<Stop, Cause> {
        loop {
            if memory.take_code_changed() {
                self.forget_code();
            }
            let mut horizon = deadline;
            if hart.asleep || hart.unmasked_interrupts() != 0 {
                if let Some(stop) = self.sleep(hart, deadline) {
                    return Ok(stop);
                }
                horizon = horizon.min(self.interrupt(hart, memory)?);
            }
            if observer.is_none() {
                self.platform.run_ahead(hart, memory, &mut self.code, horizon);
            }
            if let Some(stop) = self.step(hart, memory, deadline, &mut observer)? {
                return Ok(stop);
            }
        }
    }

    /// Executes the instruction at the pc, unless there is a reason to stop first.
    #[inline(always)]
    fn step(
        &mut self,
        hart: &mut Hart,
        memory: &mut Memory,
        deadline: u64,
        observer: &mut Option<Observer<'_>>,
    ) -> Result<Option<Stop>, Cause> {
        let (pc, platform) = (hart.pc, &mut self.platform);
        if platform.now() >= deadline {
            return Ok(Some(Stop::CycleLimit));
        }
        let decoded = self.code.at(pc, memory, |word, known| platform.decode(word, known));
        if decoded.breakpoint && self.reported.take() != Some(pc) {
            self.reported = Some(pc);
            return Ok(Some(Stop::Breakpoint));
        }
        let (bits, next) = (decoded.bits, decoded.next);
        let (mut rd, outcome) = match &decoded.action {
            Action::Integer(operation) => {
                (operation.rd, instruction::execute(operation, bits, platform, hart, memory))
            }
            Action::Extension(extension) => (
                0,
                platform.execute(extension, hart, memory).map(|()| Outcome::Retired(Effect::None)),
            ),
            Action::Raise(exception) => (0, Err((*exception).into())),
        };
        hart.x[0] = 0;

        let (mut stop, mut exception) = (None, None);
        match outcome {
            Ok(Outcome::Retired(Effect::Jump { target })) => {
                hart.pc = target;
                // Only `jalr` can change its own target, by overwriting its base.
                if target == pc && rd == 0 {
                    stop = self.wait_for(hart.unmasked_interrupts()).err();
                }
            }
            Ok(Outcome::Retired(_)) => hart.pc = next,
            Ok(Outcome::Halted(halt)) => stop = Some(halt),
            Err(Cause::Trap(raised)) => {
                self.trap(raised, next, hart, memory)?;
                (rd, exception) = (0, Some(raised));
            }
            Err(cause) => return Err(cause),
        }
        let halts = stop == Some(Stop::Halted);
        hart.instructions += u64::from(!halts);
        if let Some(observer) = observer {
            let cycle = if halts { self.platform.cycles() } else { self.platform.now().max(1) - 1 };
            let written = (rd != 0).then(|| (rd, hart.x[rd]));
            let (isa, length) = (self.code.isa(), next.wrapping_sub(pc));
            observer(&Step { pc, bits, length, cycle, written, exception, halts, isa });
        }
        Ok(stop.or_else(|| self.platform.take_stop(hart, memory)))
    }

    #[cold]
    fn trap(
        &mut self,
        exception: Exception,
        next: u32,
        hart: &mut Hart,
        memory: &Memory,
    ) -> Result<(), Cause> {
        let handler = hart.mtvec.filter(|&handler| memory.is_executable(handler));
        let handler = handler.ok_or(exception)?;
        let (last, times) = self.repeated_trap;
        let again = hart.open_trap.is_some() && last == hart.pc;
        self.repeated_trap = (hart.pc, if again { times + 1 } else { 1 });
        if handler == hart.pc || self.repeated_trap.1 >= ENDLESS_TRAPS {
            return Err(exception.into());
        }
        // A call to the environment is no mistake, even if the handler ends the program.
        if exception != Exception::EnvironmentCall || again {
            hart.open_trap.get_or_insert((hart.pc, exception));
        }
        let (cause, value) = exception.cause_and_value();
        hart.enter_trap(handler, cause, value);
        self.platform.trap(next, handler);
        Ok(())
    }

    /// The cycle in which one of the `enabled` interrupts is due, or why there is none.
    fn wait_for(&self, enabled: u32) -> Result<u64, Stop> {
        match self.platform.next_interrupt(enabled) {
            Wake::At(cycle) => Ok(cycle),
            Wake::OnInput => Err(Stop::AwaitingInput),
            Wake::Never => Err(Stop::Idle),
        }
    }

    /// Skips to the end of a `wfi`, or says why the run must stop first.
    fn sleep(&mut self, hart: &mut Hart, deadline: u64) -> Option<Stop> {
        if hart.asleep {
            match self.wait_for(hart.mie) {
                Ok(cycle) => {
                    self.platform.sleep_until(cycle.min(deadline));
                    hart.asleep = cycle > self.platform.now();
                }
                Err(stop) => return Some(stop),
            }
        }
        hart.asleep.then_some(Stop::CycleLimit)
    }

    /// Takes an interrupt if one is due. Returns a cycle before which no other will be.
    fn interrupt(&mut self, hart: &mut Hart, memory: &Memory) -> Result<u64, Cause> {
        match self.wait_for(hart.unmasked_interrupts()) {
            Ok(cycle) if cycle <= self.platform.now() => {}
            due => return Ok(due.unwrap_or(u64::MAX)),
        }
        // The lowest number has the highest priority.
        let number =
            (self.platform.read_csr(csr::MIP, hart).unwrap_or(0) & hart.mie).trailing_zeros();
        let handler = hart.mtvec.filter(|&handler| memory.is_executable(handler));
        let handler = handler.ok_or(Cause::Interrupt(number))?;
        self.platform.trap(hart.pc, handler);
        hart.enter_trap(handler, 1 << 31 | number, 0);
        Ok(u64::MAX)
    }
}

impl<P: Platform> AnyProcessor for Processor<P> {
    fn run(
        &mut self,
        hart: &mut Hart,
        memory: &mut Memory,
        max_cycles: u64,
        observer: Option<Observer<'_>>,
    ) -> Result<Stop, (u32, Cause)> {
        let deadline = self.platform.now().saturating_add(max_cycles);
        let end = self.run_until(hart, memory, deadline, observer);
        let end = end.and_then(|stop| self.platform.pause(memory).map(|()| stop));
        match (end, hart.open_trap) {
            // The handler gave up or broke, so the exception that led there is the news.
            (Ok(Stop::Idle) | Err(Cause::Failed(_) | Cause::Trap(_)), Some((pc, exception))) => {
                Err((pc, exception.into()))
            }
            (end, _) => end.map_err(|cause| (hart.pc, cause)),
        }
    }

    fn set_breakpoint(&mut self, address: u32, set: bool) {
        let breakpoints = self.code.breakpoints();
        if if set { breakpoints.insert(address) } else { breakpoints.remove(&address) } {
            self.forget_code();
        }
    }

    fn redirect(&mut self, forget_code: bool) {
        self.reported = None;
        if forget_code {
            self.forget_code();
        }
    }

    fn counters(&self, hart: &Hart) -> Counters {
        let (cycles, accelerator) = (self.platform.cycles(), self.platform.activity());
        Counters { cycles, instructions: hart.instructions, accelerator }
    }

    fn csr(&self, number: u16, hart: &Hart) -> Option<u32> {
        self.platform.read_csr(number, hart)
    }

    fn strays(&self) -> Option<Strays> {
        self.platform.strays()
    }

    fn record_timeline(&mut self) {
        self.platform.record_timeline();
    }

    fn take_timeline(&mut self) -> Vec<Span> {
        self.platform.take_timeline()
    }
}
