use std::path::PathBuf;

use anyhow::Result;
use mulshift_hardware::Target;
use mulshift_pipeline::output::{PendingFile, write_file};

use super::{
    Outcome,
    training::{Trained, TrainingArgs},
};
use crate::{
    files::keep_apart,
    ui::{Progress, count, percent, shell_word},
};

/// Train a network under the target's integer arithmetic
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mulshift train --data sensors.csv --label activity --layers 32,16 -o model.safetensors"
)]
pub struct Args {
    /// The checkpoint to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// A preset or a target file, whose rounding to use and whose memory to check
    #[arg(long, short)]
    target: Option<String>,
    #[command(flatten)]
    training: TrainingArgs,
}

impl Args {
    pub fn run(&self, progress: Progress) -> Result<Outcome> {
        keep_apart(&self.output, self.training.data.paths().chain(&self.training.from))?;
        let targets = Vec::from_iter(self.target.as_deref().map(Target::load).transpose()?);
        let job = self.training.prepare(&targets, progress)?;
        // Find out now, not after training, whether the output can be written.
        drop(PendingFile::create(&self.output)?);
        let Trained { model, accuracy, mut page, json, checkpoint } =
            job.train(&self.output, progress)?;
        write_file(&self.output, &model.to_bytes()?)?;
        checkpoint.discard();

        let float = format!("{} in float", percent(accuracy.float));
        let both =
            accuracy.qat.map(|qat| format!("{} under int8 arithmetic and {float}", percent(qat)));
        let target = self.target.iter().map(|target| format!(" --target {}", shell_word(target)));
        page.fact("wrote", self.output.display())
            .success(format!(
                "{}, on {} test samples",
                both.unwrap_or(float),
                count(job.dataset.test()?.len())
            ))
            .next(format!(
                "quantize {}{}{} -o {}",
                shell_word(&self.output),
                target.collect::<String>(),
                self.training.data.repeated(),
                shell_word(self.output.with_extension("q8"))
            ));
        Ok(Outcome { page, json })
    }
}
