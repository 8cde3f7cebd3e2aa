//! One self-contained HTML page about a model and its verifications.

mod hardware;
mod network;
mod predictions;

use mulshift_data::Samples;
use mulshift_deploy::Verdict;
use mulshift_export::Program;
use mulshift_quantize::{Arithmetic, Engine, Epoch, Evaluation, FloatModel, Model};
use mulshift_train::Accuracy;
use serde_json::{Value, json};

use crate::{Error, page};

/// What a report shows.
pub struct Report<'a> {
    /// The page's title, such as the model's file name.
    pub title: &'a str,
    /// The integer model.
    pub model: &'a Model,
    /// The samples that every accuracy is measured on.
    pub samples: &'a Samples,
    /// What was decided about the data.
    pub data_notes: &'a [String],
    /// What is known of the float model that it came from.
    pub origin: Option<Origin<'a>>,
    /// Each verification.
    pub checks: &'a [Check],
}

/// The float model behind an integer one.
pub struct Origin<'a> {
    /// Its accuracy with and without quantization.
    pub accuracy: Accuracy,
    /// Its training.
    pub history: &'a [Epoch],
}

impl<'a> Origin<'a> {
    /// Measures a checkpoint on `samples`.
    pub fn measure(
        float: &'a FloatModel,
        samples: &Samples,
        arithmetic: Arithmetic,
    ) -> Result<Self, Error> {
        Ok(Self { accuracy: Accuracy::of(float, samples, arithmetic)?, history: &float.history })
    }
}

/// One verification.
pub struct Check {
    /// What ran the firmware, in a few words.
    pub name: String,
    /// The program that ran.
    pub program: Program,
    /// What came of it.
    pub verdict: Verdict,
}

impl Report<'_> {
    /// The page. It has no scripts and loads nothing.
    pub fn to_html(&self) -> Result<String, Error> {
        let Self { model, samples, checks, .. } = self;
        let layers = Engine::new(model).trace(model.conversion().convert(&samples.features).view());
        let outputs = layers[layers.len() - 1].view();
        let evaluation = Evaluation::new(outputs, &samples.labels);
        let values = json!({
            "title": self.title,
            "version": env!("CARGO_PKG_VERSION"),
            "sizes": model.sizes(),
            "parameter_bytes": model.parameter_bytes(),
            "macs": model.macs(),
            "rounding": model.rounding(),
            "hash": format!("{:08x}", model.hash()),
            "data_notes": self.data_notes,
            "samples": samples.len(),
            "accuracy": evaluation.accuracy,
            "majority_baseline": evaluation.majority_baseline,
            "ties": evaluation.ties,
            "origin": self.origin.as_ref().map(|it| json!({ "float": it.accuracy.float, "qat": it.accuracy.qat })),
            "checks": checks.iter().map(check).collect::<Vec<_>>(),
            "curves": self.origin.as_ref().map(|origin| network::curves(origin.history)).unwrap_or_default(),
            "layers": network::layers(model, &layers),
            "confusion": predictions::confusion(&evaluation, &model.schema().classes),
            "mistakes": predictions::mistakes(model.schema(), samples, outputs),
            "credit": predictions::credit(model.schema()),
            "hardware": hardware::sections(model, samples, checks)?,
        });
        Ok(page::render("report.html", &values))
    }
}

/// Whether a file is a page that [`Report::to_html`] made.
pub(crate) fn is_report(file: &[u8]) -> bool {
    str::from_utf8(file)
        .is_ok_and(|text| text.contains(r#"<meta name="generator" content="mulshift">"#))
}

fn check(Check { name, program, verdict }: &Check) -> Value {
    json!({
        "name": name,
        "verdict": verdict,
        "first_mismatch": verdict.first_mismatch.as_ref().map(ToString::to_string),
        "estimate": program.target().cycles_are_estimates(),
        "kernel": verdict.cost.as_ref().map(|cost| cost.cycles_per_sample()),
        "end_to_end": verdict.cost.as_ref().map(|cost| cost.end_to_end_cycles_per_sample()),
    })
}
