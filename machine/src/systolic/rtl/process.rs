//! A Verilated design in a child process.
//!
//! A round trip for each cycle would be slow, so the child runs ahead as far as the port's
//! [`Promise`] allows, reading from a copy of the memory that the design is reading now. An order
//! is the `Order` of `harness.cpp` and then that window of memory. The reply is a count and that
//! many `Sample`s, the last of a cycle that has not had its edge. All are 32-bit words.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crate::coprocessor::{CoprocessorError, Request};
use crate::memory::Memory;
use crate::systolic::port::pins::{BusCommand, Design, Inputs, Outputs, Promise};

const MAX_WINDOW_BYTES: usize = 32 << 10;
const MAX_EDGES: u64 = 4096;

pub struct Process {
    child: Child,
    orders: ChildStdin,
    replies: BufReader<ChildStdout>,
    /// The outputs of the current cycle and of those that the child has run ahead.
    ahead: VecDeque<Outputs>,
    /// Whether the child has taken the edge that ends the cycle which settled last.
    clocked: bool,
    edge_due: bool,
    /// The address of the read in the cycle which settled last.
    reading: Option<u32>,
}

impl Process {
    pub fn spawn(executable: &Path) -> io::Result<Self> {
        let mut child =
            Command::new(executable).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self {
            orders: child.stdin.take().expect("piped"),
            replies: BufReader::new(child.stdout.take().expect("piped")),
            child,
            ahead: VecDeque::new(),
            clocked: false,
            edge_due: false,
            reading: None,
        })
    }

    fn run(&mut self, inputs: &Inputs, promise: Promise, memory: &Memory) -> io::Result<()> {
        let (base, window) = (self.reading.filter(|_| promise.edges > 0))
            .and_then(|address| Some((address, window(memory, address)?)))
            .unwrap_or_default();
        let Request { word, rs1, rs2 } = inputs.request;
        let order = [
            std::mem::take(&mut self.edge_due).into(),
            inputs.req_valid.into(),
            word,
            rs1,
            rs2,
            inputs.rsp_ready.into(),
            inputs.bus_willing.into(),
            inputs.bus_response.is_some().into(),
            inputs.bus_response.unwrap_or(0),
            promise.edges.min(MAX_EDGES) as u32,
            promise.until_memory_free.into(),
            base,
            window.len() as u32 / 4,
        ];
        self.orders.write_all(&[order.map(u32::to_le_bytes).as_flattened(), window].concat())?;
        let [count] = self.words()?;
        for _ in 0..count {
            let sample = self.words()?;
            self.ahead.push_back(outputs(sample));
        }
        Ok(())
    }

    fn words<const N: usize>(&mut self) -> io::Result<[u32; N]> {
        let mut words = [[0; 4]; N];
        self.replies.read_exact(words.as_flattened_mut())?;
        Ok(words.map(u32::from_le_bytes))
    }
}

/// Much of what memory holds from `address` on.
fn window(memory: &Memory, address: u32) -> Option<&[u8]> {
    (2..=MAX_WINDOW_BYTES.ilog2()).rev().find_map(|bits| memory.peek(address, 1 << bits).ok())
}

fn outputs([flags, rdat, address, wdata]: [u32; 4]) -> Outputs {
    let bit = |index: u32| flags >> index & 1 == 1;
    let write = (!bit(5)).then_some(wdata);
    Outputs {
        active: bit(0),
        holdup: bit(1),
        req_ready: bit(2),
        response: bit(3).then_some(rdat),
        bus_command: bit(4).then_some(BusCommand { address, write, size: (flags >> 7) as u8 }),
        bus_rsp_ready: bit(6),
        computing: false,
    }
}

impl Design for Process {
    fn settle(
        &mut self,
        inputs: &Inputs,
        promise: Promise,
        memory: &Memory,
    ) -> Result<Outputs, CoprocessorError> {
        if self.ahead.is_empty() && self.run(inputs, promise, memory).is_err() {
            return Err(CoprocessorError::Simulator(
                "the Verilated design ended by itself; its own message, if any, is above".into(),
            ));
        }
        let outputs = self.ahead.pop_front().expect("every reply has a sample");
        self.clocked = !self.ahead.is_empty();
        let read = outputs.bus_command.filter(|command| command.write.is_none());
        self.reading = read.map(|command| command.address & !3);
        Ok(outputs)
    }

    fn clock(&mut self, _: u64, _: &Inputs) -> Result<(), CoprocessorError> {
        self.edge_due = !self.clocked;
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
