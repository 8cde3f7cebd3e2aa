//! The mulshift compiler.
//!
//! [`compile`] makes a [`Program`] from an integer model and a target. The program's [`Plan`] says
//! where every value lies, and its kernel is built once, as RISC-V instructions specialised to the
//! model. [`Program::files`] encodes those instructions straight into an ELF, or prints them as
//! assembly beside C or Rust, so what is verified is what ships.
//!
//! ```
//! use mulshift_export::{Manifest, Options, compile};
//! use mulshift_hardware::Target;
//! use mulshift_quantize::synthetic::{self, Style};
//!
//! let target = Target::load("systolic")?;
//! let model = synthetic::model(&[784, 64, 10], Style::Random, target.rounding, 1);
//! let program = compile(&model, &target, &Options::default())?;
//! assert_eq!(program.plan().batch, 32);
//! assert_eq!(Manifest::find_all(&program.elf()?)?, [program.manifest().clone()]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod conversion;
mod directed;
mod elf;
mod error;
mod file;
mod firmware;
mod fit;
mod formats;
mod hex;
mod kernel;
mod manifest;
mod memory;
mod npz;
mod options;
mod plan;
mod program;
pub mod selftest;
mod source;

pub use directed::{Directed, directed_vectors};
pub use elf::Segment;
pub use error::{ExportError, Misfit};
pub use file::File;
pub use kernel::zvt::header as zvt_header;
pub use manifest::{Manifest, ManifestError};
pub use options::{Format, MAX_BATCH, Options, identifier};
pub use plan::{
    Buffer, COUNT_REGISTER, LayerPlan, Plan, Slices, Span, StoredTile, Tile, Tiles,
    WEIGHTS_REGISTER, WORKSPACE_REGISTER,
};
pub use program::{Program, Symbols, compile};
