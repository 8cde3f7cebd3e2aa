//! The core's side of the NICE port, cycle by cycle: it makes any clocked design a [`Coprocessor`].

pub mod pins;
mod rules;

use mulshift_hardware::{Systolic, Target};

use super::command::Decoder;
use crate::activity::Activity;
use crate::coprocessor::{Coprocessor, CoprocessorError, Request, Response};
use crate::memory::Memory;
use pins::{BusCommand, Design, Inputs, Outputs, Promise};
use rules::Rules;

/// A design that has left the port alone this long is taken to be at rest, and idle cycles are
/// skipped from there. It is twice what the largest array needs to drain.
const REST: u64 = 1024;
/// The longest wait for any handshake: four times what the largest queue of the largest tiles takes.
const MAX_PATIENCE: u64 = 1 << 22;

type Result<T> = std::result::Result<T, CoprocessorError>;

/// A clocked design, with the core's and the memory's half of each handshake.
pub struct Port<D> {
    design: D,
    array: Systolic,
    decoder: Decoder,
    rules: Rules,
    /// The cycle whose closing edge comes next.
    now: u64,
    request: Request,
    unanswered: bool,
    bus_response: Option<u32>,
    /// The outputs from the cycle after the latest acceptance, `seen_from`, to its response.
    seen: Vec<Outputs>,
    seen_from: u64,
    /// Cycles since the design last had an instruction or blocked memory.
    quiet: u64,
    idle_from: Option<u64>,
    /// The state of the generator that withholds ready signals; 0 never withholds one.
    stalls: u32,
    activity: Activity,
}

impl<D: Design> Port<D> {
    pub fn new(design: D, target: &Target, array: Systolic) -> Self {
        Self {
            design,
            array,
            decoder: Decoder::new(target, array),
            rules: Rules::default(),
            now: 0,
            request: Request { word: 0, rs1: 0, rs2: 0 },
            unanswered: false,
            bus_response: None,
            seen: Vec::new(),
            seen_from: 0,
            quiet: 0,
            idle_from: Some(0),
            stalls: 0,
            activity: Activity::default(),
        }
    }

    /// Lowers `nice_rsp_ready` and `nice_icb_cmd_ready` in about half of the cycles. The real core
    /// does so seldom, and a design that ignores them would otherwise pass.
    pub fn stalling(self) -> Self {
        Self { stalls: 0x9e37_79b9, ..self }
    }

    fn settle(
        &mut self,
        req_valid: bool,
        promise: Promise,
        memory: &Memory,
    ) -> Result<(Inputs, Outputs)> {
        let inputs = Inputs {
            req_valid,
            request: self.request,
            rsp_ready: self.unanswered && self.stalls & 1 == 0,
            bus_willing: self.stalls & 2 == 0,
            bus_response: self.bus_response,
        };
        let promise = if self.stalls == 0 { promise } else { Promise::default() };
        Ok((inputs, self.design.settle(&inputs, promise, memory)?))
    }

    /// Ends the cycle: every channel whose valid and ready are high transfers.
    fn clock(&mut self, inputs: &Inputs, outputs: &Outputs, memory: &mut Memory) -> Result<()> {
        self.bus_response.take_if(|_| outputs.bus_rsp_ready);
        let taken =
            outputs.bus_command.filter(|_| inputs.bus_willing && self.bus_response.is_none());
        (self.rules.check(inputs, outputs, self.unanswered, taken.is_some()))
            .map_err(|rule| self.broken(rule))?;
        if let Some(command) = taken {
            self.bus_response = Some(self.access(command, memory)?);
        }
        self.design.clock(self.now, inputs)?;

        if self.unanswered {
            self.seen.push(*outputs);
        }
        let accepted = inputs.req_valid && outputs.req_ready;
        let busy = accepted || self.unanswered || outputs.blocks_memory();
        self.quiet = if busy { 0 } else { self.quiet + 1 };
        self.unanswered &= !(inputs.rsp_ready && outputs.response.is_some());
        self.unanswered |= accepted;
        self.activity.compute += u64::from(outputs.computing);
        self.now += 1;
        for shifted in [|x| x << 13, |x| x >> 17, |x| x << 5] as [fn(u32) -> u32; 3] {
            self.stalls ^= shifted(self.stalls);
        }
        Ok(())
    }

    fn access(&mut self, command: BusCommand, memory: &mut Memory) -> Result<u32> {
        let BusCommand { address, write, size } = command;
        let (lane, len) = (address as usize % 4, 1 << size.min(2));
        if lane % len != 0 {
            return Err(self.broken(format!(
                "it accessed {len} bytes at {address:#010x}, but the bus ignores the low address bits"
            )));
        }
        let Some(data) = write else {
            self.activity.load += 1;
            let word = memory.read(address & !3, 4)?;
            return Ok(u32::from_le_bytes(word.try_into().expect("four bytes")));
        };
        self.activity.store += 1;
        memory.write(address, len)?.copy_from_slice(&data.to_le_bytes()[lane..][..len]);
        Ok(0)
    }

    /// Runs, with no request, until `cycle` is the current one.
    fn catch_up(&mut self, cycle: u64, memory: &mut Memory) -> Result<()> {
        while self.now < cycle && self.quiet < REST {
            let edges = (cycle - self.now).min(REST - self.quiet) - 1;
            let promise = Promise { edges, until_memory_free: false };
            let (inputs, outputs) = self.settle(false, promise, memory)?;
            self.clock(&inputs, &outputs, memory)?;
        }
        self.now = self.now.max(cycle);
        Ok(())
    }

    /// Runs up to the first cycle in which `event` happens, and stops short of its edge.
    fn wait_for(&mut self, event: Event, memory: &mut Memory) -> Result<(Inputs, Outputs)> {
        // Enough for a full queue, even in a design with a single slow multiplier.
        let Systolic { rows, columns, batch, queue_depth, .. } = self.array;
        let macs = ((queue_depth + 1) * rows * columns * batch) as u64;
        let patience = (100_000 + 16 * macs).min(MAX_PATIENCE);
        for edges in (0..patience).rev() {
            let promise = Promise { edges, until_memory_free: event == Event::MemoryFree };
            let (inputs, outputs) = self.settle(event == Event::Acceptance, promise, memory)?;
            let happened = match event {
                Event::Acceptance => outputs.req_ready,
                Event::Response => inputs.rsp_ready && outputs.response.is_some(),
                Event::MemoryFree => !outputs.blocks_memory(),
            };
            if happened {
                return Ok((inputs, outputs));
            }
            self.clock(&inputs, &outputs, memory)?;
        }
        let rule = match event {
            Event::Acceptance => rules::NEVER_ACCEPTED,
            Event::Response => rules::NEVER_ANSWERED,
            Event::MemoryFree => rules::NEVER_RELEASED,
        };
        let word = self.request.word;
        Err(self.broken(format!("{rule} (waited {patience} cycles at instruction {word:#010x})")))
    }

    /// What was seen from `cycle` on, when the design has been run past it.
    fn seen_since(&self, cycle: u64) -> impl Iterator<Item = (u64, &Outputs)> {
        (self.seen_from..).zip(&self.seen).skip(cycle.saturating_sub(self.seen_from) as usize)
    }

    fn broken(&self, rule: impl Into<String>) -> CoprocessorError {
        CoprocessorError::Handshake { cycle: self.now, rule: rule.into() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Acceptance,
    Response,
    MemoryFree,
}

impl<D: Design> Coprocessor for Port<D> {
    fn issue(&mut self, request: Request, offered: u64, memory: &mut Memory) -> Result<Response> {
        // Someone else's design may have instructions of its own.
        self.activity.macs += match self.decoder.decode(request) {
            Ok(command) => command.macs(&self.array),
            Err(CoprocessorError::UnknownInstruction(_)) => 0,
            Err(error) => return Err(error),
        };
        self.activity.instructions += 1;
        let eager = |(_, seen): &(u64, &Outputs)| seen.req_ready && seen.response.is_none();
        if let Some((cycle, _)) = self.seen_since(offered).find(eager) {
            return Err(CoprocessorError::Handshake { cycle, rule: rules::SECOND_REQUEST.into() });
        }
        self.catch_up(offered, memory)?;
        self.request = request;
        let (inputs, outputs) = self.wait_for(Event::Acceptance, memory)?;
        let accepted = self.now;
        self.clock(&inputs, &outputs, memory)?;
        (self.seen_from, self.idle_from) = (self.now, None);
        self.seen.clear();
        let (_, outputs) = self.wait_for(Event::Response, memory)?;
        Ok(Response { accepted, responded: self.now, value: outputs.response.unwrap_or_default() })
    }

    fn memory_free(&mut self, cycle: u64, memory: &mut Memory) -> Result<u64> {
        if let Some((free, _)) = self.seen_since(cycle).find(|(_, seen)| !seen.blocks_memory()) {
            return Ok(free);
        }
        self.catch_up(cycle, memory)?;
        let (_, outputs) = self.wait_for(Event::MemoryFree, memory)?;
        if !outputs.active || self.quiet >= REST {
            self.idle_from = Some(self.now);
        }
        Ok(self.now)
    }

    fn idle_from(&self) -> Option<u64> {
        self.idle_from
    }

    fn advance(&mut self, cycle: u64, memory: &mut Memory) -> Result<()> {
        self.catch_up(cycle, memory)?;
        self.design.flush()
    }

    fn activity(&self) -> Activity {
        self.activity
    }
}
