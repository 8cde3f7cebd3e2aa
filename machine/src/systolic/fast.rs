//! The instruction-level model: each instruction's work at once, and its cycles by arithmetic.

use std::ops::Range;

use mulshift_hardware::isa::Systolic as Operation;
use mulshift_hardware::{Systolic, Target};

use super::arithmetic::Arithmetic;
use super::command::{Command, Decoder};
use super::schedule::{Schedule, Slot};
use super::sums::{LANES, RowPair, column_sums};
use crate::activity::{Activity, Span, Work};
use crate::coprocessor::{Coprocessor, CoprocessorError, Request, Response};
use crate::memory::{AccessError, Memory};

/// The systolic coprocessor, instruction by instruction. It is exact in values and in cycles.
///
/// Doing queued work at once is safe because the hardware holds up the core's loads and stores
/// until the queue's memory traffic is over.
pub struct Fast {
    array: Systolic,
    decoder: Decoder,
    schedule: Schedule,
    arithmetic: Arithmetic,
    /// All rows of the first `LANES` columns, then all rows of the next, padded with zeros.
    weights: Vec<RowPair>,
    accumulators: Vec<i32>,
    activity: Activity,
    timeline: Option<Vec<Span>>,
}

impl Fast {
    /// The target's coprocessor after reset, if it has one.
    pub fn new(target: &Target) -> Option<Self> {
        let array = target.systolic?;
        Some(Self {
            array,
            decoder: Decoder::new(target, array),
            schedule: Schedule::new(array),
            arithmetic: Arithmetic::new(target, &array),
            weights: vec![[[0; 2]; LANES]; array.columns.div_ceil(LANES) * array.rows / 2],
            accumulators: vec![0; array.batch * array.columns],
            activity: Activity::default(),
            timeline: None,
        })
    }

    /// The accumulators, samples × columns, once every instruction so far has finished.
    pub fn accumulators(&self) -> &[i32] {
        &self.accumulators
    }

    fn execute(&mut self, command: &Command, memory: &mut Memory) -> Result<(), AccessError> {
        let (Systolic { rows, columns, .. }, bytes) = (self.array, command.row_bytes);
        let samples = self.accumulators.chunks_exact_mut(columns);
        match command.operation {
            Operation::Sparam => self.arithmetic.configure(command.rs1),
            Operation::Lybuf => {
                let (biases, _) = memory.read(command.rs1, bytes)?.as_chunks();
                for totals in samples {
                    for (total, bias) in totals.iter_mut().zip(biases) {
                        *total = i32::from_le_bytes(*bias);
                    }
                }
            }
            Operation::Lwbuf => {
                for (k, address) in command.addresses().enumerate() {
                    for (block, values) in memory.read(address, bytes)?.chunks(LANES).enumerate() {
                        let pair = &mut self.weights[(block * rows + k) / 2];
                        for (weights, value) in pair.iter_mut().zip(values) {
                            weights[k % 2] = value.cast_signed().into();
                        }
                    }
                }
            }
            Operation::Matmul => {
                for (address, totals) in command.addresses().zip(samples) {
                    let inputs = memory.read(address, bytes)?;
                    let blocks = self.weights.chunks(rows / 2);
                    for (totals, weights) in totals.chunks_mut(LANES).zip(blocks) {
                        for (total, sum) in totals.iter_mut().zip(&column_sums(inputs, weights)) {
                            *total = self.arithmetic.accumulate(*total, *sum);
                        }
                    }
                }
            }
            Operation::Sybuf => {
                for (address, totals) in command.addresses().zip(samples) {
                    for (output, total) in memory.write(address, bytes)?.iter_mut().zip(totals) {
                        *output = self.arithmetic.narrow(self.arithmetic.multiply(*total));
                    }
                }
            }
            Operation::Swait => {}
        }
        Ok(())
    }

    fn account(&mut self, command: &Command, slot: Slot) {
        let activity = &mut self.activity;
        let (work, bus_cycles) = match command.operation {
            Operation::Sybuf => (Work::Store, &mut activity.store),
            _ => (Work::Load, &mut activity.load),
        };
        *bus_cycles += command.words();
        activity.compute += slot.array.end - slot.array.start;
        activity.macs += command.macs(&self.array);
        activity.instructions += 1;
        if let Some(timeline) = &mut self.timeline {
            for (work, Range { start, end }) in [(work, slot.bus), (Work::Compute, slot.array)] {
                if start < end {
                    timeline.push(Span { work, mnemonic: command.mnemonic, start, end });
                }
            }
        }
    }
}

impl Coprocessor for Fast {
    fn issue(
        &mut self,
        request: Request,
        offered: u64,
        memory: &mut Memory,
    ) -> Result<Response, CoprocessorError> {
        let command = self.decoder.decode(request)?;
        self.execute(&command, memory)?;
        let slot = self.schedule.place(&command, offered);
        let response = Response { accepted: slot.accepted, responded: slot.responded, value: 0 };
        self.account(&command, slot);
        Ok(response)
    }

    fn memory_free(&mut self, cycle: u64, _: &mut Memory) -> Result<u64, CoprocessorError> {
        Ok(cycle.max(self.schedule.memory_free))
    }

    fn idle_from(&self) -> Option<u64> {
        Some(self.schedule.memory_free)
    }

    fn activity(&self) -> Activity {
        self.activity
    }

    fn record_timeline(&mut self) {
        self.timeline.get_or_insert_default();
    }

    fn take_timeline(&mut self) -> Vec<Span> {
        self.timeline.as_mut().map(std::mem::take).unwrap_or_default()
    }
}
