//! The kernel for the systolic coprocessor, blocking or queued.
//!
//! Address arithmetic runs while the coprocessor works, so it is free. Loads would wait for the
//! coprocessor, so the loops keep everything in registers:
//!
//! | Register | Holds | Register | Holds |
//! |---|---|---|---|
//! | `t1` | the weight tile | `a3`, `a6` | a weight tile's stride and size |
//! | `t2` | the biases | `a4`, `a5` | rs2 of `matmul` and of `sybuf` |
//! | `t3`, `t6` | the output tile, and how many are left | `a7` | the first input tile |
//! | `t4`, `t5` | the input tile, and the end or a mask | `s0` | samples left, if they take several passes |

use mulshift_hardware::{Requantize, Systolic};
use mulshift_quantize::Model;

use super::{Code, Kernel, Layout, Text, e203, text::emit};
use crate::{
    ExportError,
    memory::Memory,
    plan::{Buffer, LayerPlan, Plan, Slices, Tile},
};

pub(super) struct SystolicKernel(pub Systolic);

impl Kernel for SystolicKernel {
    fn tile(&self) -> Tile {
        Tile { rows: self.0.rows, columns: self.0.columns }
    }

    fn full_batch(&self) -> usize {
        self.0.batch
    }

    fn lay_out(&self, model: &Model, batch: usize) -> Result<Layout, ExportError> {
        let Systolic { rows, columns, .. } = self.0;
        // The blocking array always moves whole passes. With a stride of 0, a pass is one sample
        // over and over, which needs the memory of one.
        let samples = if self.0.is_queued() { batch } else { batch.next_multiple_of(self.0.batch) };
        let buffer = |memory: &mut Memory, values: usize, written: usize| {
            // A ragged input tile reads on into the next sample, and multiplies that by zeros.
            let reach = written.max(values.next_multiple_of(rows));
            memory.rows(samples, values, if batch == 1 { 0 } else { written }, reach)
        };
        let mut memory = Memory::default();
        let width = model.inputs();
        let inputs = if (2..samples).contains(&batch) && samples == self.0.batch && width > rows {
            self.sliced(&mut memory, batch, width)
        } else {
            buffer(&mut memory, width, width.next_multiple_of(4))
        };
        let layers = model.layers().iter().enumerate().map(|(index, layer)| {
            let width = layer.bias.len();
            LayerPlan {
                weights: memory.tiles(index, layer, self.tile()),
                bias: memory.bias(index, layer, columns),
                outputs: buffer(&mut memory, width, width.next_multiple_of(columns)),
            }
        });
        let layers = layers.collect();
        Ok(Layout { memory, inputs, layers, private: Vec::new() })
    }

    fn code(&self, model: &Model, plan: &Plan, _: &Layout) -> Option<Code> {
        let mut code = e203::conversion_and_argmax(model, plan);
        let Systolic { rows, columns, .. } = self.0;
        let tile_bytes = rows * columns;
        emit!(
            code.prologue,
            "li a3, {columns} # a weight tile's stride",
            "li a6, {tile_bytes} # a weight tile's size"
        );
        if plan.batch > self.0.batch {
            emit!(code.prologue, "addi sp, sp, -16", "sw s0, 0(sp)");
            emit!(code.epilogue, "lw s0, 0(sp)", "addi sp, sp, 16");
        }
        let layers = model.layers().iter().enumerate();
        code.layers =
            layers.map(|(index, layer)| self.layer(plan, index, layer.requantize)).collect();
        Some(code)
    }
}

impl SystolicKernel {
    /// Inputs for less than a pass of the blocking array, one tile after another. The rows that a
    /// pass reads past the batch are then the next tile's, and take no memory of their own.
    fn sliced(&self, memory: &mut Memory, batch: usize, values: usize) -> Buffer {
        let Systolic { rows, batch: pass, .. } = self.0;
        let samples = (values.div_ceil(rows) - 1) * batch + pass;
        let slices = Some(Slices { values: rows, stride: batch * rows });
        Buffer { slices, ..memory.rows(samples, values, rows, rows) }
    }

    fn layer(&self, plan: &Plan, index: usize, requantize: Requantize) -> Text {
        let (inputs, outputs) = (plan.layer_inputs(index), &plan.layers[index].outputs);
        let Requantize { mul, shift, relu } = requantize;
        let stage = u32::from(relu) << 21 | u32::from(shift) << 16 | u32::from(mul);
        let mut text = Text::default();
        emit!(text, "li t0, {stage:#x} # ReLU, shift and multiplier", "sparam t0");
        emit!(text, "# a7 points to the inputs and t3 to the outputs.");
        text.address("a7", "a1", inputs.offset);
        text.address("t3", "a1", outputs.offset);
        if plan.batch <= self.0.batch {
            text.append(&self.pass(plan, index, "a2"));
        } else {
            let samples = self.0.batch;
            let mut body = Text::default();
            emit!(
                body,
                "li t1, {samples}",
                "bgeu s0, t1, layer{index}_full",
                "mv t1, s0 # the last pass is partial",
                "layer{index}_full:",
                "sub s0, s0, t1"
            );
            body.append(&self.pass(plan, index, "t1"));
            body.add("a7", "a7", (samples * inputs.stride) as isize, "t0");
            body.add("t3", "t3", ((samples - 1) * outputs.stride) as isize, "t0");
            emit!(text, "mv s0, a2");
            text.repeat(&format!("layer{index}_pass"), &body, "s0");
        }
        let wait = if self.0.is_queued() { "swait" } else { "fence" };
        emit!(text, "{wait} # the outputs are in memory");
        text
    }

    /// Every tile, for the samples that the array holds. Their number is in register `count`.
    /// Leaves `t3` past the first sample's outputs.
    fn pass(&self, plan: &Plan, index: usize, count: &str) -> Text {
        let LayerPlan { weights, bias, outputs } = &plan.layers[index];
        let (input_stride, output_stride) = (plan.layer_inputs(index).stride, outputs.stride);
        let mut text = Text::default();
        emit!(
            text,
            "li a4, {input_stride} # input stride",
            "li a5, {output_stride} # output stride"
        );
        if self.0.is_queued() {
            emit!(
                text,
                "slli t0, {count}, 24 # the sample count",
                "or a4, a4, t0",
                "or a5, a5, t0"
            );
        }
        emit!(text, "# t1 points to the weights and t2 to the biases.");
        text.address("t1", "a0", weights.first_offset());
        text.address("t2", "a0", *bias);
        let columns = self.0.columns;
        for (panel, (stored, tiles)) in weights.panels().into_iter().enumerate() {
            let label = format!("layer{index}_outputs{panel}");
            let mut body = Text::default();
            emit!(body, "lybuf t2");
            body.append(&products(&label, &stored, plan.layer_inputs(index).step(self.0.rows)));
            let bias_bytes = 4 * columns;
            emit!(body, "sybuf t3, a5", "addi t2, t2, {bias_bytes}", "addi t3, t3, {columns}");
            if tiles > 1 {
                emit!(text, "li t6, {tiles} # output tiles");
                emit!(body, "addi t6, t6, -1");
                text.repeat(&label, &body, "t6");
            } else {
                text.append(&body);
            }
        }
        text
    }
}

/// Accumulates one output tile over the input tiles in `stored`, which lie `step` bytes apart.
fn products(label: &str, stored: &[usize], step: usize) -> Text {
    let mut product = Text::default();
    emit!(product, "lwbuf t1, a3", "matmul t4, a4", "add t1, t1, a6");
    let mut text = Text::default();
    let mut rest = stored;
    while let [first, ..] = *rest {
        let label = format!("{label}_inputs{first}");
        let run = rest.iter().zip(first..).take_while(|(tile, next)| *tile == next).count();
        let near = rest.partition_point(|&tile| tile < first + 32);
        text.address("t4", "a7", first * step);
        if near == 1 {
            text.append(&product);
        } else if run >= near {
            text.address("t5", "t4", run * step);
            emit!(text, "{label}:");
            text.append(&product);
            text.add("t4", "t4", step as isize, "t0");
            emit!(text, "bne t4, t5, {label}");
        } else {
            // A mask keeps the code short however scattered the tiles are.
            let mask: u32 = rest[..near].iter().map(|tile| 1 << (tile - first)).sum();
            emit!(
                text,
                "li t5, {mask:#x} # a bit for each stored tile",
                "{label}:",
                "andi t0, t5, 1",
                "beqz t0, {label}_next"
            );
            text.append(&product);
            emit!(text, "{label}_next:");
            text.add("t4", "t4", step as isize, "t0");
            emit!(text, "srli t5, t5, 1", "bnez t5, {label}");
        }
        rest = &rest[run.max(near)..];
    }
    text
}
