//! Floating-point arithmetic on bit patterns.

mod dot;
mod estimate;
mod ieee;

pub use dot::{DotProduct, Factor, Format};
pub use ieee::{BOX, Environment, INFINITY, Mode, SIGN, classify, flag, unbox, with_sign};
