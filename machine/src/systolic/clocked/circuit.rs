//! The registers of the port, the queue, the controller and the output stage.

use std::collections::VecDeque;

use mulshift_hardware::isa::Systolic::{Lwbuf, Lybuf, Matmul, Sparam, Swait, Sybuf};
use mulshift_hardware::{Systolic, Target, isa};

use super::array::Array;
use crate::systolic::arithmetic::Arithmetic;
use crate::systolic::command::{Command, Decoder};
use crate::systolic::port::pins::{BusCommand, Inputs, Outputs};

/// One word of a command's tile.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub command: Command,
    pub row: usize,
    pub word: usize,
}

impl Cursor {
    fn address(&self) -> u32 {
        self.command.row_address(self.row).wrapping_add(4 * self.word as u32)
    }

    fn next(self) -> Option<Self> {
        if 4 * (self.word + 1) < self.command.row_bytes {
            Some(Self { word: self.word + 1, ..self })
        } else {
            Some(Self { row: self.row + 1, word: 0, ..self }).filter(|at| at.row < at.command.rows)
        }
    }
}

/// The whole coprocessor. Names follow the Verilog.
pub struct Circuit {
    decoder: Decoder,
    arithmetic: Arithmetic,
    outstanding: bool,
    pub queue: VecDeque<Command>,
    /// The word that the controller has come to.
    pub tile: Option<Cursor>,
    /// What the access in flight belongs to.
    awaited: Option<Awaited>,
    commit_weights: bool,
    /// The output stage's first register, with the address that it is for.
    multiplied: Option<(u32, [i64; 4])>,
    /// The output buffer.
    buffered: Option<BusCommand>,
    pub array: Array,
}

#[derive(Clone, Copy)]
enum Awaited {
    Read(Cursor),
    Write,
}

impl Circuit {
    pub fn new(target: &Target, array: Systolic) -> Self {
        Self {
            decoder: Decoder::new(target, array),
            arithmetic: Arithmetic::new(target, &array),
            outstanding: false,
            queue: VecDeque::new(),
            tile: None,
            awaited: None,
            commit_weights: false,
            multiplied: None,
            buffered: None,
            array: Array::new(array),
        }
    }

    /// The instruction on the request channel, if it is one of the coprocessor's.
    pub fn offered(&self, inputs: &Inputs) -> Option<Command> {
        self.decoder.decode(inputs.request).ok()
    }

    fn awaits(&self, operation: isa::Systolic) -> bool {
        matches!(self.awaited, Some(Awaited::Read(at)) if at.command.operation == operation)
    }

    fn computing(&self) -> bool {
        self.awaits(Matmul) || !self.array.is_empty()
    }

    /// The controller's word, unless a hazard holds it back.
    fn due(&self) -> Option<Cursor> {
        self.tile.filter(|at| match at.command.operation {
            Lybuf => !self.computing(),
            Lwbuf => at.next().is_some() || !self.computing(),
            Sybuf => !self.computing() && !self.awaits(Lybuf),
            _ => true,
        })
    }

    pub fn outputs(&self, inputs: &Inputs) -> Outputs {
        let read = self.due().filter(|at| at.command.operation != Sybuf);
        let read = read.map(|at| BusCommand { address: at.address(), write: None, size: 2 });
        let issuing = self.tile.is_some() || self.multiplied.is_some() || self.buffered.is_some();
        let (active, holdup, ready, finished);
        if self.array.shape.is_queued() {
            holdup = !self.queue.is_empty() || issuing || self.awaited.is_some();
            active = holdup || self.computing();
            ready = match self.offered(inputs).map(|command| command.operation) {
                Some(Swait) => !active,
                _ => self.queue.len() < self.array.shape.queue_depth,
            };
            finished = true;
        } else {
            (active, holdup, ready) = (self.outstanding, self.outstanding, true);
            let arriving = inputs.bus_response.is_some() && !self.awaits(Matmul);
            finished =
                !issuing && (self.awaited.is_none() || arriving) && self.array.is_draining_last();
        }
        Outputs {
            active,
            holdup,
            req_ready: ready && !self.outstanding,
            response: (finished && self.outstanding).then_some(0),
            bus_command: self.buffered.or(read),
            bus_rsp_ready: true,
            computing: !self.array.is_empty(),
        }
    }

    /// The rising edge. Registers are updated from the end of each pipeline to its start.
    pub fn clock(&mut self, inputs: &Inputs, outputs: &Outputs) {
        let due = self.due();
        let storing = due.filter(|at| at.command.operation == Sybuf);
        let reading = due.filter(|_| storing.is_none() && inputs.bus_willing);
        let writing = self.buffered.is_some() && inputs.bus_willing;
        let advancing = self.buffered.is_none() || writing;
        let command_ready = match self.tile {
            None => self.multiplied.is_none() && advancing,
            Some(at) => reading.is_some() && at.next().is_none(),
        };

        if advancing {
            self.advance_output_stage(storing);
        }
        self.array.step(&self.arithmetic);
        if std::mem::take(&mut self.commit_weights) {
            self.array.commit_weights();
        }
        if let Some(data) = inputs.bus_response
            && let Some(Awaited::Read(at)) = self.awaited.take()
        {
            self.load(at, data);
        }
        self.awaited =
            reading.map(Awaited::Read).or(writing.then_some(Awaited::Write)).or(self.awaited);
        if let Some(at) = reading.or(storing.filter(|_| advancing)) {
            self.tile = at.next();
        }

        let accepted = inputs.req_valid && outputs.req_ready;
        let answered = inputs.rsp_ready && outputs.response.is_some();
        self.outstanding = accepted || (self.outstanding && !answered);
        let mut starting = self.offered(inputs).filter(|new| accepted && new.operation != Swait);
        if self.array.shape.is_queued() {
            let head = self.queue.pop_front_if(|_| command_ready);
            self.queue.extend(std::mem::replace(&mut starting, head));
        }
        match starting {
            Some(command) if command.operation == Sparam => self.arithmetic.configure(command.rs1),
            Some(command) => self.tile = Some(Cursor { command, row: 0, word: 0 }),
            None => {}
        }
    }

    fn advance_output_stage(&mut self, storing: Option<Cursor>) {
        self.buffered = self.multiplied.map(|(address, products)| {
            let outputs = products.map(|product| self.arithmetic.narrow(product));
            BusCommand { address, write: Some(u32::from_le_bytes(outputs)), size: 2 }
        });
        self.multiplied = storing.map(|at| {
            let total = |lane| self.array.total(at.row, 4 * at.word + lane);
            (at.address(), std::array::from_fn(|lane| self.arithmetic.multiply(total(lane))))
        });
    }

    fn load(&mut self, at: Cursor, data: u32) {
        match at.command.operation {
            Lybuf => self.array.load_bias(at.word, data),
            Lwbuf => {
                self.array.load_weights(at.row, at.word, data);
                self.commit_weights = self.array.shape.is_queued() && at.next().is_none();
            }
            _ => self.array.load_inputs(at.row, at.word, data),
        }
    }
}
