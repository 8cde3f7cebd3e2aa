//! The integer model and the proof that it cannot overflow.

use mulshift_data::Schema;
use mulshift_hardware::{Requantize, Rounding, Target};
use ndarray::{Array1, Array2};

use crate::conversion::Conversion;
use crate::error::{Error, ensure};
use crate::mask::TileMask;
use crate::structure;

/// One dense layer: `requantize(bias + inputs · weights)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// Inputs × outputs.
    pub weights: Array2<i8>,
    /// One for each output, in steps of the accumulator.
    pub bias: Array1<i32>,
    /// From the accumulator to int8.
    pub requantize: Requantize,
    /// The tiles that pruning kept, if the layer was pruned.
    pub mask: Option<TileMask>,
}

impl Layer {
    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.weights.nrows()
    }

    /// The number of outputs.
    pub fn outputs(&self) -> usize {
        self.weights.ncols()
    }

    /// Multiply-accumulates for one sample: one for each weight that pruning kept.
    pub fn macs(&self) -> usize {
        self.mask.as_ref().map_or(self.weights.len(), |mask| mask.kept_weights(self.weights.dim()))
    }

    /// Bytes of stored weights and biases, without padding.
    pub fn parameter_bytes(&self) -> usize {
        self.macs() + size_of::<i32>() * self.outputs()
    }

    /// For each neuron, the least and greatest value that the accumulator takes for any int8 input.
    ///
    /// Each product's range includes 0, so the bounds also hold for every partial sum, in any order.
    pub fn accumulator_bounds(&self) -> Vec<(i64, i64)> {
        let mut bounds: Vec<(i64, i64)> = self
            .bias
            .iter()
            .map(|&bias| (i64::from(bias).min(0), i64::from(bias).max(0)))
            .collect();
        for row in self.weights.rows() {
            for ((least, greatest), &weight) in bounds.iter_mut().zip(row) {
                let (a, b) = (-128 * i64::from(weight), 127 * i64::from(weight));
                *least += a.min(b);
                *greatest += a.max(b);
            }
        }
        bounds
    }
}

/// An int8 network whose shapes agree and whose accumulators no input can overflow.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    schema: Schema,
    conversion: Conversion,
    rounding: Rounding,
    layers: Vec<Layer>,
}

impl Model {
    /// Checks the shapes and limits, and proves that no input can overflow an accumulator.
    pub fn new(
        schema: Schema,
        conversion: Conversion,
        rounding: Rounding,
        mut layers: Vec<Layer>,
    ) -> Result<Self, Error> {
        let parts = layers.iter().map(|it| (&it.weights, it.bias.len(), it.mask.as_ref()));
        structure::check(&schema, &conversion, parts)?;
        for (index, layer) in layers.iter_mut().enumerate() {
            let shift = layer.requantize.shift;
            ensure!(
                shift <= Requantize::MAX_SHIFT,
                "layer {index} shifts by {shift}, and the most is 31"
            );
            layer.weights = layer.weights.as_standard_layout().into_owned();
            layer.bias = layer.bias.as_standard_layout().into_owned();
            prove_no_overflow(index, layer)?;
        }
        Ok(Self { schema, conversion, rounding, layers })
    }

    /// The data that the model is for.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// From a raw sample to the first layer's inputs.
    pub fn conversion(&self) -> &Conversion {
        &self.conversion
    }

    /// The rule by which every layer rounds.
    pub fn rounding(&self) -> Rounding {
        self.rounding
    }

    /// The layers, at least one, with their arrays in standard layout.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// Converted values in a sample.
    pub fn inputs(&self) -> usize {
        self.layers[0].inputs()
    }

    /// Outputs for a sample: one for each class.
    pub fn outputs(&self) -> usize {
        self.schema.classes.len()
    }

    /// The inputs, then each layer's outputs.
    pub fn sizes(&self) -> Vec<usize> {
        std::iter::once(self.inputs()).chain(self.layers.iter().map(Layer::outputs)).collect()
    }

    /// Bytes of stored weights and biases, without padding.
    pub fn parameter_bytes(&self) -> usize {
        self.layers.iter().map(Layer::parameter_bytes).sum()
    }

    /// Multiply-accumulates for one sample.
    pub fn macs(&self) -> usize {
        self.layers.iter().map(Layer::macs).sum()
    }

    /// The same model with its layers changed by `change`, checked afresh.
    pub fn with_layers(&self, change: impl FnOnce(&mut Vec<Layer>)) -> Result<Self, Error> {
        let Self { schema, conversion, rounding, mut layers } = self.clone();
        change(&mut layers);
        Self::new(schema, conversion, rounding, layers)
    }

    /// Checks that `target` rounds as the model does and has multipliers wide enough for it.
    pub fn check_arithmetic(&self, target: &Target) -> Result<(), Error> {
        ensure!(
            self.rounding == target.rounding,
            "the model rounds {} and the target rounds {}; quantize again for this target",
            self.rounding,
            target.rounding
        );
        for (index, layer) in self.layers.iter().enumerate() {
            let (mul, most) = (layer.requantize.mul, target.max_multiplier());
            ensure!(
                mul <= most,
                "layer {index}: the multiplier {mul} is above the target's largest, {most}; quantize again for this target"
            );
        }
        Ok(())
    }
}

fn prove_no_overflow(index: usize, layer: &Layer) -> Result<(), Error> {
    for (neuron, (least, greatest)) in layer.accumulator_bounds().into_iter().enumerate() {
        if let Some(worst) = [least, greatest].into_iter().find(|&sum| i32::try_from(sum).is_err())
        {
            return Err(Error::Overflow { layer: index, neuron, worst });
        }
    }
    Ok(())
}
