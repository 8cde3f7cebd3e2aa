//! The C and Rust exports, rendered from the files in `templates/`.

mod c;
mod facts;
mod literal;
mod render;
mod rust;

pub(crate) use c::files as c_files;
pub(crate) use rust::files as rust_files;
