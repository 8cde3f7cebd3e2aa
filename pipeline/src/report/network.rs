//! The report's pictures of the network: how it trained, and how it uses int8.

use mulshift_quantize::{Epoch, LayerStatistics, Model};
use ndarray::Array2;
use serde_json::{Value, json};

use crate::chart::{Axis, Chart, Series};

/// Values of int8 in one bar of a histogram.
const BIN: usize = 4;
/// The most points on a curve.
const POINTS: usize = 400;

pub(super) fn curves(history: &[Epoch]) -> Vec<Chart> {
    let curve = |y: Axis, value: fn(&Epoch) -> f32| {
        let points = (1..).map(f64::from).zip(history.iter().map(|epoch| value(epoch).into()));
        let line = Series::line(points.step_by(history.len().div_ceil(POINTS)));
        Chart::new((400.0, 250.0), Axis::Linear(1.0, "epoch"), y, [line])
    };
    if history.len() < 2 {
        return Vec::new();
    }
    vec![
        curve(Axis::Linear(0.001, "loss"), |epoch| epoch.loss),
        curve(Axis::Linear(0.01, "accuracy on the training batches, %"), |epoch| {
            100.0 * epoch.accuracy
        }),
    ]
}

pub(super) fn layers(model: &Model, outputs: &[Array2<i8>]) -> Vec<Value> {
    let layers = model.layers().iter().zip(outputs).map(|(layer, outputs)| {
        let statistics = LayerStatistics::new(layer, outputs.view());
        json!({
            "inputs": layer.inputs(),
            "outputs": layer.outputs(),
            "stage": layer.requantize,
            "weights": { "range": statistics.weight_range, "outline": outline(&statistics.weight_histogram) },
            "activations": { "range": statistics.output_range, "outline": outline(&statistics.output_histogram) },
            "zero": statistics.zero,
            "saturated": statistics.saturated,
        })
    });
    layers.collect()
}

/// An SVG path, 256 wide and 40 high. Heights are logarithmic, or the zeros would hide the rest.
fn outline(histogram: &[usize]) -> String {
    let bins: Vec<_> =
        histogram.chunks(BIN).map(|bin| (bin.iter().sum::<usize>() as f64).ln_1p()).collect();
    let tallest = bins.iter().copied().fold(1.0, f64::max);
    let bars = bins.iter().map(|height| format!("V{:.1}h{BIN}", 40.0 * (1.0 - height / tallest)));
    format!("M0 40{}V40z", bars.collect::<String>())
}
