//! From raw samples to the first layer's inputs.
//!
//! One sample at a time is *gathered*: halved or pooled, and stripped of the values that are not
//! kept. A few samples are stored straight into their lanes. More are *transposed* together, which
//! can also halve them, so plain images need no gathering.

use mulshift_quantize::Conversion;

use super::{geometry::Geometry, transpose::transpose};
use crate::{
    kernel::{Text, emit},
    plan::Buffer,
};

/// A strided store takes a cycle for each lane, so beyond this many the tiles are quicker.
const MOST_STRIDED_LANES: usize = 4;

/// One conversion on one engine.
pub(super) struct Converter<'a> {
    conversion: &'a Conversion,
    geometry: Geometry,
    /// Gathering makes `lines` of `length` values, in strips of at most `strip`.
    lines: usize,
    length: usize,
    strip: usize,
    /// Raw pixels in a row, if they are pooled.
    pooled_width: Option<usize>,
    drops_values: bool,
}

impl<'a> Converter<'a> {
    pub fn new(conversion: &'a Conversion, geometry: Geometry) -> Self {
        let drops_values = conversion.inputs() < conversion.pooled_values();
        let (lines, length, registers, pooled_width) = match *conversion {
            Conversion::Pixels { height, width, pool: 2, .. } => {
                (height / 2, width / 2, 4, Some(width))
            }
            _ => (1, conversion.raw_values(), 8, None),
        };
        let strip = length.min(registers * geometry.vlenb);
        Self { conversion, geometry, lines, length, strip, pooled_width, drops_values }
    }

    fn transposes(&self) -> bool {
        self.geometry.lanes() > MOST_STRIDED_LANES || self.geometry.has_blocks()
    }

    /// The bytes in which gathered samples wait to be transposed.
    pub fn staging_bytes(&self) -> usize {
        let is_staged = self.transposes() && (self.pooled_width.is_some() || self.drops_values);
        if is_staged { self.geometry.batch * self.staging_stride() } else { 0 }
    }

    fn staging_stride(&self) -> usize {
        self.conversion.inputs().next_multiple_of(16)
    }

    /// For each strip, whole bytes with a bit for each value that is kept. Empty if all are.
    pub fn masks(&self) -> Vec<i8> {
        if !self.drops_values {
            return Vec::new();
        }
        let mut kept = vec![false; self.conversion.pooled_values()];
        self.conversion.sources().into_iter().for_each(|source| kept[source] = true);
        let strips = kept.chunks(self.length).flat_map(|line| line.chunks(self.strip));
        let byte = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | i8::from(bit));
        strips.flat_map(|strip| strip.chunks(8)).map(byte).collect()
    }

    /// The body of `kernel_convert`, given the offsets of the masks and of the staging memory.
    pub fn code(&self, inputs: &Buffer, masks: usize, staging: usize) -> Text {
        let mut text = Text::default();
        if !self.transposes() {
            self.gather(&mut text, inputs, masks);
        } else if self.staging_bytes() == 0 {
            transpose(&mut text, self.geometry, inputs, self.length, self.is_image());
        } else {
            let stride = self.staging_stride();
            let staged = Buffer { offset: staging, lanes: 1, stride, ..*inputs };
            self.gather(&mut text, &staged, masks);
            text.address("a3", "a1", staging);
            transpose(&mut text, self.geometry, inputs, stride, false);
        }
        text
    }

    fn is_image(&self) -> bool {
        matches!(self.conversion, Conversion::Pixels { .. })
    }

    /// `t1` points at the strip, `t2` at its destination and `t3` at its mask.
    fn gather(&self, text: &mut Text, to: &Buffer, masks: usize) {
        let Self { lines, length, strip, .. } = *self;
        let lanes = to.lanes;
        text.address("a4", "a1", to.offset);
        emit!(text, "mv a5, a2", "li t5, {lanes}", "gather_sample:", "mv t1, a3", "mv t2, a4");
        if self.drops_values {
            text.address("t3", "a0", masks);
        }
        emit!(text, "li a6, {lines}", "gather_line:");
        if let strips @ 2.. = length / strip {
            emit!(text, "li a7, {strips}", "gather_strip:");
            self.gather_strip(text, strip, lanes);
            emit!(text, "addi a7, a7, -1", "bnez a7, gather_strip");
        } else {
            self.gather_strip(text, strip, lanes);
        }
        if let rest @ 1.. = length % strip {
            self.gather_strip(text, rest, lanes);
        }
        if let Some(width) = self.pooled_width {
            text.add("t1", "t1", (2 * (width - length)) as isize, "t0");
            emit!(text, "addi a6, a6, -1", "bnez a6, gather_line");
        }
        text.add("a3", "a3", self.conversion.raw_values() as isize, "t0");
        text.add("a4", "a4", (to.offset_of(1, 0) - to.offset) as isize, "t0");
        emit!(text, "addi a5, a5, -1", "bnez a5, gather_sample");
    }

    fn gather_strip(&self, text: &mut Text, values: usize, lanes: usize) {
        let bytes = self.geometry.vtype(1, values);
        emit!(text, "li t4, {values}", "vsetvli zero, t4, {bytes}");
        if self.drops_values {
            let mask_bytes = values.div_ceil(8);
            emit!(text, "vlm.v v0, (t3)", "addi t3, t3, {mask_bytes}");
        }
        if let Some(width) = self.pooled_width {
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
            if self.is_image() {
                emit!(text, "vsrl.vi v8, v8, 1");
            }
        }
        emit!(text, "add t1, t1, t4");
        if self.drops_values {
            emit!(text, "vcpop.m t4, v0", "vcompress.vm v16, v8, v0", "vsetvli zero, t4, {bytes}");
        }
        match (if self.drops_values { "v16" } else { "v8" }, lanes) {
            (result, 1) => emit!(text, "vse8.v {result}, (t2)"),
            (result, _) => emit!(text, "vsse8.v {result}, (t2), t5", "mul t4, t4, t5"),
        }
        emit!(text, "add t2, t2, t4");
    }
}
