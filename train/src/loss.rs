//! Softmax cross-entropy with label smoothing and class weights, as one candle operation.

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp1, Device, Layout, Result, Shape, Tensor};
use mulshift_data::Samples;

use crate::recipe::Recipe;

/// Logits further below the largest than this count as this far, which keeps denormals out.
const LOWEST_LOGIT: f32 = -40.0;

/// What the loss asks of the network, the same for every batch.
pub struct Objective {
    /// The share of each label that is spread over all classes.
    pub smoothing: f32,
    /// Each class's weight, divided by the batch size.
    pub class_weights: Vec<f32>,
}

impl Objective {
    /// Rare classes are weighted by the square root of their rarity. Weighting them fully would
    /// let a handful of samples decide where the other classes end.
    pub fn new(recipe: &Recipe, samples: &Samples, classes: usize) -> Self {
        let power = if recipe.weight_classes { 0.5 } else { 0.0 };
        let weights: Vec<_> =
            samples.class_weights(classes).iter().map(|it| it.powf(power)).collect();
        let total: f64 =
            samples.labels.iter().map(|&label| f64::from(weights[label as usize])).sum();
        let batch_weight = (total / samples.len() as f64) as f32 * recipe.batch_size as f32;
        let class_weights = weights.iter().map(|weight| weight / batch_weight).collect();
        Self { smoothing: recipe.label_smoothing, class_weights }
    }

    /// The loss of `outputs × scale`. Rows past the labels and columns past the classes are padding.
    pub fn loss(&self, outputs: &Tensor, scale: f32, labels: &[u32]) -> Result<Tensor> {
        outputs.apply_op1(CrossEntropy {
            scale,
            smoothing: self.smoothing,
            classes: self.class_weights.len(),
            labels: labels.iter().map(|&l| (l as usize, self.class_weights[l as usize])).collect(),
            gradient: OnceLock::new(),
        })
    }
}

struct CrossEntropy {
    scale: f32,
    smoothing: f32,
    classes: usize,
    /// Each row's class and weight.
    labels: Vec<(usize, f32)>,
    /// A by-product of the forward pass.
    gradient: OnceLock<Tensor>,
}

impl CrossEntropy {
    /// One row's loss and gradient.
    fn row(&self, outputs: &[f32], label: usize, weight: f32, gradient: &mut [f32]) -> f32 {
        let largest = outputs.iter().copied().fold(f32::MIN, f32::max);
        let logit = |output: f32| (output - largest) * self.scale;
        let (mut total, mut logit_sum) = (0.0, 0.0);
        for (odds, &output) in gradient.iter_mut().zip(outputs) {
            *odds = logit(output).max(LOWEST_LOGIT).exp();
            total += *odds;
            logit_sum += logit(output);
        }
        let (spread, kept) = (self.smoothing / self.classes as f32, 1.0 - self.smoothing);
        let (per_odds, factor) = (total.recip(), weight * self.scale);
        gradient.iter_mut().for_each(|odds| *odds = (*odds * per_odds - spread) * factor);
        gradient[label] -= kept * factor;
        weight * (total.ln() - spread * logit_sum - kept * logit(outputs[label]))
    }
}

impl CustomOp1 for CrossEntropy {
    fn name(&self) -> &'static str {
        "cross-entropy"
    }

    fn cpu_fwd(&self, outputs: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (outputs, width) = (outputs.as_slice::<f32>()?, layout.dim(1)?);
        let mut gradient = vec![0.0; outputs.len()];
        let rows = outputs.chunks_exact(width).zip(gradient.chunks_exact_mut(width));
        let loss = rows.zip(&self.labels).map(|((outputs, gradient), &(label, weight))| {
            self.row(&outputs[..self.classes], label, weight, &mut gradient[..self.classes])
        });
        let loss = loss.sum();
        let gradient = Tensor::from_vec(gradient, layout.shape(), &Device::Cpu)?;
        self.gradient.get_or_init(|| gradient);
        Ok((CpuStorage::F32(vec![loss]), Shape::from(())))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, upstream: &Tensor) -> Result<Option<Tensor>> {
        let factor = f64::from(upstream.to_scalar::<f32>()?);
        self.gradient.get().map(|gradient| gradient * factor).transpose()
    }
}
