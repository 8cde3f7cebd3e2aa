//! The Hummingbird E203 in its SoC: RV32IMAC with a NICE port, timed as its RTL is.

mod blocks;
mod idiom;
mod pipeline;
mod ports;
mod soc;
mod uart;

use std::hash::BuildHasher;

use mulshift_hardware::Target;
use mulshift_hardware::isa::{Instruction, Scalar};
use rustc_hash::FxBuildHasher;

use self::blocks::Blocks;
use self::pipeline::{Event, Pipeline, Slot};
use self::soc::Soc;
use self::uart::Uart;
use crate::activity::{Activity, Span};
use crate::code::{Action, Code, Decoded};
use crate::coprocessor::{Coprocessor, Request};
use crate::fault::{Cause, Stop, Strays};
use crate::hart::{Counter, Hart, csr};
use crate::memory::{AccessError, Memory, Region};
use crate::platform::{Platform, Wake};
use crate::scalar::{Class, Effect, Operation};

/// The start of the flash window, and as much of it as 24-bit SPI addresses reach.
const FLASH_BASE: u32 = 0x2000_0000;
const FLASH_BYTES: u32 = 16 << 20;
const FLASH_END: u32 = FLASH_BASE + FLASH_BYTES;
/// From here up, the SoC answers an address outside the TCMs with zero instead of an error.
const SILENT_BASE: u32 = 0x8000_0000;
/// Enough to find the size of the DTCM by probing, and too few to work with missing memory.
const TOLERATED_STRAYS: u64 = 64;

/// `mcycle` runs from reset, and reads this when the first instruction commits.
const RESET_CYCLES: u64 = 3;
const MISA: u32 = 0x4000_1105;
/// `mvendorid`, `marchid`, `mimpid` and `mhartid`.
const IDS: [u32; 4] = [0x536, 0xe203, 1, 0];
const MHARTID: u16 = csr::MVENDORID + 3;
/// Vendor CSRs, which turn off fusion, fetch-word reuse, clock gating and the counters.
const NO_FUSION: u16 = 0xbf0;
const NO_FETCH_REUSE: u16 = 0xbfd;
const NO_CLOCK_GATING: u16 = 0xbfe;
const COUNTER_STOP: u16 = 0xbff;

/// An instruction for the coprocessor. A register whose xd, xs1 or xs2 bit is clear is 0.
pub(crate) struct Nice {
    word: u32,
    rd: u8,
    rs1: u8,
    rs2: u8,
}

impl Nice {
    /// All four custom opcodes go to the coprocessor, whatever the rest of the word says.
    fn decode(word: u32) -> Option<Self> {
        let register = |at: u32, enable: u32| (word >> at & 31) as u8 * (word >> enable & 1) as u8;
        let nice = Self { word, rd: register(7, 14), rs1: register(15, 13), rs2: register(20, 12) };
        [0x0b, 0x2b, 0x5b, 0x7b].contains(&(word & 0x7f)).then_some(nice)
    }
}

pub(crate) struct E203 {
    itcm: mulshift_hardware::Region,
    dtcm: mulshift_hardware::Region,
    pipeline: Pipeline,
    /// Of the last integer instruction that the slow path issued.
    slot: Slot,
    blocks: Blocks,
    soc: Soc,
    coprocessor: Option<Box<dyn Coprocessor>>,
    /// The cycle from which the coprocessor is known to leave memory alone.
    memory_ours_from: u64,
    /// The operands of the last request, which linger on the port.
    operands: [u32; 2],
    mcycle: Counter,
    minstret: Counter,
    /// Instructions that `minstret` skipped.
    uncounted: u64,
    /// The two vendor CSRs that change nothing here.
    controls: [u32; 2],
    csr_accesses: u64,
    /// A hash of the state in which the firmware last polled a closed UART in vain.
    last_starved: Option<u64>,
    strays: Option<Strays>,
    tolerated_strays: u64,
}

impl E203 {
    pub fn new(target: &Target, coprocessor: Option<Box<dyn Coprocessor>>) -> Self {
        Self {
            itcm: target.itcm,
            dtcm: target.dtcm,
            pipeline: Pipeline::default(),
            slot: Slot::default(),
            blocks: Blocks::default(),
            soc: Soc::new(target.clock_hz),
            coprocessor,
            memory_ours_from: 0,
            operands: [0; 2],
            mcycle: Counter::starting_at(RESET_CYCLES),
            minstret: Counter::default(),
            uncounted: 0,
            controls: [0; 2],
            csr_accesses: 0,
            last_starved: None,
            strays: None,
            tolerated_strays: TOLERATED_STRAYS,
        }
    }

    pub fn memory(&Target { itcm, dtcm, .. }: &Target) -> Memory {
        let mut memory = Memory::of(vec![
            Region::new("DTCM", dtcm.base, dtcm.size),
            Region::new("ITCM", itcm.base, itcm.size).executable(),
        ]);
        if memory.overlapping(FLASH_BASE, FLASH_BYTES).is_none() {
            memory.add(Region::flash(FLASH_BASE, FLASH_BYTES));
        }
        memory
    }

    pub fn uart(&mut self) -> &mut Uart {
        &mut self.soc.uart
    }

    pub fn coprocessor(&mut self) -> Option<&mut dyn Coprocessor> {
        self.coprocessor.as_deref_mut()
    }

    pub fn tolerate_strays(&mut self, count: u64) {
        self.tolerated_strays = count;
    }

    /// Whether firmware that polls the UART in vain would do so for ever: nothing has changed
    /// since this was last asked, it has not looked at a clock, and no interrupt is due.
    #[cold]
    fn is_stuck(&mut self, hart: &Hart, memory: &Memory) -> bool {
        let data = memory.peek(self.dtcm.base, self.dtcm.size as usize).ok();
        let state = FxBuildHasher.hash_one((
            hart.pc,
            &hart.x,
            data,
            self.csr_accesses,
            self.soc.clock_reads,
        ));
        let unchanged = self.last_starved.replace(state) == Some(state);
        unchanged && self.next_interrupt(hart.unmasked_interrupts()) >= Wake::OnInput
    }

    /// The count that `minstret` follows.
    fn retired(&self, hart: &Hart) -> u64 {
        hart.instructions - self.uncounted
    }
}

impl Platform for E203 {
    type Extension = Nice;

    const COMPRESSED: bool = true;
    const ALIGNED_ACCESSES: bool = true;

    fn decode(&self, word: u32, _: Option<&Instruction>) -> Option<Nice> {
        Nice::decode(word).filter(|_| self.coprocessor.is_some())
    }

    fn execute(&mut self, nice: &Nice, hart: &mut Hart, memory: &mut Memory) -> Result<(), Cause> {
        let &Nice { word, rd, rs1, rs2 } = nice;
        let coprocessor = self.coprocessor.as_mut().expect("NICE decodes only with a coprocessor");
        for (operand, (register, enable)) in self.operands.iter_mut().zip([(rs1, 13), (rs2, 12)]) {
            if word >> enable & 1 == 1 {
                *operand = hart.x[register];
            }
        }
        let request = Request { word, rs1: self.operands[0], rs2: self.operands[1] };
        let slot = self.pipeline.nice_slot([rd, rs1, rs2]);
        let response = coprocessor.issue(request, slot.start as u64, memory)?;
        self.memory_ours_from = coprocessor.idle_from().unwrap_or(u64::MAX);
        hart.x[rd] = response.value;
        let next = hart.pc.wrapping_add(4);
        self.pipeline.retire_nice(slot, rd, next, response.accepted, response.responded);
        Ok(())
    }

    #[inline]
    fn issue(&mut self, operation: &Operation, memory: &mut Memory) -> Result<(), Cause> {
        self.slot = self.pipeline.slot(operation);
        let start = self.slot.start as u64;
        if start < self.memory_ours_from
            && matches!(operation.class(), Class::Load | Class::Store | Class::Amo)
            && let Some(coprocessor) = &mut self.coprocessor
        {
            self.slot.start = start.max(coprocessor.memory_free(start, memory)?) as i64;
            self.memory_ours_from = coprocessor.idle_from().unwrap_or(u64::MAX);
        }
        Ok(())
    }

    #[inline]
    fn retire(&mut self, operation: &Operation, effect: Effect) {
        let event = match effect {
            Effect::None => Event::Plain,
            Effect::Jump { target } => Event::Jump(target),
            Effect::Access { address } => {
                Event::access(self.dtcm.contains(address), self.itcm.contains(address))
            }
            Effect::Divide { dividend, divisor } => Event::divide(operation.op, dividend, divisor),
        };
        self.csr_accesses += u64::from(operation.class() == Class::Csr);
        self.uncounted += u64::from(!self.pipeline.retire(self.slot, operation, event));
    }

    fn trap(&mut self, next: u32, handler: u32) {
        self.pipeline.trap(self.slot.start, next, handler);
    }

    fn halt(&mut self, _: Scalar, _: &mut Hart) -> Result<Stop, Cause> {
        Ok(Stop::Halted)
    }

    /// No CSR access traps: one that the core lacks reads as zero.
    fn read_csr(&self, number: u16, hart: &Hart) -> Option<u32> {
        Some(match number {
            csr::MISA => MISA,
            csr::MIP => self.soc.pending(self.now()),
            csr::MCYCLE | csr::MCYCLEH => self.mcycle.half(self.cycles(), number == csr::MCYCLEH),
            csr::MINSTRET | csr::MINSTRETH => {
                self.minstret.half(self.retired(hart), number == csr::MINSTRETH)
            }
            csr::MVENDORID..=MHARTID => IDS[usize::from(number - csr::MVENDORID)],
            NO_FUSION => u32::from(!self.pipeline.fusion),
            NO_FETCH_REUSE | NO_CLOCK_GATING => self.controls[usize::from(number - NO_FETCH_REUSE)],
            COUNTER_STOP => {
                u32::from(self.mcycle.is_stopped())
                    | u32::from(self.soc.is_timer_stopped()) << 1
                    | u32::from(self.minstret.is_stopped()) << 2
            }
            _ => hart.read_csr(number).unwrap_or(0),
        })
    }

    fn write_csr(&mut self, number: u16, value: u32, hart: &mut Hart) -> Option<()> {
        // A write takes effect after this instruction and its cycle.
        let (cycle, retired) = (self.cycles() + 1, self.retired(hart) + 1);
        match number {
            csr::MCYCLE | csr::MCYCLEH => {
                self.mcycle.set_half(cycle, number == csr::MCYCLEH, value)
            }
            csr::MINSTRET | csr::MINSTRETH => {
                self.minstret.set_half(retired, number == csr::MINSTRETH, value);
            }
            csr::MCAUSE => hart.mcause = value & 0x8000_000f,
            NO_FUSION => self.pipeline.fusion = value & 1 == 0,
            NO_FETCH_REUSE => self.controls[0] = value & 1,
            NO_CLOCK_GATING => self.controls[1] = value & 3,
            COUNTER_STOP => {
                self.mcycle.set_stopped(cycle, value & 1 != 0);
                self.soc.stop_timer(cycle, value & 2 != 0);
                self.minstret.set_stopped(retired, value & 4 != 0);
            }
            _ => hart.write_csr(number, value).unwrap_or(()),
        }
        Some(())
    }

    fn access_device(
        &mut self,
        refusal: AccessError,
        stored: Option<u32>,
        pc: u32,
    ) -> Result<u32, Cause> {
        let cycle = self.slot.start as u64;
        match (refusal, stored) {
            (AccessError::Unmapped { address, len, .. }, Some(value))
                if soc::is_device(address) =>
            {
                self.soc.write(address, len, value, cycle);
                Ok(0)
            }
            (AccessError::Unmapped { address, .. }, None) if soc::is_device(address) => {
                Ok(self.soc.read(address, cycle))
            }
            (AccessError::Unmapped { address: FLASH_BASE..FLASH_END, .. }, None) => Ok(u32::MAX),
            (AccessError::Unmapped { access, address, .. }, _) if address >= SILENT_BASE => {
                let first = Strays { count: 0, pc, access, address, dtcm_bytes: self.dtcm.size };
                let strays = self.strays.get_or_insert(first);
                strays.count += 1;
                if strays.count > self.tolerated_strays { Err(Cause::Strayed) } else { Ok(0) }
            }
            _ => Err(Cause::of_access(refusal)),
        }
    }

    #[inline]
    fn now(&self) -> u64 {
        self.pipeline.now()
    }

    fn cycles(&self) -> u64 {
        self.pipeline.serial_slot().start as u64
    }

    fn activity(&self) -> Activity {
        self.coprocessor.as_ref().map(|coprocessor| coprocessor.activity()).unwrap_or_default()
    }

    fn record_timeline(&mut self) {
        if let Some(coprocessor) = &mut self.coprocessor {
            coprocessor.record_timeline();
        }
    }

    fn take_timeline(&mut self) -> Vec<Span> {
        self.coprocessor.as_mut().map(|coprocessor| coprocessor.take_timeline()).unwrap_or_default()
    }

    fn next_interrupt(&self, enabled: u32) -> Wake {
        self.soc.next_interrupt(enabled)
    }

    fn sleep_until(&mut self, cycle: u64) {
        self.pipeline.sleep_until(cycle);
    }

    #[inline]
    fn take_stop(&mut self, hart: &Hart, memory: &Memory) -> Option<Stop> {
        let waits =
            self.soc.uart.take_starved() && (!self.soc.uart.closed || self.is_stuck(hart, memory));
        waits.then_some(Stop::AwaitingInput)
    }

    fn pause(&mut self, memory: &mut Memory) -> Result<(), Cause> {
        let now = self.now();
        Ok(self
            .coprocessor
            .as_mut()
            .map_or(Ok(()), |coprocessor| coprocessor.advance(now, memory))?)
    }

    fn strays(&self) -> Option<Strays> {
        self.strays
    }

    fn run_ahead(
        &mut self,
        hart: &mut Hart,
        memory: &mut Memory,
        code: &mut Code<Nice>,
        deadline: u64,
    ) {
        if self.now() < self.memory_ours_from {
            return;
        }
        let has_port = self.coprocessor.is_some();
        let mut fetch = |pc, memory: &mut Memory| match *code
            .at(pc, memory, |word, _| Nice::decode(word).filter(|_| has_port))
        {
            Decoded { action: Action::Integer(operation), breakpoint: false, .. } => {
                Some(operation)
            }
            _ => None,
        };
        self.uncounted += self.blocks.run(&mut self.pipeline, hart, memory, &mut fetch, deadline);
    }

    fn forget_code(&mut self) {
        self.blocks = Blocks::default();
    }
}
