//! The fast path: straight runs of code, decoded and timed once.
//!
//! A block starts at an address *and* a state of the pipeline, and follows the code as long as
//! branches fall through and accesses go to the DTCM. Its timing is then known beforehand, so
//! running it only computes values. Anything else that an instruction does is an [`Event`], which
//! leaves by an exit: the cost up to there, and the block that follows. [`Pipeline`] works out each
//! exit when it is first taken, so no timing rule is repeated here.

use mulshift_hardware::isa::Scalar;
use rustc_hash::FxHashMap;

use super::idiom::{Idiom, idioms};
use super::pipeline::{Event, Pipeline};
use super::ports::{Dtcm, load_elsewhere};
use crate::hart::{Hart, Registers};
use crate::memory::Memory;
use crate::scalar::{self, Class, Effect, Operation, Port};

/// A block ends once it takes this many cycles, so that no exit costs more than `MARGIN`.
const BLOCK_CYCLES: u64 = 128;
const MARGIN: u64 = 2 * BLOCK_CYCLES;
/// The most cycles in one call, which keeps the fields of a [`Tally`] apart.
const SLICE_CYCLES: u64 = 1 << 20;
/// Past this many slots, all blocks are dropped and built afresh.
const MAX_SLOTS: usize = 1 << 17;
/// A register that nothing reads, which takes the writes to `x0`.
const SINK: u8 = 32;

/// Cycles, instructions and the instructions that `minstret` skips, packed to add in one step.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Tally(u64);

impl Tally {
    const BITS: u32 = 21;

    fn new(cycles: u64, instructions: u64, uncounted: u64) -> Self {
        Self((cycles << Self::BITS | instructions) << Self::BITS | uncounted)
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    fn fields(self) -> [u64; 3] {
        [2, 1, 0].map(|field| self.0 >> (field * Self::BITS) & ((1 << Self::BITS) - 1))
    }
}

/// An event as one word. A jump's is its target, which is even.
fn key(event: Event) -> u32 {
    match event {
        Event::Jump(target) => target,
        Event::Plain => 1,
        Event::ItcmAccess => 3,
        Event::BusAccess => 5,
        Event::Divide(cycles) => u32::from(cycles) << 8 | 1,
    }
}

#[derive(Clone, Copy)]
struct Exit {
    key: u32,
    /// The first slot of the next block.
    to: u32,
    /// From the start of this block to the start of that one.
    cost: Tally,
}

/// No event has this key.
const UNKNOWN: Exit = Exit { key: u32::MAX, to: 0, cost: Tally(0) };

/// One instruction of a block: all that the inner loop reads.
struct Slot {
    operation: Operation,
    /// Of this operation and those after it.
    idiom: Idiom,
    /// The first exit taken here. A branch has no other.
    exit: Exit,
}

/// The state just before a slot.
#[derive(Clone, Copy)]
struct Mark {
    pc: u32,
    /// Relative to the last commit.
    pipeline: Pipeline,
    /// From the start of the block.
    cost: Tally,
    /// The instruction there, unless the slot only ends the block.
    operation: Option<Operation>,
}

/// Why the inner loop returned at a slot.
enum Pause {
    /// Its instruction has not run: time is up, or it needs the slow path.
    Before,
    /// Its load or store has not run, because it needs more than the DTCM.
    Miss,
    /// Its instruction has run, and there is no exit yet for what it did.
    After(Event),
}

/// Decodes the instruction at an address, unless it needs the slow path or has a breakpoint.
pub(super) type Fetch<'a> = &'a mut dyn FnMut(u32, &mut Memory) -> Option<Operation>;

#[derive(Default)]
pub(super) struct Blocks {
    slots: Vec<Slot>,
    marks: Vec<Mark>,
    starts: FxHashMap<(u32, Pipeline), u32>,
    /// By slot and key, the exits after a slot's first: other callers, other quotients.
    more_exits: FxHashMap<(u32, u32), Exit>,
}

impl Blocks {
    /// Runs until an instruction needs the slow path, and stops short of `deadline`.
    /// Returns how many instructions `minstret` skipped.
    pub fn run(
        &mut self,
        pipeline: &mut Pipeline,
        hart: &mut Hart,
        memory: &mut Memory,
        fetch: Fetch<'_>,
        deadline: u64,
    ) -> u64 {
        let budget = deadline.saturating_sub(pipeline.now() + MARGIN).min(SLICE_CYCLES);
        if budget == 0 || pipeline.awaits_coprocessor() {
            return 0;
        }
        if self.slots.len() > MAX_SLOTS {
            *self = Self::default();
        }
        let mut at = self.block(hart.pc, pipeline.relative(), memory, fetch);
        let (mut spent, limit) = (Tally::default(), Tally::new(budget, 0, 0));
        while spent < limit && self.slots.len() <= MAX_SLOTS {
            let dtcm = memory.dtcm();
            let (base, (bytes, flags)) = (dtcm.base, dtcm.bytes_and_flags());
            let pause;
            (at, spent, pause) = if flags.is_empty() {
                self.race(at, spent, limit, &mut hart.x, Dtcm::<false> { base, bytes, flags })
            } else {
                self.race(at, spent, limit, &mut hart.x, Dtcm::<true> { base, bytes, flags })
            };
            let event = match pause {
                Pause::After(Event::Jump(target)) if self.spins(at, target) => None,
                Pause::After(event) => Some(event),
                Pause::Miss => load_elsewhere(&self.slots[at].operation, &mut hart.x, memory),
                Pause::Before => None,
            };
            let Some(event) = event else { break };
            let exit = self.known_exit(at, key(event));
            let exit = exit.unwrap_or_else(|| self.add_exit(at, event, memory, fetch));
            (at, spent) = (exit.to as usize, spent.plus(exit.cost));
        }

        let mark = &self.marks[at];
        let [cycles, instructions, uncounted] = spent.plus(mark.cost).fields();
        *pipeline = mark.pipeline.at(pipeline.now() + cycles);
        hart.pc = mark.pc;
        hart.instructions += instructions;
        uncounted
    }

    /// Whether a `jalr` has only jumped to itself. The slow path repeats it, and sees the endless loop.
    fn spins(&self, at: usize, target: u32) -> bool {
        let Operation { op, rd, .. } = self.slots[at].operation;
        (op, rd, target) == (Scalar::Jalr, SINK, self.marks[at].pc)
    }

    /// The inner loop: follows known exits from slot `at` until `spent` reaches `limit`.
    #[inline(never)]
    fn race(
        &self,
        at: usize,
        mut spent: Tally,
        limit: Tally,
        x: &mut Registers,
        mut dtcm: impl Port,
    ) -> (usize, Tally, Pause) {
        let slots = self.slots.as_slice();
        let mut rest = slots[at..].iter();
        let at = |rest: &std::slice::Iter<'_, Slot>| slots.len() - rest.len() - 1;
        macro_rules! leave {
            ($slot:ident, $event:expr) => {{
                let event = $event;
                let mut exit = $slot.exit;
                if exit.key != key(event) {
                    std::hint::cold_path();
                    match self.known_exit(at(&rest), key(event)) {
                        Some(known) => exit = known,
                        None => return (at(&rest), spent, Pause::After(event)),
                    }
                }
                spent = spent.plus(exit.cost);
                if spent >= limit {
                    return (exit.to as usize, spent, Pause::Before);
                }
                rest = slots[exit.to as usize..].iter();
                continue;
            }};
        }
        macro_rules! step {
            ($op:expr) => {
                let slot = rest.next().expect("a block ends in a jump or a stop");
                match scalar::execute($op, &slot.operation, x, &mut dtcm) {
                    Ok(Some(Effect::None | Effect::Access { .. })) => {}
                    Ok(Some(Effect::Jump { target })) => leave!(slot, Event::Jump(target)),
                    Ok(Some(Effect::Divide { dividend, divisor })) => {
                        leave!(slot, Event::divide(slot.operation.op, dividend, divisor))
                    }
                    Ok(None) => return (at(&rest), spent, Pause::Before),
                    Err(_) => return (at(&rest), spent, Pause::Miss),
                }
            };
        }
        macro_rules! dispatch {
            ($($name:ident: $($op:ident)+;)+) => {
                let first = &rest.as_slice()[0];
                match first.idiom {
                    $(Idiom::$name => { $(step!(Scalar::$op);)+ })+
                    Idiom::Other => { step!(first.operation.op); }
                }
            };
        }
        loop {
            idioms!(dispatch);
        }
    }

    #[inline(never)]
    fn known_exit(&self, at: usize, key: u32) -> Option<Exit> {
        let first = Some(self.slots[at].exit).filter(|exit| exit.key == key);
        first.or_else(|| self.more_exits.get(&(at as u32, key)).copied())
    }

    #[cold]
    fn add_exit(&mut self, at: usize, event: Event, memory: &mut Memory, fetch: Fetch<'_>) -> Exit {
        let after = self.marks[at].after(event);
        let to = self.block(after.pc, after.pipeline, memory, fetch) as u32;
        let exit = Exit { key: key(event), to, cost: after.cost };
        if self.slots[at].exit.key == UNKNOWN.key {
            self.slots[at].exit = exit;
        } else {
            self.more_exits.insert((at as u32, exit.key), exit);
        }
        exit
    }

    /// The first slot of the block for this address and state, which is built if it is new.
    fn block(
        &mut self,
        pc: u32,
        pipeline: Pipeline,
        memory: &mut Memory,
        fetch: Fetch<'_>,
    ) -> usize {
        let end = self.slots.len();
        let start = *self.starts.entry((pc, pipeline)).or_insert(end as u32) as usize;
        if start == end {
            self.decode(pc, pipeline, memory, fetch);
            let ops: Vec<_> = self.slots[start..].iter().map(|slot| slot.operation.op).collect();
            for (index, slot) in self.slots[start..].iter_mut().enumerate() {
                slot.idiom = Idiom::starting(&ops[index..]);
            }
        }
        start
    }

    /// Appends the slots of a block.
    fn decode(&mut self, pc: u32, pipeline: Pipeline, memory: &mut Memory, fetch: Fetch<'_>) {
        let mut mark = Mark { pc, pipeline, cost: Tally::default(), operation: None };
        loop {
            let filler =
                |op| Operation { op, rd: SINK, rs1: 0, rs2: 0, imm: mark.pc, next: mark.pc };
            if mark.cost >= Tally::new(BLOCK_CYCLES, 0, 0) {
                // A jump that costs nothing carries on in a new block.
                self.push(filler(Scalar::Jal), mark);
                return;
            }
            let Some(operation) = fetch(mark.pc, memory).filter(|found| is_fast(found, mark.pc))
            else {
                self.push(filler(Scalar::Ebreak), mark);
                return;
            };
            mark.operation = Some(operation);
            let rd = if operation.rd == 0 { SINK } else { operation.rd };
            self.push(Operation { rd, ..operation }, mark);
            if matches!(operation.class(), Class::Jump | Class::Divide) {
                return;
            }
            mark = mark.after(Event::Plain);
        }
    }

    fn push(&mut self, operation: Operation, mark: Mark) {
        self.slots.push(Slot { operation, idiom: Idiom::Other, exit: UNKNOWN });
        self.marks.push(mark);
    }
}

impl Mark {
    /// The state once its instruction has run.
    fn after(&self, event: Event) -> Self {
        let Some(operation) = &self.operation else { return *self };
        let mut pipeline = self.pipeline;
        let counted = pipeline.retire(pipeline.slot(operation), operation, event);
        let cycles = pipeline.now() - self.pipeline.now();
        Self {
            pc: if let Event::Jump(target) = event { target } else { operation.next },
            pipeline: pipeline.relative(),
            cost: self.cost.plus(Tally::new(cycles, 1, u64::from(!counted))),
            operation: None,
        }
    }
}

/// Whether an operation at `pc` can be in a block. The slow path looks out for endless loops.
fn is_fast(operation: &Operation, pc: u32) -> bool {
    match operation.class() {
        Class::Amo | Class::Csr | Class::System => false,
        Class::Load | Class::Store => !matches!(operation.op, Scalar::LrW | Scalar::ScW),
        Class::Branch | Class::Jump => operation.op == Scalar::Jalr || operation.imm != pc,
        Class::Alu | Class::Multiply | Class::Divide => true,
    }
}
