//! Short trainings that tell candidates apart.

use mulshift_data::{Samples, Schema};
use mulshift_quantize::{Arithmetic, accuracy};
use mulshift_train::{Network, Options, Start, Trainer};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Error, allowance::Price};

/// A sixth of the samples are for validation, but no more than this.
const VALIDATION_SAMPLES: f64 = 10_000.0;

/// One network, trained briefly.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trial {
    /// Its shape.
    pub network: Network,
    /// The most that it can cost.
    pub price: Price,
    /// How long it was trained.
    pub epochs: usize,
    /// Its accuracy on the validation split.
    pub accuracy: f64,
    /// The mean squared error of its probabilities there. Trials are ranked by this, since it is
    /// less noisy than the accuracy.
    pub brier_score: f64,
}

/// Trains candidates on one part of the samples and scores them on the other.
pub struct Judge<'a> {
    schema: &'a Schema,
    options: &'a Options,
    arithmetic: Arithmetic,
    progress: &'a (dyn Fn(&Trial) + Sync),
    training: Samples,
    validation: Samples,
}

impl<'a> Judge<'a> {
    pub fn new(
        schema: &'a Schema,
        samples: &Samples,
        options: &'a Options,
        arithmetic: Arithmetic,
        progress: &'a (dyn Fn(&Trial) + Sync),
    ) -> Self {
        let fraction = (VALIDATION_SAMPLES / samples.len() as f64).min(1.0 / 6.0);
        let (mut training, mut validation) =
            samples.validation_split(schema, fraction, options.seed);
        if training.is_empty() || validation.is_empty() {
            (training, validation) = (samples.clone(), samples.clone());
        }
        Self { schema, options, arithmetic, progress, training, validation }
    }

    /// The trials of `candidates`, best first.
    pub fn rank(
        &self,
        candidates: Vec<(Network, Price)>,
        epochs: usize,
    ) -> Result<Vec<Trial>, Error> {
        let trials = candidates
            .into_par_iter()
            .with_max_len(1)
            .map(|(network, price)| self.trial(network, price, epochs));
        let mut trials = trials.collect::<Result<Vec<_>, _>>()?;
        trials.sort_by(|a, b| a.brier_score.total_cmp(&b.brier_score));
        Ok(trials)
    }

    fn trial(&self, network: Network, price: Price, epochs: usize) -> Result<Trial, Error> {
        let options = Options { epochs: Some(epochs), qat: true, ..*self.options };
        let (start, schema) = (Start::New(network.clone()), self.schema);
        let mut trainer = Trainer::new(start, schema, &self.training, &options, self.arithmetic)?;
        trainer.finish()?;
        let (scores, labels) =
            (trainer.model()?.run(&self.validation.features), &self.validation.labels);
        let errors = scores.rows().into_iter().zip(labels).map(|(scores, &label)| {
            let largest = scores.fold(f32::MIN, |largest, &score| largest.max(score));
            let mut odds = scores.mapv(|score| f64::from(score - largest).exp());
            odds /= odds.sum();
            odds[label as usize] -= 1.0;
            odds.dot(&odds)
        });
        let brier_score = errors.sum::<f64>() / labels.len() as f64;
        let trial = Trial {
            network,
            price,
            epochs,
            accuracy: accuracy(scores.view(), labels),
            brier_score,
        };
        (self.progress)(&trial);
        Ok(trial)
    }
}
