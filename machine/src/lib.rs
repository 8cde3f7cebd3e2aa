//! Bit-exact models of the E203 with a systolic array and of Coral NPU with Zvt.
//!
//! A [`Machine`] is built from a target, loads an [`Elf`] and runs until it has a reason to
//! [`Stop`] or the firmware makes a [`Fault`]. Both processors share one RV32 core. The E203's
//! cycles equal its RTL's, and its accelerator is any [`Coprocessor`].
//!
//! ```
//! use mulshift_hardware::{Target, asm::assemble, isa::Isa};
//! use mulshift_machine::{Machine, Stop};
//!
//! let target = Target::load("scalar")?;
//! let code = assemble("li a0, 6; li a1, 7; mul a0, a0, a1; ebreak", &Isa::new(&target))?;
//! let mut machine = Machine::new(&target)?;
//! machine.write(target.itcm.base, &code.bytes)?;
//! assert_eq!(machine.run(1000)?, Stop::Halted);
//! assert_eq!(machine.register(10), 42);
//! assert_eq!(machine.counters().cycles, 1 + 1 + 17);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod code;
mod coprocessor;
mod coral;
mod e203;
mod elf;
mod fault;
mod hart;
mod instruction;
mod machine;
mod memory;
mod platform;
mod processor;
mod scalar;
mod symbols;
pub mod systolic;
mod trace;

pub use activity::{Activity, Counters, Span, Work};
pub use coprocessor::{Coprocessor, CoprocessorError, Request, Response};
pub use elf::{Elf, ElfError, Section, Segment, Symbol};
pub use fault::{Cause, Exception, Fault, Stop, Strays};
pub use machine::{Machine, SetupError};
pub use memory::{Access, AccessError, Memory};
pub use symbols::Functions;
pub use trace::{FunctionProfile, Profile, Step};
