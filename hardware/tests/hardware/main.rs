//! Targets and the instruction table, through the crate's public interface.

mod assembler;
mod stock_assembler;
mod targets;
mod verilog;
