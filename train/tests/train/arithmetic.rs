//! What training reports is what the integer model does.

use mulshift_hardware::Rounding;
use mulshift_quantize::{Arithmetic, Conversion, TileMask, quantize};
use mulshift_train::{Network, Options, Start, Trainer};
use ndarray::Array2;

use crate::fixtures::{Data, epochs, finished};

#[test]
fn the_reported_accuracy_is_the_integer_models_under_every_rule_and_multiplier_width() {
    for data in [Data::bars(1500), Data::clouds(&[700; 6], &[1.0; 7], 1.0)] {
        for (rounding, multiplier_bits) in Rounding::ALL.into_iter().zip([16, 16, 8, 3, 15]) {
            let arithmetic = Arithmetic { rounding, multiplier_bits };
            let start = Start::New(data.network(&[33, 17]));
            let mut trainer =
                Trainer::new(start, &data.schema, &data.train, &epochs(4), arithmetic).unwrap();
            trainer.finish().unwrap();
            let (reported, model) =
                (trainer.accuracy(&data.test).unwrap(), trainer.model().unwrap());
            let int8 = data.int8_accuracy(&model, arithmetic);
            assert_eq!(reported.qat, Some(int8), "{rounding}");
            assert!(int8 > 0.5 && (reported.float - int8).abs() < 0.02, "{rounding}: {reported:?}");
        }
    }
}

#[test]
fn a_float_run_learns_no_ranges_and_reports_no_quantized_accuracy() {
    let data = Data::bars(500);
    let mut trainer = data.trainer(&[16], Options { qat: false, ..epochs(10) });
    trainer.finish().unwrap();
    let reported = trainer.accuracy(&data.test).unwrap();
    assert!(reported.float > 0.8 && reported.qat.is_none(), "{reported:?}");
    assert!(trainer.model().unwrap().needs_calibration());
    assert!(trainer.history().iter().all(|epoch| !epoch.quantized));
}

#[test]
fn pooling_dropped_pixels_and_pruned_tiles_survive_training() {
    let data = Data::bars(1000);
    let kept = Some((2..23).collect());
    let conversion = Conversion::Pixels { height: 18, width: 21, pool: 2, kept };
    let mut mask = TileMask::full(16, 8, (conversion.inputs(), 20));
    mask.kept.iter_mut().step_by(2).for_each(|kept| *kept = false);
    let kept_weights = mask.kept_weights((conversion.inputs(), 20));
    let network = Network { conversion, hidden: vec![20], masks: vec![Some(mask)] };
    let model = finished(data.trainer_from(Start::New(network), epochs(10)));
    assert_eq!(
        model.layers[0].weights.iter().filter(|&&weight| weight != 0.0).count(),
        kept_weights
    );
    assert!(data.int8_accuracy(&model, Rounding::HalfUp) > 0.8);
}

#[test]
fn constant_inputs_zero_weights_and_dead_layers_keep_every_scale_finite() {
    let constant =
        Data::table(Array2::from_elem((60, 3), 7.0), (0..60).map(|row| row % 2).collect());
    let clouds = Data::clouds(&[30, 30], &[1.0; 3], 0.2);
    let initial = clouds.network(&[8, 8]).initialize(&clouds.schema, Rounding::HalfUp, 0).unwrap();
    let (mut zero, mut dead) = (initial.clone(), initial);
    zero.layers.iter_mut().for_each(|layer| layer.weights.fill(0.0));
    dead.layers[0].bias.fill(-100.0);
    let trainers = [
        constant.trainer(&[8, 8], epochs(50)),
        clouds.trainer_from(Start::From(zero.into()), epochs(50)),
        clouds.trainer_from(Start::From(dead.into()), epochs(50)),
    ];
    for trainer in trainers {
        let quantized = quantize(&finished(trainer), None, Rounding::HalfUp).unwrap();
        assert!(quantized.scales.iter().all(|it| it.weight.is_normal() && it.output.is_normal()));
    }
}

#[test]
fn fine_tuning_keeps_a_models_accuracy_however_its_layers_are_scaled() {
    let data = Data::clouds(&[400; 4], &[1.0; 6], 0.6);
    let trained = finished(data.trainer(&[24, 12], Options { qat: false, ..epochs(10) }));
    for factor in [1e-3, 1.0, 1e3] {
        // A ReLU network computes the same if one layer grows and the next shrinks.
        let mut model = trained.clone();
        model.layers[0].weights *= factor;
        model.layers[0].bias *= factor;
        model.layers[1].weights /= factor;
        let tuned = finished(data.trainer_from(Start::From(model.into()), Options::default()));
        let (before, after) =
            (trained.accuracy(&data.test), data.int8_accuracy(&tuned, Rounding::HalfUp));
        assert!(!tuned.needs_calibration());
        assert!(before > 0.7 && after > before - 0.015, "×{factor}: from {before} to {after}");
    }
}
