//! Scales, calibration and degenerate layers.

use mulshift_data::Samples;
use mulshift_hardware::{Requantize, Rounding, Target};
use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{
    Arithmetic, Conversion, Engine, FloatLayer, FloatModel, Quantized, quantize,
};
use ndarray::{Array1, Array2, array};

use crate::{assert_refused, table_schema, unlabelled};

/// A hidden layer of two neurons on two inputs, and an identity layer after it.
fn network(weights: Array2<f32>, bias: Array1<f32>) -> FloatModel {
    let layers = vec![
        FloatLayer::new(weights, bias, true),
        FloatLayer::new(Array2::eye(2), Array1::zeros(2), false),
    ];
    let conversion = Conversion::Table { offset: vec![0.0; 2], scale: vec![127.0; 2] };
    FloatModel::new(table_schema(2, 2), conversion, Rounding::HalfUp, layers)
}

fn grid() -> Samples {
    unlabelled(Array2::from_shape_fn((400, 2), |(i, axis)| {
        [i / 20, i % 20][axis] as f32 / 10.0 - 1.0
    }))
}

/// The hidden layer's errors against float on the grid, in output steps.
fn hidden_errors(float: &FloatModel, Quantized { model, scales, .. }: &Quantized) -> Array2<f32> {
    let inputs = model.conversion().convert(&grid().features);
    let exact = float.layers[0].run(inputs.mapv(|input| f32::from(input) / 127.0).view());
    Engine::new(model).trace(inputs.view())[0].mapv(f32::from) - exact / scales[0].output
}

#[test]
fn factors_become_normalised_multipliers_or_errors() {
    for bits in 1..=16 {
        let arithmetic = Arithmetic { rounding: Rounding::HalfUp, multiplier_bits: bits };
        for power in -40..20 {
            for nudge in [1.0 - 1e-12, 1.0, 1.0 + 1e-12, 1.37] {
                let factor = 2_f64.powi(power) * nudge;
                let result = arithmetic.requantize(factor, false);
                if !(2_f64.powi(-31)..f64::from(1 << bits)).contains(&factor) {
                    assert_refused(result, "rescale factor");
                    continue;
                }
                let Requantize { mul, shift, .. } = result.unwrap();
                let lost = factor * 2_f64.powi(shift.into()) - f64::from(mul);
                assert!((0.0..1.0).contains(&lost), "{factor} with {bits} bits");
                assert!(mul.ilog2() + 1 == bits || shift == 31, "{factor} with {bits} bits");
            }
        }
    }
    let full = Arithmetic::from(Rounding::HalfUp);
    assert_eq!(
        full.requantize(1.0, true).unwrap(),
        Requantize { mul: 1 << 15, shift: 15, relu: true }
    );
    assert_eq!(full.requantize(40_000.0, true).unwrap().shift, 0);
    for factor in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_refused(full.requantize(factor, false), "rescale factor");
    }
}

#[test]
fn no_rule_or_multiplier_width_biases_the_outputs() {
    let float = network(array![[0.7, -0.31], [0.23, 0.9]], array![1.0, 1.3]);
    for rounding in Rounding::ALL {
        for multiplier_bits in [2, 8, 16] {
            let quantized =
                quantize(&float, Some(&grid()), Arithmetic { rounding, multiplier_bits });
            let errors = hidden_errors(&float, &quantized.unwrap());
            assert!(errors.iter().all(|error| error.abs() < 1.0), "{rounding}");
            assert!(errors.mean().unwrap().abs() < 0.1, "{rounding}");
        }
    }
}

#[test]
fn tiny_weights_do_not_clip_a_large_bias() {
    let float = network(Array2::from_elem((2, 2), 1e-9), array![5.0, 2.0]);
    let quantized = quantize(&float, Some(&grid()), Rounding::HalfUp).unwrap();
    assert!(hidden_errors(&float, &quantized).iter().all(|error| error.abs() <= 0.5));
    assert!(quantized.warnings[0].starts_with("layer 0: "));
}

#[test]
fn degenerate_layers_get_positive_scales_and_a_warning() {
    let zeros = unlabelled(Array2::zeros((3, 2)));
    for (weight, bias, samples, warning) in [
        (0.0, 0.0, grid(), "layer 0: every weight is zero"),
        (1.0, -9.0, grid(), "layer 0: every output was zero"),
        (1.0, 0.0, zeros, "layer 0: every output was zero"),
    ] {
        let float = network(Array2::from_elem((2, 2), weight), Array1::from_elem(2, bias));
        let quantized = quantize(&float, Some(&samples), Rounding::HalfUp).unwrap();
        assert!(quantized.scales.iter().all(|it| it.weight > 0.0 && it.output.is_normal()));
        assert!(quantized.warnings[0].starts_with(warning), "{:?}", quantized.warnings);
    }
}

#[test]
fn unusable_models_are_refused() {
    let with_weight = |weight| network(Array2::from_elem((2, 2), weight), Array1::zeros(2));
    let rule = Rounding::HalfUp;
    assert_refused(
        quantize(&with_weight(f32::NAN), Some(&grid()), rule),
        "layer 0: a weight is NaN",
    );
    assert_refused(with_weight(f32::INFINITY).to_bytes(), "layer 0: a weight is inf");
    assert_refused(quantize(&with_weight(3e38), Some(&grid()), rule), "too large or too small");
    assert_refused(quantize(&with_weight(1.0), None, rule), "needs samples");
    let wide = unlabelled(Array2::zeros((1, 3)));
    assert_refused(quantize(&with_weight(1.0), Some(&wide), rule), "another shape");
}

#[test]
fn outliers_do_not_widen_a_range_and_learned_ranges_are_kept() {
    let mut float = network(Array2::eye(2), Array1::zeros(2));
    float.imported = true;
    let spoiled =
        unlabelled(Array2::from_shape_fn((400, 2), |(i, _)| if i < 3 { 1e6 } else { 1.0 }));
    let range = |float: &FloatModel| {
        127.0 * quantize(float, Some(&spoiled), Rounding::HalfUp).unwrap().scales[0].output
    };
    assert!((1.0..1.6).contains(&range(&float)));
    float.layers[0].output_range = Some(4.0);
    assert!((range(&float) - 4.0).abs() < 1e-3);
}

#[test]
fn a_target_with_other_arithmetic_refuses_the_model() {
    let mut target = Target::load("systolic").unwrap();
    let model = |arithmetic: Arithmetic| synthetic::model(&[8, 2], Style::Random, arithmetic, 0);
    assert_refused(model(Rounding::Floor.into()).check_arithmetic(&target), "rounds floor");
    target.multiplier_bits = 8;
    assert_refused(model(Rounding::HalfUp.into()).check_arithmetic(&target), "largest, 255");
    model((&target).into()).check_arithmetic(&target).unwrap();
}

#[test]
fn pruned_tiles_are_not_counted_and_must_be_zero() {
    let model = synthetic::model(&[5, 3], Style::Random, Rounding::HalfUp, 0);
    assert_eq!((model.macs(), model.parameter_bytes()), (15, 27));
    let empty = synthetic::pruned(&model, (4, 2), 1.0, 0);
    assert_eq!((empty.macs(), empty.parameter_bytes()), (0, 12));
    let ragged = empty.with_layers(|layers| layers[0].mask.as_mut().unwrap().kept[1..].fill(true));
    assert_eq!(ragged.unwrap().macs(), 4 + 2 + 1);
    assert_refused(empty.with_layers(|layers| layers[0].weights[[4, 2]] = 1), "pruned weight");
}
