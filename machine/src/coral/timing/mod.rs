//! Keeps Coral's time, and remembers what each instruction did to each [`Pipeline`] that it met.
//!
//! Loops pass through the same few pipelines again and again, so nearly every instruction is timed
//! by following a link from the transition before it.

mod pipeline;

use indexmap::IndexSet;
use mulshift_hardware::isa::{Instruction, Op, Zvt};
use mulshift_hardware::{Region, Target};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::pipeline::{Pipeline, divide_latency};
use super::usage::{Unit, Usage};
use crate::activity::{Activity, Span, Work};
use crate::scalar::{Effect, Operation};

/// How many transitions to keep, with their pipelines, before starting afresh.
const CAPACITY: usize = 1 << 15;

/// Everything that decides an instruction's timing, packed so that equal events time alike.
type Event = [u64; 2];
const TRAP: Event = [u64::MAX, 0];
const NOTHING: Event = [u64::MAX, 1];

/// What one event did to one pipeline.
#[derive(Clone, Copy)]
struct Transition {
    /// The pipeline afterwards.
    pipeline: usize,
    elapsed: u64,
    activity: Activity,
    /// The event that came next when this transition was last made, and its transition.
    sequel: (Event, usize),
}

pub struct Clock {
    tcms: [Region; 2],
    pipelines: IndexSet<Pipeline, FxBuildHasher>,
    transitions: Vec<Transition>,
    by_cause: FxHashMap<(usize, Event), usize>,
    /// The transition made last.
    latest: usize,
    now: u64,
    activity: Activity,
    timeline: Option<Vec<Span>>,
}

impl Clock {
    pub fn new(target: &Target, te: usize) -> Self {
        let mut clock = Self {
            tcms: [target.dtcm, target.itcm],
            pipelines: IndexSet::default(),
            transitions: Vec::new(),
            by_cause: FxHashMap::default(),
            latest: 0,
            now: 0,
            activity: Activity::default(),
            timeline: None,
        };
        clock.restart(Pipeline::new(te));
        clock
    }

    /// The cycle after the last issue.
    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The cycle in which an instruction that waits for all others would issue.
    pub fn drained(&self) -> u64 {
        self.now + u64::from(self.pipeline().drained() - self.pipeline().now())
    }

    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// Spans are not remembered, so from now on every instruction is worked out.
    pub fn record_timeline(&mut self) {
        self.timeline.get_or_insert_default();
        self.restart(self.pipeline().clone());
    }

    pub fn take_timeline(&mut self) -> Vec<Span> {
        self.timeline.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn trap(&mut self) {
        self.advance(TRAP, |pipeline, _| pipeline.trap());
    }

    #[inline(always)]
    pub fn integer(&mut self, operation: &Operation, effect: Effect) {
        let detail = match effect {
            Effect::None => 0,
            Effect::Jump { .. } => 1,
            Effect::Access { address } => self.is_external(address).into(),
            Effect::Divide { dividend, .. } => divide_latency(operation.op, dividend),
        };
        let Operation { op, rd, rs1, rs2, imm, next } = *operation;
        let fields = u32::from_le_bytes([op as u8, rd, rs1, rs2]);
        self.advance([join(fields, detail), join(imm, next)], move |pipeline, _| {
            pipeline.integer(operation, effect, detail == 1);
        });
    }

    /// How much data an instruction moved, doubled, plus one if it lay outside the TCMs.
    #[inline(always)]
    pub fn amount(&self, unit: &Unit) -> u32 {
        match *unit {
            Unit::FloatAccess(traffic) | Unit::Access(traffic) | Unit::TileAccess(traffic) => {
                2 * traffic.rows + u32::from(self.is_external(traffic.address))
            }
            Unit::TileMove { bytes } => 2 * bytes,
            _ => 0,
        }
    }

    /// Times any other instruction. Its word, the state's setting and the [`amount`](Self::amount)
    /// decide all of its `usage`.
    #[inline(always)]
    pub fn extension(
        &mut self,
        instruction: &Instruction,
        setting: u64,
        amount: u32,
        usage: &Usage,
    ) {
        // The top bit keeps these apart from integer events.
        let event = [join(instruction.word, 1 << 31 | amount), setting];
        let activity = self.advance(event, move |pipeline, record| {
            if let Some(cycles) = pipeline.extension(instruction, usage, amount % 2 == 1) {
                record.describe(instruction.op, usage.unit, cycles.start.into(), cycles.end.into());
            }
        });
        self.activity = self.activity + activity;
    }

    #[inline(always)]
    fn is_external(&self, address: u32) -> bool {
        !self.tcms.iter().any(|tcm| tcm.contains(address))
    }

    fn pipeline(&self) -> &Pipeline {
        &self.pipelines[self.transitions[self.latest].pipeline]
    }

    /// Makes the transition for `event`, which `time` works out if it is new.
    #[inline(always)]
    fn advance(&mut self, event: Event, time: impl Fn(&mut Pipeline, &mut Record)) -> Activity {
        let (expected, sequel) = self.transitions[self.latest].sequel;
        let same = expected[0] == event[0] && expected[1] == event[1];
        self.latest = if same { sequel } else { self.find(event[0], event[1], time) };
        let made = &self.transitions[self.latest];
        self.now += made.elapsed;
        made.activity
    }

    #[cold]
    #[inline(never)]
    fn find(
        &mut self,
        first: u64,
        second: u64,
        time: impl Fn(&mut Pipeline, &mut Record),
    ) -> usize {
        if self.transitions.len() == CAPACITY {
            self.restart(self.pipeline().clone());
        }
        let event = [first, second];
        let cause = (self.transitions[self.latest].pipeline, event);
        let made = self.by_cause.get(&cause).copied().unwrap_or_else(|| self.work_out(&time));
        if self.timeline.is_none() {
            self.by_cause.insert(cause, made);
            self.transitions[self.latest].sequel = (event, made);
        }
        made
    }

    fn work_out(&mut self, time: &dyn Fn(&mut Pipeline, &mut Record)) -> usize {
        let (mut pipeline, mut record) = (self.pipeline().clone(), Record::default());
        let before = u64::from(pipeline.now());
        time(&mut pipeline, &mut record);
        if let (Some(timeline), Some(span)) = (&mut self.timeline, record.span) {
            let origin = self.now - before;
            timeline.push(Span { start: origin + span.start, end: origin + span.end, ..span });
        }
        let elapsed = u64::from(pipeline.now()) - before;
        pipeline.forget_the_past();
        self.add(pipeline, elapsed, record.activity)
    }

    fn add(&mut self, pipeline: Pipeline, elapsed: u64, activity: Activity) -> usize {
        let pipeline = self.pipelines.insert_full(pipeline).0;
        self.transitions.push(Transition { pipeline, elapsed, activity, sequel: (NOTHING, 0) });
        self.transitions.len() - 1
    }

    fn restart(&mut self, pipeline: Pipeline) {
        self.pipelines.clear();
        self.transitions.clear();
        self.by_cause.clear();
        self.latest = self.add(pipeline, 0, Activity::default());
    }
}

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// What reports say of one instruction.
#[derive(Default)]
struct Record {
    activity: Activity,
    span: Option<Span>,
}

impl Record {
    /// For a vector or matrix instruction that occupied `unit` from `start` to `end`.
    fn describe(&mut self, op: Op, unit: Unit, start: u64, end: u64) {
        let activity = &mut self.activity;
        activity.instructions = 1;
        let (work, cycles, mnemonic) = match unit {
            Unit::Access(traffic) if traffic.store => (Work::Store, &mut activity.store, "vse"),
            Unit::Access(_) => (Work::Load, &mut activity.load, "vle"),
            Unit::TileAccess(traffic) if traffic.store => {
                (Work::Store, &mut activity.store, "vtse")
            }
            Unit::TileAccess(_) => (Work::Load, &mut activity.load, "vtle"),
            Unit::TileMultiply { macs, .. } => {
                activity.macs = macs.into();
                let mnemonic = match op {
                    Op::Zvt(Zvt::Vtmmu) => "vtmmu",
                    Op::Zvt(Zvt::Vtmms) => "vtmms",
                    _ => "vtfmm",
                };
                (Work::Compute, &mut activity.compute, mnemonic)
            }
            _ => return,
        };
        *cycles = end - start;
        self.span = Some(Span { work, mnemonic, start, end });
    }
}
