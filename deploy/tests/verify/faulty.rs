//! A blocking 32×32 coprocessor with one bug, written apart from the explanations that it tests.

use mulshift_hardware::Requantize;
use mulshift_machine::{Activity, Coprocessor, CoprocessorError, Memory, Request, Response};

const EDGE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    None,
    UnsignedWeights,
    UnsignedInputs,
    Term14,
    Product32,
    Accumulator16,
    Accumulator18Saturating,
    Transposed,
    WeightBytes,
    InputBytes,
    BiasBytes,
    OutputBytes,
    NoBias,
    NoRelu,
    NoSaturation,
    /// No known defect does this.
    OutputsPlusOne,
}

pub struct Faulty {
    bug: Bug,
    stage: Requantize,
    weights: [[u8; EDGE]; EDGE],
    sums: [[i32; EDGE]; EDGE],
}

impl Faulty {
    pub fn boxed(bug: Bug) -> Box<dyn Coprocessor> {
        Box::new(Self {
            bug,
            stage: Requantize::default(),
            weights: Default::default(),
            sums: Default::default(),
        })
    }

    fn reversed_if(&self, bug: Bug, bytes: &[u8]) -> Vec<u8> {
        let word = |word: &[u8]| {
            if self.bug == bug { word.iter().rev().copied().collect() } else { word.to_vec() }
        };
        bytes.chunks(4).flat_map(word).collect()
    }

    fn multiply(&mut self, sample: usize, inputs: &[u8]) {
        let bug = self.bug;
        let read = |byte: u8, unsigned| {
            if bug == unsigned { i32::from(byte) } else { i32::from(byte as i8) }
        };
        for (column, sum) in self.sums[sample].iter_mut().enumerate() {
            for (row, &input) in inputs.iter().enumerate() {
                let weight = if bug == Bug::Transposed {
                    self.weights[column][row]
                } else {
                    self.weights[row][column]
                };
                let term = read(input, Bug::UnsignedInputs) * read(weight, Bug::UnsignedWeights);
                *sum = sum.wrapping_add(if bug == Bug::Term14 { term << 18 >> 18 } else { term });
            }
            match bug {
                Bug::Accumulator16 => *sum = i32::from(*sum as i16),
                Bug::Accumulator18Saturating => *sum = (*sum).clamp(-(1 << 17), (1 << 17) - 1),
                _ => {}
            }
        }
    }

    fn output(&self, sum: i32) -> u8 {
        let Requantize { mul, shift, relu } = self.stage;
        let product = i64::from(sum) * i64::from(mul);
        let product = if self.bug == Bug::Product32 { i64::from(product as i32) } else { product };
        let value = (product + (1 << shift >> 1)) >> shift;
        let value = if relu && self.bug != Bug::NoRelu { value.max(0) } else { value };
        let value = if self.bug == Bug::NoSaturation { value } else { value.clamp(-128, 127) };
        (value + i64::from(self.bug == Bug::OutputsPlusOne)) as u8
    }
}

impl Coprocessor for Faulty {
    fn issue(
        &mut self,
        request: Request,
        offered: u64,
        memory: &mut Memory,
    ) -> Result<Response, CoprocessorError> {
        let Request { word, rs1, rs2 } = request;
        for row in 0..EDGE {
            let address = rs1.wrapping_add(rs2.wrapping_mul(row as u32));
            match word >> 25 {
                1 => self.stage = Requantize::from_sparam(rs1),
                2 => {
                    let bytes = self.reversed_if(Bug::BiasBytes, memory.read(rs1, 4 * EDGE)?);
                    let bias = |column: usize| i32::from_le_bytes(bytes.as_chunks().0[column]);
                    self.sums[row] =
                        std::array::from_fn(
                            |column| if self.bug == Bug::NoBias { 0 } else { bias(column) },
                        );
                }
                3 => {
                    self.weights[row] = self
                        .reversed_if(Bug::WeightBytes, memory.read(address, EDGE)?)
                        .try_into()
                        .unwrap()
                }
                4 => self
                    .multiply(row, &self.reversed_if(Bug::InputBytes, memory.read(address, EDGE)?)),
                5 => {
                    let outputs = self
                        .reversed_if(Bug::OutputBytes, &self.sums[row].map(|sum| self.output(sum)));
                    memory.write(address, EDGE)?.copy_from_slice(&outputs);
                }
                _ => return Err(CoprocessorError::UnknownInstruction(word)),
            }
        }
        Ok(Response { accepted: offered, responded: offered + 1, value: 0 })
    }

    fn memory_free(&mut self, cycle: u64, _: &mut Memory) -> Result<u64, CoprocessorError> {
        Ok(cycle)
    }

    fn idle_from(&self) -> Option<u64> {
        Some(0)
    }

    fn activity(&self) -> Activity {
        Activity::default()
    }
}
