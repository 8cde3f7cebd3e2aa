//! The compiler, through the crate's public interface.

mod directed;
mod files;
mod fit;
mod hex;
mod log;
mod plan;
mod zvt;
