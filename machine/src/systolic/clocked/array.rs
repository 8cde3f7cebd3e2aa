//! The registers of the input buffer, the array and the accumulators.

use std::collections::VecDeque;

use mulshift_hardware::Systolic;

use crate::systolic::arithmetic::Arithmetic;

/// The registers of one processing element.
#[derive(Clone, Copy, Default)]
pub struct Element {
    pub weight: i8,
    /// The second weight register, which only the queued variant uses.
    pub next_weight: i8,
    pub x: i8,
    pub sum: i32,
}

/// What travels beside a sample.
#[derive(Clone, Copy)]
pub struct Tag {
    pub sample: usize,
    /// Whether its accumulators still read as the biases.
    fresh: bool,
}

/// The data path from the bus to the accumulators.
pub struct Array {
    pub shape: Systolic,
    /// The sample that is being gathered.
    buffer: Vec<i8>,
    /// Row k's delay line of k stages, oldest value first.
    skew: Vec<VecDeque<i8>>,
    /// Rows × columns.
    pub elements: Vec<Element>,
    /// Entry d is the sample on the elements whose row and column add up to d. The accumulators
    /// count as one more row.
    pub wave: VecDeque<Option<Tag>>,
    biases: Vec<i32>,
    fresh: Vec<bool>,
    /// Samples × columns.
    entries: Vec<i32>,
    /// The value that each column last wrote to an accumulator.
    pub written: Vec<i32>,
}

impl Array {
    pub fn new(shape: Systolic) -> Self {
        let Systolic { rows, columns, batch, .. } = shape;
        Self {
            shape,
            buffer: vec![0; rows],
            skew: (0..rows).map(|k| vec![0; k].into()).collect(),
            elements: vec![Element::default(); rows * columns],
            wave: vec![None; rows + columns].into(),
            biases: vec![0; columns],
            fresh: vec![false; batch],
            entries: vec![0; batch * columns],
            written: vec![0; columns],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.wave.iter().all(Option::is_none)
    }

    /// Whether no sample is further from the end than the last accumulator.
    pub fn is_draining_last(&self) -> bool {
        self.wave.iter().rev().skip(1).all(Option::is_none)
    }

    /// One accumulator.
    pub fn total(&self, sample: usize, column: usize) -> i32 {
        self.read(Tag { sample, fresh: self.fresh[sample] }, column)
    }

    fn read(&self, tag: Tag, column: usize) -> i32 {
        match tag.fresh {
            true => self.biases[column],
            false => self.entries[tag.sample * self.shape.columns + column],
        }
    }

    /// Moves every sample one step. This comes first at an edge, and the loads below follow it.
    /// Going from the far corner back, each register is read before it is overwritten.
    pub fn step(&mut self, arithmetic: &Arithmetic) {
        let Systolic { rows, columns, .. } = self.shape;
        for (line, value) in self.skew.iter_mut().zip(&self.buffer) {
            line.push_back(*value);
        }
        for diagonal in (0..rows + columns).rev() {
            let Some(tag) = self.wave[diagonal] else { continue };
            for k in diagonal.saturating_sub(columns - 1)..=diagonal.min(rows) {
                let (c, index) = (diagonal - k, k * columns + diagonal - k);
                let above = if k == 0 { 0 } else { self.elements[index - columns].sum };
                if k == rows {
                    self.written[c] = arithmetic.accumulate(self.read(tag, c), above);
                    self.entries[tag.sample * columns + c] = self.written[c];
                } else {
                    let x = if c == 0 { self.skew[k][0] } else { self.elements[index - 1].x };
                    let element = &mut self.elements[index];
                    (element.x, element.sum) =
                        (x, above + i32::from(x) * i32::from(element.weight));
                }
            }
        }
        self.skew.iter_mut().for_each(|line| _ = line.pop_front());
        self.wave.pop_back();
        self.wave.push_front(None);
    }

    pub fn commit_weights(&mut self) {
        self.elements.iter_mut().for_each(|element| element.weight = element.next_weight);
    }

    pub fn load_bias(&mut self, column: usize, data: u32) {
        self.biases[column] = data.cast_signed();
        self.fresh.fill(true);
    }

    pub fn load_weights(&mut self, row: usize, word: usize, data: u32) {
        let elements = &mut self.elements[row * self.shape.columns + 4 * word..];
        for (element, value) in elements.iter_mut().zip(values(data)) {
            match self.shape.is_queued() {
                true => element.next_weight = value,
                false => element.weight = value,
            }
        }
    }

    /// The last word of a sample sends it into the array.
    pub fn load_inputs(&mut self, sample: usize, word: usize, data: u32) {
        self.buffer[4 * word..][..4].copy_from_slice(&values(data));
        if 4 * (word + 1) == self.shape.rows {
            self.wave[0] = Some(Tag { sample, fresh: std::mem::take(&mut self.fresh[sample]) });
        }
    }
}

fn values(word: u32) -> [i8; 4] {
    word.to_le_bytes().map(u8::cast_signed)
}
