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
    /// The rows that arrive in the registers of one.
    fn rows_in_a_load(self) -> usize {
        (self.geometry.operand_row() / self.stride).min(self.geometry.depth())
    }

    /// Whole-register loads ignore `vl` and leave `mtype` alone.
    fn load(self, text: &mut Text, base: usize) {
        let Self { geometry, stride, pointer } = self;
        let (registers, rows) = match stride == geometry.operand_row() {
            true => (8, geometry.depth()),
            false => (geometry.registers(1), self.rows_in_a_load()),
        };
        for row in (0..geometry.depth()).step_by(rows) {
            let register = base + row * geometry.registers(1);
            emit!(text, "vl{registers}re8.v v{register}, ({pointer})");
            text.add(pointer, pointer, (rows * stride) as isize, "t3");
        }
    }

    /// Gives each of the rows that were loaded together its own registers.
    fn spread(self, text: &mut Text, base: usize) {
        let register = |row| base + row * self.geometry.registers(1);
        for row in 0..self.geometry.depth() {
            let behind = row % self.rows_in_a_load();
            let (to, from) = (register(row), register(row - behind));
            match behind * self.stride {
                0 => {}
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
