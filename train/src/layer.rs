//! A layer under training: its parameters, their moments and its output range.

use std::sync::Arc;

use candle_core::{Device, Error, Result, Tensor, Var};
use fearless_simd::Level;
use mulshift_quantize::{Arithmetic, Extent, FloatLayer, TileMask, largest_magnitude};
use ndarray::{Array2, ArrayView2, aview1, s};
use rayon::prelude::*;

use crate::adam::{Moments, Step};
use crate::dense::{Factors, Incoming, Pass, Setup};
use crate::simd::{Aligned, LANES, padded, rows_per_task};
use crate::storage::{read, write};

/// Updating a weight takes about as long as this many multiplications.
const UPDATE_WORK: usize = 192;

/// A dense layer, padded with zeros to whole vectors. The padding gets no gradient and stays zero.
pub struct Layer {
    weights: Var,
    pub bias: Var,
    pub weight_moments: Moments,
    pub bias_moments: Moments,
    /// Its `output` is the range that training learns.
    pub extent: Extent,
    outputs: usize,
    mask: Option<TileMask>,
    /// 1 for each weight that the mask keeps and 0 for the others.
    kept: Option<Array2<f32>>,
    level: Level,
    setup: Arc<Setup>,
    factors: Factors,
}

impl Layer {
    pub fn new(layer: &FloatLayer, level: Level) -> Result<Self> {
        let (inputs, outputs) = layer.weights.dim();
        let weights = pad(layer.weights.view());
        let mut bias = layer.bias.to_vec();
        bias.resize(padded(outputs), 0.0);
        let kept = layer.mask.as_ref().map(|mask| {
            let keeps = |index| f32::from(mask.keeps(index, outputs));
            pad(Array2::from_shape_fn((inputs, outputs), keeps).view())
        });
        Ok(Self {
            weight_moments: Moments::zeros(weights.len()),
            bias_moments: Moments::zeros(bias.len()),
            weights: Var::from_slice(flat(&weights), weights.dim(), &Device::Cpu)?,
            bias: Var::from_vec(bias, padded(outputs), &Device::Cpu)?,
            extent: layer.extent(layer.output_range.unwrap_or(0.0)),
            outputs,
            mask: layer.mask.clone(),
            kept,
            level,
            setup: Arc::new(Setup::new(level, weights.dim(), layer.relu)),
            factors: Factors::default(),
        })
    }

    /// The layer without its padding, and with its range if it was trained `quantized`.
    pub fn to_float(&self, quantized: bool) -> Result<FloatLayer> {
        let (dim, kept) = (self.weights.dims2()?, s![..self.extent.inputs, ..self.outputs]);
        let weights = read(&self.weights, |weights| {
            ArrayView2::from_shape(dim, weights).map(|weights| weights.slice(kept).to_owned())
        })?;
        Ok(FloatLayer {
            weights: weights.map_err(Error::wrap)?,
            bias: read(&self.bias, |bias| aview1(&bias[..self.outputs]).to_owned())?,
            relu: self.extent.relu,
            output_range: quantized.then_some(self.extent.output),
            mask: self.mask.clone(),
        })
    }

    /// Gets ready for a step's passes, quantized if there is an `arithmetic`. Returns what they output.
    pub fn prepare(
        &mut self,
        incoming: Incoming,
        arithmetic: Option<Arithmetic>,
    ) -> Result<Incoming> {
        let setup = Arc::get_mut(&mut self.setup).expect("the last step's passes are gone");
        read(&self.weights, |weights| setup.refresh(weights, self.extent, incoming, arithmetic))?;
        Ok(setup.outgoing())
    }

    /// The outputs for `inputs`, and the pass that gave them.
    pub fn forward(&self, inputs: &Tensor) -> Result<(Tensor, Arc<Pass>)> {
        Pass::run(&self.setup, inputs, &self.weights, &self.bias)
    }

    /// Takes the optimizer's step for the bias.
    pub fn update_bias(&mut self, gradient: &Tensor, step: Step) -> Result<()> {
        let Moments { mean, square } = &mut self.bias_moments;
        read(gradient, |gradient| {
            write(&self.bias, |bias| {
                self.extent.bias = step.apply(self.level, gradient, bias, (mean, square))
            })
        })?
    }

    /// Takes the optimizer's step for the weights, once the `passes` have gone backward.
    pub fn update_weights(&mut self, passes: &[&Pass], step: Step) -> Result<()> {
        self.factors.gather(&self.setup, passes)?;
        let (inputs, outputs) = self.weights.dims2()?;
        let kept = self.kept.as_ref().map(flat);
        let task = rows_per_task(inputs, UPDATE_WORK * outputs) * outputs;
        // A block's gradient is still in the first-level cache when the optimizer reads it.
        let block = LANES * outputs;
        let update_task =
            |start: usize, weights: &mut [f32], mean: &mut [f32], square: &mut [f32]| {
                let mut gradient = Aligned::zeros(block);
                let mut largest = 0.0;
                for offset in (0..weights.len()).step_by(block) {
                    self.factors.multiply(&self.setup, (start + offset) / outputs, &mut gradient);
                    if let Some(kept) = kept {
                        gradient
                            .iter_mut()
                            .zip(&kept[start + offset..])
                            .for_each(|(g, kept)| *g *= kept);
                    }
                    let moments = (&mut mean[offset..], &mut square[offset..]);
                    let peak = step.apply(self.level, &gradient, &mut weights[offset..], moments);
                    largest = largest_magnitude(&[largest, peak]);
                }
                largest
            };
        let Moments { mean, square } = &mut self.weight_moments;
        write(&self.weights, |weights| {
            let tasks = [weights, mean, square].map(|values| values.par_chunks_mut(task));
            let [weights, mean, square] = tasks;
            self.extent.weight = (weights, mean, square)
                .into_par_iter()
                .enumerate()
                .map(|(index, (weights, mean, square))| {
                    update_task(index * task, weights, mean, square)
                })
                .reduce(|| 0.0, |a, b| largest_magnitude(&[a, b]));
        })
    }
}

fn pad(matrix: ArrayView2<f32>) -> Array2<f32> {
    let (rows, columns) = matrix.dim();
    let mut larger = Array2::zeros((padded(rows), padded(columns)));
    larger.slice_mut(s![..rows, ..columns]).assign(&matrix);
    larger
}

fn flat(matrix: &Array2<f32>) -> &[f32] {
    matrix.as_slice().expect("a padded matrix has the standard layout")
}
