use std::path::PathBuf;

use anyhow::Result;
use mulshift_data::{Dataset, Samples};
use mulshift_hardware::Target;
use mulshift_pipeline::output::write_file;
use mulshift_quantize::{Arithmetic, Engine, FloatModel, Model, accuracy, quantize};
use serde_json::json;

use super::{Outcome, describe};
use crate::{
    options::{DataArgs, PlanArgs},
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
    data: DataArgs,
    #[command(flatten)]
    plan: PlanArgs,
}

impl Args {
    pub fn run(&self, progress: Progress) -> Result<Outcome> {
        let target = self.target.as_deref().map(Target::load).transpose()?;
        let float = FloatModel::load(&self.model)?;
        let dataset = self.data.open_for(&float.schema)?;
        let arithmetic = target.as_ref().map_or(float.rounding.into(), Arithmetic::from);
        let model = to_integers(&float, &dataset, arithmetic, progress)?;
        if let Some(target) = &target {
            mulshift_export::compile(&model, target, &self.plan.to_options())?;
        }
        let test = dataset.test()?;
        let (float_accuracy, int8_accuracy) = (float.accuracy(test), int8_accuracy(&model, test));
        write_file(&self.output, &model.to_bytes())?;

        let mut page = Page::default();
        page.facts("target", target.iter().map(describe::target))
            .fact("model", describe::model(&model));
        describe::data(&mut page, &dataset);
        let (float, int8) = (percent(float_accuracy), percent(int8_accuracy));
        page.fact("wrote", self.output.display())
            .success(format!(
                "{int8} in int8 against {float} in float, on {} samples",
                count(test.len())
            ))
            .next(format!(
                "verify {} --target {}{}",
                shell_word(&self.output),
                shell_word(self.target.as_deref().unwrap_or("systolic")),
                self.data.repeated()
            ));
        let json = json!({
            "float_accuracy": float_accuracy,
            "int8_accuracy": int8_accuracy,
            "samples": test.len(),
            "sizes": model.sizes(),
            "parameter_bytes": model.parameter_bytes(),
            "data": dataset.notes(),
        });
        Ok(Outcome { page, json })
    }
}

/// Quantizes, reading the training split only if some range must be measured on it.
pub fn to_integers(
    float: &FloatModel,
    dataset: &Dataset,
    arithmetic: Arithmetic,
    progress: Progress,
) -> Result<Model> {
    let calibration = float.needs_calibration().then(|| dataset.train()).transpose()?;
    let quantized = quantize(float, calibration, arithmetic)?;
    quantized.warnings.iter().for_each(|warning| progress.warn(warning));
    Ok(quantized.model)
}

pub fn int8_accuracy(model: &Model, samples: &Samples) -> f64 {
    let inputs = model.conversion().convert(&samples.features);
    accuracy(Engine::new(model).run(inputs.view()).view(), &samples.labels)
}
