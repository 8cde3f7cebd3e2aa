//! The NICE port, through which an E203 hands instructions to a coprocessor.

use std::any::Any;

use crate::activity::{Activity, Span};
use crate::memory::{AccessError, Memory};

/// An instruction on the request channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// The whole instruction word.
    pub word: u32,
    /// The value of rs1; stale unless the word's xs1 bit is set.
    pub rs1: u32,
    /// The value of rs2; stale unless the word's xs2 bit is set.
    pub rs2: u32,
}

/// When the two handshakes of an instruction took place, and its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Response {
    /// The cycle of the request handshake, in which the instruction commits.
    pub accepted: u64,
    /// The cycle of the response handshake; later than `accepted`.
    pub responded: u64,
    /// The value for rd, if the word's xd bit is set.
    pub value: u32,
}

/// Why a coprocessor cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CoprocessorError {
    /// It does not implement this instruction word.
    #[error("the coprocessor has no instruction {0:#010x}")]
    UnknownInstruction(u32),
    /// The firmware gave it an operand that it cannot use, such as a misaligned address.
    #[error("{0}")]
    Operand(String),
    /// Memory refused one of its accesses.
    #[error("coprocessor {0}")]
    Memory(#[from] AccessError),
    /// The design broke a rule of the port, or never answered.
    #[error("the coprocessor broke the NICE handshake in cycle {cycle}: {rule}")]
    Handshake {
        /// When the violation was seen.
        cycle: u64,
        /// What the design did.
        rule: String,
    },
    /// The simulator behind the model failed; the firmware and the design may both be right.
    #[error("the coprocessor's simulator failed: {0}")]
    Simulator(String),
}

/// A model of what is attached to the NICE port.
///
/// The core asks questions about cycles, and the cycles that it names never decrease. An
/// instruction-level model does an instruction's work at once and answers by arithmetic. A clocked
/// model steps as far as each question needs and no further. It is then ahead of the core only
/// between an acceptance and its response, and answers about those cycles from what it saw.
pub trait Coprocessor: Any + Send {
    /// Offers an instruction from cycle `offered` on, and follows it to its response.
    ///
    /// The next offer may come before `responded`. A clocked model should therefore stop short of
    /// the edge that ends that cycle, so that a design can accept one instruction as it answers
    /// another.
    fn issue(
        &mut self,
        request: Request,
        offered: u64,
        memory: &mut Memory,
    ) -> Result<Response, CoprocessorError>;

    /// The first cycle from `cycle` on in which a load or store of the core can commit:
    /// `nice_mem_holdup` is low and no memory command is presented. On return, `memory` holds every
    /// write made before that cycle.
    fn memory_free(&mut self, cycle: u64, memory: &mut Memory) -> Result<u64, CoprocessorError>;

    /// A cycle from which it leaves memory alone until the next instruction, if it knows one and
    /// has made all its writes. From then on the core stops asking, and runs at full speed.
    fn idle_from(&self) -> Option<u64>;

    /// Brings `memory` up to `cycle`, because the run stops there and the host may look.
    fn advance(&mut self, _cycle: u64, _memory: &mut Memory) -> Result<(), CoprocessorError> {
        Ok(())
    }

    /// Totals since reset.
    fn activity(&self) -> Activity;

    /// Starts keeping the spans that [`take_timeline`](Self::take_timeline) returns.
    fn record_timeline(&mut self) {}

    /// The spans recorded since the last call.
    fn take_timeline(&mut self) -> Vec<Span> {
        Vec::new()
    }
}
