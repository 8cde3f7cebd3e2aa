//! The network under training.

use std::sync::Arc;

use candle_core::backprop::GradStore;
use candle_core::{Error, Result, Tensor};
use fearless_simd::Level;
use mulshift_quantize::{Arithmetic, Conversion, FloatModel, INPUT_SCALE};
use rayon::prelude::*;

use crate::adam::Step;
use crate::batches::{Batch, Source};
use crate::dense::{Incoming, Pass};
use crate::layer::Layer;
use crate::loss::Objective;
use crate::simd::padded;
use crate::storage::read;

/// Each step moves a layer's range this much of the way up or down to its batch's peak. Outputs grow
/// fast early on, and a range that lagged behind would saturate them.
const RANGE_RISE: f32 = 0.3;
const RANGE_FALL: f32 = 0.05;

/// A batch goes through the network in shards of at most about this many multiplications, side by
/// side. Their size depends on the network alone, so no sum depends on the thread count.
const SHARD_WORK: usize = 48 << 20;

/// Candle adds larger tensors on threads of its own, which would compete with ours.
const SHARD_VALUES: usize = 60_000;

/// What one batch showed.
pub struct Outcome {
    pub loss: f32,
    pub correct: usize,
}

/// A stack of layers.
pub struct Mlp {
    pub layers: Vec<Layer>,
    /// The target's arithmetic, if quantization is on.
    pub arithmetic: Option<Arithmetic>,
    /// For each layer, the multiples of the learning rate for its weights and for its bias.
    pub rates: Vec<[f32; 2]>,
    signed_inputs: bool,
    classes: usize,
    shard_size: usize,
}

/// One shard's way through the network and back.
struct Lesson {
    passes: Vec<Arc<Pass>>,
    gradients: GradStore,
    outcome: Outcome,
}

impl Mlp {
    pub fn new(model: &FloatModel, arithmetic: Option<Arithmetic>, level: Level) -> Result<Self> {
        let weights: usize = model.layers.iter().map(|layer| layer.weights.len()).sum();
        let widest = model.layers.iter().map(|layer| padded(layer.bias.len())).max().unwrap_or(1);
        Ok(Self {
            layers: model
                .layers
                .iter()
                .map(|layer| Layer::new(layer, level))
                .collect::<Result<_>>()?,
            arithmetic,
            rates: vec![[1.0; 2]; model.layers.len()],
            signed_inputs: matches!(model.conversion, Conversion::Table { .. }),
            classes: model.schema.classes.len(),
            shard_size: (SHARD_WORK / weights).max(32).min(SHARD_VALUES / widest),
        })
    }

    /// Sets every range from one batch, run in floats.
    pub fn calibrate(&mut self, batch: &Batch) -> Result<()> {
        self.prepare(None)?;
        let (_, passes) = self.forward(batch)?;
        for (index, pass) in passes.iter().enumerate() {
            self.layers[index].extent.output = self.peak(index, pass);
        }
        Ok(())
    }

    /// Makes the learning rate relative to the size of `model`'s weights, and of the calibrated
    /// inputs for a bias: a model from elsewhere can be scaled in any way.
    pub fn scale_rates_to(&mut self, model: &FloatModel) {
        let mut input_range = 1.0f32;
        for ((rates, layer), float) in self.rates.iter_mut().zip(&self.layers).zip(&model.layers) {
            let typical = float.weights.abs().mean().unwrap_or(0.0);
            *rates = [typical, typical * input_range.min(1.0)];
            input_range = layer.extent.output;
        }
    }

    /// Learns from one batch.
    pub fn train(&mut self, batch: &Batch, objective: &Objective, step: Step) -> Result<Outcome> {
        let scale = self.prepare(self.arithmetic)?;
        let learn = |shard: Batch| {
            let (outputs, passes) = self.forward(&shard)?;
            let loss = objective.loss(&outputs, scale, &shard.labels)?;
            let outcome =
                Outcome { loss: loss.to_scalar()?, correct: self.count_correct(&outputs, &shard)? };
            Ok(Lesson { passes, gradients: loss.backward()?, outcome })
        };
        let shards = batch.split(self.shard_size)?;
        let lessons: Vec<Lesson> = shards.into_par_iter().map(learn).collect::<Result<_>>()?;
        for index in (0..self.layers.len()).rev() {
            self.update(index, &lessons, step)?;
        }
        Ok(Outcome {
            loss: lessons.iter().map(|lesson| lesson.outcome.loss).sum(),
            correct: lessons.iter().map(|lesson| lesson.outcome.correct).sum(),
        })
    }

    /// The share of the samples that the network gets right.
    pub fn accuracy(&mut self, source: &Source) -> Result<f64> {
        self.prepare(self.arithmetic)?;
        let count = |start: usize| {
            let batch = source.plain_batch(start..source.len().min(start + self.shard_size))?;
            self.count_correct(&self.forward(&batch)?.0, &batch)
        };
        let starts = (0..source.len()).into_par_iter().step_by(self.shard_size);
        Ok(starts.map(count).sum::<Result<usize>>()? as f64 / source.len() as f64)
    }

    /// Whether every weight, bias and range is finite.
    pub fn is_finite(&self) -> bool {
        let extents = self.layers.iter().map(|layer| layer.extent);
        extents.flat_map(|it| [it.weight, it.bias, it.output]).all(f32::is_finite)
    }

    /// Gets every layer ready for passes. Returns the real value of one step of the last outputs.
    pub fn prepare(&mut self, arithmetic: Option<Arithmetic>) -> Result<f32> {
        let inputs = Incoming { scale: INPUT_SCALE, signed: self.signed_inputs, learns: false };
        let prepare = |incoming, layer: &mut Layer| layer.prepare(incoming, arithmetic);
        Ok(self.layers.iter_mut().try_fold(inputs, prepare)?.scale)
    }

    /// The last layer's padded outputs, and each layer's pass.
    pub fn forward(&self, batch: &Batch) -> Result<(Tensor, Vec<Arc<Pass>>)> {
        let (mut values, mut passes) =
            (batch.inputs.clone(), Vec::with_capacity(self.layers.len()));
        for layer in &self.layers {
            let (outputs, pass) = layer.forward(&values)?;
            values = outputs;
            passes.push(pass);
        }
        Ok((values, passes))
    }

    fn update(&mut self, index: usize, lessons: &[Lesson], step: Step) -> Result<()> {
        let passes: Vec<&Pass> = lessons.iter().map(|lesson| &*lesson.passes[index]).collect();
        let peak = passes.iter().map(|pass| self.peak(index, pass)).fold(0.0, f32::max);
        let (layer, [weight_rate, bias_rate]) = (&mut self.layers[index], self.rates[index]);
        let gap = peak - layer.extent.output;
        layer.extent.output += gap * if gap > 0.0 { RANGE_RISE } else { RANGE_FALL };

        let mut parts = lessons.iter().filter_map(|lesson| lesson.gradients.get(&layer.bias));
        let first = parts.next().ok_or_else(|| Error::msg("the bias has no gradient"))?;
        let bias_gradient = parts.try_fold(first.clone(), |sum, part| sum + part)?;
        layer.update_bias(&bias_gradient, step.scaled(bias_rate).without_decay())?;
        layer.update_weights(&passes, step.scaled(weight_rate))
    }

    /// The magnitude that layer `index` should have covered in `pass`.
    fn peak(&self, index: usize, pass: &Pass) -> f32 {
        let (lowest, highest) = pass.extremes();
        match (self.layers[index].extent.relu, index + 1 == self.layers.len()) {
            (true, _) => highest,
            // Very negative scores do not decide a class, so they may saturate.
            (false, true) => highest.max(-lowest / 2.0),
            (false, false) => highest.max(-lowest),
        }
    }

    /// How many of a batch's `outputs` have their first maximum at the label.
    fn count_correct(&self, outputs: &Tensor, batch: &Batch) -> Result<usize> {
        let width = outputs.dim(1)?;
        let is_correct = |&(outputs, &label): &(&[f32], &u32)| {
            let (label, score) = (label as usize, outputs[label as usize]);
            let beats = |class: usize| {
                (outputs[class] > score) | ((outputs[class] == score) & (class < label))
            };
            !(0..self.classes).fold(false, |beaten, class| beaten | beats(class))
        };
        read(outputs, |outputs| outputs.chunks(width).zip(&batch.labels).filter(is_correct).count())
    }
}
