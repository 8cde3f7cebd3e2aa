//! From raw samples to the first layer's inputs.
//!
//! A sample is a list of [`Step`]s, each working on a whole word where alignment allows. Four
//! pixels take four cycles, and two pooled values take fifteen. `a3` points into the raw sample and
//! `a1` into its inputs; `a0` holds a mask and `a7` is spare.

use mulshift_quantize::Conversion;

use crate::{
    kernel::{
        Text,
        text::{emit, is_immediate},
    },
    plan::Plan,
};

/// A sample's code is one straight line, unless that is longer than this.
const STRAIGHT_LINES: usize = 2048;
const VALUES: [&str; 8] = ["t0", "t1", "t2", "t3", "t4", "t5", "t6", "a4"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    /// A table's values are converted already.
    Copy,
    /// `pixel >> 1`.
    Halve,
    /// The sum of 2×2 pixels `>> 3`, where rows of pixels are this long.
    Pool(usize),
}

#[derive(Clone, Copy)]
struct Step {
    /// Whether it loads words rather than bytes.
    wide: bool,
    source: usize,
    destination: usize,
}

impl Operation {
    /// The bytes by which a step advances in the raw sample and in the inputs.
    fn advance(self, wide: bool) -> (usize, usize) {
        match (self, wide) {
            (Self::Pool(_), true) => (4, 2),
            (Self::Pool(_), false) => (2, 1),
            (_, true) => (4, 4),
            (_, false) => (1, 1),
        }
    }

    /// The steps in one turn of a loop.
    fn group(self) -> usize {
        if let Self::Pool(_) = self { 2 } else { 8 }
    }
}

/// The body of `kernel_convert`.
pub(super) fn convert(conversion: &Conversion, plan: &Plan) -> Text {
    let operation = match *conversion {
        Conversion::Table { .. } => Operation::Copy,
        Conversion::Pixels { pool: 1, .. } => Operation::Halve,
        Conversion::Pixels { width, .. } => Operation::Pool(width),
    };
    let steps = steps(operation, &crate::conversion::sources(conversion), plan);
    let mut writer = Writer::new(operation);
    writer.straight(&steps);
    if writer.text.lines() > STRAIGHT_LINES {
        writer = Writer::new(operation);
        writer.looped(&steps);
    }
    writer.point(plan.raw_stride, plan.inputs.stride);
    emit!(writer.text, "addi a2, a2, -1");

    let mut text = Text::default();
    match operation {
        Operation::Copy => {}
        Operation::Halve => emit!(text, "li a0, 0x7f7f7f7f # four pixels, halved"),
        Operation::Pool(_) => emit!(text, "li a0, 0x00ff00ff # every other pixel"),
    }
    text.add("a1", "a1", plan.inputs.offset as isize, "a7");
    text.repeat("convert_sample", &writer.text, "a2");
    text
}

/// Covers the inputs, each of which comes from the raw value at its entry in `sources`.
fn steps(operation: Operation, sources: &[usize], plan: &Plan) -> Vec<Step> {
    let aligned = (plan.batch == 1 || plan.raw_stride.is_multiple_of(4))
        && !matches!(operation, Operation::Pool(width) if width % 4 != 0);
    let (word, values) = operation.advance(true);
    let (mut steps, mut input) = (Vec::new(), 0);
    while let Some(&source) = sources.get(input) {
        let last = sources.get(input + values - 1);
        let wide = aligned
            && source % 4 == 0
            && input % values == 0
            && last == Some(&(source + word - word / values));
        steps.push(Step { wide, source, destination: plan.inputs.step(input) });
        input += operation.advance(wide).1;
    }
    steps
}

/// One sample's code, and how far it has moved the two pointers.
struct Writer {
    operation: Operation,
    text: Text,
    source: usize,
    destination: usize,
}

impl Writer {
    fn new(operation: Operation) -> Self {
        Self { operation, text: Text::default(), source: 0, destination: 0 }
    }

    fn point(&mut self, source: usize, destination: usize) {
        self.text.add("a3", "a3", source as isize - self.source as isize, "a7");
        self.text.add("a1", "a1", destination as isize - self.destination as isize, "a7");
        (self.source, self.destination) = (source, destination);
    }

    /// Makes a loop of each long run of steps.
    fn looped(&mut self, steps: &[Step]) {
        let operation = self.operation;
        let follows = |step: &Step, next: &Step| {
            let (read, written) = operation.advance(step.wide);
            (next.wide, next.source, next.destination)
                == (step.wide, step.source + read, step.destination + written)
        };
        for run in steps.chunk_by(follows) {
            let (Step { wide, source, destination }, group) = (run[0], operation.group());
            let turns = run.len() / group;
            if turns < 2 {
                self.straight(run);
                continue;
            }
            let (read, written) = operation.advance(wide);
            self.point(source, destination);
            self.text.address("a6", "a1", turns * group * written);
            emit!(self.text, "convert_from{destination}:");
            self.straight(&run[..group]);
            self.point(source + group * read, destination + group * written);
            emit!(self.text, "bne a1, a6, convert_from{destination}");
            self.source = source + turns * group * read;
            self.destination = destination + turns * group * written;
            self.straight(&run[turns * group..]);
        }
    }

    fn straight(&mut self, steps: &[Step]) {
        for alike in steps.chunk_by(|step, next| step.wide == next.wide) {
            match self.operation {
                Operation::Pool(width) => alike.chunks(2).for_each(|pair| self.pool(pair, width)),
                _ => self.single(alike),
            }
        }
    }

    /// Loads the raw value or word at `source`.
    fn load(&mut self, register: &str, wide: bool, source: usize) {
        if !is_immediate(source as isize - self.source as isize) {
            self.point(source, self.destination);
        }
        let (load, at) = (if wide { "lw" } else { "lbu" }, source as isize - self.source as isize);
        emit!(self.text, "{load} {register}, {at}(a3)");
    }

    /// Stores an input, or a word of them, at `destination`.
    fn store(&mut self, register: &str, wide: bool, destination: usize) {
        if !is_immediate((destination - self.destination) as isize) {
            self.point(self.source, destination);
        }
        let (store, at) = (if wide { "sw" } else { "sb" }, destination - self.destination);
        emit!(self.text, "{store} {register}, {at}(a1)");
    }

    /// Steps with one raw value for each input. An ALU instruction straight after a load would lose
    /// a cycle, so each load is followed by the store of the step before.
    fn single(&mut self, steps: &[Step]) {
        let mut pending: Option<(&str, Step)> = None;
        for (&step, value) in steps.iter().zip(VALUES[..2].iter().cycle()) {
            self.load(value, step.wide, step.source);
            if let Some((value, step)) = pending.replace((value, step)) {
                self.store(value, step.wide, step.destination);
            }
            if self.operation == Operation::Halve {
                emit!(self.text, "srli {value}, {value}, 1");
                if step.wide {
                    emit!(self.text, "and {value}, {value}, a0");
                }
            }
        }
        if let Some((value, step)) = pending {
            self.store(value, step.wide, step.destination);
        }
    }

    /// One or two pooling steps, with all their loads first.
    fn pool(&mut self, steps: &[Step], width: usize) {
        let registers = VALUES.as_chunks::<4>().0;
        for (step, registers) in steps.iter().zip(registers) {
            let offsets: &[_] = if step.wide { &[0, width] } else { &[0, width, 1, width + 1] };
            for (register, offset) in registers.iter().zip(offsets) {
                self.load(register, step.wide, step.source + offset);
            }
        }
        for (step, [sum, lower, right, lower_right]) in steps.iter().zip(registers) {
            if step.wide {
                emit!(self.text, "srli {right}, {sum}, 8", "srli {lower_right}, {lower}, 8");
                for pixels in [sum, lower, right, lower_right] {
                    emit!(self.text, "and {pixels}, {pixels}, a0");
                }
            }
            for pixels in [lower, right, lower_right] {
                emit!(self.text, "add {sum}, {sum}, {pixels}");
            }
            emit!(self.text, "srli {sum}, {sum}, 3");
            self.store(sum, false, step.destination);
            if step.wide {
                emit!(self.text, "srli {sum}, {sum}, 16");
                self.store(sum, false, step.destination + 1);
            }
        }
    }
}
