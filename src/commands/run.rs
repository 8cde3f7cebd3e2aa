use std::path::PathBuf;

use anyhow::{Result, bail};
use mulshift_deploy::{Hardware, Verdict, verify};
use mulshift_export::Program;
use mulshift_hardware::Target;
use mulshift_pipeline::{package, training::compile_for};
use serde_json::json;

use super::{
    Outcome, describe,
    quantize::to_integers,
    train::{Trained, TrainingArgs},
};
use crate::ui::{self, Progress, Table, count, percent, shell_word};

/// Train, quantize, export and verify, in one go
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mulshift run
  mulshift run --data sensors.csv --label activity --target zvt-32k")]
pub struct Args {
    /// A preset or a target file; repeat it for several
    #[arg(long, short, default_values = ["systolic", "zvt"])]
    target: Vec<String>,
    /// The folder for the models, the firmware and the report
    #[arg(long, short, value_name = "DIR", default_value = "mulshift-out")]
    output: PathBuf,
    #[command(flatten)]
    training: TrainingArgs,
}

impl Args {
    pub fn run(&self, progress: Progress) -> Result<Outcome> {
        let targets = self.targets()?;
        let options = self.training.plan.to_options();
        let job = self.training.prepare(&targets, progress)?;
        package::run(Vec::new(), job.stand_ins[0].model(), &job.stand_ins)?
            .check(&self.output, &options.name)?;

        let Trained { model: float, accuracy, mut page, json, checkpoint } =
            job.train(&self.output.join(package::CHECKPOINT), progress)?;
        let model = to_integers(&float, &job.dataset, job.arithmetic, progress)?;
        let programs = compile_for(&model, &targets, &options)?;
        let test = job.dataset.test()?;
        let bar = progress.bar("verifying", programs.len());
        let check = |program: &Program| verify(program, test, Hardware::of(&program.machine()));
        let verdicts = bar.wrap_iter(programs.iter()).map(check).collect::<Result<Vec<_>, _>>()?;
        package::run(float.to_bytes()?, &model, &programs)?.write(&self.output, &options.name)?;
        checkpoint.discard();

        let int8_accuracy = verdicts[0].host_accuracy;
        let heading = format!("on {} samples", count(test.len()));
        let mut table = Table::new([
            &heading,
            "accuracy",
            "values",
            "mismatches",
            "kernel cycles",
            "end to end",
            "batch",
        ]);
        let hosts = [
            ("float", Some(accuracy.float)),
            ("QAT", accuracy.qat),
            ("int8 on the host", Some(int8_accuracy)),
        ];
        for (name, accuracy) in hosts {
            accuracy.into_iter().for_each(|accuracy| table.row([name.into(), percent(accuracy)]));
        }
        targets.iter().zip(&verdicts).for_each(|(target, verdict)| table.row(row(target, verdict)));
        page.fact("model", describe::model(&model)).table(&table);
        page.facts("note", describe::cycle_notes(&model, &targets));
        page.fact(
            "wrote",
            format!("{}: both models, a folder for each target", self.output.display()),
        );

        let mismatches: usize = verdicts.iter().map(|verdict| verdict.mismatches).sum();
        let failed = verdicts.iter().position(|verdict| !verdict.passed());
        let file = shell_word(self.output.join(package::MODEL));
        let data = self.training.data.repeated();
        if let Some(index) = failed {
            describe::mismatch(&mut page, &verdicts[index]);
            page.conclude(
                ui::Verdict::Mismatch,
                format!("{} mismatches with the host", count(mismatches)),
            )
            .next(format!("verify {file} --target {}{data}", shell_word(&self.target[index])));
        } else {
            let names: Vec<_> = targets.iter().map(|target| target.name.as_str()).collect();
            page.success(format!("Bit-exact with the host on {}", names.join(" and ")))
                .next(format!("inspect {file} --target {}{data}", shell_word(&self.target[0])));
        }
        let verdicts = programs.iter().zip(&verdicts);
        let verdicts: Vec<_> = verdicts
            .map(|(program, verdict)| describe::verdict_json(verdict, program, program.target()))
            .collect();
        let results = json!({
            "int8_accuracy": int8_accuracy,
            "parameter_bytes": model.parameter_bytes(),
            "samples": test.len(),
            "mismatches": mismatches,
            "targets": verdicts,
        });
        Ok(Outcome { page, json: describe::joined([json, results]) })
    }

    fn targets(&self) -> Result<Vec<Target>> {
        let mut targets: Vec<Target> = Vec::new();
        for name in &self.target {
            let target = Target::load(name)?;
            if targets.iter().any(|other| other.name.eq_ignore_ascii_case(&target.name)) {
                bail!("two targets are named {}, and each needs a folder of its own", target.name);
            }
            targets.push(target);
        }
        Ok(targets)
    }
}

fn row(target: &Target, verdict: &Verdict) -> [String; 7] {
    let cycles =
        |per_sample: Option<f64>| per_sample.map_or("-".into(), |n| describe::cycles(n, target));
    let cost = verdict.cost.as_ref();
    [
        target.name.clone(),
        percent(verdict.target_accuracy),
        count(verdict.values_compared),
        count(verdict.mismatches),
        cycles(cost.map(|cost| cost.cycles_per_sample())),
        cycles(cost.map(|cost| cost.end_to_end_cycles_per_sample())),
        verdict.batch.to_string(),
    ]
}
