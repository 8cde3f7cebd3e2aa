//! Coral NPU: RV32IMF with Zbb, the vector unit and the Zvt matrix engine.
//!
//! An instruction is first executed on the [`State`], which yields its [usage] of registers and
//! units. The [`Clock`] estimates cycles from that alone, so timing never affects a value.

mod ahead;
mod csrs;
mod execute;
mod extension;
mod float;
mod state;
mod timing;
mod usage;

use mulshift_hardware::isa::{Instruction, Scalar};
use mulshift_hardware::{Target, Zvt};
use rustc_hash::FxHashMap;

use self::ahead::Ahead;
use self::extension::Extension;
use self::state::State;
use self::timing::Clock;
use crate::activity::{Activity, Span};
use crate::code::Code;
use crate::fault::{Cause, Stop};
use crate::hart::{Counter, Hart, csr};
use crate::memory::{Memory, Region};
use crate::platform::Platform;
use crate::scalar::{Effect, Operation};

const MISA: u32 = 0x4080_1120;
const VENDOR: u32 = 0x426;
const MSTATUSH: u16 = 0x310;
/// The `mcause` that `ebreak` leaves.
const USAGE_FAULT: u32 = 25;

/// The trigger, debug and context CSRs, which only hold their values here.
fn is_scratch(number: u16) -> bool {
    matches!(number, 0x7a0..=0x7a2 | 0x7a4 | 0x7b0..=0x7b3 | 0x7c0..=0x7c7 | 0x7e0 | 0x7e1)
}

pub(crate) struct Coral {
    ahead: Ahead,
    state: State,
    clock: Clock,
    mcycle: Counter,
    minstret: Counter,
    scratch: FxHashMap<u16, u32>,
}

impl Coral {
    pub fn new(target: &Target, engine: &Zvt) -> Self {
        Self {
            ahead: Ahead::new(target.itcm),
            state: State::new(engine),
            clock: Clock::new(target, engine.te),
            mcycle: Counter::default(),
            minstret: Counter::default(),
            scratch: FxHashMap::default(),
        }
    }

    /// The core cannot store to its ITCM, or fetch from anywhere else.
    pub fn memory(Target { itcm, dtcm, external, .. }: &Target) -> Memory {
        let mut regions = vec![
            Region::new("DTCM", dtcm.base, dtcm.size),
            Region::new("ITCM", itcm.base, itcm.size).executable().read_only(),
        ];
        regions.extend(
            external.iter().map(|memory| Region::new("external", memory.base, memory.size)),
        );
        Memory::of(regions)
    }
}

impl Platform for Coral {
    type Extension = Instruction;

    const COMPRESSED: bool = false;
    const ALIGNED_ACCESSES: bool = false;

    fn decode(&self, _: u32, instruction: Option<&Instruction>) -> Option<Instruction> {
        instruction.copied()
    }

    /// Always the long way, which makes a traced run a check on the shortcuts.
    fn execute(
        &mut self,
        instruction: &Instruction,
        hart: &mut Hart,
        memory: &mut Memory,
    ) -> Result<(), Cause> {
        Extension::new(*instruction).execute(&mut self.state, &mut self.clock, &mut hart.x, memory)
    }

    fn run_ahead(
        &mut self,
        hart: &mut Hart,
        memory: &mut Memory,
        code: &mut Code<Instruction>,
        deadline: u64,
    ) {
        self.ahead.run((&mut self.state, &mut self.clock), hart, memory, code, deadline);
    }

    fn forget_code(&mut self) {
        self.ahead.forget();
    }

    #[inline]
    fn retire(&mut self, operation: &Operation, effect: Effect) {
        self.clock.integer(operation, effect);
    }

    fn trap(&mut self, _: u32, _: u32) {
        self.clock.trap();
    }

    fn halt(&mut self, op: Scalar, hart: &mut Hart) -> Result<Stop, Cause> {
        if op == Scalar::Mpause {
            return Ok(Stop::Halted);
        }
        (hart.mcause, hart.mtval) = (USAGE_FAULT, hart.pc);
        Err(Cause::Failed(format!(
            "ebreak, with which Coral firmware reports failure (a0 is {}); `mpause` ends a run normally",
            hart.x[10] as i32
        )))
    }

    fn read_csr(&self, number: u16, hart: &Hart) -> Option<u32> {
        Some(match number {
            csr::MSTATUS => hart.read_csr(number)? | self.state.status(),
            csr::MISA => MISA,
            csr::MCYCLE | csr::MCYCLEH => self.mcycle.half(self.cycles(), number == csr::MCYCLEH),
            csr::MINSTRET | csr::MINSTRETH => {
                self.minstret.half(hart.instructions, number == csr::MINSTRETH)
            }
            csr::MVENDORID => VENDOR,
            // The other identifiers, and those of the build and its source revision.
            MSTATUSH | csr::MIP | 0xf12..=0xf14 | 0xfc0 | 0xfc4 | 0xfc8 | 0xfcc | 0xfd0 | 0xfd4 => {
                0
            }
            _ if is_scratch(number) => self.scratch.get(&number).copied().unwrap_or(0),
            _ => self.state.read_csr(number).or_else(|| hart.read_csr(number))?,
        })
    }

    fn write_csr(&mut self, number: u16, value: u32, hart: &mut Hart) -> Option<()> {
        match number {
            csr::MSTATUS => {
                self.state.set_status(value);
                hart.write_csr(number, value)?;
            }
            // Vectored mode is absent, and instructions are aligned.
            csr::MTVEC | csr::MEPC => hart.write_csr(number, value & !3)?,
            csr::MCYCLE | csr::MCYCLEH => {
                self.mcycle.set_half(self.cycles() + 1, number == csr::MCYCLEH, value)
            }
            csr::MINSTRET | csr::MINSTRETH => {
                self.minstret.set_half(hart.instructions + 1, number == csr::MINSTRETH, value);
            }
            csr::MISA | MSTATUSH | csr::MIP => {}
            _ if is_scratch(number) => _ = self.scratch.insert(number, value),
            _ => self.state.write_csr(number, value).or_else(|| hart.write_csr(number, value))?,
        }
        Some(())
    }

    #[inline]
    fn now(&self) -> u64 {
        self.clock.now()
    }

    fn cycles(&self) -> u64 {
        self.clock.drained()
    }

    fn activity(&self) -> Activity {
        self.clock.activity()
    }

    fn record_timeline(&mut self) {
        self.clock.record_timeline();
    }

    fn take_timeline(&mut self) -> Vec<Span> {
        self.clock.take_timeline()
    }
}
