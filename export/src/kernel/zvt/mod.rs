//! The kernel for the Zvt matrix engine.
//!
//! Weights are the first operand of each multiply and activations the second, so a row of an int32
//! tile is one output for every sample. Buffers hold such rows, and one layer's are the next one's
//! operands as they lie. All layers share the routine `dense`, which a [table] drives:
//!
//! | Register | Holds | Register | Holds |
//! |---|---|---|---|
//! | `a3` | the layer's table | `a6` | the block of samples |
//! | `a4` | the next run in it | `a7` | the next output |
//! | `a5` | the next weight tile | `t6` | the kernel's return address |

mod argmax;
mod convert;
mod geometry;
mod multiply;
mod requantize;
mod table;
mod transpose;

use mulshift_hardware::{MsetEncodings, Rounding, Target, Zvt, ZvtExtension};
use mulshift_quantize::Model;

use super::{Code, Kernel, Layout, Text, emit};
use crate::{
    ExportError,
    memory::{ALIGNMENT, Memory},
    plan::{Buffer, LayerPlan, Plan, Tile},
};
use convert::Converter;
use geometry::{ACCUMULATORS, Geometry};
use table::{RUNS, Scaling, WEIGHTS};

/// The bias is added last, and with more inputs the sum alone could overflow a tile.
const MOST_INPUTS: usize = (i32::MAX / (128 * 128)) as usize;

/// The C header with every Zvt instruction, set to the encodings of `engine`.
pub fn header(engine: &Zvt) -> String {
    let header = include_str!("zvt.h");
    match engine.mset_encodings {
        MsetEncodings::Current => header.into(),
        MsetEncodings::Earlier => {
            header.replace("#define ZVT_EARLIER_MSET 0", "#define ZVT_EARLIER_MSET 1")
        }
    }
}

pub(super) struct ZvtKernel {
    target: String,
    engine: Zvt,
}

impl ZvtKernel {
    pub fn new(target: &Target, engine: &Zvt) -> Result<Self, ExportError> {
        let kernel = Self { target: target.name.clone(), engine: engine.clone() };
        if !engine.has(ZvtExtension::Zvti8i32mm) {
            return Err(
                kernel.refuse("cannot multiply int8 tiles: add Zvti8i32mm to its `extensions`")
            );
        }
        Ok(kernel)
    }

    fn refuse(&self, cause: impl Into<String>) -> ExportError {
        ExportError::Unsupported { target: self.target.clone(), cause: cause.into() }
    }
}

impl Kernel for ZvtKernel {
    fn tile(&self) -> Tile {
        Tile { rows: Geometry::new(&self.engine, 1).depth(), columns: self.engine.te }
    }

    fn full_batch(&self) -> usize {
        self.engine.te
    }

    fn lay_out(&self, model: &Model, batch: usize) -> Result<Layout, ExportError> {
        let width = model.conversion().inputs();
        if width > MOST_INPUTS {
            return Err(self.refuse(format!(
                "sums at most {MOST_INPUTS} inputs in a tile, and the model has {width}; use smaller samples"
            )));
        }
        let (geometry, tile) = (Geometry::new(&self.engine, batch), self.tile());
        let buffer = |memory: &mut Memory, values: usize, multiple: usize| {
            let lanes = geometry.lanes();
            let stride = values.next_multiple_of(multiple.max(tile.rows)) * lanes;
            let bytes = batch.div_ceil(lanes) * stride;
            Buffer { offset: memory.scratch(bytes), bytes, values, lanes, stride, slices: None }
        };
        let mut memory = Memory::default();
        let inputs = buffer(&mut memory, width, tile.rows);
        let layers = model.layers().iter().enumerate().map(|(index, layer)| LayerPlan {
            weights: memory.panels(index, layer, tile, ACCUMULATORS),
            bias: memory.bias(index, layer, tile.columns),
            outputs: buffer(&mut memory, layer.bias.len(), tile.columns),
        });
        let layers: Vec<_> = layers.collect();

        let patterns = table::used_patterns(&layers);
        let tables = memory.weights.len();
        let mut source = &inputs;
        for (index, (plan, layer)) in layers.iter().zip(model.layers()).enumerate() {
            let words = table::table(plan, source, layer.requantize, &patterns);
            let about =
                format!("Layer {index}'s offsets and output stage, then its runs of tiles.");
            memory.words(&format!("table{index}"), &about, RUNS / 4, &words);
            source = &plan.outputs;
        }
        let converter = Converter::new(model.conversion(), geometry);
        let masks =
            memory.bytes("kept", "A bit for each value that is kept.", 16, &converter.masks());

        // Loads run one tile ahead of the weights, and take whole registers of short rows.
        let last = &layers[layers.len() - 1];
        let reach = last.bias + tile.rows * tile.columns + geometry.operand_row();
        let slack = vec![0; reach.saturating_sub(memory.weights.len())];
        memory.bytes("slack", "Loaded ahead and never used.", 16, &slack);
        // Samples are staged where the layers will later put their outputs.
        let staged = layers[0].outputs.offset + converter.staging_bytes();
        let reach = staged.max(last.outputs.offset + geometry.operand_row());
        memory.scratch(reach.saturating_sub(memory.workspace_bytes));
        Ok(Layout { memory, inputs, layers, private: vec![tables, masks] })
    }

    fn code(&self, model: &Model, plan: &Plan, layout: &Layout) -> Option<Code> {
        let geometry = Geometry::new(&self.engine, plan.batch);
        let (tables, masks) = (layout.private[0], layout.private[1]);
        let staging = plan.layers[0].outputs.offset;
        let converter = Converter::new(model.conversion(), geometry);
        let mut call = Text::default();
        emit!(call, "jal dense");
        let mut code = Code {
            extensions: vec!["zicsr", "zbb", "zve32x"],
            convert: converter.code(&plan.inputs, masks, staging),
            pack: Some(Converter::packer(model.conversion(), geometry).code(&plan.inputs, 0, 0)),
            layers: vec![call; plan.layers.len()],
            argmax: argmax::argmax(geometry, plan.outputs()),
            subroutines: vec![("dense".into(), dense(model, plan, geometry))],
            ..Code::default()
        };
        code.subroutines.extend(converter.subroutine(&plan.inputs));
        let rounding = model.rounding();
        let vxrm = if rounding == Rounding::Floor { 2 } else { 0 };
        emit!(code.prologue, "csrwi vxrm, {vxrm} # {rounding}", "mv t6, ra");
        code.prologue.address("a3", "a0", tables);
        emit!(code.epilogue, "mv ra, t6");
        Some(code)
    }
}

/// Runs the layer whose table is at `a3`, one panel after another, and leaves `a3` at the next table.
fn dense(model: &Model, plan: &Plan, geometry: Geometry) -> Text {
    let amplifies = model.layers().iter().any(|layer| Scaling::new(layer.requantize).amplified);
    let mut text = Text::default();
    if geometry.has_blocks() {
        emit!(text, "li a6, 0", "dense_block:");
    }
    emit!(text, "lw a5, {WEIGHTS}(a3)", "addi a4, a3, {RUNS}", "li a7, 0", "add a5, a5, a0");
    emit!(text, "dense_panel:");
    multiply::panel(&mut text, geometry, &table::used_patterns(&plan.layers));
    requantize::panel(&mut text, geometry, amplifies, "dense_done");
    emit!(text, "j dense_panel", "dense_done:");
    if geometry.has_blocks() {
        let lane_bits = geometry.lanes().ilog2();
        emit!(text, "addi a6, a6, 1", "slli t0, a6, {lane_bits}", "bgeu t0, a2, dense_return");
        emit!(text, "j dense_block", "dense_return:");
    }
    let below = ALIGNMENT - 1;
    emit!(text, "addi a3, a4, {below}", "andi a3, a3, -{ALIGNMENT} # the next layer's table");
    emit!(text, "fence # the outputs are in memory", "ret");
    text
}
