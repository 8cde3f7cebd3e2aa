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
    /// When fine-tuning, it is a share of each layer's mean weight magnitude.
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

/// The weights of the network that the settings for warped images were chosen on.
const USUAL_WEIGHTS: f32 = 55e3;

impl Recipe {
    /// The settings that suit these training `samples`.
    pub fn new(options: &Options, start: &Start, schema: &Schema, samples: &Samples) -> Self {
        let (count, classes) = (samples.len().max(1), schema.classes.len());
        let is_fine_tuning = matches!(start, Start::From(_));
        let length = |usual: usize| {
            options.epochs.unwrap_or(if is_fine_tuning { usual.div_ceil(4) } else { usual })
        };
        let mut recipe = if options.augment && are_strokes(samples, &schema.shape, classes) {
            Self::warped(options, count, start.weights(classes) as f32 / USUAL_WEIGHTS, length)
        } else {
            Self::plain(options, count, classes, length)
        };
        recipe.weight_classes = samples.has_rare_classes(classes);
        if is_fine_tuning {
            (recipe.learning_rate, recipe.weight_decay) = (0.02, 0.05);
        }
        recipe
    }

    /// For samples that are the same in every epoch, and so are learned by heart in the end. Decay
    /// holds that off. The fewer the samples, the more of it a network needs; but the more classes
    /// it must tell apart, the less it can bear.
    fn plain(
        options: &Options,
        count: usize,
        classes: usize,
        length: impl Fn(usize) -> usize,
    ) -> Self {
        let batch_size = batch_size(options, count, 128);
        let for_steps = FEWEST_STEPS.div_ceil(count.div_ceil(batch_size.max(1))).min(400);
        let quick = PLAIN_SAMPLES.div_ceil(count).min(30).max(for_steps);
        let decay = (40.0 / (count as f32).sqrt()).min(1.0);
        Self {
            epochs: length(if options.effort == Effort::Best { 4 * quick } else { quick }),
            batch_size,
            seed: options.seed,
            learning_rate: 5e-3,
            weight_decay: decay * (4.0 / classes as f32).sqrt().min(1.0),
            label_smoothing: 0.1,
            warp: None,
            weight_classes: false,
            qat: options.qat,
        }
    }

    /// For images that are new in every epoch. Longer runs and larger networks master stronger warps.
    /// `size` is the network's, relative to the usual one.
    fn warped(options: &Options, count: usize, size: f32, length: impl Fn(usize) -> usize) -> Self {
        // A small network learns more slowly, and its epochs cost less.
        let (factor, largest_batch) = match options.effort {
            Effort::Quick => (size.recip().clamp(1.0, 3.0), 128),
            Effort::Best => (15.0, 256),
        };
        let epochs =
            length((WARPED_SAMPLES.div_ceil(count).clamp(3, 400) as f32 * factor) as usize);
        // From 0 at 300,000 images to 1 at a hundred times that.
        let duration = ((epochs as f32 * count as f32 / 3e5).log10() / 2.0).clamp(0.0, 1.0);
        let capacity = size.powf(0.15).clamp(0.5, 1.1);
        let (affine, elastic) = (0.55 + 0.45 * duration, 1.5 * duration * capacity);
        Self {
            epochs,
            batch_size: batch_size(options, count, largest_batch),
            seed: options.seed,
            learning_rate: 0.01 - 0.007 * duration,
            weight_decay: 0.05,
            label_smoothing: 0.05,
            warp: Some(Warp { affine: affine * capacity, elastic: elastic * capacity }),
            weight_classes: false,
            qat: options.qat,
        }
    }

    /// The learning rate of step `step` out of `steps`.
    pub(crate) fn rate_at(&self, step: usize, steps: usize) -> f32 {
        let done = (step as f32 + 0.5) / steps as f32;
        self.learning_rate * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP))
    }
}

/// The user's batch size, or one that gives an epoch a few dozen steps.
fn batch_size(options: &Options, count: usize, largest: usize) -> usize {
    options.batch_size.unwrap_or((count / 32).next_power_of_two().clamp(16, largest)).min(count)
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
