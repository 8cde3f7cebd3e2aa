//! The float model and its inference.

use std::collections::BTreeMap;

use mulshift_data::{Features, Samples, Schema};
use mulshift_hardware::Rounding;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::conversion::{Conversion, INPUT_SCALE};
use crate::error::{Error, ensure};
use crate::evaluation::accuracy;
use crate::mask::TileMask;
use crate::scales::{Extent, largest_magnitude};
use crate::structure;

/// Samples that go through the layers together. It is fixed, so no sum depends on the thread count.
const CHUNK: usize = 256;

/// One dense layer in floats.
#[derive(Clone, Debug, PartialEq)]
pub struct FloatLayer {
    /// Inputs × outputs.
    pub weights: Array2<f32>,
    /// One for each output.
    pub bias: Array1<f32>,
    /// Whether a ReLU follows.
    pub relu: bool,
    /// The output that becomes 127, if quantization-aware training learned it.
    pub output_range: Option<f32>,
    /// The tiles that pruning kept. The other weights must be zero.
    pub mask: Option<TileMask>,
}

impl FloatLayer {
    /// A layer that is neither calibrated nor pruned.
    pub fn new(weights: Array2<f32>, bias: Array1<f32>, relu: bool) -> Self {
        Self { weights, bias, relu, output_range: None, mask: None }
    }

    /// The outputs for `inputs`, one sample a row.
    pub fn run(&self, inputs: ArrayView2<f32>) -> Array2<f32> {
        let mut outputs = inputs.dot(&self.weights) + &self.bias;
        if self.relu {
            outputs.mapv_inplace(|output| output.max(0.0));
        }
        outputs
    }

    /// What the layer's integers must cover for `output_range` to become 127.
    pub fn extent(&self, output_range: f32) -> Extent {
        Extent {
            inputs: self.weights.nrows(),
            weight: largest_magnitude(&self.weights),
            bias: largest_magnitude(&self.bias),
            output: output_range,
            relu: self.relu,
        }
    }
}

/// One epoch of training. It holds no timings, so that checkpoints are reproducible.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The mean loss over the training batches.
    pub loss: f32,
    /// The accuracy over the training batches.
    pub accuracy: f32,
    /// Whether the epoch was quantization-aware.
    pub quantized: bool,
}

/// What an unfinished training needs to carry on. Only the trainer knows what it means.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resume {
    /// Flat tensors by name, such as the optimizer's moments.
    pub tensors: BTreeMap<String, Vec<f32>>,
    /// Text by name, such as the recipe.
    pub metadata: BTreeMap<String, String>,
}

/// A float network, which takes converted inputs times [`INPUT_SCALE`]. Its file is the checkpoint.
#[derive(Clone, Debug, PartialEq)]
pub struct FloatModel {
    /// The data that the model is for.
    pub schema: Schema,
    /// From a raw sample to int8 inputs.
    pub conversion: Conversion,
    /// The rule that it was trained for.
    pub rounding: Rounding,
    /// The layers.
    pub layers: Vec<FloatLayer>,
    /// The epochs trained so far.
    pub history: Vec<Epoch>,
    /// Whether the weights were trained elsewhere, on inputs that were neither rounded nor clamped.
    /// Float inference then leaves them so too, and reproduces the original.
    pub imported: bool,
    /// The trainer's own state.
    pub resume: Resume,
}

impl FloatModel {
    /// A model with no history.
    pub fn new(
        schema: Schema,
        conversion: Conversion,
        rounding: Rounding,
        layers: Vec<FloatLayer>,
    ) -> Self {
        let (history, resume) = Default::default();
        Self { schema, conversion, rounding, layers, history, imported: false, resume }
    }

    /// The inputs, then each layer's outputs.
    pub fn sizes(&self) -> Vec<usize> {
        let outputs = self.layers.iter().map(|layer| layer.bias.len());
        std::iter::once(self.conversion.inputs()).chain(outputs).collect()
    }

    /// Checks the shapes and limits, and that every number is finite.
    pub fn validate(&self) -> Result<(), Error> {
        let parts = self.layers.iter().map(|it| (&it.weights, it.bias.len(), it.mask.as_ref()));
        structure::check(&self.schema, &self.conversion, parts)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let Extent { weight, bias, output, .. } =
                layer.extent(layer.output_range.unwrap_or(0.0));
            for (what, value) in [("a weight", weight), ("a bias", bias), ("the range", output)] {
                ensure!(value.is_finite(), "layer {index}: {what} is {value}");
            }
        }
        let finite = |epoch: &Epoch| epoch.loss.is_finite() && epoch.accuracy.is_finite();
        ensure!(self.history.iter().all(finite), "training diverged: the loss is not finite");
        Ok(())
    }

    /// The last layer's outputs for raw samples, one a row.
    ///
    /// # Panics
    /// Unless the model is valid and its conversion [`accepts`](Conversion::accepts) the features.
    pub fn run(&self, features: &Features) -> Array2<f32> {
        let samples: Vec<usize> = (0..features.len()).collect();
        let run_chunk = |chunk: &[usize]| {
            let inputs = self.inputs(&features.select(chunk));
            self.layers.iter().fold(inputs, |values, layer| layer.run(values.view()))
        };
        let chunks: Vec<_> = samples.par_chunks(CHUNK).map(run_chunk).collect();
        let views: Vec<_> = chunks.iter().map(|chunk| chunk.view()).collect();
        concatenate(Axis(0), &views)
            .unwrap_or_else(|_| Array2::zeros((0, self.schema.classes.len())))
    }

    /// The share of `samples` that the model gets right, with quantization off.
    pub fn accuracy(&self, samples: &Samples) -> f64 {
        accuracy(self.run(&samples.features).view(), &samples.labels)
    }

    /// What the first layer is given for raw samples.
    pub(crate) fn inputs(&self, features: &Features) -> Array2<f32> {
        assert!(self.conversion.accepts(features), "the samples are not of the model's shape");
        match (self.imported, &self.conversion, features) {
            (true, Conversion::Pixels { pool: 1, kept: None, .. }, Features::Pixels(pixels)) => {
                pixels.mapv(|pixel| f32::from(pixel) / 255.0)
            }
            (true, Conversion::Table { offset, scale }, Features::Values(values)) => {
                (values - &ndarray::aview1(offset)) * ndarray::aview1(scale) * INPUT_SCALE
            }
            _ => self.conversion.convert(features).mapv(|input| f32::from(input) * INPUT_SCALE),
        }
    }
}
