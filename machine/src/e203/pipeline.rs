//! The E203's timing rules: the only statement of them.
//!
//! An instruction's bits are *ready* when they arrive from fetch. It is *latched* when it moves to
//! the execute stage, which requests the next fetch, and *commits* when it leaves that stage.
//! Loads, stores and NICE instructions are *long*: they commit at once and are *done* later, in
//! program order. The first instruction commits in cycle 0.

use mulshift_hardware::isa::Scalar;

use crate::scalar::{Class, Operation};

const RA: u8 = 1;
const MULTIPLY_CYCLES: i64 = 17;
const AMO_CYCLES: i64 = 7;
/// From commit to done, for an access that goes out on the system bus.
const BUS_CYCLES: i64 = 3;

/// What the timing of an executed instruction depends on, besides the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// Nothing: a branch falls through, and an access goes to the DTCM.
    Plain,
    /// A taken branch, a jump or `mret`, to this address.
    Jump(u32),
    ItcmAccess,
    BusAccess,
    /// A division that takes this many cycles unless it is fused.
    Divide(u8),
}

impl Event {
    #[inline]
    pub fn access(in_dtcm: bool, in_itcm: bool) -> Self {
        match (in_dtcm, in_itcm) {
            (true, _) => Self::Plain,
            (_, true) => Self::ItcmAccess,
            _ => Self::BusAccess,
        }
    }

    #[inline]
    pub fn divide(op: Scalar, dividend: u32, divisor: u32) -> Self {
        let quotient = match op {
            Scalar::Div | Scalar::Rem => (dividend as i32).checked_div(divisor as i32),
            _ => dividend.checked_div(divisor).map(|quotient| quotient as i32),
        };
        // Division by zero and overflow skip the divider. An even quotient needs a correction.
        Self::Divide(quotient.map_or(1, |quotient| if quotient & 1 == 1 { 34 } else { 36 }))
    }
}

/// When an instruction enters the execute stage, and when it can begin there.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    latch: i64,
    pub start: i64,
    /// A data access took the ITCM's port, and with it the word that fetch was holding.
    lost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Long {
    commit: i64,
    done: i64,
    rd: u8,
}

const FINISHED: Long = Long { commit: -2, done: -2, rd: 0 };

/// What the next instruction's timing needs to know about the last one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Previous {
    wrote_ra: bool,
    was_fence_i: bool,
    /// For a load or store to the ITCM: whether it committed in the cycle after its latch.
    itcm_access: Option<bool>,
    /// An AMO in the ITCM is over by its commit, but fetch has lost its word all the same.
    itcm_amo: bool,
    /// The operation, rs1 and rs2 of an instruction that would fuse with it.
    fuses_with: Option<(Scalar, u8, u8)>,
}

/// The state of the pipeline between two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pipeline {
    /// When the last instruction committed.
    commit: i64,
    /// When the next is ready, and whether its fetch takes two words.
    ready: i64,
    double: bool,
    previous: Previous,
    /// The newest last. The core tracks two, but does not hold back a NICE instruction.
    long: [Long; 3],
    /// When the load/store unit can take another access.
    access_from: i64,
    /// Whether multiplies and divides fuse; a vendor CSR turns it off.
    pub fusion: bool,
}

impl Default for Pipeline {
    fn default() -> Self {
        let (previous, long) = (Previous::default(), [FINISHED; 3]);
        Self { commit: -1, ready: -1, double: false, previous, long, access_from: 0, fusion: true }
    }
}

/// Whether `address` is the last halfword of a 64-bit ITCM word.
fn is_edge(address: u32) -> bool {
    address % 8 == 6
}

impl Pipeline {
    /// Cycles so far: the one after the last commit.
    #[inline]
    pub fn now(&self) -> u64 {
        (self.commit + 1) as u64
    }

    /// When an integer instruction would start, if no coprocessor holds up memory.
    #[inline]
    pub fn slot(&self, operation: &Operation) -> Slot {
        let &Operation { op, rd, rs1, rs2, .. } = operation;
        let (mut latch, lost) = self.latch();
        if op == Scalar::Jalr {
            latch = self.latch_jalr(latch, rs1);
        }
        let mut start = self.after_hazards(latch + 1, [rd, rs1, rs2]);
        match operation.class() {
            Class::Load | Class::Store => {
                // It needs one of the two entries, and the one port of the load/store unit.
                start = start.max(self.long[1].done + 1).max(self.access_from);
            }
            Class::Csr | Class::Amo | Class::System if op != Scalar::Mret => {
                start = start.max(self.drained());
            }
            _ => {}
        }
        Slot { latch, start, lost }
    }

    /// When a NICE instruction that uses these registers would be offered.
    pub fn nice_slot(&self, registers: [u8; 3]) -> Slot {
        let (latch, lost) = self.latch();
        Slot { latch, start: self.after_hazards(latch + 1, registers), lost }
    }

    /// When an instruction that waits for all long ones would start, such as one that traps.
    pub fn serial_slot(&self) -> Slot {
        let (latch, lost) = self.latch();
        Slot { latch, start: self.drained().max(latch + 1), lost }
    }

    /// Accounts for an integer instruction. Returns whether `minstret` counts it.
    #[inline]
    pub fn retire(&mut self, slot: Slot, operation: &Operation, event: Event) -> bool {
        let (class, rd) = (operation.class(), operation.rd);
        let mut commit = slot.start + self.duration(operation, event) - 1;
        let is_access = matches!(class, Class::Load | Class::Store);
        if is_access {
            let latency = if event == Event::BusAccess { BUS_CYCLES } else { 1 };
            self.push(Long { commit, done: commit + latency, rd });
            self.access_from = self.long[2].done + i64::from(event == Event::BusAccess);
        } else if rd != 0 {
            // Long instructions have the register file's one write port first.
            for long in &self.long {
                commit += i64::from(long.done == commit && long.rd != 0);
            }
        }

        let taken = if let Event::Jump(target) = event { Some(target) } else { None };
        let predicted = match class {
            Class::Jump => taken,
            Class::Branch if operation.branches_backward() => Some(operation.imm),
            _ => None,
        };
        self.advance(slot, commit, predicted, operation.next);
        self.previous = Previous {
            wrote_ra: rd == RA,
            was_fence_i: operation.op == Scalar::FenceI,
            itcm_access: (is_access && event == Event::ItcmAccess)
                .then_some(commit == slot.latch + 1),
            itcm_amo: class == Class::Amo && event == Event::ItcmAccess,
            fuses_with: self.fuses_with(operation),
        };
        let flushes = predicted != taken || self.previous.was_fence_i;
        if flushes {
            self.flush(taken.unwrap_or(operation.next));
        }
        !flushes
    }

    /// Accounts for a NICE instruction, given the cycles of its two handshakes.
    pub fn retire_nice(&mut self, slot: Slot, rd: u8, next: u32, accepted: u64, responded: u64) {
        let commit = slot.start.max(accepted as i64);
        self.push(Long { commit, done: responded as i64, rd });
        self.advance(slot, commit, None, next);
        self.previous = Previous { wrote_ra: rd == RA, ..Previous::default() };
    }

    /// Accounts for the entry to a trap handler, in place of the instruction before `next`.
    /// A misaligned access first waits for memory like any other, until `earliest`.
    pub fn trap(&mut self, earliest: i64, next: u32, handler: u32) {
        let slot = self.serial_slot();
        self.advance(slot, slot.start.max(earliest), None, next);
        self.previous = Previous::default();
        self.flush(handler);
    }

    /// Stands still until [`now`](Self::now) is `cycle`.
    pub fn sleep_until(&mut self, cycle: u64) {
        self.commit = self.commit.max(cycle.min(1 << 62) as i64 - 1);
    }

    /// Whether a coprocessor's answer is still some way off. Such states hardly ever recur.
    #[inline]
    pub fn awaits_coprocessor(&self) -> bool {
        self.long[2].done > self.commit + BUS_CYCLES
    }

    /// The state with its times counted from the last commit, and without what can no longer
    /// matter: pipelines that will behave alike compare equal.
    pub fn relative(&self) -> Self {
        let mut state = self.shifted(-self.commit);
        state.ready = state.ready.max(-1);
        state.access_from = state.access_from.max(1);
        for long in &mut state.long {
            long.commit = long.commit.max(-1);
            if long.done < 0 {
                *long = FINISHED;
            }
        }
        state
    }

    /// The inverse of [`relative`](Self::relative): this state when [`now`](Self::now) is `now`.
    pub fn at(&self, now: u64) -> Self {
        self.shifted(now as i64 - 1 - self.commit)
    }

    fn shifted(&self, by: i64) -> Self {
        let long =
            self.long.map(|long| Long { commit: long.commit + by, done: long.done + by, ..long });
        Self {
            commit: self.commit + by,
            ready: self.ready + by,
            access_from: self.access_from + by,
            long,
            ..*self
        }
    }

    /// The earliest latch of the next instruction, and whether fetch loses its word.
    #[inline]
    fn latch(&self) -> (i64, bool) {
        match self.previous.itcm_access {
            None => (self.ready.max(self.commit), self.previous.itcm_amo),
            // The access came between the two halves of a double fetch, and delayed the second.
            Some(true) if self.double => (self.ready.max(self.commit) + 1, false),
            Some(_) => (self.ready.max(self.commit + 1), true),
        }
    }

    /// Fetch reads the base of a `jalr` itself, and only when no write to it can be in flight.
    fn latch_jalr(&self, mut latch: i64, base: u8) -> i64 {
        let pending = |at: i64| self.long.iter().find(|long| long.commit < at && at <= long.done);
        match base {
            0 => latch,
            RA => {
                latch = latch.max(self.commit + i64::from(self.previous.wrote_ra));
                while let Some(long) = pending(latch) {
                    latch = long.done + 1;
                }
                latch
            }
            // After `fence.i`, the fetch that it flushed has read the register, which serves if
            // the new fetch arrives in the very next cycle.
            _ if self.previous.was_fence_i && !self.double => latch,
            _ => {
                while let Some(long) = pending(latch).or(pending(latch + 1)) {
                    latch = long.done + 1;
                }
                latch + 1
            }
        }
    }

    /// The first cycle from `start` on in which no long instruction will write these registers.
    #[inline]
    fn after_hazards(&self, start: i64, registers: [u8; 3]) -> i64 {
        let hazards = self.long.iter().filter(|long| long.rd != 0 && registers.contains(&long.rd));
        hazards.fold(start, |start, long| start.max(long.done + 1))
    }

    /// The first cycle in which every long instruction is done.
    fn drained(&self) -> i64 {
        self.long[2].done + 1
    }

    fn push(&mut self, long: Long) {
        let done = long.done.max(self.drained());
        self.long = [self.long[1], self.long[2], Long { done, ..long }];
    }

    #[inline]
    fn duration(&self, operation: &Operation, event: Event) -> i64 {
        let &Operation { op, rs1, rs2, .. } = operation;
        match (operation.class(), event) {
            _ if self.previous.fuses_with == Some((op, rs1, rs2)) => 1,
            (Class::Multiply, _) => MULTIPLY_CYCLES,
            (Class::Amo, _) => AMO_CYCLES,
            (_, Event::Divide(cycles)) => cycles.into(),
            _ => 1,
        }
    }

    /// One pass of the multiplier or divider yields both halves, if the sources survive it.
    #[inline]
    fn fuses_with(
        &self,
        &Operation { op, rd, rs1, rs2, .. }: &Operation,
    ) -> Option<(Scalar, u8, u8)> {
        use Scalar::*;
        let partner = match op {
            Mulh | Mulhsu | Mulhu => Mul,
            Div => Rem,
            Rem => Div,
            Divu => Remu,
            Remu => Divu,
            _ => return None,
        };
        (self.fusion && rd != rs1 && rd != rs2).then_some((partner, rs1, rs2))
    }

    /// Commits, and fetches the `predicted` target of a jump or else `next`.
    #[inline]
    fn advance(&mut self, slot: Slot, commit: i64, predicted: Option<u32>, next: u32) {
        self.commit = commit;
        self.double = predicted.map_or(slot.lost && is_edge(next), is_edge);
        self.ready = slot.latch + 1 + i64::from(self.double);
    }

    /// Discards the fetch in flight, and fetches `target`.
    fn flush(&mut self, target: u32) {
        self.double = is_edge(target);
        self.ready = self.ready.max(self.commit) + 1 + i64::from(self.double);
    }
}
