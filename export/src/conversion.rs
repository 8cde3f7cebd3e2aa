//! What kernels and sources need to know about a model's input conversion.

use mulshift_quantize::Conversion;

use crate::memory::Memory;

/// For each input, the index of its raw value, or of the top left pixel of its 2×2 block.
pub(crate) fn sources(conversion: &Conversion) -> Vec<usize> {
    let mut sources = conversion.sources();
    if let Conversion::Pixels { width, pool, .. } = *conversion {
        let blocks = width / pool;
        sources.iter_mut().for_each(|at| *at = (*at / blocks * width + *at % blocks) * pool);
    }
    sources
}

/// Adds the tables that the C and Rust conversions read. With the weights they are in DTCM, in the
/// plan and under the self-test's checksum.
pub(crate) fn store(conversion: &Conversion, memory: &mut Memory) {
    match conversion {
        Conversion::Pixels { kept: None, .. } => {}
        Conversion::Pixels { kept: Some(groups), .. } => {
            let groups: Vec<_> = groups.iter().map(|&group| group as i32).collect();
            memory.words("groups", "The groups of four values that conversion keeps.", 16, &groups);
        }
        Conversion::Table { offset, scale } => {
            memory.floats("offset", "For each raw value, the one that becomes 0.", offset);
            memory.floats("scale", "For each raw value, int8 steps per unit.", scale);
        }
    }
}

/// The bytes that a batch of raw samples takes: pixels, or a table's values as int8. Firmware that
/// converts a table itself needs room for at least one sample of floats.
pub(crate) fn raw_bytes(conversion: &Conversion, batch: usize) -> u64 {
    let bytes_per_value = match conversion {
        Conversion::Pixels { .. } => batch,
        Conversion::Table { .. } => batch.max(size_of::<f32>()),
    };
    bytes_per_value as u64 * conversion.raw_values() as u64
}
