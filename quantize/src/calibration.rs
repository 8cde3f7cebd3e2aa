//! Choosing the output range of a layer that training did not give one.

use ndarray::{ArrayView1, ArrayView2};

use crate::scales::largest_magnitude;

/// The share of samples that may be outliers, however wild, without widening a range.
const OUTLIERS: f64 = 0.01;

/// How far a range may reach beyond the peaks of the other samples.
const HEADROOM: f32 = 1.5;

/// The range of a hidden layer, given its float outputs with one sample a row.
pub(crate) fn hidden_range(outputs: ArrayView2<f32>) -> f32 {
    robust_maximum(outputs.outer_iter().map(largest_magnitude).collect())
}

/// The range of the last layer.
///
/// Only the order of the best two outputs decides the class, so the range has to hold the
/// runner-up and, where it is negative, the winner. A clear winner may saturate, and so may the
/// losers, which leaves finer steps for close calls.
pub(crate) fn class_range(outputs: ArrayView2<f32>) -> f32 {
    let peak = |row: ArrayView1<f32>| {
        let best_two = |(best, next): (f32, f32), &x: &f32| (best.max(x), next.max(best.min(x)));
        let (best, next) = row.iter().fold((f32::MIN, f32::MIN), best_two);
        // Winners count in part, so that outputs still tell a sure answer from a fair one.
        next.max(-best).max(best / 2.0)
    };
    HEADROOM * robust_maximum(outputs.outer_iter().map(peak).collect())
}

/// The largest of the samples' `peaks`, unless that stands far out from the rest.
fn robust_maximum(mut peaks: Vec<f32>) -> f32 {
    // Samples that leave the layer silent say nothing about its range.
    peaks.retain(|&peak| peak > 0.0);
    peaks.sort_unstable_by(f32::total_cmp);
    let Some(&largest) = peaks.last() else { return 0.0 };
    let usual = peaks[((peaks.len() - 1) as f64 * (1.0 - OUTLIERS)) as usize];
    largest.min(HEADROOM * usual)
}

/// At most `most` evenly spaced indices below `len`, so that sorted data is covered too.
pub(crate) fn spaced(len: usize, most: usize) -> Vec<usize> {
    let count = len.min(most);
    (0..count).map(|i| i * len / count).collect()
}
