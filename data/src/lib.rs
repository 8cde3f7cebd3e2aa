//! Labelled samples for mulshift: built-in MNIST, IDX, tables, NumPy arrays and images.

pub mod limits;
mod samples;
mod schema;
mod split;

pub use samples::{Features, Samples};
pub use schema::{Framing, Origin, Reading, Schema, Shape};
