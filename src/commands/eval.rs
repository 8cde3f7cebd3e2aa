use std::{
    hint::black_box,
    io::Cursor,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::Result;
use mulshift_data::{Features, Samples};
use mulshift_pipeline::output::write_file;
use mulshift_quantize::{Engine, Evaluation, LayerStatistics, Model};
use ndarray::{ArrayView2, aview1};
use ndarray_npy::{NpzWriter, WriteNpyExt};
use serde_json::json;

use super::{Outcome, describe};
use crate::{
    files::keep_apart,
    options::DataArgs,
    ui::{Page, Table, count, percent, shell_word},
};

/// With more classes, the confusion matrix is left to `--json`.
const MATRIX_CLASSES: usize = 16;
/// The engine is timed again and again for this long.
const TIMING: Duration = Duration::from_millis(15);

/// Measure an integer model's accuracy on the test split
#[derive(clap::Args)]
#[command(after_help = "Example:\n  mulshift eval model.q8 --data sensors.csv")]
pub struct Args {
    /// The integer model
    model: PathBuf,
    /// Write the int8 outputs, samples × classes, as a NumPy array
    #[arg(long, value_name = "FILE.npy")]
    outputs: Option<PathBuf>,
    /// Write the raw test samples and their classes, as the NumPy arrays `x` and `y`
    #[arg(long, value_name = "FILE.npz")]
    samples: Option<PathBuf>,
    #[command(flatten)]
    data: DataArgs,
}

impl Args {
    pub fn run(&self) -> Result<Outcome> {
        let written = || self.outputs.iter().chain(&self.samples);
        written().try_for_each(|path| keep_apart(path, self.data.paths().chain([&self.model])))?;
        let model = Model::load(&self.model)?;
        let dataset = self.data.open_for(model.schema())?;
        let samples = dataset.test()?;
        let inputs = model.conversion().convert(&samples.features);
        let engine = Engine::new(&model);
        let layers = engine.trace(inputs.view());
        let outputs = &layers[layers.len() - 1];
        let speed = samples_per_second(&engine, inputs.view());
        let evaluation = Evaluation::new(outputs.view(), &samples.labels);
        let statistics = model.layers().iter().zip(&layers);
        let statistics: Vec<_> = statistics
            .map(|(layer, outputs)| LayerStatistics::new(layer, outputs.view()))
            .collect();
        if let Some(path) = &self.outputs {
            let mut npy = Vec::new();
            outputs.write_npy(&mut npy)?;
            write_file(path, &npy)?;
        }
        if let Some(path) = &self.samples {
            write_file(path, &npz(samples)?)?;
        }

        let labels = &model.schema().classes;
        let mut page = Page::default();
        page.fact("model", describe::model(&model));
        describe::data(&mut page, &dataset);
        page.table(&class_table(&evaluation, labels))
            .table(&layer_table(&statistics))
            .fact(
                "baseline",
                format!(
                    "{} by always giving the commonest class",
                    percent(evaluation.majority_baseline)
                ),
            )
            .fact("ties", format!("{} samples; the first maximum wins", count(evaluation.ties)))
            .fact("speed", format!("{} samples a second", count(speed as u64)))
            .facts("wrote", written().map(|path| path.display()))
            .success(format!(
                "{} right on {} samples",
                percent(evaluation.accuracy),
                count(samples.len())
            ))
            .next(format!(
                "verify {} --target systolic{}",
                shell_word(&self.model),
                self.data.repeated()
            ));
        let layers = statistics.iter().map(|layer| {
            json!({
                "weight_range": layer.weight_range,
                "output_range": layer.output_range,
                "saturated": layer.saturated,
                "zero": layer.zero,
            })
        });
        let more = json!({
            "samples_per_second": speed,
            "labels": labels,
            "layers": layers.collect::<Vec<_>>(),
            "data": dataset.notes(),
        });
        Ok(Outcome { page, json: describe::joined([json!(evaluation), more]) })
    }
}

fn npz(samples: &Samples) -> Result<Vec<u8>> {
    let mut npz = NpzWriter::new(Cursor::new(Vec::new()));
    match &samples.features {
        Features::Pixels(pixels) => npz.add_array("x", pixels)?,
        Features::Values(values) => npz.add_array("x", values)?,
    }
    npz.add_array("y", &aview1(&samples.labels))?;
    Ok(npz.finish()?.into_inner())
}

/// The engine alone and warm, at the median of its runs.
fn samples_per_second(engine: &Engine, inputs: ArrayView2<i8>) -> f64 {
    let (start, mut runs) = (Instant::now(), Vec::new());
    while start.elapsed() < TIMING || runs.is_empty() {
        let run = Instant::now();
        black_box(engine.run(inputs));
        runs.push(run.elapsed().max(Duration::from_nanos(1)));
    }
    runs.sort();
    inputs.nrows() as f64 / runs[runs.len() / 2].as_secs_f64()
}

/// Each class's recall, and what its samples were taken for.
fn class_table(evaluation: &Evaluation, labels: &[String]) -> Table {
    let shown = if labels.len() <= MATRIX_CLASSES { labels.len() } else { 0 };
    let predictions = labels[..shown].iter().map(|label| format!("→{label}"));
    let mut table =
        Table::new(["class", "samples", "recall"].map(String::from).into_iter().chain(predictions));
    for ((label, recall), row) in labels.iter().zip(&evaluation.recall).zip(&evaluation.confusion) {
        let cells = row[..shown].iter().map(|&n| if n == 0 { "·".into() } else { count(n) });
        let totals =
            [label.clone(), count(row.iter().sum::<usize>()), recall.map_or("-".into(), percent)];
        table.row(totals.into_iter().chain(cells));
    }
    table
}

fn layer_table(statistics: &[LayerStatistics]) -> Table {
    let range = |(least, most): (i8, i8)| format!("{least} to {most}");
    let mut table = Table::new(["layer", "weights", "outputs", "zero", "saturated"]);
    for (index, layer) in statistics.iter().enumerate() {
        let ranges = [range(layer.weight_range), range(layer.output_range)];
        table.row(
            [index.to_string()]
                .into_iter()
                .chain(ranges)
                .chain([layer.zero, layer.saturated].map(percent)),
        );
    }
    table
}
