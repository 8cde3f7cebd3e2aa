//! What a network costs, as the compiler and the simulator count it.

use mulshift_data::{Features, Samples, Schema};
use mulshift_deploy::{Hardware, measure, verify};
use mulshift_export::{ExportError, Options, Program, Tile};
use mulshift_hardware::{Core, Target};
use mulshift_quantize::{Arithmetic, Conversion, FloatModel, Model, quantize};
use mulshift_train::{Network, Start};

use crate::Error;
use crate::allowance::{Budget, BudgetError, Price};
use crate::training::{common_arithmetic, compile_for, stand_in};

/// With no target, pruning removes tiles of this shape, which every preset can skip.
const COMMON_TILE: Tile = Tile { rows: 32, columns: 32 };

/// The samples that cycles are counted on are chosen from this many, evenly spaced.
const EXAMINED: usize = 1000;

/// Prices networks before they are trained.
pub struct Pricer<'a> {
    budget: Budget,
    schema: &'a Schema,
    samples: &'a Samples,
    targets: &'a [Target],
    export: &'a Options,
    pub arithmetic: Arithmetic,
    /// The weights that every target can skip together.
    pub tile: Tile,
    costly_samples: Samples,
}

impl<'a> Pricer<'a> {
    pub fn new(
        budget: Budget,
        schema: &'a Schema,
        samples: &'a Samples,
        targets: &'a [Target],
        export: &'a Options,
    ) -> Result<Self, Error> {
        if budget.max_cycles.is_some() && targets.iter().all(|target| target.core == Core::Portable)
        {
            return Err(BudgetError::NoSimulator.into());
        }
        let arithmetic = common_arithmetic(targets)?;
        let conversion = match Conversion::fit(&samples.head(1), &schema.shape) {
            Conversion::Pixels { height, width, pool, .. } => {
                Conversion::Pixels { height, width, pool, kept: Some(vec![0]) }
            }
            table => table,
        };
        let tiny = stand_in(&Start::New(Network::dense(conversion, &[1])), schema, arithmetic)?;
        let tiles =
            compile_for(&tiny, targets, export)?.into_iter().map(|program| program.plan().tile);
        let tile = tiles
            .reduce(|a, b| Tile { rows: a.rows.max(b.rows), columns: a.columns.max(b.columns) });
        Ok(Self {
            budget,
            schema,
            samples,
            targets,
            export,
            arithmetic,
            tile: tile.unwrap_or(COMMON_TILE),
            costly_samples: costly(samples),
        })
    }

    /// The most that `start` can cost once it is trained. It is an error if a target cannot hold it.
    pub fn of(&self, start: &Start) -> Result<Price, Error> {
        let model = self.worst_case(start)?;
        self.price(&model, |program| {
            Ok(measure(program, &self.costly_samples)?.0.end_to_end_cycles_per_sample())
        })
    }

    /// [`Pricer::of`], if the network fits the budget and the targets.
    pub fn if_it_fits(&self, network: &Network) -> Result<Option<Price>, Error> {
        // Most networks that are too large are so by their weights alone, which are quick to count.
        let sizes = network.sizes(self.schema.classes.len());
        let weights = sizes.array_windows().enumerate().map(|(layer, &[inputs, outputs])| {
            let mask = network.masks.get(layer).and_then(Option::as_ref);
            mask.map_or(inputs * outputs, |mask| mask.kept_weights((inputs, outputs)))
        });
        if self.budget.max_bytes.is_some_and(|most| weights.sum::<usize>() > most) {
            return Ok(None);
        }
        match self.of(&Start::New(network.clone())) {
            Ok(price) => Ok(price.is_within(self.budget).then_some(price)),
            Err(Error::Export(ExportError::Misfit(_))) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// What a trained model costs on `samples`, as `verify` will count it.
    pub fn trained(&self, model: &FloatModel, samples: &Samples) -> Result<Price, Error> {
        let model = quantize(model, Some(self.samples), self.arithmetic)?.model;
        self.price(&model, |program| {
            let verdict = verify(program, samples, Hardware::of(&program.machine()))?;
            Ok(verdict.cost.map_or(0.0, |cost| cost.end_to_end_cycles_per_sample()))
        })
    }

    fn price(
        &self,
        model: &Model,
        cycles: impl Fn(&Program) -> Result<f64, Error>,
    ) -> Result<Price, Error> {
        let Self { budget, targets, export, .. } = self;
        let mut slowest = None;
        for program in compile_for(model, targets, export)? {
            if budget.max_cycles.is_some() && program.target().core != Core::Portable {
                slowest = Some(cycles(&program)?.max(slowest.unwrap_or(0.0)));
            }
        }
        Ok(Price {
            parameter_bytes: model.parameter_bytes(),
            end_to_end_cycles_per_sample: slowest,
        })
    }

    /// A model of this shape whose outputs rise from each neuron to the next and are never zero, so
    /// that no kernel can skip one and the search for the class always finds a better one.
    fn worst_case(&self, start: &Start) -> Result<Model, Error> {
        let model = stand_in(start, self.schema, self.arithmetic)?;
        let requantize = |relu| self.arithmetic.requantize(f64::from(1 << 22).recip(), relu);
        let stages = [requantize(false)?, requantize(true)?];
        Ok(model.with_layers(|layers| {
            for layer in layers {
                layer.requantize = stages[usize::from(layer.requantize.relu)];
                layer.weights.mapv_inplace(i8::signum);
                layer
                    .bias
                    .indexed_iter_mut()
                    .for_each(|(neuron, bias)| *bias = (2 * (neuron % 60) as i32 + 2) << 22);
            }
        })?)
    }
}

/// Samples with more non-zero pixels than most, since a kernel may skip zeros.
fn costly(samples: &Samples) -> Samples {
    let mut rows: Vec<_> =
        (0..samples.len()).step_by(samples.len().div_ceil(EXAMINED).max(1)).collect();
    if let Features::Pixels(pixels) = &samples.features {
        rows.sort_by_cached_key(|&row| pixels.row(row).iter().filter(|&&pixel| pixel > 1).count());
    }
    samples.select(&rows[rows.len() * 2 / 3..])
}
