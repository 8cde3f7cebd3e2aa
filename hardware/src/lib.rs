//! What a mulshift target is.
//!
//! A [`Target`] describes one machine: memory map, clock, accelerator and [`Rounding`] rule.
//! Training, the fit check, export and simulation all read it. Its instructions are rows of one
//! table, [`isa::Isa`], which drives the encoder, the decoder, the disassembler and the
//! [assembler](asm).
//!
//! ```
//! use mulshift_hardware::{Target, asm, isa::Isa};
//!
//! let target = Target::load("systolic")?;
//! let isa = Isa::new(&target);
//! let code = asm::assemble("lwbuf a0, a1", &isa)?;
//! assert_eq!(code.bytes, 0x06b5_307b_u32.to_le_bytes());
//! assert_eq!(isa.disassemble(0x06b5_307b, 0), "lwbuf a0, a1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod asm;
pub mod isa;
mod requantize;
pub mod rtl;
mod target;

pub use requantize::{Requantize, Rounding};
pub use target::{
    Accumulator, Agnostic, Bf16Overflow, Core, CornerCases, Funct7, MsetEncodings, Region,
    Systolic, Target, TargetError, Zvt, ZvtExtension, parse_size,
};
