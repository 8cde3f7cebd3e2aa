//! The routine that turns samples into lanes: they enter byte tiles as rows and leave as columns.
//!
//! It moves the `a2` samples that lie `a7` bytes apart from `a3` on, and reads nothing else.
//! Meanwhile `a3` points into the first sample of a block, `a5` at the next row of lanes, and `a6`
//! counts the block's samples.

use super::geometry::{COLUMN, Geometry, TILE_BIT, View, stagger};
use crate::{
    kernel::{Text, emit},
    plan::Buffer,
};

/// The routine's body, which fills `inputs`. If it `shifts`, each byte goes right by `t5` bits.
pub(super) fn transpose(geometry: Geometry, inputs: &Buffer, shifts: bool) -> Text {
    let Geometry { edge, vlenb, .. } = geometry;
    // Eight registers of one sample fill a row of several tiles, unless tiles are narrower.
    let wide = 8 * vlenb;
    let wide_turns = if edge >= vlenb { inputs.values / wide } else { 0 };
    let rest = inputs.values - wide_turns * wide;

    let mut text = Text::default();
    text.address("a1", "a1", inputs.offset);
    geometry.configure(&mut text, View::Bytes, edge, ["t0", "t1"]);
    emit!(text, "transpose_block:", "msettn a6, a2", "mv a5, a1");
    if wide_turns > 0 {
        let next_tile = 1 << TILE_BIT;
        let mut load = Text::default();
        emit!(load, "vl8re8.v v8, (t1)", "mv t4, t0");
        for register in (8..16).step_by(geometry.registers(1)) {
            emit!(load, "vtmv.t.v t4, v{register}", "add t4, t4, t3");
        }
        emit!(text, "li a4, {wide_turns}", "li t2, {wide}", "transpose_wide:");
        emit!(text, "msettn zero, t2", "li t3, {next_tile:#x}");
        turn(&mut text, geometry, "transpose_wide", &load, shifts);
        emit!(text, "addi a4, a4, -1", "bnez a4, transpose_wide");
    }
    if rest > 0 {
        let mut load = Text::default();
        emit!(load, "vtle8 t0, (t1)");
        emit!(text, "li a4, {rest}", "transpose_rest:", "msettn t2, a4");
        turn(&mut text, geometry, "transpose_rest", &load, shifts);
        emit!(text, "sub a4, a4, t2", "bnez a4, transpose_rest");
    }
    if geometry.has_blocks() {
        emit!(text, "mul t0, a6, a7", "add a3, a3, t0");
        text.add("a3", "a3", -(inputs.values as isize), "t0");
        text.add("a1", "a1", inputs.stride as isize, "t0");
        emit!(text, "sub a2, a2, a6", "bnez a2, transpose_block");
    }
    emit!(text, "ret");
    text
}

/// Moves `t2` values of each sample. `load` brings those at `t1` into row `t0` of the tiles.
fn turn(text: &mut Text, geometry: Geometry, label: &str, load: &Text, shifts: bool) {
    emit!(text, "li t0, 0", "mv t1, a3", "{label}_rows:");
    text.append(load);
    emit!(text, "add t1, t1, a7", "addi t0, t0, 1", "bne t0, a6, {label}_rows", "add a3, a3, t2");

    // Columns past the last value go to the buffer's padding.
    let (lanes, columns) = (geometry.lanes(), geometry.depth().min(geometry.edge));
    let fills_registers = columns * lanes == 8 * geometry.vlenb;
    let register = |column: usize| 16 + column * geometry.registers(1);
    let read = |text: &mut Text, column| {
        let register = register(column);
        emit!(text, "vtmv.v.t v{register}, t0", "addi t0, t0, 1");
    };
    let shift = |text: &mut Text, column| {
        let register = register(column);
        if shifts {
            emit!(text, "vsrl.vx v{register}, v{register}, t5");
        }
    };
    let store = |text: &mut Text, column| {
        let register = register(column);
        if !fills_registers {
            emit!(text, "vse8.v v{register}, (a5)", "addi a5, a5, {lanes}");
        }
    };
    emit!(text, "li t0, {lanes}", "msettn zero, t0", "li t1, 0", "li t3, {COLUMN:#x}");
    emit!(text, "{label}_columns:");
    geometry.specifier(text, "t0", "t1", 1, "t4");
    emit!(text, "or t0, t0, t3");
    stagger(text, columns, &[&read, &shift, &store]);
    if fills_registers {
        let bytes = columns * lanes;
        emit!(text, "vs8r.v v16, (a5)", "addi a5, a5, {bytes}");
    }
    emit!(text, "addi t1, t1, {columns}", "bltu t1, t2, {label}_columns");
}
