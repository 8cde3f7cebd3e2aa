use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use mulshift_data::Dataset;
use mulshift_deploy::{Hardware, Verification, program_of, verify_log};
use mulshift_export::{compile, selftest::Log};
use mulshift_hardware::Target;
use mulshift_pipeline::{
    output::write_file,
    report::{Check, Origin, Report},
    training::{common_arithmetic, to_integers},
};
use mulshift_quantize::{Arithmetic, FloatModel, Model};
use serde_json::json;

use super::{Outcome, describe, ladder::Ladder};
use crate::{
    files::{keep_apart, read_file},
    options::{DataArgs, PlanArgs, first},
    ui::{Page, Progress, shell_word},
};

/// Verify a model and write one self-contained HTML page about it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mulshift report model.q8 --target systolic --log board.log -o report.html"
)]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// The page to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// A preset or a target file; repeat it for several
    #[arg(long, short, default_values = ["systolic", "zvt"])]
    target: Vec<String>,
    /// Run the firmware on this other hardware
    #[arg(long, value_name = "TARGET", requires = "target")]
    machine: Option<String>,
    /// The checkpoint that the model came from [default: the one beside it, if it is]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// What the self-test printed on a board
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Use only the first test samples
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    data: DataArgs,
}

impl Args {
    pub fn run(&self, progress: Progress) -> Result<Outcome> {
        keep_apart(
            &self.output,
            self.data.paths().chain([&self.model]).chain(&self.checkpoint).chain(&self.log),
        )?;
        let model = Model::load(&self.model)?;
        let targets =
            self.target.iter().map(|name| Target::load(name)).collect::<Result<Vec<_>, _>>()?;
        let machine = self.machine.as_deref().map(Target::load).transpose()?;
        let dataset = self.data.open_for(model.schema())?;
        let test = dataset.test()?;
        let samples = &*first(test, self.limit);

        let bar = progress.bar("verifying", targets.len() * samples.len());
        let mut checks = Vec::new();
        for target in &targets {
            let program = compile(&model, target, &self.plan.to_options())?;
            let verification = Verification {
                progress: &|n| bar.inc(n as u64),
                ..Verification::new(&program, samples)
            };
            let (name, verdict) = match &machine {
                Some(machine) => (
                    format!("{} on {}", target.name, machine.name),
                    verification.on(Hardware::of(machine))?,
                ),
                None => (target.name.clone(), verification.on_target()?),
            };
            checks.push(Check { name, program, verdict });
        }
        drop(bar);
        if let Some(path) = &self.log {
            let (text, file) = (read_file(path)?, || path.display().to_string());
            let log = Log::parse(&text).with_context(file)?;
            let program =
                program_of(std::slice::from_ref(&log.manifest), &model, &log.manifest.target)
                    .with_context(file)?;
            let verdict = verify_log(&program, &log, Some(test)).with_context(file)?;
            checks.push(Check { name: "the board".into(), program, verdict });
        }

        let arithmetic = common_arithmetic(&targets)?;
        let float = self.checkpoint(&model, &dataset, arithmetic)?;
        let origin =
            float.as_ref().map(|float| Origin::measure(float, samples, arithmetic)).transpose()?;
        let title = &self.model.file_name().unwrap_or_default().to_string_lossy();
        let report = Report {
            title,
            model: &model,
            samples,
            data_notes: dataset.notes(),
            origin,
            checks: &checks,
        };
        write_file(&self.output, report.to_html()?.as_bytes())?;

        let mut page = Page::default();
        page.facts("target", targets.iter().map(describe::target))
            .fact("model", describe::model(&model));
        describe::data(&mut page, &dataset);
        let ladder = Ladder(&report);
        ladder.conclude(&mut page, self.output.display());
        page.next(format!("explore {}{}", shell_word(&self.model), self.data.repeated()));
        Ok(Outcome {
            page,
            json: describe::joined([
                ladder.json(),
                json!({ "report": self.output.display().to_string() }),
            ]),
        })
    }

    /// The float model, if there is one that quantizes to this very model.
    fn checkpoint(
        &self,
        model: &Model,
        dataset: &Dataset,
        arithmetic: Arithmetic,
    ) -> Result<Option<FloatModel>> {
        let is_source = |float: &FloatModel| {
            let comparable =
                float.sizes() == model.sizes() && float.conversion == *model.conversion();
            comparable
                && to_integers(float, dataset, arithmetic)
                    .is_ok_and(|it| it.model.layers() == model.layers())
        };
        let Some(path) = &self.checkpoint else {
            return Ok(FloatModel::load(self.model.with_extension("safetensors"))
                .ok()
                .filter(is_source));
        };
        let float = FloatModel::load(path)?;
        ensure!(
            is_source(&float),
            "{} is not the checkpoint that {} came from",
            path.display(),
            self.model.display()
        );
        Ok(Some(float))
    }
}
