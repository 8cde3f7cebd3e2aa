//! What to train: a new network of some shape, or an existing model.

use mulshift_data::{Schema, limits};
use mulshift_hardware::Rounding;
use mulshift_quantize::{Conversion, FloatLayer, FloatModel, TileMask};
use ndarray::{Array1, Array2};
use rand::{Rng, RngExt};
use serde::Serialize;

use crate::error::{Error, ensure};
use crate::random::{Draw, generator};

/// The hidden widths of the default network.
pub const DEFAULT_HIDDEN: [usize; 4] = [64, 32, 32, 32];

/// Where training starts.
#[derive(Clone, Debug)]
pub enum Start {
    /// From random weights.
    New(Network),
    /// From a trained model, which is fine-tuned.
    From(Box<FloatModel>),
}

impl Start {
    /// The number of weights, pruned or not, for that many classes.
    pub(crate) fn weights(&self, classes: usize) -> usize {
        let sizes = match self {
            Self::New(network) => network.sizes(classes),
            Self::From(model) => model.sizes(),
        };
        sizes
            .array_windows()
            .fold(0, |sum, &[inputs, outputs]| sum.saturating_add(inputs.saturating_mul(outputs)))
    }
}

/// The shape of a network. Every hidden layer has a ReLU.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Network {
    /// From raw samples to the first layer's inputs, with any pooling and dropped pixels.
    pub conversion: Conversion,
    /// The hidden layers' widths.
    pub hidden: Vec<usize>,
    /// For the first layers, the weight tiles that are kept. A layer without a mask keeps all.
    pub masks: Vec<Option<TileMask>>,
}

impl Network {
    /// A network with no pruning.
    pub fn dense(conversion: Conversion, hidden: &[usize]) -> Self {
        Self { conversion, hidden: hidden.to_vec(), masks: Vec::new() }
    }

    /// The inputs, then each layer's outputs.
    pub fn sizes(&self, classes: usize) -> Vec<usize> {
        [&[self.conversion.inputs()], &self.hidden[..], &[classes]].concat()
    }

    /// An untrained model of this shape, with weights drawn from `seed`.
    pub fn initialize(
        &self,
        schema: &Schema,
        rounding: Rounding,
        seed: u64,
    ) -> Result<FloatModel, Error> {
        let sizes = self.sizes(schema.classes.len());
        check_limits(&sizes)?;
        let rng = &mut generator(seed, Draw::Weights);
        let mut layers = Vec::new();
        for (index, &[inputs, outputs]) in sizes.array_windows().enumerate() {
            let mask = self.masks.get(index).cloned().flatten();
            ensure!(
                mask.as_ref().is_none_or(|mask| mask.covers((inputs, outputs))),
                "layer {index}: the pruning mask is not for {inputs}×{outputs} weights"
            );
            let weights = random_weights((inputs, outputs), mask.as_ref(), rng);
            let layer = FloatLayer::new(weights, Array1::zeros(outputs), index < self.hidden.len());
            layers.push(FloatLayer { mask, ..layer });
        }
        Ok(FloatModel::new(schema.clone(), self.conversion.clone(), rounding, layers))
    }
}

/// Refuses an outsized network before its memory is taken.
fn check_limits(sizes: &[usize]) -> Result<(), Error> {
    let layers = sizes.len() - 1;
    ensure!(
        layers <= limits::LAYERS,
        "{layers} layers are more than the limit of {}",
        limits::LAYERS
    );
    for &width in &sizes[1..] {
        let limit = limits::WIDTH;
        ensure!((1..=limit).contains(&width), "a layer must be 1 to {limit} wide, not {width}");
    }
    let parameters: usize =
        sizes.array_windows().map(|[inputs, outputs]| (inputs + 1) * outputs).sum();
    let limit = limits::PARAMETERS;
    ensure!(parameters <= limit, "{parameters} parameters are more than the limit of {limit}");
    Ok(())
}

/// Uniform weights under which outputs vary as much as inputs do.
fn random_weights(dim: (usize, usize), mask: Option<&TileMask>, rng: &mut impl Rng) -> Array2<f32> {
    let kept = mask.map_or(dim.0 * dim.1, |mask| mask.kept_weights(dim));
    let reach = (3.0 * dim.1 as f32 / kept.max(1) as f32).sqrt();
    Array2::from_shape_fn(dim, |index| match mask {
        Some(mask) if !mask.keeps(index, dim.1) => 0.0,
        _ => rng.random_range(-reach..reach),
    })
}
