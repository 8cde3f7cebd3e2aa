//! Chooses a network's pooling, inputs, widths and pruning to suit a budget of bytes and cycles.
//!
//! Each candidate is made as wide as the budget allows, priced by the real compiler and simulator.
//! Candidates are then trained briefly and compared on a validation split, in three rounds: one for
//! the inputs, one for the layers, and a longer one for the best few.

mod design;
mod inputs;
mod pricer;
mod trial;

use mulshift_data::{Samples, Schema};
use mulshift_hardware::Target;
use mulshift_quantize::{Conversion, FloatModel};
use mulshift_train::{DEFAULT_HIDDEN, Effort, Network, Options, Recipe, Start};
use rayon::prelude::*;

use self::design::Design;
use self::pricer::Pricer;
use self::trial::Judge;
pub use self::trial::Trial;
use crate::Error;
pub use crate::allowance::{Budget, BudgetError, Price};

/// How many input conversions reach the second round, and how many networks the third.
const SECOND_ROUND: usize = 2;
const THIRD_ROUND: usize = 4;

/// The result of a search.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The network to train.
    pub best: Trial,
    /// Every trial: round by round, and the best of a round first.
    pub trials: Vec<Trial>,
}

/// A search for the best network within a budget. Its result does not depend on the thread count.
#[derive(Clone)]
pub struct Search<'a> {
    /// What the model may cost.
    pub budget: Budget,
    /// The data's description.
    pub schema: &'a Schema,
    /// The training split, from which the validation split is taken.
    pub samples: &'a Samples,
    /// How the chosen network will be trained.
    pub training: Options,
    /// The targets that it must fit. There may be none.
    pub targets: &'a [Target],
    /// How it will be exported.
    pub export: mulshift_export::Options,
}

impl Search<'_> {
    /// The most trials that a search runs.
    pub const MOST_TRIALS: usize =
        inputs::MOST + SECOND_ROUND * (Design::ALL.len() - 1) + THIRD_ROUND;

    /// Runs the search, calling `progress` as each trial ends.
    pub fn run(&self, progress: impl Fn(&Trial) + Sync) -> Result<Choice, Error> {
        let pricer = self.pricer()?;
        let conversions = inputs::candidates(self.samples, &self.schema.shape, pricer.tile.rows);
        let first = self.widest(&pricer, &conversions, &Design::ALL[..1])?;
        let first = if first.is_empty() {
            self.widest(&pricer, &conversions, &Design::ALL)?
        } else {
            first
        };
        if first.is_empty() {
            return Err(self.too_tight(&pricer, &conversions));
        }

        let judge =
            Judge::new(self.schema, self.samples, &self.training, pricer.arithmetic, &progress);
        let (short, long) = self.trial_epochs();
        let mut trials = judge.rank(first, short)?;

        let leaders =
            trials.iter().take(SECOND_ROUND).map(|trial| trial.network.conversion.clone());
        let mut second = self.widest(&pricer, &leaders.collect::<Vec<_>>(), &Design::ALL[1..])?;
        second.retain(|(network, _)| trials.iter().all(|trial| trial.network != *network));
        trials.extend(judge.rank(second, short)?);

        let mut leaders: Vec<_> = trials.iter().collect();
        leaders.sort_by(|a, b| a.brier_score.total_cmp(&b.brier_score));
        let leaders =
            leaders.iter().take(THIRD_ROUND).map(|trial| (trial.network.clone(), trial.price));
        let finalists = judge.rank(leaders.collect(), long)?;
        let best = finalists[0].clone();
        trials.extend(finalists);
        Ok(Choice { best, trials })
    }

    /// Instead of a search: the most that a given network can cost, unless that is over the budget.
    pub fn admit(&self, start: &Start) -> Result<Price, Error> {
        match self.pricer()?.of(start)? {
            price if price.is_within(self.budget) => Ok(price),
            price => Err(BudgetError::TooLarge { budget: self.budget, price }.into()),
        }
    }

    /// What the trained `model` really costs on `samples`, unless that is over the budget.
    pub fn check(&self, model: &FloatModel, samples: &Samples) -> Result<Price, Error> {
        match self.pricer()?.trained(model, samples)? {
            price if price.is_within(self.budget) => Ok(price),
            price => Err(BudgetError::Exceeded { budget: self.budget, price }.into()),
        }
    }

    fn pricer(&self) -> Result<Pricer<'_>, Error> {
        Pricer::new(self.budget, self.schema, self.samples, self.targets, &self.export)
    }

    /// For each conversion and design, the widest network that fits. None comes twice.
    fn widest(
        &self,
        pricer: &Pricer,
        conversions: &[Conversion],
        designs: &[Design],
    ) -> Result<Vec<(Network, Price)>, Error> {
        // Past this, a layer has too few samples for each neuron, or takes too long to train.
        let limit = (self.samples.len() / 16).clamp(64, 512);
        let pairs = conversions
            .par_iter()
            .flat_map(|conversion| designs.par_iter().map(move |design| (conversion, design)));
        let found = pairs.map(|(conversion, design)| design.widest(conversion, limit, pricer));
        let mut networks: Vec<(Network, Price)> = Vec::new();
        for candidate in found.collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
            if !networks.contains(&candidate) {
                networks.push(candidate);
            }
        }
        Ok(networks)
    }

    fn too_tight(&self, pricer: &Pricer, conversions: &[Conversion]) -> Error {
        let fewest =
            conversions.iter().min_by_key(|it| it.inputs()).expect("there is a conversion");
        match pricer.of(&Start::New(Network::dense(fewest.clone(), &[]))) {
            Ok(smallest) => BudgetError::TooTight { budget: self.budget, smallest }.into(),
            Err(misfit) => misfit,
        }
    }

    /// The epochs of a trial in the first two rounds, and in the third.
    fn trial_epochs(&self) -> (usize, usize) {
        let usual =
            Network::dense(Conversion::fit(self.samples, &self.schema.shape), &DEFAULT_HIDDEN);
        let quick = Options { effort: Effort::Quick, epochs: None, ..self.training };
        let quick = Recipe::new(&quick, &Start::New(usual), self.schema, self.samples).epochs;
        let long = if self.training.effort == Effort::Best { 2 * quick } else { quick };
        let long = long.min(self.training.epochs.unwrap_or(long));
        (long.div_ceil(5), long)
    }
}
