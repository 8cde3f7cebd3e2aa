// {{ banner }}

//! A {{ sizes | join("-") }} int8 network for {{ target.description }}.
//!
//! ```{{ "ignore" if not target.portable }}
//! use {{ crate }}::{Workspace, INPUTS, LABELS};
//!
//! // {{ plan.workspace }} bytes: on a small stack, keep it in a static instead.
//! let mut workspace = Workspace::new();
//! let mut classes = [0];
//! workspace.classify(&[[{{ "0.0" if table else "0" }}; INPUTS]], &mut classes);
//! let label = LABELS[usize::from(classes[0])];
//! ```

#![no_std]

mod kernel;
mod weights;

pub use weights::{Weights, WEIGHTS};

{% if table %}
/// A raw value. A sample is {{ table.window }} row{{ "s, oldest first, each" if table.window > 1 }} of the [`COLUMNS`], in their own units.
{% else %}
/// A raw value. A sample is {{ image.height }} rows of {{ image.width }} pixels, top row first.
{% endif %}
pub type Raw = {{ raw_type.rust }};

/// Raw values in a sample.
pub const INPUTS: usize = {{ raw_values }};
/// Values that conversion leaves.
pub const CONVERTED: usize = {{ sizes[0] }};
/// Outputs for a sample: one for each class.
pub const OUTPUTS: usize = {{ sizes[-1] }};
/// Dense layers.
pub const LAYERS: usize = {{ layers | length }};
/// Samples in one pass.
pub const BATCH: usize = {{ plan.batch }};
/// The size of a [`Workspace`].
pub const WORKSPACE_BYTES: usize = {{ plan.workspace }};
/// The model's hash, the target and the export's options, as `mulshift verify` reads them.
pub const MANIFEST: &str = {{ manifest | rust_string }};

/// The label of each class.
pub static LABELS: [&str; OUTPUTS] = [
{% for label in labels %}
    {{ label | rust_string }},
{% endfor %}
];
{% if table %}

/// The columns of a raw sample.
pub static COLUMNS: [&str; {{ table.columns | length }}] = [
{% for column in table.columns %}
    {{ column | rust_string }},
{% endfor %}
];
{% endif %}

/// Converts one raw sample into the first [`CONVERTED`] values of `input`.
pub fn convert(raw: &[Raw; INPUTS], input: &mut [i8; INPUTS]) {
    for (index, value) in input[..CONVERTED].iter_mut().enumerate() {
        *value = converted(raw, index);
    }
}

{% if table %}
/// `(raw - offset) * scale`, rounded half away from zero and clamped; NaN gives 0. The rounding
/// works on the bits, so that it is cheap without an FPU.
fn converted(raw: &[Raw; INPUTS], index: usize) -> i8 {
    let bits = ((raw[index] - WEIGHTS.offset[index]) * WEIGHTS.scale[index]).to_bits();
    let (exponent, fraction) = ((bits >> 23) & 0xff, bits & 0x7f_ffff);
    let size = match exponent {
        0..=125 => 0,
        126..=133 => (((fraction | 0x80_0000) >> (149 - exponent)) as i32 + 1) >> 1,
        0xff if fraction != 0 => 0,
        _ => 128,
    };
    (if bits >> 31 == 1 { -size } else { size.min(127) }) as i8
}
{% else %}
fn converted(raw: &[Raw; INPUTS], index: usize) -> i8 {
{% if image.kept %}
    let index = WEIGHTS.groups[index / 4] as usize * 4 + index % 4;
{% endif %}
{% if image.pool == 2 %}
    const WIDTH: usize = {{ image.width }};
    let at = index / (WIDTH / 2) * 2 * WIDTH + index % (WIDTH / 2) * 2;
    let block = [at, at + 1, at + WIDTH, at + WIDTH + 1];
    (block.iter().map(|&at| u32::from(raw[at])).sum::<u32>() >> 3) as i8
{% else %}
    (raw[index] >> 1) as i8
{% endif %}
}
{% endif %}

/// The class of one sample's outputs. The first maximum wins.
pub fn argmax(output: &[i8; OUTPUTS]) -> usize {
    (0..OUTPUTS).fold(0, |best, class| if output[class] > output[best] { class } else { best })
}

/// Where the values of one stage lie in a workspace.
struct Stage {
    offset: usize,
    stride: usize,
    values: usize,
}

/// The converted inputs, then each layer's outputs.
static STAGES: [Stage; LAYERS + 1] = [
{% for stage in stages %}
    Stage { offset: {{ stage.offset }}, stride: {{ stage.stride }}, values: {{ stage["values"] }} },
{% endfor %}
];

impl Stage {
    fn at(&self, sample: usize, value: usize) -> usize {
{% if lanes > 1 %}
        // A block holds {{ lanes }} samples, [value][sample].
        self.offset + sample / {{ lanes }} * self.stride + value * {{ lanes }} + sample % {{ lanes }}
{% else %}
{% if slices %}
        // The inputs lie in slices of {{ slices["values"] }} values.
        let is_inputs = self.offset == STAGES[0].offset;
        let value = if is_inputs { value / {{ slices["values"] }} * {{ slices.stride }} + value % {{ slices["values"] }} } else { value };
{% endif %}
        self.offset + sample * self.stride + value
{% endif %}
    }
}

/// The memory in which passes run{{ ", which belongs in DTCM" if not target.portable }}. It holds nothing between them.
#[repr(C, align({{ alignment }}))]
pub struct Workspace([i8; WORKSPACE_BYTES]);

impl Default for Workspace {
    fn default() -> Self {
        Self::new()
    }
}

impl Workspace {
    /// A workspace of zeros.
    pub const fn new() -> Self {
        Self([0; WORKSPACE_BYTES])
    }

    /// A workspace inside memory that other models use too, if there is room. Unless `memory` is
    /// aligned to {{ alignment }} bytes, it needs up to {{ alignment - 1 }} more than [`WORKSPACE_BYTES`].
    pub fn within(memory: &mut [u8]) -> Option<&mut Self> {
        // SAFETY: a workspace is bytes without padding, and any bytes are a valid one.
        unsafe { memory.align_to_mut() }.1.first_mut()
    }

    /// From any number of raw samples to their classes.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn classify(&mut self, raw: &[[Raw; INPUTS]], classes: &mut [u16]) {
        assert!(raw.len() == classes.len(), "each sample needs one class");
        for (raw, classes) in raw.chunks(BATCH).zip(classes.chunks_mut(BATCH)) {
            self.load(raw);
            kernel::infer(self, raw.len());
            kernel::pick(self, classes);
        }
    }

    /// From any number of converted samples to their outputs.
    ///
    /// # Panics
    /// If the slices differ in length.
    pub fn run(&mut self, inputs: &[[i8; INPUTS]], outputs: &mut [[i8; OUTPUTS]]) {
        assert!(inputs.len() == outputs.len(), "each sample needs one output");
        for (inputs, outputs) in inputs.chunks(BATCH).zip(outputs.chunks_mut(BATCH)) {
{% if packs %}
            kernel::pack(self, inputs);
{% elif lanes == 1 and not slices %}
            for (sample, input) in inputs.iter().enumerate() {
                self.0[STAGES[0].at(sample, 0)..][..CONVERTED].copy_from_slice(&input[..CONVERTED]);
            }
{% else %}
            self.fill(inputs.len(), |sample, index| inputs[sample][index]);
{% endif %}
            kernel::infer(self, inputs.len());
            for (sample, output) in outputs.iter_mut().enumerate() {
                *output = self.outputs(sample);
            }
        }
    }

    /// The outputs for one sample of the last pass.
    pub fn outputs(&self, sample: usize) -> [i8; OUTPUTS] {
        assert!(sample < BATCH, "a pass has no such sample");
        core::array::from_fn(|class| self.0[STAGES[LAYERS].at(sample, class)])
    }

    /// One sample's values in the last pass. Stage 0 is the converted inputs, and stage i + 1 is
    /// the outputs of layer i.
    pub fn stage(&self, stage: usize, sample: usize) -> impl Iterator<Item = i8> + '_ {
        assert!(sample < BATCH, "a pass has no such sample");
        let stage = &STAGES[stage];
        (0..stage.values).map(move |value| self.0[stage.at(sample, value)])
    }

    fn load(&mut self, raw: &[[Raw; INPUTS]]) {
{% if image and not target.portable %}
        if raw.as_ptr().cast::<u32>().is_aligned() {
            return kernel::convert(self, raw);
        }
{% endif %}
        self.fill(raw.len(), |sample, index| converted(&raw[sample], index));
    }

    fn fill(&mut self, count: usize, input: impl Fn(usize, usize) -> i8) {
        for sample in 0..count {
            for index in 0..CONVERTED {
                self.0[STAGES[0].at(sample, index)] = input(sample, index);
            }
        }
    }
}
