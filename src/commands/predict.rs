use std::path::PathBuf;

use anyhow::Result;
use mulshift_data::{preview, read_inputs};
use mulshift_quantize::{Engine, Model, classify};
use serde_json::json;

use super::{Outcome, describe};
use crate::ui::{Page, Table, count};

/// Classify pictures, or the rows of a table
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mulshift predict model.q8 seven.png --preview")]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// PNG or JPEG files of any size, tables, or NumPy or IDX arrays
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Draw the first sample of each file as the model sees it
    #[arg(long)]
    preview: bool,
}

impl Args {
    pub fn run(&self) -> Result<Outcome> {
        let model = Model::load(&self.model)?;
        let (schema, engine) = (model.schema(), Engine::new(&model));
        let mut page = Page::default();
        page.fact("model", describe::model(&model));
        let mut table = Table::new(["input", "label", "outputs"]).text_columns(3);
        let mut predictions = Vec::new();
        for path in &self.inputs {
            let features = read_inputs(path, schema)?;
            if self.preview {
                page.gap().fact("input", path.display()).verbatim(&preview(
                    &features,
                    0,
                    &schema.shape,
                ));
            }
            let outputs = engine.run(model.conversion().convert(&features).view());
            for (sample, (outputs, class)) in
                outputs.outer_iter().zip(classify(outputs.view())).enumerate()
            {
                let (file, label) = (path.display().to_string(), &schema.classes[class]);
                let place = if features.len() > 1 {
                    format!("{file} #{}", sample + 1)
                } else {
                    file.clone()
                };
                table.row([
                    place,
                    label.clone(),
                    outputs.iter().map(|value| format!("{value:5}")).collect(),
                ]);
                predictions.push(json!({ "label": label, "outputs": outputs.to_vec(), "input": file, "sample": sample }));
            }
        }
        page.table(&table);
        if let [only] = predictions.as_slice() {
            page.success(format!("The label is {}", only["label"].as_str().unwrap_or_default()));
        } else {
            page.fact("samples", count(predictions.len()));
        }
        Ok(Outcome { page, json: json!({ "predictions": predictions }) })
    }
}
