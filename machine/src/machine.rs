//! A whole simulated machine, as the host drives it.

use std::any::Any;

use mulshift_hardware::isa::Isa;
use mulshift_hardware::{Core, Target};

use crate::activity::{Counters, Span};
use crate::coprocessor::Coprocessor;
use crate::coral::Coral;
use crate::e203::E203;
use crate::elf::Elf;
use crate::fault::{Fault, Stop, Strays};
use crate::hart::Hart;
use crate::memory::{AccessError, Memory, Region};
use crate::platform::Platform;
use crate::processor::{AnyProcessor, Observer, Processor};
use crate::symbols::Functions;
use crate::trace::Step;

const MAX_ADDED_BYTES: u32 = 256 << 20;

/// Why a machine could not be built or loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The target of this name is source code for any processor.
    #[error("target `{0}` has no simulator; choose an E203 or Coral target")]
    NoMachine(String),
    /// The target of this name has no NICE port.
    #[error("target `{0}` is not an E203, so it takes no coprocessor")]
    NoPort(String),
    /// A segment of the program does not lie within one memory.
    #[error("the ELF file loads {len} bytes at {address:#010x}, which no memory holds ({map})")]
    Segment {
        /// The segment's load address.
        address: u32,
        /// Its stored bytes.
        len: usize,
        /// The machine's memories, as text.
        map: String,
    },
    /// The program's entry point is not in a memory that holds code.
    #[error("the ELF file starts at {entry:#010x}, from where no code can run ({map})")]
    Entry {
        /// The entry point.
        entry: u32,
        /// The machine's memories, as text.
        map: String,
    },
    /// An added memory of this size is past the limit.
    #[error("a memory of {0} bytes is larger than the limit of {limit} MiB", limit = MAX_ADDED_BYTES >> 20)]
    TooLarge(u32),
    /// An added memory would share addresses with another, or pass the end of the address space.
    #[error("a memory of {size} bytes at {base:#010x} does not fit beside the others ({map})")]
    Overlap {
        /// The new memory's first address.
        base: u32,
        /// Its size.
        size: u32,
        /// The machine's memories, as text.
        map: String,
    },
}

/// A processor with its memories and devices, just out of reset: memories and registers are zero.
pub struct Machine {
    hart: Hart,
    memory: Memory,
    processor: Box<dyn AnyProcessor>,
    functions: Functions,
}

impl Machine {
    /// The machine that `target` describes, with the fast model of its accelerator.
    pub fn new(target: &Target) -> Result<Self, SetupError> {
        match (target.core, &target.zvt) {
            (Core::E203, _) => {
                let coprocessor =
                    crate::systolic::Fast::new(target).map(|fast| Box::new(fast) as _);
                Ok(Self::of(target, E203::new(target, coprocessor), E203::memory(target)))
            }
            (Core::Coral, Some(engine)) => {
                Ok(Self::of(target, Coral::new(target, engine), Coral::memory(target)))
            }
            _ => Err(SetupError::NoMachine(target.name.clone())),
        }
    }

    /// The E203 that `target` describes, with this model on its NICE port.
    pub fn with_coprocessor(
        target: &Target,
        coprocessor: Box<dyn Coprocessor>,
    ) -> Result<Self, SetupError> {
        if target.core != Core::E203 {
            return Err(SetupError::NoPort(target.name.clone()));
        }
        Ok(Self::of(target, E203::new(target, Some(coprocessor)), E203::memory(target)))
    }

    fn of(target: &Target, platform: impl Platform, memory: Memory) -> Self {
        let processor = Box::new(Processor::new(platform, Isa::new(target), &memory));
        let mut machine =
            Self { hart: Hart::default(), memory, processor, functions: Functions::default() };
        machine.set_pc(target.itcm.base);
        machine
    }

    /// Copies each segment's stored bytes to its load address, and points the pc at the entry.
    /// Zeroing `.bss` is left to start-up code, as on hardware.
    pub fn load(&mut self, elf: &Elf) -> Result<(), SetupError> {
        for segment in elf.segments.iter().filter(|segment| !segment.bytes.is_empty()) {
            let (address, len) = (segment.load_address, segment.bytes.len());
            if self.memory.poke(address, &segment.bytes).is_err() {
                return Err(SetupError::Segment { address, len, map: self.memory_map() });
            }
        }
        // Addresses that could not be fetched before may hold code now.
        self.processor.redirect(true);
        if !self.memory.is_executable(elf.entry) {
            return Err(SetupError::Entry { entry: elf.entry, map: self.memory_map() });
        }
        self.functions = Functions::new(elf);
        self.set_pc(elf.entry);
        Ok(())
    }

    /// Runs until the firmware stops or `max_cycles` more cycles have passed.
    pub fn run(&mut self, max_cycles: u64) -> Result<Stop, Fault> {
        self.run_observed(max_cycles, None)
    }

    /// Runs as [`run`](Self::run) does, to the cycle, and shows `observer` each instruction.
    pub fn run_traced(
        &mut self,
        max_cycles: u64,
        mut observer: impl FnMut(&Step<'_>),
    ) -> Result<Stop, Fault> {
        self.run_observed(max_cycles, Some(&mut observer))
    }

    fn run_observed(
        &mut self,
        max_cycles: u64,
        observer: Option<Observer<'_>>,
    ) -> Result<Stop, Fault> {
        let end = self.processor.run(&mut self.hart, &mut self.memory, max_cycles, observer);
        end.map_err(|(pc, cause)| Fault {
            pc,
            symbol: self.functions.describe(pc),
            cause,
            strays: self.strays(),
        })
    }

    /// Makes runs stop before the instruction at `address`.
    pub fn add_breakpoint(&mut self, address: u32) {
        self.processor.set_breakpoint(address, true);
    }

    /// Undoes [`add_breakpoint`](Self::add_breakpoint).
    pub fn remove_breakpoint(&mut self, address: u32) {
        self.processor.set_breakpoint(address, false);
    }

    /// The address of the next instruction.
    pub fn pc(&self) -> u32 {
        self.hart.pc
    }

    /// Makes the next run start at `address`, outside any trap handler. Counters carry on.
    pub fn set_pc(&mut self, address: u32) {
        (self.hart.pc, self.hart.asleep, self.hart.open_trap) = (address, false, None);
        self.processor.redirect(false);
    }

    /// The value of integer register `number`, which must be below 32.
    pub fn register(&self, number: u8) -> u32 {
        self.hart.x[number]
    }

    /// Sets integer register `number`, which must be below 32. Register 0 stays zero.
    pub fn set_register(&mut self, number: u8, value: u32) {
        self.hart.x[number] = if number == 0 { 0 } else { value };
    }

    /// What a CSR instruction at the pc would read, or `None` if it would trap.
    pub fn csr(&self, number: u16) -> Option<u32> {
        self.processor.csr(number, &self.hart)
    }

    /// Bytes of memory, whatever checks are laid over them.
    pub fn read(&self, address: u32, len: usize) -> Result<&[u8], AccessError> {
        self.memory.peek(address, len)
    }

    /// Writes memory, even where the firmware cannot.
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), AccessError> {
        self.memory.poke(address, bytes)
    }

    /// Adds zeroed memory for data and code outside the TCMs.
    pub fn add_memory(&mut self, base: u32, size: u32) -> Result<(), SetupError> {
        if size > MAX_ADDED_BYTES {
            return Err(SetupError::TooLarge(size));
        }
        if base.checked_add(size).is_none() || self.memory.overlapping(base, size).is_some() {
            return Err(SetupError::Overlap { base, size, map: self.memory_map() });
        }
        self.memory.add(Region::new("external", base, size).executable());
        self.processor.redirect(true);
        Ok(())
    }

    /// Makes it a fault for the firmware or its accelerator to touch these bytes.
    pub fn add_guard(&mut self, address: u32, len: usize) -> Result<(), AccessError> {
        self.memory.guard(address, len)
    }

    /// Makes it a fault to read a byte that is not written from now on, so call it before
    /// [`load`](Self::load). Real memories power up with arbitrary contents, not with zeros.
    pub fn check_unwritten_reads(&mut self) {
        self.memory.check_unwritten_reads();
    }

    /// Accesses that missed all memory, where the E203's SoC reads zero and drops writes.
    pub fn strays(&self) -> Option<Strays> {
        self.processor.strays()
    }

    /// Sets how many [`strays`](Self::strays) pass before the run ends in a fault. The default of
    /// 64 lets firmware probe the size of its DTCM; `u64::MAX` is as silent as the hardware.
    pub fn tolerate_strays(&mut self, count: u64) {
        if let Some(e203) = self.platform_mut::<E203>() {
            e203.tolerate_strays(count);
        }
    }

    /// Totals since reset.
    pub fn counters(&self) -> Counters {
        self.processor.counters(&self.hart)
    }

    /// Queues bytes for UART0's receiver. Coral has no UART, and drops them.
    pub fn send_uart(&mut self, bytes: &[u8]) {
        if let Some(e203) = self.platform_mut::<E203>() {
            e203.uart().send(bytes);
        }
    }

    /// Says that no more input will come. Polling then gives [`Stop::AwaitingInput`] only when it
    /// would go on for ever, so firmware with a time-out or with other work runs on.
    pub fn close_uart(&mut self) {
        if let Some(e203) = self.platform_mut::<E203>() {
            e203.uart().closed = true;
        }
    }

    /// What the firmware has written to UART0 since the last call.
    pub fn take_uart_output(&mut self) -> Vec<u8> {
        self.platform_mut::<E203>().map(|e203| e203.uart().take_output()).unwrap_or_default()
    }

    /// Starts keeping the spans that [`take_timeline`](Self::take_timeline) returns.
    pub fn record_timeline(&mut self) {
        self.processor.record_timeline();
    }

    /// What the accelerator's bus and array did since the last call.
    pub fn take_timeline(&mut self) -> Vec<Span> {
        self.processor.take_timeline()
    }

    /// The model on the NICE port, if it is a `C`.
    pub fn coprocessor_mut<C: Coprocessor>(&mut self) -> Option<&mut C> {
        let coprocessor: &mut dyn Any = self.platform_mut::<E203>()?.coprocessor()?;
        coprocessor.downcast_mut()
    }

    /// The functions of the loaded program.
    pub fn functions(&self) -> &Functions {
        &self.functions
    }

    pub(crate) fn platform_mut<P: Platform>(&mut self) -> Option<&mut P> {
        let processor: &mut dyn Any = self.processor.as_mut();
        processor.downcast_mut().map(|processor: &mut Processor<P>| &mut processor.platform)
    }

    fn memory_map(&self) -> String {
        let mut regions: Vec<_> = self.memory.regions().iter().collect();
        regions.sort_by_key(|region| region.base);
        let describe = |region: &&Region| {
            format!(
                "{}: {} KiB at {:#010x}",
                region.name,
                region.size() as f64 / 1024.0,
                region.base
            )
        };
        regions.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}
