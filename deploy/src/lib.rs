//! Verification of mulshift firmware against the host, on simulators, RTL and boards.
//!
//! Every source of values is reduced to one form and compared with the host's engines. The
//! [`Verdict`] says how much was compared, locates the first [`Mismatch`], and names the defect that
//! reproduces what was seen.
//!
//! ```
//! use mulshift_deploy::{Hardware, verify};
//! use mulshift_export::{Options, compile};
//! use mulshift_hardware::{Rounding, Target};
//! use mulshift_quantize::synthetic::{self, Style};
//!
//! let target = Target::load("systolic")?;
//! let model = synthetic::model(&[40, 20, 5], Style::Random, target.rounding, 1);
//! let program = compile(&model, &target, &Options::default())?;
//! let samples = synthetic::samples(&model, 50, 1);
//! assert!(verify(&program, &samples, Hardware::of(&target))?.passed());
//!
//! let truncating = Target { rounding: Rounding::Floor, ..target };
//! let verdict = verify(&program, &samples, Hardware::of(&truncating))?;
//! assert_eq!(verdict.likely_cause.unwrap(), "The hardware's rounding rule is floor.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod board;
mod compare;
mod cost;
mod error;
mod explain;
mod host_build;
mod mismatch;
mod observed;
mod simulate;
mod verdict;
mod verify;

pub use board::{Board, Dump, verify_log};
pub use cost::Cost;
pub use error::Error;
pub use mismatch::{Mismatch, Stage};
pub use simulate::{Accelerator, Hardware};
pub use verdict::Verdict;
pub use verify::{Verification, measure, program_of, verify};
