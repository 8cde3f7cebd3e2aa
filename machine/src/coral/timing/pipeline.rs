//! A first-order estimate of Coral's timing, from a reading of its RTL.
//!
//! Each unit has a cycle from which it is free and each register one from which it is ready. An
//! instruction starts at the latest that applies. Published runs anchor only the cycles of a
//! one-register load, and a multiply's occupancy and latency.

use std::ops::Range;

use mulshift_hardware::isa::{Instruction, Scalar};

use crate::coral::usage::{Traffic, Unit, Usage};
use crate::scalar::{Class, Effect, Operation};

/// Scalar instructions issued in a cycle.
const ISSUE_WIDTH: u32 = 4;
/// Vector micro-ops dispatched in a cycle.
const DISPATCH_WIDTH: u32 = 3;
/// Vector ALUs, and also vector multipliers.
const VECTOR_UNITS: u32 = 2;
/// Vector and matrix instructions that can wait to start before the scalar core stalls.
const QUEUE_DEPTH: usize = 8;
/// Cycles lost to a mispredicted branch, a `jalr` or a trap.
const REDIRECT: u32 = 4;
/// Of the multipliers, the vector ALUs and floating point.
const LATENCY: u32 = 2;
/// Of the slowest division.
const DIVIDE_LATENCY: u32 = 34;
/// What a load or vector store adds to its bus rows.
const ACCESS_OVERHEAD: u32 = 2;
/// A bus row of memory outside the TCMs.
const EXTERNAL_ROW: u32 = 5;
const MULTIPLY_MICRO_OPS: u32 = 4;
/// From a tile multiply's last cycle in the array to its last write.
const ARRAY_DRAIN: u32 = 8;
/// The least distance between the starts of two multiplies into one tile.
const TILE_INTERLOCK: u32 = 4;

/// A resource with `WIDTH` slots in each cycle, taken in order.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Slots<const WIDTH: u32> {
    next: u32,
}

impl<const WIDTH: u32> Slots<WIDTH> {
    /// Takes `count` slots from cycle `from` on. Returns the cycle of the first.
    fn take(&mut self, from: u32, count: u32) -> u32 {
        let first = self.next.max(from * WIDTH);
        self.next = first + count;
        first / WIDTH
    }

    /// The cycle after the last slot taken.
    fn end(self) -> u32 {
        self.next.div_ceil(WIDTH)
    }

    fn forget(&mut self, cycles: u32) {
        self.next = self.next.saturating_sub(cycles * WIDTH);
    }
}

/// The numbers of the set bits.
fn members(set: u32) -> impl Iterator<Item = usize> {
    (0..32).filter(move |bit| set >> bit & 1 == 1)
}

/// The cycles that the bus spends on the rows of an access.
fn row_cycles(traffic: Traffic, external: bool) -> u32 {
    traffic.rows * if external { EXTERNAL_ROW } else { 1 }
}

/// How long an integer division takes.
#[inline]
pub fn divide_latency(op: Scalar, dividend: u32) -> u32 {
    let signed = matches!(op, Scalar::Div | Scalar::Rem);
    let magnitude = if signed { (dividend as i32).unsigned_abs() } else { dividend };
    (DIVIDE_LATENCY - magnitude.leading_zeros()).max(4)
}

/// Everything in flight. Cycles count from the one in which the last instruction issued.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// Rows of a tile that one quadrant of the array covers, two in each cycle.
    quadrant_rows: u32,
    // The cycle from which each register is ready.
    x: [u32; 32],
    f: [u32; 32],
    v: [u32; 32],
    issue: Slots<ISSUE_WIDTH>,
    dispatch: Slots<DISPATCH_WIDTH>,
    alus: Slots<VECTOR_UNITS>,
    multipliers: Slots<VECTOR_UNITS>,
    float: Slots<1>,
    divider: Slots<1>,
    vector_divider: Slots<1>,
    bus: Slots<1>,
    array: Slots<1>,
    /// When each 32-bit tile can take another multiply.
    tiles: [u32; 4],
    /// When the last multiply has written its tile.
    array_idle: u32,
    /// When the latest vector and matrix instructions start, oldest first.
    queue: [u32; QUEUE_DEPTH],
    /// When everything so far has finished.
    drained: u32,
}

impl Pipeline {
    pub fn new(te: usize) -> Self {
        Self { quadrant_rows: te as u32 / 2, ..Self::default() }
    }

    /// The cycle after the last issue.
    pub fn now(&self) -> u32 {
        self.issue.end()
    }

    /// The cycle in which an instruction that waits for all others would issue.
    pub fn drained(&self) -> u32 {
        self.drained.max(self.now())
    }

    /// Counts from the present cycle again. Nothing can start before it, so earlier times all
    /// become zero, and a loop soon finds the pipeline as it was in the round before.
    pub fn forget_the_past(&mut self) {
        let past = self.issue.next / ISSUE_WIDTH;
        self.issue.forget(past);
        self.dispatch.forget(past);
        self.alus.forget(past);
        self.multipliers.forget(past);
        for unit in [
            &mut self.float,
            &mut self.divider,
            &mut self.vector_divider,
            &mut self.bus,
            &mut self.array,
        ] {
            unit.forget(past);
        }
        for cycles in [&mut self.x[..], &mut self.f, &mut self.v, &mut self.tiles, &mut self.queue]
        {
            cycles.iter_mut().for_each(|cycle| *cycle = cycle.saturating_sub(past));
        }
        self.array_idle = self.array_idle.saturating_sub(past);
        self.drained = self.drained.saturating_sub(past);
    }

    pub fn trap(&mut self) {
        self.issue.take(self.drained() + REDIRECT, 0);
    }

    /// Times an integer instruction. `external` says that it accessed memory outside the TCMs.
    pub fn integer(&mut self, operation: &Operation, effect: Effect, external: bool) {
        let class = operation.class();
        let ready = match class {
            Class::Csr | Class::System => self.drained(),
            _ => self.operands_ready(operation.rs1, operation.rs2),
        };
        let done = match effect {
            Effect::Access { address } => self.scalar_access(
                ready,
                Traffic { store: class == Class::Store, address, rows: 1 },
                external,
            ),
            Effect::Divide { dividend, .. } => {
                self.divide(ready, divide_latency(operation.op, dividend))
            }
            _ => self.issue.take(ready, 1) + if class == Class::Multiply { LATENCY } else { 1 },
        };
        if matches!(class, Class::Branch | Class::Jump | Class::Csr | Class::System) {
            let predicted = operation.op == Scalar::Jal
                || (class == Class::Branch && operation.branches_backward());
            let missed = predicted != matches!(effect, Effect::Jump { .. });
            self.issue.take(done + if missed { REDIRECT } else { 0 }, 0);
        }
        self.finish(operation.rd, done);
    }

    /// Times a floating-point, vector or matrix instruction. If it goes through the vector queue,
    /// returns the cycles for which it occupies its unit.
    pub fn extension(
        &mut self,
        instruction: &Instruction,
        usage: &Usage,
        external: bool,
    ) -> Option<Range<u32>> {
        let ready = self.operands_ready(instruction.rs1, instruction.rs2);
        let ready =
            members(usage.float_reads).map(|register| self.f[register]).fold(ready, u32::max);
        let mut busy = None;
        let done = match usage.unit {
            Unit::Issue => self.issue.take(ready, 1) + 1,
            Unit::Float => {
                let start = self.float.take(self.issue.take(ready, 1), 1);
                self.issue.take(start, 0);
                start + LATENCY
            }
            Unit::FloatDivider => self.divide(ready, DIVIDE_LATENCY),
            Unit::FloatAccess(traffic) => self.scalar_access(ready, traffic, external),
            _ => {
                let issued = self.issue.take(ready.max(self.queue[0]), 1);
                let (cycles, drain) = self.dispatch(issued, usage, external);
                self.queue[0] = cycles.start;
                self.queue.rotate_left(1);
                busy.insert(cycles).end + drain
            }
        };
        members(usage.writes).for_each(|register| self.v[register] = done);
        if let Some(register) = usage.float_write {
            self.f[usize::from(register)] = done;
        }
        self.finish(instruction.rd, done);
        busy
    }

    fn operands_ready(&self, rs1: u8, rs2: u8) -> u32 {
        self.x[usize::from(rs1)].max(self.x[usize::from(rs2)])
    }

    fn finish(&mut self, rd: u8, done: u32) {
        if rd != 0 {
            self.x[usize::from(rd)] = done;
        }
        self.drained = self.drained.max(done);
    }

    fn divide(&mut self, ready: u32, latency: u32) -> u32 {
        let start = self.issue.take(ready.max(self.divider.end()), 1);
        self.divider.take(start, latency) + latency
    }

    /// From a TCM, a store holds the bus for two cycles; a load for three, and its result takes four.
    fn scalar_access(&mut self, ready: u32, traffic: Traffic, external: bool) -> u32 {
        let cycles =
            row_cycles(traffic, external) + if traffic.store { 1 } else { ACCESS_OVERHEAD };
        let start = self.issue.take(ready.max(self.bus.end()), 1);
        self.bus.take(start, cycles) + cycles + u32::from(!traffic.store)
    }

    /// Dispatches a queued instruction, in order and once its vector operands are ready. Returns
    /// the cycles for which it occupies its unit, and how many more its result takes.
    fn dispatch(&mut self, issued: u32, usage: &Usage, external: bool) -> (Range<u32>, u32) {
        fn occupy<const WIDTH: u32>(unit: &mut Slots<WIDTH>, from: u32, count: u32) -> Range<u32> {
            unit.take(from, count)..unit.end()
        }
        let operands = members(usage.reads).map(|register| self.v[register]).fold(issued, u32::max);
        let micro_ops = match usage.unit {
            Unit::TileMultiply { .. } => MULTIPLY_MICRO_OPS,
            _ => usage.micro_ops.max(1),
        };
        let dispatched = self.dispatch.take(operands, micro_ops);
        let array_idle = dispatched.max(self.array_idle).max(self.array.end());
        let access = |traffic| row_cycles(traffic, external) + ACCESS_OVERHEAD;
        let pass = |rows: u32| rows.min(self.quadrant_rows).div_ceil(2);
        match usage.unit {
            Unit::Access(traffic) => {
                // The first cycle only forms the address, which needs no dispatch.
                let from = operands.max(dispatched.saturating_sub(1));
                (occupy(&mut self.bus, from, access(traffic)), 0)
            }
            Unit::TileAccess(traffic) => {
                let cycles = occupy(&mut self.bus, array_idle, access(traffic));
                self.array.take(cycles.end, 0);
                (cycles, 0)
            }
            Unit::TileMove { bytes } => {
                (occupy(&mut self.array, array_idle, bytes.div_ceil(16)), 0)
            }
            Unit::TileZero { rows } => (occupy(&mut self.array, array_idle, pass(rows)), 0),
            Unit::TileMultiply { tile, rows, .. } => {
                let tile = &mut self.tiles[usize::from(tile / 4)];
                let cycles = occupy(&mut self.array, dispatched.max(*tile), pass(rows));
                (*tile, self.array_idle) =
                    (cycles.start + TILE_INTERLOCK, cycles.end + ARRAY_DRAIN);
                (cycles, ARRAY_DRAIN)
            }
            Unit::Divider => {
                (occupy(&mut self.vector_divider, dispatched, micro_ops * DIVIDE_LATENCY), 0)
            }
            Unit::Alu => (occupy(&mut self.alus, dispatched, micro_ops), LATENCY - 1),
            _ => (occupy(&mut self.multipliers, dispatched, micro_ops), LATENCY - 1),
        }
    }
}
