//! The wires of the NICE port in one cycle, and what a clocked design does with them.

use crate::coprocessor::{CoprocessorError, Request};
use crate::memory::Memory;

/// What the core drives.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub req_valid: bool,
    /// The latest request, which stays on the wires after its handshake.
    pub request: Request,
    pub rsp_ready: bool,
    /// Whether the bus would take a command. It takes none while `bus_response` is being refused.
    pub bus_willing: bool,
    pub bus_response: Option<u32>,
}

/// What the coprocessor drives.
#[derive(Clone, Copy, Default)]
pub struct Outputs {
    pub active: bool,
    pub holdup: bool,
    pub req_ready: bool,
    pub response: Option<u32>,
    pub bus_command: Option<BusCommand>,
    pub bus_rsp_ready: bool,
    /// Whether a sample is in the array. This is no pin, so only the Rust model can tell.
    pub computing: bool,
}

impl Outputs {
    /// Whether a load or store of the core has to wait.
    pub fn blocks_memory(&self) -> bool {
        self.holdup || self.bus_command.is_some()
    }
}

/// An access on the memory channel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BusCommand {
    pub address: u32,
    /// The data, for a write.
    pub write: Option<u32>,
    /// The base-2 logarithm of its bytes.
    pub size: u8,
}

/// A promise to go on clocking with a bus that never stalls and no change on the request channel,
/// so that a design in another process can run ahead. Any request or response handshake ends it.
#[derive(Clone, Copy, Default)]
pub struct Promise {
    pub edges: u64,
    /// Whether it also ends in the first cycle that does not block memory.
    pub until_memory_free: bool,
}

/// A coprocessor that is simulated cycle by cycle.
pub trait Design: Send + 'static {
    /// The outputs in the current cycle. It may be called again with other inputs.
    fn settle(
        &mut self,
        inputs: &Inputs,
        promise: Promise,
        memory: &Memory,
    ) -> Result<Outputs, CoprocessorError>;

    /// The rising edge that ends `cycle`, whose inputs were the last to settle.
    fn clock(&mut self, cycle: u64, inputs: &Inputs) -> Result<(), CoprocessorError>;

    /// Called when the run stops.
    fn flush(&mut self) -> Result<(), CoprocessorError> {
        Ok(())
    }
}
