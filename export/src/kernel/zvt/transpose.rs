//! Turning samples into lanes: they enter byte tiles as rows and leave them as columns.
//!
//! `a3` points into the first sample and `a5` at the next row of lanes. `a6` is the number of
//! samples in the tiles and `a7` their stride.

use super::geometry::{COLUMN, Geometry, Stage, TILE_BIT, View, stagger};
use crate::{
    kernel::{Text, emit},
    plan::Buffer,
};

/// Moves `a2` samples, `stride` bytes apart from `a3` on, into `inputs`. It reads nothing else.
pub(super) fn transpose(
    text: &mut Text,
    geometry: Geometry,
    inputs: &Buffer,
    stride: usize,
    halve: bool,
) {
    let Geometry { edge, vlenb, .. } = geometry;
    // Eight registers of one sample fill a row of several tiles, unless tiles are narrower.
    let wide = 8 * vlenb;
    let wide_turns = if edge >= vlenb { inputs.values / wide } else { 0 };
    let rest = inputs.values - wide_turns * wide;

    text.address("a1", "a1", inputs.offset);
    geometry.configure(text, View::Bytes, edge, ["t0", "t1"]);
    emit!(text, "li a7, {stride}");
    emit!(text, "transpose_block:", "msettn a6, a2", "mv a5, a1");
    let parts = [(wide, wide_turns), (edge, rest / edge), (rest % edge, 1)];
    for (part, (values, turns)) in parts.into_iter().enumerate() {
        if values * turns > 0 {
            let label = format!("transpose{part}");
            emit!(text, "li a4, {turns}", "{label}:");
            load_rows(text, geometry, &label, values);
            store_columns(text, geometry, &label, values, halve);
            emit!(text, "addi a3, a3, {values}", "addi a4, a4, -1", "bnez a4, {label}");
        }
    }
    if geometry.has_blocks() {
        text.add("a3", "a3", (edge * stride - inputs.values) as isize, "t0");
        text.add("a1", "a1", inputs.stride as isize, "t0");
        emit!(text, "sub a2, a2, a6", "bnez a2, transpose_block");
    }
}

fn load_rows(text: &mut Text, geometry: Geometry, label: &str, values: usize) {
    let next_tile = 1 << TILE_BIT;
    emit!(text, "li t0, {values}", "msettn zero, t0", "li t0, 0", "mv t1, a3");
    if values <= geometry.edge {
        emit!(text, "{label}_sample:", "vtle8 t0, (t1)");
    } else {
        emit!(text, "li t3, {next_tile:#x}", "{label}_sample:", "vl8re8.v v8, (t1)", "mv t2, t0");
        for register in (8..16).step_by(geometry.registers(1)) {
            emit!(text, "vtmv.t.v t2, v{register}", "add t2, t2, t3");
        }
    }
    emit!(text, "add t1, t1, a7", "addi t0, t0, 1", "bne t0, a6, {label}_sample");
}

/// Writes `values` rows, and as many more as fill the last turn.
fn store_columns(text: &mut Text, geometry: Geometry, label: &str, values: usize, halve: bool) {
    let (lanes, columns) = (geometry.lanes(), geometry.depth().min(geometry.edge));
    let is_dense = columns * lanes == 8 * geometry.vlenb;
    let register = |column: usize| 16 + column * geometry.registers(1);
    let read = |text: &mut Text, column| {
        let register = register(column);
        emit!(text, "vtmv.v.t v{register}, t0", "addi t0, t0, 1");
    };
    let shift = |text: &mut Text, column| {
        let register = register(column);
        if halve {
            emit!(text, "vsrl.vi v{register}, v{register}, 1");
        }
    };
    let store = |text: &mut Text, column| {
        let register = register(column);
        if !is_dense {
            emit!(text, "vse8.v v{register}, (a5)", "addi a5, a5, {lanes}");
        }
    };
    emit!(text, "li t0, {lanes}", "msettn zero, t0", "li t1, 0", "li t2, {values}");
    emit!(text, "li t3, {COLUMN:#x}", "{label}_columns:");
    geometry.specifier(text, "t0", "t1", 1, "t4");
    emit!(text, "or t0, t0, t3");
    let stages: [Stage; 3] = [&read, &shift, &store];
    stagger(text, columns, &stages);
    if is_dense {
        let bytes = columns * lanes;
        emit!(text, "vs8r.v v16, (a5)", "addi a5, a5, {bytes}");
    }
    emit!(text, "addi t1, t1, {columns}", "bltu t1, t2, {label}_columns");
}
