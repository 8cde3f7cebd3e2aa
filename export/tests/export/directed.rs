//! The directed vectors reach the corners that they are named for.

use mulshift_export::directed_vectors;
use mulshift_hardware::{Rounding, Target};
use mulshift_quantize::reference::{self, LayerValues};

/// The first layer's values in one case, if the hardware rounded by `rounding`.
fn values(target: &Target, name: &str, rounding: Rounding) -> LayerValues {
    let case =
        directed_vectors(target).unwrap().into_iter().find(|case| case.name == name).unwrap();
    let model = case.program.model();
    let inputs = model.conversion().convert(&case.samples.features);
    reference::run_layer(&model.layers()[0], rounding, inputs.view())
}

#[test]
fn ties_at_a_small_shift_and_at_31_tell_every_two_rounding_rules_apart() {
    for target in ["systolic", "scalar", "zvt"].map(|name| Target::load(name).unwrap()) {
        for name in ["ties", "shift-31"] {
            let outputs = Rounding::ALL.map(|rounding| values(&target, name, rounding).outputs);
            for (index, rule) in outputs.iter().enumerate() {
                assert!(!outputs[..index].contains(rule), "{name}, {}", Rounding::ALL[index]);
            }
        }
    }
}

#[test]
fn each_case_reaches_its_extremes() {
    let target = Target::load("systolic").unwrap();
    let of = |name| values(&target, name, Rounding::HalfUp);
    let has = |name, wanted: &dyn Fn(i32, i8) -> bool| {
        let LayerValues { accumulators, outputs } = of(name);
        accumulators.iter().zip(&outputs).any(|(&total, &output)| wanted(total, output))
    };
    assert!(has("extremes", &|total, output| total > 34 << 14 && output < 127));
    assert!(has("saturation", &|_, output| output == 127) && has("saturation", &|_, y| y == -128));
    assert!(has("relu", &|total, output| total < -1000 && output == 0));
    assert!([127, 128, -128, -129].iter().all(|&edge| has("shift-0", &|total, _| total == edge)));
    assert!(
        has("shift-31", &|total, _| total > 1 << 30) && has("shift-31", &|t, _| t < -(1 << 30))
    );
}

#[test]
fn odd_targets_have_every_case_too() {
    for (side, bits, signed) in [(4, 2, false), (4, 2, true), (12, 16, true), (256, 8, false)] {
        let mut target = Target::load("systolic-queued").unwrap();
        target.multiplier_bits = bits;
        let array = target.systolic.as_mut().unwrap();
        (array.rows, array.columns, array.signed_multiplier) = (side, side, signed);
        assert_eq!(directed_vectors(&target).unwrap().len(), 8);
    }
}
