//! How well a model does on labelled samples.

use ndarray::ArrayView2;
use serde::Serialize;

use crate::model::Layer;

/// The index of the first maximum, which is the class. It is 0 if there are no outputs.
pub fn argmax<T: PartialOrd>(outputs: &[T]) -> usize {
    (1..outputs.len()).fold(0, |best, i| if outputs[i] > outputs[best] { i } else { best })
}

/// The class of each sample, given int8 or float outputs with one sample a row.
pub fn classify<T: PartialOrd + Clone>(outputs: ArrayView2<T>) -> Vec<usize> {
    let outputs = outputs.as_standard_layout();
    outputs.outer_iter().map(|row| argmax(row.as_slice().expect("standard layout"))).collect()
}

/// The share of samples whose class is their label, or 0 if there are none.
pub fn accuracy<T: PartialOrd + Clone>(outputs: ArrayView2<T>, labels: &[u32]) -> f64 {
    assert_eq!(outputs.nrows(), labels.len());
    let pairs = classify(outputs).into_iter().zip(labels);
    share(pairs.filter(|&(class, &label)| class == label as usize).count(), labels.len())
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// The outcome of classifying labelled samples.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The number of samples.
    pub samples: usize,
    /// The share of them that were right.
    pub accuracy: f64,
    /// The accuracy of always answering with the commonest label among these samples.
    pub majority_baseline: f64,
    /// For each class, the share of its samples that were right, or `None` if it has none.
    pub recall: Vec<Option<f64>>,
    /// `confusion[label][prediction]` counts samples.
    pub confusion: Vec<Vec<usize>>,
    /// Samples whose largest output is shared by several classes. The first of those wins.
    pub ties: usize,
}

impl Evaluation {
    /// Compares int8 or float `outputs`, one sample a row, with the `labels`.
    ///
    /// # Panics
    /// Unless there is a label for each sample and an output for each label.
    pub fn new<T: PartialOrd + Clone>(outputs: ArrayView2<T>, labels: &[u32]) -> Self {
        assert_eq!(outputs.nrows(), labels.len());
        let (samples, classes) = outputs.dim();
        let mut confusion = vec![vec![0; classes]; classes];
        let mut ties = 0;
        for ((row, class), &label) in outputs.outer_iter().zip(classify(outputs)).zip(labels) {
            confusion[label as usize][class] += 1;
            ties += usize::from(row.iter().filter(|&output| *output == row[class]).count() > 1);
        }
        let totals: Vec<usize> = confusion.iter().map(|row| row.iter().sum()).collect();
        let right = |class: usize| confusion[class][class];
        Self {
            samples,
            accuracy: share((0..classes).map(right).sum(), samples),
            majority_baseline: share(totals.iter().copied().max().unwrap_or(0), samples),
            recall: (0..classes)
                .map(|c| (totals[c] > 0).then(|| share(right(c), totals[c])))
                .collect(),
            confusion,
            ties,
        }
    }
}

/// How much of int8 a layer uses.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LayerStatistics {
    /// The least and greatest weight.
    pub weight_range: (i8, i8),
    /// The least and greatest output.
    pub output_range: (i8, i8),
    /// The share of outputs at 127 or −128.
    pub saturated: f64,
    /// The share of outputs that are 0.
    pub zero: f64,
    /// How many weights have each value, from −128 up.
    pub weight_histogram: Vec<usize>,
    /// How many outputs have each value, from −128 up.
    pub output_histogram: Vec<usize>,
}

impl LayerStatistics {
    /// Summarises a layer and its `outputs`, as [`Engine::trace`](crate::Engine::trace) gives them.
    pub fn new(layer: &Layer, outputs: ArrayView2<i8>) -> Self {
        let weight_histogram = histogram(layer.weights.view());
        let output_histogram = histogram(outputs);
        Self {
            weight_range: range(&weight_histogram),
            output_range: range(&output_histogram),
            saturated: share(output_histogram[0] + output_histogram[255], outputs.len()),
            zero: share(output_histogram[128], outputs.len()),
            weight_histogram,
            output_histogram,
        }
    }
}

fn histogram(values: ArrayView2<i8>) -> Vec<usize> {
    let mut counts = vec![0; 256];
    values.for_each(|&value| counts[(i16::from(value) + 128) as usize] += 1);
    counts
}

fn range(histogram: &[usize]) -> (i8, i8) {
    let present = || (i8::MIN..=i8::MAX).zip(histogram).filter(|it| *it.1 > 0).map(|it| it.0);
    (present().min().unwrap_or(0), present().max().unwrap_or(0))
}
