//! Accumulating one panel: up to four tiles of outputs × samples, over all of a layer's inputs.
//!
//! `t0` and `t1` are the run's inputs and their end, `t2` the layer's inputs, `t4` the jump table
//! and `t5` the next run. `t3` is spare.

use super::{
    geometry::{ACCUMULATORS, Geometry, View},
    table::{FIRST_STEP_BIT, INPUT_STRIDE, INPUTS, STEPS_BIT},
};
use crate::kernel::{Text, emit};

/// The first of the eight registers that hold a step's activations.
const ACTIVATIONS: usize = 0;
/// The same for the weights with which a step starts. The step before it loads them.
const FIRST_WEIGHTS: usize = 8;

/// A step's rows, of `stride` bytes each, on their way into eight registers.
#[derive(Clone, Copy)]
struct Operand {
    geometry: Geometry,
    stride: usize,
    pointer: &'static str,
}

impl Operand {
    /// Whole-register loads ignore `vl` and leave `mtype` alone.
    fn load(self, text: &mut Text, base: usize) {
        let Self { geometry, stride, pointer } = self;
        let bytes = geometry.depth() * stride;
        let registers = bytes.div_ceil(geometry.vlenb);
        emit!(text, "vl{registers}re8.v v{base}, ({pointer})");
        text.add(pointer, pointer, bytes as isize, "t3");
    }

    /// Gives short rows their own registers, from the last one back so that none is overwritten.
    fn spread(self, text: &mut Text, base: usize) {
        let Self { geometry, stride, .. } = self;
        let register = |row| base + row * geometry.registers(1);
        for row in (0..geometry.depth()).rev() {
            let (to, from) = (register(row), register(row * stride / geometry.operand_row()));
            match row * stride % geometry.operand_row() {
                0 if to == from => {}
                bytes @ ..32 => emit!(text, "vslidedown.vi v{to}, v{from}, {bytes}"),
                bytes => emit!(text, "li t3, {bytes}", "vslidedown.vx v{to}, v{from}, t3"),
            }
        }
    }
}

/// Clears the tiles and works through the panel's runs, with a loop for each of `patterns`.
pub(super) fn panel(text: &mut Text, geometry: Geometry, patterns: &[usize]) {
    let weights = Operand { geometry, stride: geometry.edge, pointer: "a5" };
    let activations = Operand { geometry, stride: geometry.lanes(), pointer: "t0" };
    emit!(text, "lw t2, {INPUTS}(a3)", "lw t5, 0(a4)");
    weights.load(text, FIRST_WEIGHTS);
    geometry.configure(text, View::Words, geometry.edge, ["t0", "t1"]);
    for tile in (0..16).step_by(16 / ACCUMULATORS) {
        emit!(text, "vtzero mt{tile}");
    }
    geometry.configure(text, View::Multiply, geometry.edge, ["t0", "t1"]);
    emit!(text, "add t2, t2, a1", "la t4, dense_patterns");
    if geometry.has_blocks() {
        emit!(text, "lw t3, {INPUT_STRIDE}(a3)", "mul t3, t3, a6", "add t2, t2, t3");
    }
    let step_bytes = geometry.depth() * geometry.lanes();
    let (above_steps, below_steps) = (32 - FIRST_STEP_BIT, 32 - FIRST_STEP_BIT + STEPS_BIT);
    let pattern_bits = (1 << STEPS_BIT) - 1;
    emit!(
        text,
        "addi a4, a4, 4",
        "beqz t5, dense_summed",
        "dense_run:",
        "srli t0, t5, {FIRST_STEP_BIT} # the first step",
        "slli t1, t5, {above_steps}",
        "andi t5, t5, {pattern_bits}",
        "li t3, {step_bytes}",
        "srli t1, t1, {below_steps} # the number of steps",
        "mul t0, t0, t3",
        "mul t1, t1, t3",
        "add t3, t4, t5",
        "lw t5, 0(a4)",
        "addi a4, a4, 4",
        "add t0, t0, t2",
        "add t1, t1, t0",
        "jr t3",
        "dense_patterns:"
    );
    for pattern in patterns {
        emit!(text, "j dense_tiles_{pattern:04b}");
    }
    for &pattern in patterns {
        emit!(text, "dense_tiles_{pattern:04b}:");
        step(text, weights, activations, pattern);
        emit!(
            text,
            "bne t0, t1, dense_tiles_{pattern:04b}",
            "bnez t5, dense_run",
            "j dense_summed"
        );
    }
    emit!(text, "dense_summed:");
    let tile_bytes = geometry.depth() * geometry.edge;
    emit!(text, "addi a5, a5, -{tile_bytes} # the last step loaded one tile ahead");
}

/// One step. Each weight tile is loaded before the one ahead of it is multiplied, so the load/store
/// unit never waits. The tiles lie in the order of their use, so that holds from run to run.
fn step(text: &mut Text, weights: Operand, activations: Operand, pattern: usize) {
    let tiles: Vec<_> = (0..ACCUMULATORS).filter(|tile| pattern >> tile & 1 == 1).collect();
    let buffer = |turn: usize| match turn % tiles.len() {
        0 => FIRST_WEIGHTS,
        turn => FIRST_WEIGHTS + 8 * (2 - turn % 2),
    };
    activations.load(text, ACTIVATIONS);
    for (turn, tile) in tiles.iter().enumerate() {
        let (present, next) = (buffer(turn), buffer(turn + 1));
        if next != present {
            weights.load(text, next);
        }
        weights.spread(text, present);
        if turn == 0 {
            activations.spread(text, ACTIVATIONS);
        }
        // An operand is every other register, so eight hold two: the even rows and the odd ones.
        for half in 0..weights.geometry.depth() / 4 {
            let (tile, a, b) = (tile * 16 / ACCUMULATORS, present + half, ACTIVATIONS + half);
            emit!(text, "vtmms.tvv mt{tile}, v{a}, v{b}");
        }
        if next == present {
            weights.load(text, next);
        }
    }
}
