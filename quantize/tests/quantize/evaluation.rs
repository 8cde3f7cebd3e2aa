//! Classes and statistics.

use mulshift_hardware::Rounding;
use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{Evaluation, LayerStatistics, argmax};
use ndarray::array;

#[test]
fn the_first_maximum_wins() {
    assert_eq!(argmax(&[5_i8; 10]), 0);
    assert_eq!(argmax(&[-128_i8, 127, 3, 127]), 1);
}

#[test]
fn evaluation_counts_confusions_and_ties() {
    let outputs = array![[9_i8, 1, 0], [4, 4, 0], [0, 7, 1], [0, 2, 1]];
    let expected = Evaluation {
        samples: 4,
        accuracy: 0.75,
        majority_baseline: 0.75,
        recall: vec![Some(1.0), Some(2.0 / 3.0), None],
        confusion: vec![vec![1, 0, 0], vec![1, 2, 0], vec![0, 0, 0]],
        ties: 1,
    };
    assert_eq!(Evaluation::new(outputs.view(), &[0, 1, 1, 1]), expected);
}

#[test]
fn layer_statistics_give_ranges_and_saturation() {
    let mut layer =
        synthetic::model(&[1, 2], Style::Random, Rounding::HalfUp, 0).layers()[0].clone();
    layer.weights = array![[-3, 90]];
    let statistics = LayerStatistics::new(&layer, array![[127, 0], [-128, 5]].view());
    assert_eq!((statistics.weight_range, statistics.output_range), ((-3, 90), (-128, 127)));
    assert_eq!((statistics.saturated, statistics.zero), (0.5, 0.25));
}
