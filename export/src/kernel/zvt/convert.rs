//! From raw samples to the first layer's inputs.
//!
//! One sample at a time is *gathered*: halved or pooled, and stripped of the values that are not
//! kept. A few samples are stored straight into their lanes. More are *transposed* together, which
//! can also halve them, so plain images need no gathering.

use mulshift_quantize::Conversion;

use super::{geometry::Geometry, transpose::transpose};
use crate::{
    kernel::{Text, emit},
    memory::ALIGNMENT,
    plan::Buffer,
};

/// A strided store takes a cycle for each lane, so beyond this many the tiles are quicker.
const MOST_STRIDED_LANES: usize = 4;

/// What happens to a sample's bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    /// They are int8 values already.
    Copy,
    /// `pixel >> 1`.
    Halve,
    /// The sum of 2×2 pixels `>> 3`, where rows of pixels are this long.
    Pool(usize),
}

/// A function that fills the inputs' buffer.
pub(super) struct Converter {
    /// What its labels start with.
    name: &'static str,
    geometry: Geometry,
    operation: Operation,
    /// Bytes from one sample to the next.
    stride: usize,
    /// Gathering makes `lines` of `length` values.
    lines: usize,
    length: usize,
    /// Which of those are kept, unless all are.
    kept: Option<Vec<bool>>,
}

impl Converter {
    /// The one for raw samples.
    pub fn new(conversion: &Conversion, geometry: Geometry) -> Self {
        let stride = conversion.raw_values();
        let (operation, lines, length) = match *conversion {
            Conversion::Table { .. } => (Operation::Copy, 1, stride),
            Conversion::Pixels { pool: 1, .. } => (Operation::Halve, 1, stride),
            Conversion::Pixels { height, width, .. } => {
                (Operation::Pool(width), height / 2, width / 2)
            }
        };
        let mut kept = vec![false; lines * length];
        conversion.sources().into_iter().for_each(|source| kept[source] = true);
        let kept = kept.contains(&false).then_some(kept);
        Self { name: "convert", geometry, operation, stride, lines, length, kept }
    }

    /// The one for samples that are converted already, and lie as far apart as raw ones.
    pub fn packer(conversion: &Conversion, geometry: Geometry) -> Self {
        let (stride, length) = (conversion.raw_values(), conversion.inputs());
        Self {
            name: "pack",
            geometry,
            operation: Operation::Copy,
            stride,
            lines: 1,
            length,
            kept: None,
        }
    }

    /// The most values that are gathered at once. Pooling needs registers twice as wide.
    fn strip(&self) -> usize {
        let registers = if let Operation::Pool(_) = self.operation { 4 } else { 8 };
        self.length.min(registers * self.geometry.vlenb)
    }

    fn transposes(&self) -> bool {
        self.geometry.lanes() > MOST_STRIDED_LANES || self.geometry.has_blocks()
    }

    /// The stride at which gathered samples wait to be transposed, if they do.
    fn staging_stride(&self) -> Option<usize> {
        let values = match (&self.kept, self.operation) {
            (Some(kept), _) => kept.iter().filter(|&&is_kept| is_kept).count(),
            (None, Operation::Pool(_)) => self.lines * self.length,
            (None, _) => return None,
        };
        self.transposes().then(|| values.next_multiple_of(ALIGNMENT))
    }

    /// The scratch memory that it needs.
    pub fn staging_bytes(&self) -> usize {
        self.geometry.batch * self.staging_stride().unwrap_or(0)
    }

    /// For each strip, whole bytes with a bit for each value that is kept. Empty if all are.
    pub fn masks(&self) -> Vec<i8> {
        let lines = self.kept.iter().flat_map(|kept| kept.chunks(self.length));
        let strips = lines.flat_map(|line| line.chunks(self.strip()));
        let byte = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | i8::from(bit));
        strips.flat_map(|strip| strip.chunks(8)).map(byte).collect()
    }

    /// The function's body, given the offsets of the masks and of the staging memory.
    pub fn code(&self, inputs: &Buffer, masks: usize, staging: usize) -> Text {
        let mut text = Text::default();
        if !self.transposes() {
            self.gather(&mut text, inputs, masks);
            return text;
        }
        if let Some(stride) = self.staging_stride() {
            self.gather(&mut text, &Buffer { offset: staging, lanes: 1, stride, ..*inputs }, masks);
            text.address("a3", "a1", staging);
        }
        let stride = self.staging_stride().unwrap_or(self.stride);
        let shift = u8::from(self.halves_while_transposing());
        emit!(text, "li a7, {stride}", "li t5, {shift}", "j transpose");
        text
    }

    /// The routine in which this function and the packer end, if they transpose.
    pub fn subroutine(&self, inputs: &Buffer) -> Option<(String, Text)> {
        let body = || transpose(self.geometry, inputs, self.halves_while_transposing());
        self.transposes().then(|| ("transpose".into(), body()))
    }

    fn halves_while_transposing(&self) -> bool {
        self.operation == Operation::Halve && self.kept.is_none()
    }

    /// `t1` points at the strip, `t2` at its destination and `t3` at its mask.
    fn gather(&self, text: &mut Text, to: &Buffer, masks: usize) {
        let Self { name, lines, length, .. } = *self;
        let (strip, lanes) = (self.strip(), to.lanes);
        text.address("a4", "a1", to.offset);
        emit!(text, "mv a5, a2", "li t5, {lanes}", "{name}_sample:", "mv t1, a3", "mv t2, a4");
        if self.kept.is_some() {
            text.address("t3", "a0", masks);
        }
        if let Operation::Pool(_) = self.operation {
            emit!(text, "li a6, {lines}", "{name}_line:");
        }
        if let strips @ 2.. = length / strip {
            emit!(text, "li a7, {strips}", "{name}_strip:");
            self.gather_strip(text, strip, lanes);
            emit!(text, "addi a7, a7, -1", "bnez a7, {name}_strip");
        } else {
            self.gather_strip(text, strip, lanes);
        }
        if let rest @ 1.. = length % strip {
            self.gather_strip(text, rest, lanes);
        }
        if let Operation::Pool(width) = self.operation {
            text.add("t1", "t1", (2 * (width - length)) as isize, "t0");
            emit!(text, "addi a6, a6, -1", "bnez a6, {name}_line");
        }
        text.add("a3", "a3", self.stride as isize, "t0");
        text.add("a4", "a4", (to.offset_of(1, 0) - to.offset) as isize, "t0");
        emit!(text, "addi a5, a5, -1", "bnez a5, {name}_sample");
    }

    fn gather_strip(&self, text: &mut Text, values: usize, lanes: usize) {
        let bytes = self.geometry.vtype(1, values);
        emit!(text, "li t4, {values}", "vsetvli zero, t4, {bytes}");
        if self.kept.is_some() {
            let mask_bytes = values.div_ceil(8);
            emit!(text, "vlm.v v0, (t3)", "addi t3, t3, {mask_bytes}");
        }
        if let Operation::Pool(width) = self.operation {
            let registers = values.div_ceil(self.geometry.vlenb).next_power_of_two();
            let (odd_above, odd_below) = (8 + registers, 16 + registers);
            text.address("t0", "t1", width);
            emit!(
                text,
                "vlseg2e8.v v8, (t1) # the even pixels and the odd ones",
                "vlseg2e8.v v16, (t0)",
                "vwaddu.vv v24, v8, v{odd_above}",
                "vwaddu.wv v24, v24, v16",
                "vwaddu.wv v24, v24, v{odd_below}",
                "vnsrl.wi v8, v24, 3",
                "add t1, t1, t4"
            );
        } else {
            emit!(text, "vle8.v v8, (t1)");
            if self.operation == Operation::Halve {
                emit!(text, "vsrl.vi v8, v8, 1");
            }
        }
        emit!(text, "add t1, t1, t4");
        if self.kept.is_some() {
            emit!(text, "vcpop.m t4, v0", "vcompress.vm v16, v8, v0", "vsetvli zero, t4, {bytes}");
        }
        match (if self.kept.is_some() { "v16" } else { "v8" }, lanes) {
            (result, 1) => emit!(text, "vse8.v {result}, (t2)"),
            (result, _) => emit!(text, "vsse8.v {result}, (t2), t5", "mul t4, t4, t5"),
        }
        emit!(text, "add t2, t2, t4");
    }
}
