//! From a panel's int32 tiles to int8 outputs, in the layout that the next layer loads.
//!
//! `t0` is the tile subset specifier, `t1` points at the outputs and `t2` at the biases.

use super::{
    geometry::{ACCUMULATORS, COLUMN, Geometry, Stage, View, stagger},
    table::{
        AMPLIFIED, AMPLIFIED_BITS, AMPLIFIED_BOUND, BIASES, LOWEST, MULTIPLIER, OUTPUT_STRIDE,
        OUTPUTS, SHIFT, WIDTH,
    },
};
use crate::kernel::{Text, emit};

/// More slices at once would only lengthen the code.
const MOST_SLICES: usize = 8;

/// The slices of a tile that one turn of the loop holds in registers.
#[derive(Clone, Copy)]
struct Slices {
    geometry: Geometry,
    /// Whether a slice is one sample's outputs, which saves work when there are few samples.
    /// Otherwise it is one output of every sample.
    are_columns: bool,
    count: usize,
    /// Elements in each.
    length: usize,
}

impl Slices {
    fn new(geometry: Geometry) -> Self {
        let Geometry { edge, batch, .. } = geometry;
        let groups = (32 / geometry.registers(4)).min(MOST_SLICES);
        // Columns need one more group, for the biases.
        if batch < groups && 2 * batch <= edge {
            Self { geometry, are_columns: true, count: batch, length: edge }
        } else {
            Self { geometry, are_columns: false, count: groups.min(edge), length: geometry.lanes() }
        }
    }

    /// The outputs that one turn finishes.
    fn outputs(self) -> usize {
        if self.are_columns { self.length } else { self.count }
    }

    fn register(self, slice: usize) -> String {
        format!("v{}", slice * self.geometry.registers(4))
    }

    /// Leaves each slice with its bias added and multiplied.
    fn read_and_scale(self, text: &mut Text, amplifies: bool) {
        let biases = self.register(self.count);
        let bias = |slice: usize| ["t4", "t5"][slice % 2];
        self.geometry.configure(text, View::Words, self.length, ["t4", "t5"]);
        self.geometry.specifier(text, "t0", "a7", 16 / ACCUMULATORS, "t4");
        if self.are_columns {
            emit!(text, "li t4, {COLUMN:#x}", "or t0, t0, t4 # columns", "vle32.v {biases}, (t2)");
        }
        emit!(text, "lw t3, {MULTIPLIER}(a3)");
        let read = |text: &mut Text, slice| {
            let (v, bias, offset) = (self.register(slice), bias(slice), 4 * slice);
            if !self.are_columns {
                emit!(text, "lw {bias}, {offset}(t2)");
            }
            emit!(text, "vtmv.v.t {v}, t0", "addi t0, t0, 1");
        };
        let add = |text: &mut Text, slice| match (self.register(slice), bias(slice)) {
            (v, _) if self.are_columns => emit!(text, "vadd.vv {v}, {v}, {biases}"),
            (v, bias) => emit!(text, "vadd.vx {v}, {v}, {bias}"),
        };
        let multiply = self.each("vmulhsu.vx", "t3");
        if !amplifies {
            return stagger(text, self.count, &[&read, &add, &multiply]);
        }
        stagger(text, self.count, &[&read, &add]);
        emit!(
            text,
            "lw t4, {AMPLIFIED}(a3)",
            "beqz t4, dense_scale",
            "li t4, {AMPLIFIED_BOUND} # the scale is a half or more, so anything larger saturates",
            "neg t5, t4"
        );
        let bits = AMPLIFIED_BITS.to_string();
        let amplify: [Stage; 3] = [
            &self.each("vmin.vx", "t4"),
            &self.each("vmax.vx", "t5"),
            &self.each("vsll.vi", &bits),
        ];
        stagger(text, self.count, &amplify);
        emit!(text, "dense_scale:");
        stagger(text, self.count, &[&multiply]);
    }

    fn narrow_and_store(self, text: &mut Text) {
        let Self { geometry, length, .. } = self;
        let (halfwords, bytes) = (geometry.vtype(2, length), geometry.vtype(1, length));
        let lanes = geometry.lanes();
        emit!(text, "li t3, {length}", "vsetvli zero, t3, {halfwords}");
        emit!(text, "lw t4, {SHIFT}(a3)", "lw t5, {LOWEST}(a3)");
        stagger(text, self.count, &[&self.each("vnclip.wx", "t4")]);
        emit!(text, "vsetvli zero, t3, {bytes}", "li t3, {lanes}", "lw t4, {WIDTH}(a3)");
        let store = |text: &mut Text, slice| match self.register(slice) {
            v if self.are_columns && lanes > 1 => {
                emit!(text, "vsse8.v {v}, (t1), t3", "addi t1, t1, 1")
            }
            v => emit!(text, "vse8.v {v}, (t1)", "add t1, t1, t3"),
        };
        stagger(
            text,
            self.count,
            &[&self.each("vnclip.wi", "0"), &self.each("vmax.vx", "t5"), &store],
        );
        if self.are_columns {
            text.add("t1", "t1", (length * lanes - self.count) as isize, "t3");
        }
    }

    /// The stage that applies one instruction to a slice in place.
    fn each(self, mnemonic: &str, operand: &str) -> impl Fn(&mut Text, usize) {
        move |text, slice| {
            let v = self.register(slice);
            emit!(text, "{mnemonic} {v}, {v}, {operand}");
        }
    }
}

/// Finishes the panel's outputs and advances `a7` past them. After the layer's last output it goes
/// on to `done`. `amplifies` says whether any layer has a scale of a half or more.
pub(super) fn panel(text: &mut Text, geometry: Geometry, amplifies: bool, done: &str) {
    let slices = Slices::new(geometry);
    let (lanes, outputs) = (geometry.lanes(), slices.outputs());
    emit!(
        text,
        "lw t1, {OUTPUTS}(a3)",
        "lw t2, {BIASES}(a3)",
        "li t3, {lanes}",
        "mul t3, t3, a7",
        "slli t4, a7, 2",
        "add t3, t3, a1",
        "add t4, t4, a0",
        "add t1, t1, t3",
        "add t2, t2, t4"
    );
    if geometry.has_blocks() {
        emit!(text, "lw t3, {OUTPUT_STRIDE}(a3)", "mul t3, t3, a6", "add t1, t1, t3");
    }
    emit!(text, "dense_outputs:");
    slices.read_and_scale(text, amplifies);
    slices.narrow_and_store(text);
    let (bias_bytes, last_in_panel) = (4 * outputs, ACCUMULATORS * geometry.edge - 1);
    emit!(
        text,
        "addi a7, a7, {outputs}",
        "addi t2, t2, {bias_bytes}",
        "andi t3, a7, {last_in_panel}",
        "bgeu a7, t4, {done}",
        "bnez t3, dense_outputs"
    );
}
