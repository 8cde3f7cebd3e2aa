//! The crate as its users see it.

mod conversion;
mod engines;
mod evaluation;
mod files;
mod import;
mod outsized;
mod quantizing;
mod scales;
mod state_dicts;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use mulshift_data::{Features, Samples, Schema, Shape};
use mulshift_quantize::{Engine, Error, Model, accuracy};
use ndarray::Array2;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, words: &str) {
    let message = result.expect_err(words).to_string();
    assert!(message.contains(words), "{message:?} does not say {words:?}");
}

fn table_schema(columns: usize, classes: usize) -> Schema {
    let columns = (0..columns).map(|column| format!("x{column}")).collect();
    Schema::numbered(Shape::Table { columns, window: 1 }, classes)
}

fn unlabelled(values: Array2<f32>) -> Samples {
    Samples { labels: vec![0; values.nrows()], features: Features::Values(values) }
}

fn int8_accuracy(model: &Model, samples: &Samples) -> f64 {
    let inputs = model.conversion().convert(&samples.features);
    accuracy(Engine::new(model).run(inputs.view()).view(), &samples.labels)
}
