//! Every kernel against the reference, and the reference against the definition.

use mulshift_hardware::{Requantize, Rounding};
use mulshift_quantize::synthetic::{self, Style};
use mulshift_quantize::{Engine, Kernel, Model, reference};
use ndarray::{Array2, ArrayView2, array};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::assert_refused;

#[track_caller]
fn assert_kernels_agree(model: &Model, inputs: ArrayView2<i8>, case: &str) {
    let expected: Vec<_> =
        reference::trace(model, inputs).into_iter().map(|it| it.outputs).collect();
    for engine in Kernel::ALL.into_iter().filter_map(|kernel| Engine::with_kernel(model, kernel)) {
        let kernel = engine.kernel();
        assert_eq!(engine.trace(inputs), expected, "{kernel:?}, {case}");
        // Successive calls take the weights in opposite orders.
        for _ in 0..2 {
            assert_eq!(Some(&engine.run(inputs)), expected.last(), "{kernel:?}, {case}");
        }
    }
}

#[test]
fn kernels_equal_the_reference_on_random_shapes() {
    let widths = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 68, 100, 129];
    for seed in 0..600 {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let layers = rng.random_range(1..=6);
        let sizes: Vec<usize> = (0..=layers).map(|_| *widths.choose(rng).unwrap()).collect();
        let (style, rounding) =
            (*Style::ALL.choose(rng).unwrap(), *Rounding::ALL.choose(rng).unwrap());
        let model = match seed % 2 {
            0 => synthetic::model(&sizes, style, rounding, seed),
            _ => synthetic::table_model(&sizes, style, rounding, seed),
        };
        let samples = synthetic::samples(&model, rng.random_range(0..16), seed);
        let mut inputs = model.conversion().convert(&samples.features);
        for mut column in inputs.columns_mut().into_iter().filter(|_| seed % 3 == 0) {
            column *= i8::from(rng.random_ratio(1, 8));
        }
        assert_kernels_agree(&model, inputs.view(), &format!("seed {seed}"));
    }
}

#[test]
fn kernels_equal_the_reference_on_wide_layers_with_any_share_of_zeros() {
    let widths = [65, 67, 97, 128, 130, 193, 256, 257, 300, 385, 513];
    for seed in 0..120 {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let sizes = [(); 3].map(|()| *widths.choose(rng).unwrap());
        let rounding = *[Rounding::HalfUp, Rounding::HalfEven].choose(rng).unwrap();
        let model = synthetic::model(&sizes, Style::Random, rounding, seed);
        let live = *[0.0, 0.02, 0.2, 0.6, 1.0].choose(rng).unwrap();
        let silence = |bias: i32| if rng.random_bool(live) { bias } else { -(1 << 30) };
        let model = model.with_layers(|layers| layers[0].bias.mapv_inplace(silence)).unwrap();

        // The share changes within a batch, and some batches turn negative part of the way.
        let samples = *[1, 1, 2, 3, 7, 15].choose(rng).unwrap();
        let mut inputs = Array2::zeros((samples, sizes[0]));
        for mut sample in inputs.rows_mut() {
            let share = *[0.0, 0.02, 0.1, 0.1, 0.3, 1.0].choose(rng).unwrap();
            sample.map_inplace(|it| {
                *it = i8::from(rng.random_bool(share)) * rng.random_range(1..=127)
            });
        }
        if seed % 4 == 0 {
            inputs[[rng.random_range(0..samples), rng.random_range(0..sizes[0])]] = -1;
        }
        assert_kernels_agree(&model, inputs.view(), &format!("seed {seed}"));
    }
}

#[test]
fn an_input_among_zeros_is_noticed_wherever_it_is() {
    for width in [65, 127, 260, 324] {
        let model = synthetic::table_model(&[width, 20], Style::Random, Rounding::HalfUp, 4);
        for (input, value) in (0..width).flat_map(|it| [(it, 127), (it, -128)]) {
            let mut inputs = Array2::zeros((3, width));
            inputs[[input % 3, input]] = value;
            assert_kernels_agree(&model, inputs.view(), &format!("{value} at {input} of {width}"));
        }
    }
}

/// One layer with no weights, whose accumulators are therefore `bias`.
fn constant_model(bias: Vec<i32>, requantize: Requantize, rounding: Rounding) -> Model {
    let model = synthetic::model(&[1, bias.len()], Style::Random, rounding, 0);
    let change = model.with_layers(|layers| {
        layers[0].weights.fill(0);
        (layers[0].bias, layers[0].requantize) = (bias.into(), requantize);
    });
    change.unwrap()
}

#[test]
fn kernels_equal_the_reference_around_ties_and_saturation_at_every_shift() {
    for (rounding, shift) in Rounding::ALL.into_iter().flat_map(|it| (0..=31).map(move |s| (it, s)))
    {
        for (mul, relu) in [0, 1, 3, 1 << 15, (1 << 15) - 1, 40_961, u16::MAX]
            .into_iter()
            .flat_map(|it| [(it, false), (it, true)])
        {
            let mut bias = vec![i32::MIN, i32::MAX];
            for halves in [-258, -257, -256, -255, -5, -3, -2, -1, 0, 1, 2, 3, 5, 253, 254, 255] {
                let sum = (halves << shift) / 2 / i64::from(mul.max(1));
                bias.extend((sum - 1..=sum + 1).filter_map(|sum| i32::try_from(sum).ok()));
            }
            let stage = Requantize { mul, shift, relu };
            let model = constant_model(bias, stage, rounding);
            assert_kernels_agree(&model, array![[-1]].view(), &format!("{rounding}, {stage:?}"));
        }
    }
}

#[test]
fn the_reference_rounds_ties_as_each_rule_is_named() {
    let quarter = Requantize { mul: 1 << 15, shift: 17, relu: false };
    let sums = [-10, -7, -6, -5, 5, 6, 7, 10];
    for (rounding, expected) in [
        (Rounding::HalfUp, [-2, -2, -1, -1, 1, 2, 2, 3]),
        (Rounding::Floor, [-3, -2, -2, -2, 1, 1, 1, 2]),
        (Rounding::TowardZero, [-2, -1, -1, -1, 1, 1, 1, 2]),
        (Rounding::HalfAway, [-3, -2, -2, -1, 1, 2, 2, 3]),
        (Rounding::HalfEven, [-2, -2, -2, -1, 1, 2, 2, 2]),
    ] {
        assert_eq!(sums.map(|sum| reference::requantize(sum, quarter, rounding)), expected);
    }
}

#[test]
fn requantization_rounds_once() {
    // 91 × 0.125 is 11.375. Rounding to halves first would give 11.5, and then 12.
    let stage = Requantize { mul: 1 << 14, shift: 17, relu: false };
    let model = constant_model(vec![91], stage, Rounding::HalfUp);
    assert_eq!(Engine::new(&model).run(array![[0]].view()), array![[11]]);
}

#[test]
fn the_overflow_proof_is_tight() {
    let model = synthetic::table_model(&[70, 2], Style::Random, Rounding::HalfUp, 0);
    let with_bias = |bias: [i32; 2]| {
        model.with_layers(|layers| {
            layers[0].weights.fill(-128);
            layers[0].bias = bias.to_vec().into();
        })
    };
    let edge = [i32::MAX - 70 * 128 * 128, i32::MIN + 70 * 128 * 127];
    let inputs = Array2::from_shape_fn((2, 70), |(sample, _)| [-128, 127][sample]);
    let model = with_bias(edge).unwrap();
    let sums = &reference::trace(&model, inputs.view())[0].accumulators;
    assert_eq!(sums.diag(), array![i32::MAX, i32::MIN]);
    assert_kernels_agree(&model, inputs.view(), "at the edge");

    assert_refused(with_bias([edge[0] + 1, 0]), "layer 0, neuron 0");
    assert_refused(with_bias([0, edge[1] - 1]), "layer 0, neuron 1");
}

#[test]
fn threads_and_layout_do_not_change_outputs() {
    let model = synthetic::model(&[784, 64, 10], Style::Random, Rounding::HalfUp, 1);
    let inputs = model.conversion().convert(&synthetic::samples(&model, 301, 1).features);
    let by_columns = inputs.t().as_standard_layout().into_owned();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| assert_kernels_agree(&model, by_columns.t(), "301 samples"));
    }
}

#[test]
fn tied_models_separate_every_pair_of_rules() {
    let outputs = Rounding::ALL.map(|rounding| {
        let model = synthetic::model(&[16, 16], Style::Ties, rounding, 3);
        let inputs = model.conversion().convert(&synthetic::samples(&model, 8, 3).features);
        reference::run(&model, inputs.view())
    });
    assert!((1..outputs.len()).all(|i| !outputs[..i].contains(&outputs[i])));
}

#[test]
fn one_negative_input_among_dense_samples_is_noticed() {
    let model = synthetic::table_model(&[100, 70], Style::Random, Rounding::HalfUp, 2);
    for (sample, input) in (0..15).flat_map(|it| [(it, 0), (it, 50), (it, 99)]) {
        let mut inputs = Array2::from_elem((15, 100), 9);
        inputs[[sample, input]] = -128;
        assert_kernels_agree(&model, inputs.view(), &format!("sample {sample}, input {input}"));
    }
}
