//! Labelled samples for mulshift: built-in MNIST, IDX, tables, NumPy arrays and images.
//!
//! A [`Dataset`] gives training and test [`Samples`], and a [`Schema`] that a model stores. With that schema,
//! [`Dataset::open_for`] finds the same columns, classes and held-out rows again, and [`read_inputs`] prepares new
//! samples as the training samples were.
//!
//! ```
//! use mulshift_data::{Dataset, Reading, Shape};
//!
//! let mnist = Dataset::open(None, None, &Reading::default())?;
//! assert_eq!(mnist.schema().shape, Shape::Image { height: 28, width: 28 });
//! assert_eq!(mnist.test()?.labels[..3], [7, 2, 1]);
//! # Ok::<(), mulshift_data::Error>(())
//! ```
//!
//! # Adding a data format
//!
//! Data flows one way: a path is located as `Source`s, each is read to a `Pool`, and `opening.rs` picks the
//! rows for training and for testing.
//!
//! 1. Teach `Format` in `input.rs` the file's first bytes.
//! 2. Write a reader from an `Input` to a `Pool`. Take lengths from a header with `Input::promised` and check counts
//!    with `within`, so that the [`limits`] hold. Put each guess in the pool's notes. A format that stores plain
//!    arrays needs only a header parser, like `array/idx.rs`.
//! 3. Add a `Source` variant that calls the reader, return it from `locate.rs`, and accept the format in `inputs.rs`.
//! 4. Test it in `tests/data/` and describe it in `docs/data.md`.
//!
//! Gzip, splits, windows, class order and the match with a model then need no more code.

mod array;
mod dataset;
mod error;
mod input;
mod inputs;
mod labels;
pub mod limits;
mod locate;
mod mnist;
mod names;
mod opening;
mod partition;
mod picture;
mod pool;
mod preview;
mod samples;
mod schema;
mod seen;
mod source;
mod split;
mod table;

pub use dataset::Dataset;
pub use error::{Error, Problem};
pub use inputs::{parse_inputs, read_inputs};
pub use mnist::MNIST_CREDIT;
pub use preview::preview;
pub use samples::{Features, Samples};
pub use schema::{Framing, Origin, Reading, Schema, Shape};
pub use seen::Seen;
