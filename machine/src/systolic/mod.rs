//! The systolic coprocessor on the E203's NICE port, at three levels that agree on every value and
//! every cycle.
//!
//! - [`Fast`] works instruction by instruction. It is what a machine has unless told otherwise.
//! - [`clocked`] models each register, and can write a waveform and a trace.
//! - [`Rtl`] runs Verilog under Verilator: mulshift's own, or any with the same ports.

mod arithmetic;
mod clocked;
mod command;
mod fast;
mod port;
mod rtl;
mod schedule;
mod sums;

pub use clocked::{Probes, clocked};
pub use fast::Fast;
pub use rtl::{Rtl, RtlError};
