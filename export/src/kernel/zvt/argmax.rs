//! The class of every sample in a block at once, with a sample in each vector element.

use super::geometry::Geometry;
use crate::{
    kernel::{Text, emit},
    plan::Buffer,
};

/// The body of `kernel_argmax`.
pub(super) fn argmax(geometry: Geometry, outputs: &Buffer) -> Text {
    let Buffer { offset, values, lanes, stride, .. } = *outputs;
    let halfwords = geometry.vtype(2, lanes);
    let mut text = Text::default();
    text.address("a4", "a1", offset);
    emit!(
        text,
        "li t4, {values}",
        "li t5, {lanes}",
        "li t6, -128",
        "argmax_block:",
        "minu t0, a2, t5",
        "vsetvli zero, t0, {halfwords}",
        "vmv.v.x v8, t6 # the largest output so far",
        "vmv.v.i v12, 0 # its class",
        "mv t1, a4",
        "li t2, 0",
        "argmax_class:",
        "vle8.v v4, (t1)",
        "vsext.vf2 v16, v4",
        "vmslt.vv v0, v8, v16 # a tie keeps the earlier class",
        "vmax.vv v8, v8, v16",
        "vmerge.vxm v12, v12, t2, v0",
        "add t1, t1, t5",
        "addi t2, t2, 1",
        "bne t2, t4, argmax_class",
        "vse16.v v12, (a3)",
        "li t1, {stride}",
        "add a4, a4, t1",
        "add a3, a3, t0",
        "add a3, a3, t0",
        "sub a2, a2, t0",
        "bnez a2, argmax_block"
    );
    text
}
