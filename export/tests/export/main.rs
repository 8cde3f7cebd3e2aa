//! The compiler, through the crate's public interface.

mod directed;
mod hex;
mod zvt;
