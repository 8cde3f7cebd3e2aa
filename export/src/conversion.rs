//! Where a model's inputs come from in a raw sample.

use mulshift_quantize::Conversion;

/// For each input, the index of its raw value, or of the top left pixel of its 2×2 block.
pub(crate) fn sources(conversion: &Conversion) -> Vec<usize> {
    let mut sources = conversion.sources();
    if let Conversion::Pixels { width, pool, .. } = *conversion {
        let blocks = width / pool;
        sources.iter_mut().for_each(|at| *at = (*at / blocks * width + *at % blocks) * pool);
    }
    sources
}
