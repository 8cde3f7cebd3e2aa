//! A first-order estimate of Coral's timing, from a reading of its RTL.
//!
//! Each unit has a cycle from which it is free and each register one from which it is ready. An
//! instruction starts at the latest that applies. Published runs anchor only three figures: the
//! cycles of a load, and a multiply's occupancy and latency.

use mulshift_hardware::isa::{Instruction, Op, Scalar, Zvt};
use mulshift_hardware::{Region, Target};

use super::usage::{Traffic, Unit, Usage};
use crate::activity::{Activity, Span, Work};
use crate::scalar::{Class, Effect, Operation};

/// Scalar instructions issued in a cycle.
const ISSUE_WIDTH: u64 = 4;
/// Vector micro-ops dispatched in a cycle.
const DISPATCH_WIDTH: u64 = 3;
/// Vector ALUs, and also vector multipliers.
const VECTOR_UNITS: u64 = 2;
/// Vector and matrix instructions that can wait to start before the scalar core stalls.
const QUEUE_DEPTH: usize = 8;
/// Cycles lost to a mispredicted branch, a `jalr` or a trap.
const REDIRECT: u64 = 4;
/// Of the multipliers, the vector ALUs and floating point.
const LATENCY: u64 = 2;
/// Of the slowest division.
const DIVIDE_LATENCY: u64 = 34;
/// What a load or vector store adds to its bus rows.
const ACCESS_OVERHEAD: u64 = 2;
/// A bus row of memory outside the TCMs.
const EXTERNAL_ROW: u64 = 5;
const MULTIPLY_MICRO_OPS: u64 = 4;
/// From a tile multiply's last cycle in the array to its last write.
const ARRAY_DRAIN: u64 = 8;
/// The least distance between the starts of two multiplies into one tile.
const TILE_INTERLOCK: u64 = 4;

/// A resource with `WIDTH` slots in each cycle, taken in order.
#[derive(Clone, Copy, Default)]
struct Slots<const WIDTH: u64> {
    next: u64,
}

impl<const WIDTH: u64> Slots<WIDTH> {
    /// Takes `count` slots from cycle `from` on. Returns the cycle of the first.
    #[inline]
    fn take(&mut self, from: u64, count: u64) -> u64 {
        let first = self.next.max(from * WIDTH);
        self.next = first + count;
        first / WIDTH
    }

    /// The cycle after the last slot taken.
    #[inline]
    fn end(self) -> u64 {
        self.next.div_ceil(WIDTH)
    }
}

/// The numbers of the set bits.
#[inline]
fn members(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

#[derive(Default)]
pub struct Pipeline {
    tcms: [Region; 2],
    /// Rows of a tile that one quadrant of the array covers, two in each cycle.
    quadrant_rows: u32,
    // The cycle from which each register is ready.
    x: [u64; 32],
    f: [u64; 32],
    v: [u64; 32],
    // The cycle from which each unit is free.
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
    tiles: [u64; 4],
    /// When the last multiply has written its tile.
    array_idle: u64,
    /// When the latest vector and matrix instructions started, by their count.
    started: [u64; QUEUE_DEPTH],
    /// When everything so far has finished.
    drained: u64,
    pub activity: Activity,
    pub timeline: Option<Vec<Span>>,
}

impl Pipeline {
    pub fn new(target: &Target, te: usize) -> Self {
        Self { tcms: [target.dtcm, target.itcm], quadrant_rows: te as u32 / 2, ..Self::default() }
    }

    /// The cycle after the last issue.
    #[inline]
    pub fn now(&self) -> u64 {
        self.issue.end()
    }

    /// The cycle in which an instruction that waits for all others would issue.
    pub fn drained(&self) -> u64 {
        self.drained.max(self.now())
    }

    pub fn trap(&mut self) {
        self.issue.take(self.drained() + REDIRECT, 0);
    }

    /// Times an integer instruction.
    #[inline]
    pub fn integer(&mut self, operation: &Operation, effect: Effect) {
        let class = operation.class();
        let mut ready = self.operands_ready(operation.rs1, operation.rs2);
        if matches!(class, Class::Csr | Class::System) {
            ready = self.drained();
        }
        let done = match effect {
            Effect::Access { address } => self
                .scalar_access(ready, Traffic { store: class == Class::Store, address, rows: 1 }),
            Effect::Divide { dividend, .. } => {
                let signed = matches!(operation.op, Scalar::Div | Scalar::Rem);
                let magnitude = if signed { (dividend as i32).unsigned_abs() } else { dividend };
                self.divide(ready, (DIVIDE_LATENCY - u64::from(magnitude.leading_zeros())).max(4))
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

    /// Times a floating-point, vector or matrix instruction.
    #[inline]
    pub fn extension(&mut self, instruction: &Instruction, usage: &Usage) {
        let ready = self.operands_ready(instruction.rs1, instruction.rs2);
        let ready =
            members(usage.float_reads).fold(ready, |ready, register| ready.max(self.f[register]));
        let done = match usage.unit {
            Unit::Issue => self.issue.take(ready, 1) + 1,
            Unit::Float => {
                let start = self.float.take(self.issue.take(ready, 1), 1);
                self.issue.take(start, 0);
                start + LATENCY
            }
            Unit::FloatDivider => self.divide(ready, DIVIDE_LATENCY),
            Unit::FloatAccess(traffic) => self.scalar_access(ready, traffic),
            _ => self.queued(instruction.op, usage, ready),
        };
        if let Some(register) = usage.float_write {
            self.f[usize::from(register)] = done;
        }
        self.finish(instruction.rd, done);
    }

    #[inline]
    fn operands_ready(&self, rs1: u8, rs2: u8) -> u64 {
        self.x[usize::from(rs1 % 32)].max(self.x[usize::from(rs2 % 32)])
    }

    #[inline]
    fn finish(&mut self, rd: u8, done: u64) {
        self.x[usize::from(rd % 32)] = done;
        self.x[0] = 0;
        self.drained = self.drained.max(done);
    }

    fn divide(&mut self, ready: u64, latency: u64) -> u64 {
        let start = self.issue.take(ready.max(self.divider.end()), 1);
        self.divider.take(start, latency) + latency
    }

    /// The cycles that the bus spends on the rows.
    #[inline]
    fn row_cycles(&self, traffic: Traffic) -> u64 {
        let internal = self.tcms.iter().any(|tcm| tcm.contains(traffic.address));
        u64::from(traffic.rows) * if internal { 1 } else { EXTERNAL_ROW }
    }

    /// From a TCM, a store holds the bus for two cycles; a load for three, and its result takes four.
    #[inline]
    fn scalar_access(&mut self, ready: u64, traffic: Traffic) -> u64 {
        let cycles = self.row_cycles(traffic) + if traffic.store { 1 } else { ACCESS_OVERHEAD };
        let start = self.issue.take(ready.max(self.bus.end()), 1);
        self.bus.take(start, cycles) + cycles + u64::from(!traffic.store)
    }

    /// The scalar core queues the instruction; it is dispatched in order once its vector operands
    /// are ready, and then waits for its unit. Returns when it is done.
    #[inline]
    fn queued(&mut self, op: Op, usage: &Usage, ready: u64) -> u64 {
        let entry = self.activity.instructions as usize % QUEUE_DEPTH;
        self.activity.instructions += 1;
        let issued = self.issue.take(ready.max(self.started[entry]), 1);
        let operands =
            members(usage.reads).fold(issued, |ready, register| ready.max(self.v[register]));
        let micro_ops = match usage.unit {
            Unit::TileMultiply { .. } => MULTIPLY_MICRO_OPS,
            _ => usage.micro_ops.max(1).into(),
        };
        let dispatched = self.dispatch.take(operands, micro_ops);
        let (start, done) = match usage.unit {
            // The first cycle only forms the address, which needs no dispatch.
            Unit::Access(traffic) => {
                self.access(op, operands.max(dispatched.saturating_sub(1)), traffic)
            }
            Unit::TileAccess(traffic) => {
                let (start, done) =
                    self.access(op, dispatched.max(self.array_idle).max(self.array.end()), traffic);
                self.array.take(done, 0);
                (start, done)
            }
            Unit::TileMove { bytes } => self.with_idle_array(dispatched, bytes.div_ceil(16).into()),
            Unit::TileZero { rows } => self.with_idle_array(dispatched, self.occupancy(rows)),
            Unit::TileMultiply { tile, rows, macs } => {
                let (tile, cycles) = (usize::from(tile / 4 % 4), self.occupancy(rows));
                let start = self.array.take(dispatched.max(self.tiles[tile]), cycles);
                self.tiles[tile] = start + TILE_INTERLOCK;
                self.array_idle = start + cycles + ARRAY_DRAIN;
                self.activity.macs += u64::from(macs);
                self.record(Work::Compute, op, start, cycles);
                (start, self.array_idle)
            }
            Unit::Divider => {
                let start = self.vector_divider.take(dispatched, micro_ops * DIVIDE_LATENCY);
                (start, self.vector_divider.end())
            }
            unit => {
                let units =
                    if let Unit::Alu = unit { &mut self.alus } else { &mut self.multipliers };
                (units.take(dispatched, micro_ops), units.end() - 1 + LATENCY)
            }
        };
        self.started[entry] = start;
        members(usage.writes).for_each(|register| self.v[register] = done);
        done
    }

    #[inline]
    fn access(&mut self, op: Op, from: u64, traffic: Traffic) -> (u64, u64) {
        let cycles = self.row_cycles(traffic) + ACCESS_OVERHEAD;
        let start = self.bus.take(from, cycles);
        self.record(if traffic.store { Work::Store } else { Work::Load }, op, start, cycles);
        (start, start + cycles)
    }

    fn with_idle_array(&mut self, from: u64, cycles: u64) -> (u64, u64) {
        (self.array.take(from.max(self.array_idle), cycles), self.array.end())
    }

    /// The cycles that the array takes over `rows` rows of a tile.
    #[inline]
    fn occupancy(&self, rows: u32) -> u64 {
        rows.min(self.quadrant_rows).div_ceil(2).into()
    }

    #[inline]
    fn record(&mut self, work: Work, op: Op, start: u64, cycles: u64) {
        *match work {
            Work::Load => &mut self.activity.load,
            Work::Compute => &mut self.activity.compute,
            Work::Store => &mut self.activity.store,
        } += cycles;
        if let Some(timeline) = &mut self.timeline {
            timeline.push(Span { work, mnemonic: family(work, op), start, end: start + cycles });
        }
    }
}

/// An instruction's name in the timeline, without its widths and addressing.
fn family(work: Work, op: Op) -> &'static str {
    match (work, op) {
        (Work::Load, Op::Zvt(_)) => "vtle",
        (Work::Load, _) => "vle",
        (Work::Store, Op::Zvt(_)) => "vtse",
        (Work::Store, _) => "vse",
        (Work::Compute, Op::Zvt(Zvt::Vtmmu)) => "vtmmu",
        (Work::Compute, Op::Zvt(Zvt::Vtmms)) => "vtmms",
        (Work::Compute, _) => "vtfmm",
    }
}
