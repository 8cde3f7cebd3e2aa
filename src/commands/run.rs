use std::path::PathBuf;

use anyhow::{Result, bail};
use mulshift_deploy::Verification;
use mulshift_hardware::Target;
use mulshift_pipeline::{
    package,
    report::{Check, Origin, Report},
    training::{compile_for, to_integers},
};
use mulshift_quantize::Quantized;

use super::{
    Outcome, describe,
    ladder::Ladder,
    training::{Trained, TrainingArgs},
};
use crate::ui::{Progress, shell_word};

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
        let outline =
            package::run(Vec::new(), job.stand_ins[0].model(), String::new(), &job.stand_ins)?;
        outline.check(&self.output, &options.name)?;

        let Trained { model: float, accuracy, mut page, json, checkpoint } =
            job.train(&self.output.join(package::CHECKPOINT), progress)?;
        let Quantized { model, warnings, .. } = to_integers(&float, &job.dataset, job.arithmetic)?;
        warnings.iter().for_each(|warning| progress.warn(warning));

        let samples = job.dataset.test()?;
        let bar = progress.bar("verifying", targets.len() * samples.len());
        let mut checks = Vec::new();
        for program in compile_for(&model, &targets, &options)? {
            let program = program.with_samples(&samples.features);
            let progress = &|compared| bar.inc(compared as u64);
            let verdict =
                Verification { progress, ..Verification::new(&program, samples) }.on_target()?;
            checks.push(Check { name: program.target().name.clone(), program, verdict });
        }
        drop(bar);

        let origin = Some(Origin { accuracy, history: &float.history });
        let data_notes = job.dataset.notes();
        let report = Report {
            title: package::MODEL,
            model: &model,
            samples,
            data_notes,
            origin,
            checks: &checks,
        };
        let programs = checks.iter().map(|check| &check.program);
        package::run(float.to_bytes()?, &model, report.to_html()?, programs)?
            .write(&self.output, &options.name)?;
        checkpoint.discard();

        let folders = targets.iter().map(|target| format!("{}/", target.name));
        let files = [package::CHECKPOINT, package::MODEL, package::REPORT].map(String::from);
        let files: Vec<_> = files.into_iter().chain(folders).collect();
        page.fact("model", describe::model(&model));
        Ladder(&report)
            .conclude(&mut page, format!("{}: {}", self.output.display(), files.join(", ")));
        page.next(format!(
            "inspect {} --target {}{}",
            shell_word(self.output.join(package::MODEL)),
            shell_word(&self.target[0]),
            self.training.data.repeated()
        ));
        Ok(Outcome { page, json: describe::joined([json, Ladder(&report).json()]) })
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
