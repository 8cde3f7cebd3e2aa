use std::path::PathBuf;

use anyhow::Result;
use mulshift_data::Samples;
use mulshift_hardware::Target;
use mulshift_pipeline::{output::write_file, training::to_integers};
use mulshift_quantize::{Arithmetic, Engine, Model, Quantized, accuracy};
use serde_json::json;

use super::{
    Outcome, describe,
    float_model::{ImportArgs, Opened},
};
use crate::{
    files::keep_apart,
    options::{DataArgs, PlanArgs, ReadingArgs},
    ui::{Page, Progress, count, percent, shell_word},
};

/// Turn a float model into an integer one
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  mulshift quantize net.onnx --mean 0.1307 --std 0.3081 -o model.q8"
)]
pub struct Args {
    /// A checkpoint from `train`, PyTorch weights as safetensors, or an ONNX model
    #[arg(value_name = "FLOAT_MODEL")]
    model: PathBuf,
    /// The integer model to write
    #[arg(long, short, value_name = "FILE", default_value = "model.q8")]
    output: PathBuf,
    /// A preset or a target file, whose rounding to use and whose memory to check
    #[arg(long, short)]
    target: Option<String>,
    #[command(flatten)]
    import: ImportArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    reading: ReadingArgs,
    #[command(flatten)]
    plan: PlanArgs,
}

impl Args {
    pub fn run(&self, progress: Progress) -> Result<Outcome> {
        keep_apart(&self.output, self.data.paths().chain([&self.model]))?;
        let target = self.target.as_deref().map(Target::load).transpose()?;
        let Opened { model: float, dataset, notes } =
            self.import.open(&self.model, &self.data, &self.reading, DataArgs::open_for)?;
        let arithmetic = target.as_ref().map_or(float.rounding.into(), Arithmetic::from);
        let Quantized { model, warnings, .. } = to_integers(&float, &dataset, arithmetic)?;
        warnings.iter().for_each(|warning| progress.warn(warning));
        if let Some(target) = &target {
            mulshift_export::compile(&model, target, &self.plan.to_options())?;
        }
        // Data that holds only training samples can calibrate a model, but not score it.
        let test = dataset.test().ok();
        let accuracies = test.map(|test| [float.accuracy(test), int8_accuracy(&model, test)]);
        write_file(&self.output, &model.to_bytes())?;

        let mut page = Page::default();
        page.facts("target", target.iter().map(describe::target))
            .fact("model", describe::model(&model));
        describe::data(&mut page, &dataset);
        let scores = accuracies.zip(test).map(|(accuracies, test)| {
            let [float, int8] = accuracies.map(percent);
            format!("{int8} in int8 against {float} in float, on {} samples", count(test.len()))
        });
        page.facts("import", &notes)
            .fact("wrote", self.output.display())
            .success(
                scores.as_deref().unwrap_or("Quantized; the data has no unseen samples to score"),
            )
            .next(format!(
                "verify {} --target {}{}",
                shell_word(&self.output),
                shell_word(self.target.as_deref().unwrap_or("systolic")),
                self.data.repeated()
            ));
        let json = json!({
            "float_accuracy": accuracies.map(|[float, _]| float),
            "int8_accuracy": accuracies.map(|[_, int8]| int8),
            "samples": test.map_or(0, Samples::len),
            "sizes": model.sizes(),
            "parameter_bytes": model.parameter_bytes(),
            "data": dataset.notes(),
        "assumptions": notes,
        });
        Ok(Outcome { page, json })
    }
}

fn int8_accuracy(model: &Model, samples: &Samples) -> f64 {
    let inputs = model.conversion().convert(&samples.features);
    accuracy(Engine::new(model).run(inputs.view()).view(), &samples.labels)
}
