//! Comparing the host with hardware that runs elsewhere: a board, or the user's own test bench.

mod dump;
mod hex;
mod log;
mod serial;

pub use dump::Dump;
pub use log::verify_log;
pub use serial::Board;
