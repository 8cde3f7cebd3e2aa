//! Work that spans mulshift's stages.
//!
//! [`training`] checks that a network fits its targets before it is trained, and resumes an
//! interrupted run. [`package`] gathers a program's files, which [`output`] writes atomically.
//! [`explore`] sweeps accelerator designs, and [`report`] draws a model and its verifications.
//!
//! ```
//! use mulshift_export::{Format, Options, compile};
//! use mulshift_hardware::Target;
//! use mulshift_pipeline::package;
//! use mulshift_quantize::synthetic::{self, Style};
//!
//! let target = Target::load("systolic")?;
//! let model = synthetic::model(&[40, 20, 5], Style::Random, target.rounding, 1);
//! let program = compile(&model, &target, &Options::default())?;
//! let root = tempfile::tempdir()?;
//! package::export(&program, &[Format::Elf])?.write(root.path(), "model")?;
//! assert!(root.path().join("model.elf").is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allowance;
pub mod budget;
mod chart;
mod error;
pub mod explore;
pub mod output;
pub mod package;
mod page;
pub mod report;
pub mod training;

pub use error::Error;
