//! Folds a sequence of foreign operations into dense layers.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::error::{Error, ensure};
use crate::float::FloatLayer;
use crate::structure;

/// `x × scale + shift` for each value. A vector of one stands for all values.
#[derive(Clone, Debug)]
pub(super) struct Affine {
    pub scale: Array1<f32>,
    pub shift: Array1<f32>,
}

impl Affine {
    /// Batch normalisation at inference.
    pub fn batch_norm(
        [weight, bias, mean, variance]: [Array1<f32>; 4],
        epsilon: f32,
    ) -> Result<Self, Error> {
        ensure!(
            [&weight, &bias, &variance].iter().all(|part| part.len() == mean.len()),
            "the tensors of a batch normalisation differ in length"
        );
        let scale = weight / (variance + epsilon).sqrt();
        Ok(Self { shift: bias - mean * &scale, scale })
    }

    fn spread(&self, width: usize) -> Result<[ArrayView1<'_, f32>; 2], Error> {
        match (self.scale.broadcast(width), self.shift.broadcast(width)) {
            (Some(scale), Some(shift)) => Ok([scale, shift]),
            _ => Err(Error::Invalid(format!(
                "a bias or normalisation of {} values is applied to {width}",
                self.shift.len()
            ))),
        }
    }

    /// Makes `layer` do this to its inputs first.
    pub fn fold_before(&self, layer: &mut FloatLayer) -> Result<(), Error> {
        let [scale, shift] = self.spread(layer.weights.nrows())?;
        let offsets = shift.mapv(f64::from).dot(&layer.weights.mapv(f64::from));
        layer.bias.zip_mut_with(&offsets, |bias, sum| *bias = (f64::from(*bias) + sum) as f32);
        layer.weights *= &scale.insert_axis(Axis(1));
        Ok(())
    }

    fn fold_after(&self, layer: &mut FloatLayer) -> Result<(), Error> {
        let [scale, shift] = self.spread(layer.bias.len())?;
        layer.weights *= &scale;
        layer.bias = &layer.bias * &scale + shift;
        Ok(())
    }
}

/// Dense layers in the making.
#[derive(Default)]
pub(super) struct Chain {
    layers: Vec<FloatLayer>,
    /// Steps at the input or after a ReLU, which only the next layer can absorb.
    pending: Vec<Affine>,
    /// Steps since the last layer. Each costs a pass over a layer's weights.
    steps: usize,
}

impl Chain {
    /// Multiplies by `weights`, which are inputs × outputs.
    pub fn linear(&mut self, weights: Array2<f32>) -> Result<(), Error> {
        let (inputs, outputs) = weights.dim();
        let mut sizes: Vec<usize> = self.layers.iter().map(|it| it.weights.nrows()).collect();
        sizes.extend([inputs, outputs]);
        structure::check_sizes(&sizes)?;
        let given = self.layers.last().map_or(inputs, |previous| previous.bias.len());
        ensure!(given == inputs, "a layer of {inputs} inputs follows one of {given} outputs");

        let weights = weights.as_standard_layout().into_owned();
        let mut layer = FloatLayer::new(weights, Array1::zeros(outputs), false);
        while let Some(step) = self.pending.pop() {
            step.fold_before(&mut layer)?;
        }
        self.layers.push(layer);
        self.steps = 0;
        Ok(())
    }

    pub fn add(&mut self, bias: Array1<f32>) -> Result<(), Error> {
        self.affine(Affine { scale: Array1::ones(1), shift: bias })
    }

    pub fn affine(&mut self, step: Affine) -> Result<(), Error> {
        self.steps += 1;
        ensure!(self.steps <= 16, "too many steps come between two layers");
        match self.layers.last_mut() {
            Some(layer) if !layer.relu => step.fold_after(layer),
            _ => {
                self.pending.push(step);
                Ok(())
            }
        }
    }

    pub fn relu(&mut self) -> Result<(), Error> {
        match self.layers.last_mut() {
            Some(layer) if self.pending.is_empty() => layer.relu = true,
            _ => return Err(Error::Unsupported("a ReLU must follow a linear layer".into())),
        }
        Ok(())
    }

    /// The layers, at least one.
    pub fn finish(self) -> Result<Vec<FloatLayer>, Error> {
        ensure!(!self.layers.is_empty(), "the model has no linear layer");
        ensure!(self.pending.is_empty(), "a bias or normalisation follows the last layer's ReLU");
        Ok(self.layers)
    }
}
