//! What the systolic coprocessor is asked to do in one full pass, and what it then holds.

use std::fmt::Write;
use std::ops::Range;

use mulshift_hardware::Systolic;
use mulshift_hardware::isa::Isa;
use ndarray::{Array2, ArrayView2, Axis, s};

use super::image;
use crate::Program;

/// The kernel's coprocessor instructions, as three texts.
pub struct Stream<'a> {
    program: &'a Program,
    array: Systolic,
    isa: Isa,
    /// A line of 96 bits for each instruction: its word, rs1 and rs2.
    pub requests: String,
    /// The same for people, with what each instruction is for.
    pub listing: String,
    /// The accumulators after each `matmul`: its samples × the array's columns.
    pub accumulators: String,
    pub instructions: usize,
    accumulator_words: usize,
}

impl<'a> Stream<'a> {
    pub fn new(program: &'a Program, array: Systolic) -> Self {
        Self {
            program,
            array,
            isa: Isa::new(program.target()),
            requests: String::new(),
            listing: "index  instruction  rs1       rs2       purpose\n".into(),
            accumulators: String::new(),
            instructions: 0,
            accumulator_words: 0,
        }
    }

    /// Adds a layer, given its inputs for every sample that the array moves.
    pub fn layer(&mut self, index: usize, inputs: ArrayView2<i8>) {
        let stage = self.program.model().layers()[index].requantize;
        self.push("sparam", stage.to_sparam(), 0, format!("layer {index}"));
        for first in (0..inputs.nrows()).step_by(self.array.batch) {
            let samples = first..inputs.nrows().min(first + self.array.batch);
            for tile in 0..self.program.plan().layers[index].weights.stored.ncols() {
                self.output_tile(index, tile, samples.clone(), inputs);
            }
        }
        if self.array.is_queued() {
            self.push("swait", 0, 0, format!("layer {index}"));
        }
    }

    fn output_tile(
        &mut self,
        index: usize,
        tile: usize,
        samples: Range<usize>,
        inputs: ArrayView2<i8>,
    ) {
        let (plan, layer) = (self.program.plan(), &self.program.model().layers()[index]);
        let (place, source) = (&plan.layers[index], plan.layer_inputs(index));
        let in_weights = |offset: usize| plan.weights.address + offset as u32;
        let in_workspace = |offset: usize| plan.workspace.address + offset as u32;
        let count = if self.array.is_queued() { (samples.len() as u32) << 24 } else { 0 };
        let span = |tile: usize, size: usize, all: usize| tile * size..all.min((tile + 1) * size);
        let columns = span(tile, self.array.columns, layer.outputs());
        let purpose = format!("layer {index}, samples {samples:?}, outputs {columns:?}");

        let mut totals = Array2::<i32>::zeros((samples.len(), self.array.columns));
        totals.slice_mut(s![.., ..columns.len()]).assign(&layer.bias.slice(s![columns.clone()]));
        self.push("lybuf", in_weights(place.bias_offset(columns.start)), 0, purpose.clone());
        for (row, stored) in place.weights.stored.index_axis(Axis(1), tile).indexed_iter() {
            let Some(stored) = stored else { continue };
            let rows = span(row, self.array.rows, layer.inputs());
            let x = inputs.slice(s![samples.clone(), rows.clone()]).mapv(i32::from);
            let w = layer.weights.slice(s![rows.clone(), columns.clone()]).mapv(i32::from);
            totals.slice_mut(s![.., ..columns.len()]).scaled_add(1, &x.dot(&w));
            let bytes: Vec<u8> = totals.iter().flat_map(|total| total.to_le_bytes()).collect();
            self.accumulators += &image::words(&bytes, 32);

            let purpose = format!("{purpose}, inputs {rows:?}");
            self.push(
                "lwbuf",
                in_weights(stored.offset),
                stored.row_stride as u32,
                purpose.clone(),
            );
            let address = in_workspace(source.offset_of(samples.start, rows.start));
            let purpose = format!("{purpose}; accumulators from word {}", self.accumulator_words);
            self.push("matmul", address, count | source.stride as u32, purpose);
            self.accumulator_words += totals.len();
        }
        let address = in_workspace(place.outputs.offset_of(samples.start, columns.start));
        self.push("sybuf", address, count | place.outputs.stride as u32, purpose);
    }

    /// The word's register fields are zero, and so is an operand that it does not read.
    fn push(&mut self, mnemonic: &str, rs1: u32, rs2: u32, purpose: String) {
        let word = self.isa.named(mnemonic).expect("an instruction of this variant").bits;
        let index = self.instructions;
        writeln!(self.requests, "{word:08x}{rs1:08x}{rs2:08x}")
            .and(writeln!(
                self.listing,
                "{index:5}  {mnemonic:11}  {rs1:08x}  {rs2:08x}  {purpose}"
            ))
            .expect("a string takes any text");
        self.instructions += 1;
    }
}
