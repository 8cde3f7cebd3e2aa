//! A training run, one epoch at a time.

use std::time::Instant;

use fearless_simd::Level;
use mulshift_data::{Samples, Schema, Shape, limits};
use mulshift_quantize::{Arithmetic, Epoch, FloatModel, Kernel};
use rand::seq::SliceRandom;

use crate::adam::Step;
use crate::batches::{Batch, Source};
use crate::error::{Error, ensure};
use crate::loss::Objective;
use crate::mlp::Mlp;
use crate::network::Start;
use crate::random::{Draw, generator};
use crate::recipe::{Options, Recipe};
use crate::resume::{self, Identity};
use crate::simd;
use crate::warp::Warper;

/// In a larger batch, a sum of byte products over the samples could overflow.
const LARGEST_BATCH: usize = 1 << 16;

/// Batches are prepared about this many samples at a time, while the ones before are trained on.
const PART_SAMPLES: usize = 1024;

/// Ranges start from the peaks of at most this many samples, evenly spaced.
const CALIBRATION_SAMPLES: usize = 256;

/// The shares of some samples that a model gets right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    /// With quantization off.
    pub float: f64,
    /// Under the target's arithmetic, if the model was trained so. It equals the integer model's.
    pub qat: Option<f64>,
}

impl Accuracy {
    /// The accuracy of a trained `model` on `samples`, which are never warped.
    pub fn of(
        model: &FloatModel,
        samples: &Samples,
        arithmetic: Arithmetic,
    ) -> Result<Self, Error> {
        check_samples(&model.schema, samples)?;
        ensure!(
            model.conversion.accepts(&samples.features),
            "the samples are not {}",
            model.schema.shape
        );
        let qat = model.history.last().is_some_and(|epoch| epoch.quantized).then(|| {
            let mut mlp = Mlp::new(model, Some(arithmetic), simd::level(Kernel::wanted()))?;
            mlp.accuracy(&Source::new(samples, &model.conversion, None))
        });
        Ok(Self { float: model.accuracy(samples), qat: qat.transpose()? })
    }
}

/// A training run. It works on the current rayon pool, whose size never changes the result.
pub struct Trainer<'a> {
    recipe: Recipe,
    arithmetic: Arithmetic,
    level: Level,
    /// The model as it was before the first epoch.
    start: FloatModel,
    samples: &'a Samples,
    source: Source<'a>,
    objective: Objective,
    mlp: Mlp,
    history: Vec<Epoch>,
    seconds: Vec<f64>,
    /// Whether an epoch failed, which leaves the network half updated.
    has_failed: bool,
}

impl<'a> Trainer<'a> {
    /// Prepares to train on `samples` for a target, given as `&Target` or as its arithmetic.
    pub fn new(
        start: Start,
        schema: &Schema,
        samples: &'a Samples,
        options: &Options,
        target: impl Into<Arithmetic>,
    ) -> Result<Self, Error> {
        check_samples(schema, samples)?;
        let recipe = Recipe::new(options, &start, schema, samples);
        Self::with_recipe(start, schema, samples, recipe, target)
    }

    /// As [`Trainer::new`], with every setting given.
    pub fn with_recipe(
        start: Start,
        schema: &Schema,
        samples: &'a Samples,
        recipe: Recipe,
        target: impl Into<Arithmetic>,
    ) -> Result<Self, Error> {
        check_samples(schema, samples)?;
        let Recipe { epochs, batch_size, .. } = recipe;
        ensure!(
            (1..=limits::EPOCHS).contains(&epochs),
            "cannot train for {epochs} epochs; the limit is 1 to {}",
            limits::EPOCHS
        );
        ensure!(
            (1..=LARGEST_BATCH).contains(&batch_size),
            "the batch size must be 1 to {LARGEST_BATCH}, not {batch_size}"
        );
        let (arithmetic, level) = (target.into(), simd::level(Kernel::wanted()));
        let is_fine_tuning = matches!(start, Start::From(_));
        let start = match start {
            Start::New(network) => network.initialize(schema, arithmetic.rounding, recipe.seed)?,
            Start::From(model) => {
                FloatModel::new(schema.clone(), model.conversion, arithmetic.rounding, model.layers)
            }
        };
        start.validate()?;
        ensure!(
            start.conversion.accepts(&samples.features),
            "the samples are not {}",
            schema.shape
        );

        let warper = match (recipe.warp, &schema.shape) {
            (Some(warp), &Shape::Image { height: height @ 2.., width: width @ 2.. }) => {
                Some(Warper::new(warp, height, width, level))
            }
            _ => None,
        };
        let source = Source::new(samples, &start.conversion, warper);
        let mut mlp = Mlp::new(&start, recipe.qat.then_some(arithmetic), level)?;
        let stride = samples.len().div_ceil(CALIBRATION_SAMPLES);
        mlp.calibrate(&source.plain_batch((0..samples.len()).step_by(stride))?)?;
        if is_fine_tuning {
            mlp.scale_rates_to(&start);
        }
        let objective = Objective::new(&recipe, samples, schema.classes.len());
        let (history, seconds, has_failed) = Default::default();
        Ok(Self {
            recipe,
            arithmetic,
            level,
            start,
            samples,
            source,
            objective,
            mlp,
            history,
            seconds,
            has_failed,
        })
    }

    /// The settings, as they were decided.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The epochs so far, with those of a resumed checkpoint.
    pub fn history(&self) -> &[Epoch] {
        &self.history
    }

    /// Whether all of the recipe's epochs are done.
    pub fn is_finished(&self) -> bool {
        self.history.len() >= self.recipe.epochs
    }

    /// The median time of the epochs that this trainer ran, if any.
    pub fn seconds_per_epoch(&self) -> Option<f64> {
        let mut seconds = self.seconds.clone();
        seconds.sort_by(f64::total_cmp);
        let last = seconds.len().checked_sub(1)?;
        Some(seconds[last / 2].midpoint(seconds[last.div_ceil(2)]))
    }

    /// Trains for one more epoch.
    pub fn run_epoch(&mut self) -> Result<Epoch, Error> {
        ensure!(!self.is_finished(), "all {} epochs are done", self.recipe.epochs);
        self.check_health()?;
        let started = Instant::now();
        // Within a scope the whole epoch stays on one of the pool's threads, and in its caches.
        let epoch = rayon::scope(|_| self.train_on_every_sample())
            .inspect_err(|_| self.has_failed = true)?;
        self.seconds.push(started.elapsed().as_secs_f64());
        self.history.push(epoch);
        Ok(epoch)
    }

    /// Runs the remaining epochs.
    pub fn finish(&mut self) -> Result<(), Error> {
        rayon::scope(|_| {
            while !self.is_finished() {
                self.run_epoch()?;
            }
            Ok(())
        })
    }

    /// The model as it is now, with its history.
    pub fn model(&self) -> Result<FloatModel, Error> {
        self.check_health()?;
        let layers = self.mlp.layers.iter().map(|layer| layer.to_float(self.recipe.qat));
        let (layers, history) = (layers.collect::<Result<_, _>>()?, self.history.clone());
        let model = FloatModel { layers, history, ..self.start.clone() };
        model.validate()?;
        Ok(model)
    }

    /// The model's accuracy on `samples`, which are never warped.
    pub fn accuracy(&self, samples: &Samples) -> Result<Accuracy, Error> {
        Accuracy::of(&self.model()?, samples, self.arithmetic)
    }

    /// The model's file, with all that [`Trainer::resume`] needs to carry on from here.
    pub fn checkpoint(&mut self) -> Result<Vec<u8>, Error> {
        let resume = self.identity().save(&mut self.mlp);
        Ok(FloatModel { resume, ..self.model()? }.to_bytes()?)
    }

    /// Carries on from a checkpoint of a run with the same start, data, recipe and arithmetic, to
    /// the very bytes that the run would have given. Any other is refused.
    pub fn resume(&mut self, checkpoint: &[u8]) -> Result<(), Error> {
        let saved = FloatModel::from_bytes(checkpoint)?;
        self.identity().check(&saved.resume)?;
        ensure!(saved.sizes() == self.start.sizes(), "the checkpoint's network has another shape");
        let mut mlp = Mlp::new(&saved, self.mlp.arithmetic, self.level)?;
        resume::restore(&mut mlp, &saved.resume)?;
        mlp.rates.clone_from(&self.mlp.rates);
        (self.mlp, self.history, self.has_failed) = (mlp, saved.history, false);
        Ok(())
    }

    fn check_health(&self) -> Result<(), Error> {
        if self.has_failed {
            Err(Error::Diverged { epoch: self.history.len() + 1 })
        } else {
            Ok(())
        }
    }

    fn identity(&self) -> Identity {
        Identity::new(&self.start, self.samples, &self.recipe, self.arithmetic)
    }

    fn train_on_every_sample(&mut self) -> Result<Epoch, Error> {
        let Self { recipe, source, objective, mlp, .. } = self;
        let (epoch, count) = (self.history.len(), self.samples.len());
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut generator(recipe.seed, Draw::Order { epoch }));
        let mut parts = order.chunks(PART_SAMPLES.next_multiple_of(recipe.batch_size)).enumerate();
        let mut prepare = || {
            let (part, rows) = parts.next()?;
            let rng = &mut generator(recipe.seed, Draw::Warps { epoch, part });
            Some(source.batches(rows, recipe.batch_size, rng))
        };

        let steps = count.div_ceil(recipe.batch_size);
        let (mut taken, mut loss, mut correct) = (epoch * steps, 0.0, 0);
        let mut learn = |batches: Vec<Batch>| {
            for batch in batches {
                let rate = recipe.rate_at(taken, recipe.epochs * steps);
                let outcome =
                    mlp.train(&batch, objective, Step::new(taken, rate, recipe.weight_decay))?;
                if !(outcome.loss.is_finite() && mlp.is_finite()) {
                    return Err(Error::Diverged { epoch: epoch + 1 });
                }
                (taken, loss, correct) =
                    (taken + 1, loss + f64::from(outcome.loss), correct + outcome.correct);
            }
            Ok(())
        };

        let mut next = prepare();
        while let Some(batches) = next.transpose()? {
            let learned;
            (learned, next) = rayon::join(|| learn(batches), &mut prepare);
            learned?;
        }
        let loss = (loss * recipe.batch_size as f64 / count as f64) as f32;
        Ok(Epoch { loss, accuracy: correct as f32 / count as f32, quantized: recipe.qat })
    }
}

fn check_samples(schema: &Schema, samples: &Samples) -> Result<(), Error> {
    let (rows, labels, classes) = (samples.features.len(), samples.len(), schema.classes.len());
    ensure!(labels > 0, "there are no samples");
    ensure!(rows == labels, "there are {rows} samples and {labels} labels");
    ensure!(
        samples.features.values() == schema.shape.values(),
        "the samples are not {}",
        schema.shape
    );
    ensure!(
        samples.labels.iter().all(|&label| (label as usize) < classes),
        "a sample's label is not one of the model's {classes} classes"
    );
    Ok(())
}
