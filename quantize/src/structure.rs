//! The rules of shape and size that float and integer models share.

use mulshift_data::{Schema, limits};
use ndarray::Array2;

use crate::conversion::Conversion;
use crate::error::{Error, ensure, within_limit};
use crate::mask::TileMask;

/// Checks that `sizes`, the inputs and then each layer's outputs, are within the limits.
pub(crate) fn check_sizes(sizes: &[usize]) -> Result<(), Error> {
    ensure!(sizes.len() > 1, "the model has no layers");
    ensure!(!sizes.contains(&0), "the model has a layer of width 0");
    within_limit("layers", sizes.len() - 1, limits::LAYERS)?;
    within_limit("inputs", sizes[0], limits::FEATURES)?;
    for &outputs in &sizes[1..] {
        within_limit("outputs in a layer", outputs, limits::WIDTH)?;
    }
    let parameters = sizes.windows(2).map(|pair| (pair[0] + 1).saturating_mul(pair[1]));
    within_limit("parameters", parameters.fold(0, usize::saturating_add), limits::PARAMETERS)
}

/// Checks that layers, given as weights, number of biases and mask, lead from the conversion to the
/// classes, and that pruned weights are zero.
pub(crate) fn check<'a, W: Default + PartialEq + 'a>(
    schema: &Schema,
    conversion: &Conversion,
    layers: impl Iterator<Item = (&'a Array2<W>, usize, Option<&'a TileMask>)>,
) -> Result<(), Error> {
    within_limit("values in a sample", schema.shape.values(), limits::FEATURES)?;
    within_limit("classes", schema.classes.len(), limits::CLASSES)?;
    conversion.validate(&schema.shape)?;

    let mut width = conversion.inputs();
    let mut sizes = vec![width];
    for (layer, (weights, biases, mask)) in layers.enumerate() {
        let (inputs, outputs) = weights.dim();
        ensure!(inputs == width, "layer {layer} takes {inputs} inputs but is given {width}");
        ensure!(biases == outputs, "layer {layer} has {biases} biases for {outputs} outputs");
        if let Some(mask) = mask {
            ensure!(mask.covers(weights.dim()), "layer {layer}: the mask does not fit the weights");
            let allowed = |(index, weight)| weight == &W::default() || mask.keeps(index, outputs);
            ensure!(weights.indexed_iter().all(allowed), "layer {layer}: a pruned weight is not 0");
        }
        width = outputs;
        sizes.push(width);
    }
    check_sizes(&sizes)?;
    let classes = schema.classes.len();
    ensure!(width == classes, "the model has {width} outputs, but the data has {classes} classes");
    Ok(())
}
