//! The kernel for an E203 with no accelerator, where a multiply costs 17 cycles.
//!
//! It sums products without multiplying. The inputs that are not zero are sorted into a list for
//! each value. Going down from the highest value, the weights of each list join a running sum, and
//! at every step the running sum joins the total. So the weights of an input of value v are added
//! v times, at the cost of one load and one add each. Negative inputs take the walk on down to
//! -128, which adds everything 128 times too often, and that is subtracted at the end.

use mulshift_hardware::{Requantize, Rounding};
use mulshift_quantize::Model;

use super::{Code, Kernel, Layout, Text, e203, text::emit};
use crate::{
    ExportError,
    memory::Memory,
    plan::{LayerPlan, Plan, Tile},
};

/// The columns' running sums and totals fill the registers.
const TILE: Tile = Tile { rows: 16, columns: 8 };
const RUNNING: [&str; 8] = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"];
const TOTALS: [&str; 8] = ["s8", "s9", "s10", "s11", "a4", "a5", "a6", "a7"];

/// The scratch memory holds the head of each int8 value's list, then a node for each stored input,
/// which points to the next node. Nodes lie in the order of their weights, at half the spacing.
const HEADS_BYTES: usize = 4 * 256;
const NODE_BYTES: usize = 4;

/// The stack frame: `ra`, `s0` to `s11`, and then these.
mod frame {
    pub const WEIGHTS: usize = 52;
    pub const WORKSPACE: usize = 56;
    pub const COUNT: usize = 60;
    /// The head of the list for value 0.
    pub const HEADS: usize = 64;
    pub const SAMPLES_LEFT: usize = 68;
    pub const INPUTS: usize = 72;
    pub const OUTPUTS: usize = 76;
    pub const BIAS: usize = 80;
    /// The head of the highest list that is not empty.
    pub const TOP: usize = 84;
    pub const TILES_LEFT: usize = 88;
    pub const TILE_STRIDE: usize = 92;
    pub const BYTES: usize = 96;
}
use frame::*;

pub(super) struct ScalarKernel;

impl Kernel for ScalarKernel {
    fn tile(&self) -> Tile {
        TILE
    }

    fn full_batch(&self) -> usize {
        1
    }

    fn lay_out(&self, model: &Model, batch: usize) -> Result<Layout, ExportError> {
        let buffer = |memory: &mut Memory, values: usize| {
            let stride = values.next_multiple_of(TILE.rows);
            memory.rows(batch, values, stride, stride)
        };
        let mut memory = Memory::default();
        let inputs = buffer(&mut memory, model.inputs());
        let layers = model.layers().iter().enumerate().map(|(index, layer)| LayerPlan {
            weights: memory.tiles(index, layer, TILE),
            bias: memory.bias(index, layer, TILE.columns),
            outputs: buffer(&mut memory, layer.bias.len()),
        });
        let layers: Vec<_> = layers.collect();
        let tiles = layers.iter().map(|layer| layer.weights.stored.nrows()).max().unwrap_or(0);
        let lists = memory.scratch(HEADS_BYTES + NODE_BYTES * TILE.rows * tiles);
        Ok(Layout { memory, inputs, layers, private: vec![lists] })
    }

    fn code(&self, model: &Model, plan: &Plan, layout: &Layout) -> Option<Code> {
        let mut code = e203::conversion_and_argmax(model, plan);
        emit!(code.prologue, "addi sp, sp, -{BYTES}");
        let saved = (0..12).map(|number| format!("s{number}")).chain(["ra".into()]);
        for (register, at) in saved.zip((0..).step_by(4)) {
            emit!(code.prologue, "sw {register}, {at}(sp)");
            emit!(code.epilogue, "lw {register}, {at}(sp)");
        }
        emit!(code.epilogue, "addi sp, sp, {BYTES}");
        code.prologue.address("t0", "a1", layout.private[0] + HEADS_BYTES / 2);
        emit!(
            code.prologue,
            "sw t0, {HEADS}(sp)",
            "sw a0, {WEIGHTS}(sp)",
            "sw a1, {WORKSPACE}(sp)",
            "sw a2, {COUNT}(sp)"
        );
        code.layers = (0..plan.layers.len()).map(|index| layer(plan, index)).collect();
        code.subroutines = vec![("clear_lists".into(), clear()), ("sort_inputs".into(), sort())];
        for (index, layer) in model.layers().iter().enumerate() {
            let sums = sums(index, layer.requantize, model.rounding());
            code.subroutines.push((format!("layer{index}_sums"), sums));
        }
        Some(code)
    }
}

/// One layer, for each sample in turn.
fn layer(plan: &Plan, index: usize) -> Text {
    let (inputs, LayerPlan { weights, bias, outputs }) =
        (plan.layer_inputs(index), &plan.layers[index]);
    let mut text = Text::default();
    text.address("t0", "a1", inputs.offset);
    text.address("t1", "a1", outputs.offset);
    emit!(text, "sw t0, {INPUTS}(sp)", "sw t1, {OUTPUTS}(sp)", "sw a2, {SAMPLES_LEFT}(sp)");

    let mut sample = Text::default();
    emit!(sample, "lw t1, {WEIGHTS}(sp)");
    sample.address("t0", "t1", *bias);
    emit!(sample, "sw t0, {BIAS}(sp)");
    let mut offset = weights.first_offset();
    for (stored, tiles) in weights.panels() {
        emit!(sample, "jal clear_lists");
        for run in stored.chunk_by(|tile, next| tile + 1 == *next) {
            let (start, end) = (run[0] * TILE.rows, (run[0] + run.len()) * TILE.rows);
            emit!(sample, "li a0, {start}", "li a1, {end}", "jal sort_inputs");
        }
        let stride = stored.len() * TILE.rows * TILE.columns;
        emit!(
            sample,
            "li a0, {offset}",
            "li a1, {stride}",
            "li a2, {tiles}",
            "jal layer{index}_sums"
        );
        offset += tiles * stride;
    }
    let written = weights.stored.ncols() * TILE.columns;
    emit!(sample, "lw t1, {INPUTS}(sp)", "lw t2, {OUTPUTS}(sp)", "lw t3, {SAMPLES_LEFT}(sp)");
    sample.add("t1", "t1", inputs.stride as isize, "t0");
    sample.add("t2", "t2", (outputs.stride - written) as isize, "t0");
    emit!(
        sample,
        "addi t3, t3, -1",
        "sw t1, {INPUTS}(sp)",
        "sw t2, {OUTPUTS}(sp)",
        "sw t3, {SAMPLES_LEFT}(sp)"
    );
    text.repeat(&format!("layer{index}_sample"), &sample, "t3");
    emit!(text, "lw a0, {WEIGHTS}(sp)", "lw a1, {WORKSPACE}(sp)", "lw a2, {COUNT}(sp)");
    text
}

/// Empties every list, and sets up the registers that [`sort`] carries from call to call.
fn clear() -> Text {
    let half = HEADS_BYTES / 2;
    let mut text = Text::default();
    emit!(
        text,
        "lw s0, {HEADS}(sp)",
        "lw s5, {INPUTS}(sp)",
        "addi s1, s0, {half} # the next input's node",
        "mv s3, s0 # the highest list in use",
        "li s4, 0 # negative once an input is",
        "addi t0, s0, -{half}",
        "clear_lists_next:"
    );
    for at in (0..128).step_by(4) {
        emit!(text, "sw zero, {at}(t0)");
    }
    emit!(text, "addi t0, t0, 128", "bne t0, s1, clear_lists_next", "ret");
    text
}

/// Adds the inputs from `a0` up to `a1` to the lists.
fn sort() -> Text {
    let mut text = Text::default();
    emit!(
        text,
        "add a0, s5, a0",
        "add a1, s5, a1",
        "sort_word:",
        "lw t0, 0(a0)",
        "beqz t0, sort_value4"
    );
    for byte in 0..4 {
        let (next, node) = (byte + 1, byte * NODE_BYTES);
        emit!(
            text,
            "lb t0, {byte}(a0)",
            "beqz t0, sort_value{next}",
            "or s4, s4, t0",
            "slli t0, t0, 2",
            "add t0, s0, t0 # the head of this value's list",
            "addi t2, s1, {node}",
            "lw t1, 0(t0)",
            "sw t2, 0(t0)",
            "sw t1, 0(t2)",
            "bgeu s3, t0, sort_value{next}",
            "mv s3, t0",
            "sort_value{next}:"
        );
    }
    let nodes = 4 * NODE_BYTES;
    emit!(text, "addi a0, a0, 4", "addi s1, s1, {nodes}", "bne a0, a1, sort_word", "ret");
    text
}

/// The outputs of `a2` output tiles, whose weights start at offset `a0` and lie `a1` bytes apart.
fn sums(index: usize, requantize: Requantize, rounding: Rounding) -> Text {
    let (label, half) = (format!("layer{index}"), HEADS_BYTES / 2);
    let mut text = Text::default();
    emit!(
        text,
        "lw t0, {WEIGHTS}(sp)",
        "lw a3, {HEADS}(sp) # where the walk ends",
        "sw s3, {TOP}(sp)",
        "sw a1, {TILE_STRIDE}(sp)",
        "sw a2, {TILES_LEFT}(sp)",
        "add a0, t0, a0",
        "addi t0, a3, {half}",
        "slli t0, t0, 1",
        "sub a0, a0, t0 # plus twice a node's address, this is its weights'",
        "bgez s4, {label}_tile",
        "addi a3, a3, -{half}",
        "{label}_tile:",
        "lw t0, {BIAS}(sp)",
        "lw a1, {TOP}(sp) # the list that the walk has reached"
    );
    for (column, (running, total)) in RUNNING.iter().zip(TOTALS).enumerate() {
        let at = 4 * column;
        emit!(text, "li {running}, 0", "lw {total}, {at}(t0)");
    }
    let bias_bytes = 4 * TILE.columns;
    emit!(text, "addi t0, t0, {bias_bytes}", "sw t0, {BIAS}(sp)");
    text.append(&walk(&label));
    text.append(&outputs(&label, requantize, rounding));
    let columns = TILE.columns;
    emit!(
        text,
        "addi a1, a1, {columns}",
        "sw a1, {OUTPUTS}(sp)",
        "lw t0, {TILE_STRIDE}(sp)",
        "lw t1, {TILES_LEFT}(sp)",
        "add a0, a0, t0",
        "addi t1, t1, -1",
        "sw t1, {TILES_LEFT}(sp)",
        "bnez t1, {label}_tile",
        "ret"
    );
    text
}

/// Walks the lists from `a1` down to `a3`, over the weights that `a0` leads to.
fn walk(label: &str) -> Text {
    let mut text = Text::default();
    emit!(
        text,
        "j {label}_value",
        "{label}_input:",
        "slli t6, a2, 1",
        "add t6, a0, t6",
        "lw a2, 0(a2)"
    );
    for (half, running) in RUNNING.chunks(4).enumerate() {
        for lane in 0..4 {
            let at = 4 * half + lane;
            emit!(text, "lb t{lane}, {at}(t6)");
        }
        for (lane, running) in running.iter().enumerate() {
            emit!(text, "add {running}, {running}, t{lane}");
        }
    }
    emit!(text, "bnez a2, {label}_input", "beq a1, a3, {label}_walked", "{label}_step:");
    for (running, total) in RUNNING.iter().zip(TOTALS) {
        emit!(text, "add {total}, {total}, {running}");
    }
    emit!(
        text,
        "addi a1, a1, -4",
        "{label}_value:",
        "lw a2, 0(a1)",
        "bnez a2, {label}_input",
        "bne a1, a3, {label}_step",
        "{label}_walked:",
        "lw t0, {HEADS}(sp)",
        "beq a3, t0, {label}_summed"
    );
    for (running, total) in RUNNING.iter().zip(TOTALS) {
        emit!(text, "slli {running}, {running}, 7", "sub {total}, {total}, {running}");
    }
    emit!(text, "{label}_summed:");
    text
}

/// Requantizes the totals and stores them. Leaves their address in `a1`.
fn outputs(label: &str, requantize: Requantize, rounding: Rounding) -> Text {
    let Requantize { mul, shift, relu } = requantize;
    // The sums beyond these saturate, so the others' results need no clamping.
    let output = |sum: i64| requantize.apply(sum as i32, rounding);
    let (lowest, highest) = (output(i32::MIN.into()), output(i32::MAX.into()));
    let first_where = |holds: &dyn Fn(i8) -> bool| {
        let (mut low, mut high) = (i64::from(i32::MIN), i64::from(i32::MAX));
        while low < high {
            let middle = (low + high) >> 1;
            if holds(output(middle)) { high = middle } else { low = middle + 1 }
        }
        low
    };
    let (floor, ceiling) = (first_where(&|out| out > lowest), first_where(&|out| out == highest));
    // Half of the last bit that the shift keeps, if the rule rounds to nearest.
    let half = if rounding == Rounding::HalfUp { 1_u32 << shift >> 1 } else { 0 };
    let relu = if relu { ", ReLU" } else { "" };
    let mut text = Text::default();
    emit!(
        text,
        "lw a1, {OUTPUTS}(sp)",
        "li t2, {mul} # times {mul}, shifted right by {shift}{relu}",
        "li t3, {half}",
        "li t4, {floor} # lower sums give {lowest}",
        "li t5, {ceiling} # this and higher sums give {highest}"
    );
    for (column, total) in TOTALS.iter().enumerate() {
        let store = format!("{label}_store{column}");
        emit!(
            text,
            "li t0, {highest}",
            "bge {total}, t5, {store}",
            "li t0, {lowest}",
            "blt {total}, t4, {store}"
        );
        if shift <= 24 {
            // The output's eight bits all lie in the product's low word.
            emit!(text, "mul t0, {total}, t2", "add t0, t0, t3", "srli t0, t0, {shift}");
        } else {
            let rest = 32 - shift;
            emit!(
                text,
                "mulh t1, {total}, t2 # the core fuses this pair",
                "mul t0, {total}, t2",
                "add t0, t0, t3",
                "sltu t6, t0, t3",
                "add t1, t1, t6",
                "srli t0, t0, {shift}",
                "slli t1, t1, {rest}",
                "or t0, t0, t1"
            );
        }
        emit!(text, "{store}:", "sb t0, {column}(a1)");
    }
    text
}
