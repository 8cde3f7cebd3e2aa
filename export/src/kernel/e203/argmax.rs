//! The first maximum of each sample's outputs.

use crate::{
    kernel::{Text, text::emit},
    plan::Buffer,
};

/// Up to this many classes are compared in a straight line.
const UNROLLED: usize = 64;
/// Loads come in groups, because the instruction after the last one loses a cycle.
const LOADED: [&str; 9] = ["t0", "t1", "t2", "t3", "t4", "t5", "t6", "a6", "a7"];

/// The body of `kernel_argmax`. The best value so far is in `a4` and its class in `a5`.
pub(super) fn argmax(outputs: &Buffer) -> Text {
    let mut sample = Text::default();
    emit!(sample, "li a5, 0", "lb a4, 0(a0)");
    let classes = outputs.values;
    if classes <= UNROLLED {
        for first in (1..classes).step_by(LOADED.len()) {
            for (class, value) in (first..classes).zip(LOADED) {
                emit!(sample, "lb {value}, {class}(a0)");
            }
            for (class, value) in (first..classes).zip(LOADED) {
                emit!(
                    sample,
                    "bge a4, {value}, argmax_after{class}",
                    "mv a4, {value}",
                    "li a5, {class}",
                    "argmax_after{class}:"
                );
            }
        }
    } else {
        sample.address("t2", "a0", classes);
        emit!(
            sample,
            "addi t1, a0, 1",
            "argmax_class:",
            "lb t0, 0(t1)",
            "bge a4, t0, argmax_after",
            "mv a4, t0",
            "sub a5, t1, a0",
            "argmax_after:",
            "addi t1, t1, 1",
            "bne t1, t2, argmax_class"
        );
    }
    emit!(sample, "sh a5, 0(a3)", "addi a3, a3, 2", "addi a2, a2, -1");
    sample.add("a0", "a0", outputs.stride as isize, "t0");
    let mut text = Text::default();
    text.address("a0", "a1", outputs.offset);
    text.repeat("argmax_sample", &sample, "a2");
    text
}
