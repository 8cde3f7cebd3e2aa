//! The interface between the compiler and each kind of target.
//!
//! A [`Kernel`] lays out its data and then writes three position-independent functions, which
//! follow the RISC-V calling convention:
//!
//! ```c
//! void kernel_convert(const void *weights, void *workspace, size_t count, const uint8_t *raw);
//! void kernel(const void *weights, void *workspace, size_t count);
//! void kernel_argmax(const void *weights, void *workspace, size_t count, uint16_t *classes);
//! ```
//!
//! `count` is 1 to the batch. `weights` and `workspace` are aligned to 16 bytes and `raw` to 4.
//! The workspace starts with any contents, padding included. Callers may also fill the inputs'
//! buffer themselves in place of `kernel_convert`.

mod e203;
mod portable;
mod scalar;
mod systolic;
mod text;
pub(crate) mod zvt;

use mulshift_hardware::{Core, Target};
use mulshift_quantize::Model;

pub(crate) use text::{Text, emit};

use crate::{
    ExportError,
    memory::Memory,
    plan::{Buffer, LayerPlan, Plan, Tile},
};

/// What one kind of target contributes to a program.
pub(crate) trait Kernel {
    /// The block of weights that is skipped when it is all zero.
    fn tile(&self) -> Tile;

    /// The batch at which it is fastest.
    fn full_batch(&self) -> usize;

    /// Packs the weights and places the buffers for up to `batch` samples. A smaller batch should
    /// never take more memory.
    fn lay_out(&self, model: &Model, batch: usize) -> Result<Layout, ExportError>;

    /// The code for a plan made from [`Self::lay_out`], unless the target has no fixed processor.
    fn code(&self, model: &Model, plan: &Plan, layout: &Layout) -> Option<Code>;
}

/// A kernel's data.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub memory: Memory,
    pub inputs: Buffer,
    pub layers: Vec<LayerPlan>,
    /// Offsets of the kernel's own tables and scratch memory, which only it interprets.
    pub private: Vec<usize>,
}

/// A kernel's assembly text. All parts share one set of labels, and `.balign` goes up to 16.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    /// Extensions beyond RV32IM that an outside assembler must enable, such as `"zve32x"`.
    pub extensions: Vec<&'static str>,
    /// The body of `kernel_convert`, without its `ret`. Raw samples lie [`Plan::raw_stride`] bytes
    /// apart. A table's are int8 already, and only need moving into the inputs' buffer.
    pub convert: Text,
    /// The body of `kernel_pack`, without its `ret`, if filling the inputs' buffer takes more than a
    /// copy. It is like `kernel_convert`, for samples that are converted already and not aligned.
    pub pack: Option<Text>,
    /// What `kernel` does first, such as saving registers. It counts towards the first layer.
    pub prologue: Text,
    /// Each layer. It ends with its outputs in memory and `a0`, `a1` and `a2` as they were passed.
    pub layers: Vec<Text>,
    /// What `kernel` does between the last layer and its `ret`.
    pub epilogue: Text,
    /// The body of `kernel_argmax`, without its `ret`. The first maximum wins.
    pub argmax: Text,
    /// The label and body, with its return, of each routine that the parts above call.
    pub subroutines: Vec<(String, Text)>,
}

/// The kernel for a target.
pub(crate) fn for_target(target: &Target) -> Result<Box<dyn Kernel>, ExportError> {
    Ok(match (target.systolic, &target.zvt) {
        (Some(array), _) => Box::new(systolic::SystolicKernel(array)),
        (_, Some(engine)) => Box::new(zvt::ZvtKernel::new(target, engine)?),
        _ if target.core == Core::Portable => Box::new(portable::PortableKernel),
        _ => Box::new(scalar::ScalarKernel),
    })
}
