//! Targets and the instruction table, through the crate's public interface.

mod assembler;
mod targets;
