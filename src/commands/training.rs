//! The training that `train` and `run` share.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mulshift_data::Dataset;
use mulshift_export::Program;
use mulshift_hardware::{Target, parse_size};
use mulshift_pipeline::{
    budget::{Budget, Search, Trial},
    training::{Checkpoint, common_arithmetic, compile_for, stand_in},
};
use mulshift_quantize::{Arithmetic, Conversion, FloatModel};
use mulshift_train::{Accuracy, DEFAULT_HIDDEN, Effort, Network, Options, Start, Trainer};
use serde_json::{Value, json};

use super::{
    describe,
    float_model::{ImportArgs, Opened},
};
use crate::{
    options::{DataArgs, PlanArgs, ReadingArgs},
    ui::{Page, Progress, duration},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub struct TrainingArgs {
    /// The hidden layers' widths, or `none` [default: 64,32,32,32]
    #[arg(long, value_name = "WIDTHS", value_parser = parse_widths, conflicts_with = "from")]
    layers: Option<Widths>,
    /// `quick` takes seconds; `best` trains far longer, with stronger augmentation
    #[arg(long, default_value = "quick", value_parser = PossibleValuesParser::new(["quick", "best"])
        .map(|name| if name == "best" { Effort::Best } else { Effort::Quick }))]
    recipe: Effort,
    /// Passes over the training samples [default: decided from the data]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Samples in one step [default: decided from the data]
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Decides the first weights, the order of samples and the warps
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Never warp the training images
    #[arg(long)]
    no_augment: bool,
    /// Train in plain float
    #[arg(long)]
    no_qat: bool,
    /// Fine-tune this checkpoint, PyTorch safetensors file or ONNX model
    #[arg(long, value_name = "FLOAT_MODEL")]
    pub from: Option<PathBuf>,
    /// Choose the pooling, inputs, widths and pruning for at most this many bytes of parameters
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_bytes: Option<u32>,
    /// Choose them for at most this many cycles a sample on the target, from raw input to class
    #[arg(long, value_name = "N")]
    max_cycles: Option<u64>,
    /// Carry on an interrupted training to the same bytes, and refuse if its options were others
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    import: ImportArgs,
    #[command(flatten)]
    pub data: DataArgs,
    #[command(flatten)]
    reading: ReadingArgs,
    #[command(flatten)]
    pub plan: PlanArgs,
}

#[derive(Clone)]
struct Widths(Vec<usize>);

fn parse_widths(text: &str) -> Result<Widths, String> {
    let widths = text.split([',', '-', ' ']).filter(|width| !width.is_empty() && *width != "none");
    let widths: Option<_> =
        widths.map(|width| width.parse().ok().filter(|&width| width > 0)).collect();
    let widths = widths.filter(|_| !text.starts_with('-'));
    widths.map(Widths).ok_or_else(|| "write positive widths with commas, such as 64,32".into())
}

/// A training that has been checked against its targets and is ready to start.
pub struct Job<'a> {
    args: &'a TrainingArgs,
    targets: &'a [Target],
    start: Start,
    /// What the import of a starting model assumed.
    assumptions: Vec<String>,
    /// The networks that were tried for the budget.
    trials: Vec<Trial>,
    pub dataset: Dataset,
    pub arithmetic: Arithmetic,
    /// The programs of an untrained model of the same shape.
    pub stand_ins: Vec<Program>,
}

pub struct Trained {
    pub model: FloatModel,
    pub accuracy: Accuracy,
    /// The facts of the training, for the caller to conclude.
    pub page: Page,
    pub json: Value,
    /// To discard once the model is written.
    pub checkpoint: Checkpoint,
}

impl TrainingArgs {
    pub fn prepare<'a>(&'a self, targets: &'a [Target], progress: Progress) -> Result<Job<'a>> {
        let arithmetic = common_arithmetic(targets)?;
        let mut assumptions = Vec::new();
        let (dataset, mut start) = if let Some(path) = &self.from {
            let Opened { model, dataset, notes } =
                self.import.open(path, &self.data, &self.reading, DataArgs::open_like)?;
            assumptions = notes;
            (dataset, Start::From(model.into()))
        } else {
            ensure!(
                !self.import.are_given(),
                "--mean, --std and --order describe a model given with --from"
            );
            let dataset = self.data.open(&self.reading)?;
            let conversion = Conversion::fit(dataset.train()?, &dataset.schema().shape);
            let hidden = self.layers.as_ref().map_or(&DEFAULT_HIDDEN[..], |widths| &widths.0);
            (dataset, Start::New(Network::dense(conversion, hidden)))
        };
        let mut trials = Vec::new();
        if let Some(search) = self.search(&dataset, targets)? {
            if self.layers.is_some() || self.from.is_some() {
                search.admit(&start)?;
            } else {
                let bar = progress.bar("searching", Search::MOST_TRIALS);
                let choice = search.run(|_| bar.inc(1))?;
                (start, trials) = (Start::New(choice.best.network), choice.trials);
            }
        }
        let stand_in = stand_in(&start, dataset.schema(), arithmetic)?;
        let stand_ins = compile_for(&stand_in, targets, &self.plan.to_options())?;
        Ok(Job { args: self, targets, start, assumptions, trials, dataset, arithmetic, stand_ins })
    }

    /// The search within the budget, if there is a budget.
    fn search<'a>(
        &self,
        dataset: &'a Dataset,
        targets: &'a [Target],
    ) -> Result<Option<Search<'a>>> {
        let budget = Budget {
            max_bytes: self.max_bytes.map(|bytes| bytes as usize),
            max_cycles: self.max_cycles,
        };
        let (schema, samples) = (dataset.schema(), dataset.train()?);
        let (training, export) = (self.options(), self.plan.to_options());
        let search = Search { budget, schema, samples, training, targets, export };
        Ok((budget != Budget::default()).then_some(search))
    }

    fn options(&self) -> Options {
        Options {
            effort: self.recipe,
            epochs: self.epochs,
            batch_size: self.batch_size,
            seed: self.seed,
            augment: !self.no_augment,
            qat: !self.no_qat,
        }
    }
}

impl Job<'_> {
    /// Trains the model that will be written to `output`.
    pub fn train(&self, output: &Path, progress: Progress) -> Result<Trained> {
        let Self { args, dataset, .. } = self;
        let (schema, options) = (dataset.schema(), args.options());
        let mut trainer =
            Trainer::new(self.start.clone(), schema, dataset.train()?, &options, self.arithmetic)?;
        let checkpoint = Checkpoint::beside(output);
        // The same training comes to the same bytes, so its checkpoint is taken even unasked.
        let restored = checkpoint.restore(&mut trainer);
        if args.resume && !restored? {
            let path = checkpoint.path().display();
            progress.warn(format!("there is no {path}, so training starts afresh"));
        }
        let resumed = trainer.history().len();
        let bar = progress.bar("training", trainer.recipe().epochs).with_position(resumed as u64);
        checkpoint.train(&mut trainer, |trainer| {
            bar.set_message(format!(
                "loss {:.3}",
                trainer.history().last().map_or(0.0, |epoch| epoch.loss)
            ));
            bar.inc(1);
        })?;
        drop(bar);

        let (model, accuracy) = (trainer.model()?, trainer.accuracy(dataset.test()?)?);
        let seconds = trainer.seconds_per_epoch();
        let mut page = Page::default();
        page.facts("target", self.targets.iter().map(describe::target));
        describe::data(&mut page, dataset);
        page.facts("import", &self.assumptions)
            .fact("training", format!("{}: {}", describe::sizes(&model.sizes()), trainer.recipe()))
            .facts("", (resumed > 0).then(|| format!("resumed after epoch {resumed}")))
            .facts("", seconds.map(|seconds| format!("{} an epoch", duration(seconds))));
        let mut budget = None;
        if let Some(search) = args.search(dataset, self.targets)? {
            let price = search.check(&model, dataset.test()?)?;
            let trials = self.trials.len();
            page.fact("budget", format!("takes {price}, within {}", search.budget)).facts(
                "",
                (trials > 0).then(|| format!("chosen in {trials} trials on a validation split")),
            );
            budget =
                Some(json!({ "allowed": search.budget, "price": price, "trials": self.trials }));
        }
        let json = json!({
            "float_accuracy": accuracy.float,
            "qat_accuracy": accuracy.qat,
            "seconds_per_epoch": seconds,
            "sizes": model.sizes(),
            "recipe": trainer.recipe(),
            "budget": budget,
            "resumed_after_epoch": (resumed > 0).then_some(resumed),
            "data": dataset.notes(),
        });
        Ok(Trained { model, accuracy, page, json, checkpoint })
    }
}
