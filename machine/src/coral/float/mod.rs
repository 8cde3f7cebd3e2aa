//! Floating-point arithmetic on bit patterns.

mod dot;
mod estimate;
mod ieee;

pub use dot::{DotProduct, Factor, Format};
pub use ieee::{CANONICAL_NAN, Environment, INFINITY, Mode, SIGN, classify, flag, with_sign};
