//! How to train: the user's options, and the settings that follow from them and from the data.

use std::fmt;

use mulshift_data::{Samples, Schema};
use serde::Serialize;

use crate::network::Start;
use crate::strokes::are_strokes;
use crate::warp::Warp;

/// How much time to spend on accuracy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// Seconds, on data the size of MNIST.
    #[default]
    Quick,
    /// More than ten times as long, with stronger augmentation.
    Best,
}

/// The user's choices. What is left unset is decided from the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// `--recipe`.
    pub effort: Effort,
    /// `--epochs`: passes over the training samples.
    pub epochs: Option<usize>,
    /// `--batch-size`: samples in one step.
    pub batch_size: Option<usize>,
    /// `--seed`: decides the first weights, the order of samples and the warps.
    pub seed: u64,
    /// Whether images may be warped, if that suits them. `--no-augment` clears it.
    pub augment: bool,
    /// Whether to train under the target's arithmetic. `--no-qat` clears it.
    pub qat: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            effort: Effort::Quick,
            epochs: None,
            batch_size: None,
            seed: 0,
            augment: true,
            qat: true,
        }
    }
}

/// Every setting of a training run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Recipe {
    /// Passes over the training samples.
    pub epochs: usize,
    /// Samples in one step.
    pub batch_size: usize,
    /// Decides every random number.
    pub seed: u64,
    /// AdamW's peak rate, reached after a tenth of the steps. It then falls evenly to zero.
    pub learning_rate: f32,
    /// AdamW's decay of the weights.
    pub weight_decay: f32,
    /// The share of each label that is spread over all classes.
    pub label_smoothing: f32,
    /// How images are warped, if they are.
    pub warp: Option<Warp>,
    /// Whether rare classes count for more in the loss.
    pub weight_classes: bool,
    /// Whether the forward pass is the target's integer arithmetic.
    pub qat: bool,
}

/// The share of the steps over which the learning rate rises.
const WARM_UP: f32 = 0.1;

/// A quick run takes about this many warped images, and at most this many plain samples.
const WARPED_SAMPLES: usize = 2_400_000;
const PLAIN_SAMPLES: usize = 6_000_000;

/// However few the samples, a network needs about this many steps.
const FEWEST_STEPS: usize = 1500;

impl Recipe {
    /// The settings that suit these training `samples`.
    pub fn new(options: &Options, start: &Start, schema: &Schema, samples: &Samples) -> Self {
        let (count, classes) = (samples.len().max(1), schema.classes.len());
        let is_warped = options.augment && are_strokes(samples, &schema.shape, classes);
        let is_best = options.effort == Effort::Best;
        let largest_batch = if is_warped && is_best { 256 } else { 128 };
        let batch_size = (count / 32).next_power_of_two().clamp(16, largest_batch);
        let batch_size = options.batch_size.unwrap_or(batch_size).min(count);

        // Plain samples are learned by heart in the end, and warped ones are new in each epoch.
        let epochs = if is_warped {
            WARPED_SAMPLES.div_ceil(count).clamp(3, 400) * if is_best { 15 } else { 1 }
        } else {
            let for_steps = FEWEST_STEPS.div_ceil(count.div_ceil(batch_size.max(1))).min(400);
            PLAIN_SAMPLES.div_ceil(count).min(30).max(for_steps) * if is_best { 4 } else { 1 }
        };
        let is_fine_tuning = matches!(start, Start::From(_));
        let epochs =
            options.epochs.unwrap_or(if is_fine_tuning { epochs.div_ceil(4) } else { epochs });
        Self {
            epochs,
            batch_size,
            seed: options.seed,
            learning_rate: if is_fine_tuning {
                0.02
            } else if is_warped && !is_best {
                8e-3
            } else {
                5e-3
            },
            weight_decay: if is_warped || is_fine_tuning {
                0.05
            } else {
                plain_decay(count, classes)
            },
            label_smoothing: if is_warped { 0.05 } else { 0.1 },
            warp: is_warped.then(|| strength(epochs.saturating_mul(count), start.weights(classes))),
            weight_classes: samples.has_rare_classes(classes),
            qat: options.qat,
        }
    }

    /// The learning rate of step `step` out of `steps`.
    pub(crate) fn rate_at(&self, step: usize, steps: usize) -> f32 {
        let done = (step as f32 + 0.5) / steps as f32;
        self.learning_rate * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP))
    }
}

/// With no warps, decay alone keeps a network from learning noise. The fewer the samples, the more
/// it needs; but the more classes it must tell apart, the less it can bear.
fn plain_decay(samples: usize, classes: usize) -> f32 {
    (40.0 / (samples as f32).sqrt()).min(1.0) * (4.0 / classes as f32).sqrt().min(1.0)
}

/// Warps that a network of that many `weights` can master from that many `images`.
fn strength(images: usize, weights: usize) -> Warp {
    let length = ((images as f32 / 3e5).log10() / 2.0).clamp(0.0, 1.0);
    let capacity = (weights as f32 / 55e3).powf(0.25).clamp(0.5, 1.1);
    Warp { affine: (0.55 + 0.35 * length) * capacity, elastic: 1.6 * length * capacity * capacity }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let epochs = if self.epochs == 1 { "epoch" } else { "epochs" };
        write!(f, "{} {epochs} in batches of {}", self.epochs, self.batch_size)?;
        f.write_str(if self.qat { ", quantization-aware" } else { ", in floats" })?;
        if self.warp.is_some() {
            f.write_str(", images warped")?;
        }
        if self.weight_classes {
            f.write_str(", rare classes weighted")?;
        }
        write!(f, ", seed {}", self.seed)
    }
}
