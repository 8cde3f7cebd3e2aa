//! The coprocessor's timing in closed form, on a bus that answers in the next cycle.

use std::collections::VecDeque;
use std::ops::Range;

use mulshift_hardware::Systolic;
use mulshift_hardware::isa::Systolic as Operation;

use super::command::Command;

/// Cycles from reading four accumulators to the bus command that stores them.
const OUTPUT_STAGE: u64 = 2;

/// When the parts of one instruction happen.
pub struct Slot {
    pub accepted: u64,
    pub responded: u64,
    /// The cycles from its first bus command to its last.
    pub bus: Range<u64>,
    /// The cycles in which its samples are in the array, less those that earlier ones cover.
    pub array: Range<u64>,
}

/// The first cycle in which each resource is free again.
pub struct Schedule {
    array: Systolic,
    port_free: u64,
    /// When each of the last `queue_depth` commands left the queue.
    dequeued: VecDeque<u64>,
    controller_free: u64,
    biases_loaded: u64,
    drained: u64,
    /// From when `nice_mem_holdup` is low.
    pub memory_free: u64,
}

impl Schedule {
    pub fn new(array: Systolic) -> Self {
        Self {
            array,
            port_free: 0,
            dequeued: VecDeque::new(),
            controller_free: 0,
            biases_loaded: 0,
            drained: 0,
            memory_free: 0,
        }
    }

    /// Places a command that the core offers from cycle `offered` on.
    pub fn place(&mut self, command: &Command, offered: u64) -> Slot {
        let earliest = offered.max(self.port_free);
        let slot = if !self.array.is_queued() {
            let (bus, array) = self.execute(command, earliest);
            let responded = (self.memory_free.max(self.drained) - 1).max(earliest + 1);
            self.memory_free = responded + 1;
            Slot { accepted: earliest, responded, bus, array }
        } else if command.operation == Operation::Swait {
            let accepted = earliest.max(self.memory_free).max(self.drained);
            Slot { accepted, responded: accepted + 1, bus: 0..0, array: 0..0 }
        } else {
            let full = self.dequeued.len() == self.array.queue_depth;
            let vacated = self.dequeued.pop_front_if(|_| full).map_or(0, |cycle| cycle + 1);
            let accepted = earliest.max(vacated);
            let dequeued = (accepted + 1).max(self.controller_free);
            self.dequeued.push_back(dequeued);
            let (bus, array) = self.execute(command, dequeued);
            Slot { accepted, responded: accepted + 1, bus, array }
        };
        self.port_free = slot.responded + 1;
        slot
    }

    /// The bus and array cycles of a command that the controller takes in cycle `taken`.
    fn execute(&mut self, command: &Command, taken: u64) -> (Range<u64>, Range<u64>) {
        let (start, words) = (taken + 1, command.words());
        let from = |first| first..first + words;
        let bus = match command.operation {
            Operation::Sparam | Operation::Swait => {
                self.controller_free = start;
                self.memory_free = self.memory_free.max(start);
                return (0..0, 0..0);
            }
            Operation::Lybuf => from(start.max(self.drained)),
            Operation::Lwbuf => start..(start + words).max(self.drained + 1),
            Operation::Matmul => from(start),
            Operation::Sybuf => {
                from(start.max(self.drained).max(self.biases_loaded) + OUTPUT_STAGE)
            }
        };
        // The next command is taken with this one's last word, whose response takes a cycle more.
        (self.controller_free, self.memory_free) = (bus.end - 1, bus.end + 1);
        let mut array = 0..0;
        if command.operation == Operation::Lybuf {
            self.biases_loaded = self.memory_free;
        } else if command.operation == Operation::Matmul {
            let first_entry = start + self.array.rows as u64 / 4 + 1;
            let crossing = (self.array.rows + self.array.columns) as u64;
            array = first_entry.max(self.drained)..self.memory_free + crossing;
            self.drained = array.end;
        }
        (bus, array)
    }
}
