//! Scales worked out by hand, on powers of two so that every figure is exact.

use mulshift_hardware::{Requantize, Rounding};
use mulshift_quantize::{Arithmetic, Extent, Scales, largest_magnitude};

/// Weights in steps of 1/4, and outputs in steps of 4.
const PLAIN: Extent = Extent { inputs: 9, weight: 31.75, bias: 3.0, output: 508.0, relu: true };

/// The scales for inputs in steps of 1/2.
fn scales(extent: Extent) -> Scales {
    Scales::new(0.5, extent, Rounding::HalfUp.into())
}

#[test]
fn the_largest_weight_and_output_become_127() {
    let requantize = Requantize { mul: 1 << 15, shift: 20, relu: true };
    assert_eq!(
        scales(PLAIN),
        Scales { weight: 0.25, accumulator: 0.125, output: 4.0, requantize, bias_offset: 0 }
    );
}

#[test]
fn weights_and_biases_round_half_to_even_and_weights_stop_at_127() {
    let scales = scales(PLAIN);
    let weights = [-99.0, -0.875, 0.625, 0.7, 99.0];
    assert_eq!(weights.map(|weight| scales.weight(weight)), [-127, -4, 2, 3, 127]);
    assert_eq!([-0.4375, 0.3125, 99.0].map(|bias| scales.bias(bias)), [-4, 2, 792]);
}

#[test]
fn rules_that_round_down_get_half_an_output_step_in_the_bias() {
    let bias = |rule: Rounding| Scales::new(0.5, PLAIN, rule.into()).bias(1.0);
    assert_eq!([Rounding::Floor, Rounding::TowardZero].map(bias), [8 + 16; 2]);
    assert_eq!([Rounding::HalfUp, Rounding::HalfAway, Rounding::HalfEven].map(bias), [8; 3]);
}

#[test]
fn the_output_step_is_the_one_that_a_narrow_multiplier_gives() {
    // Two bits turn the factor 1/40 into 3/128.
    let narrow = Arithmetic { rounding: Rounding::HalfUp, multiplier_bits: 2 };
    let scales = Scales::new(0.5, Extent { output: 127.0 * 5.0, ..PLAIN }, narrow);
    assert_eq!((scales.requantize.mul, scales.requantize.shift), (3, 7));
    assert_eq!(scales.output, 16.0 / 3.0);
}

#[test]
fn products_fill_half_of_the_accumulator_and_a_bias_a_quarter() {
    // 2^17 inputs × 128 × 64 is 2^30.
    assert_eq!(scales(Extent { inputs: 1 << 17, ..PLAIN }).weight(PLAIN.weight), 64);
    let bias = (1_u64 << 32) as f32;
    assert_eq!(scales(Extent { bias, ..PLAIN }).bias(bias), 1 << 29);
}

#[test]
fn the_factor_stays_between_2_to_the_minus_24_and_1() {
    let empty = scales(Extent { weight: 0.0, bias: 0.0, ..PLAIN });
    assert_eq!((empty.requantize.mul, empty.requantize.shift, empty.output), (128, 31, 4.0));
    let fine = scales(Extent { output: 1.0, ..PLAIN });
    assert_eq!((fine.requantize.mul, fine.requantize.shift, fine.output), (1 << 15, 15, 0.125));
}

#[test]
fn a_negligible_range_counts_as_1() {
    let with_range = |output| scales(Extent { weight: 0.01, output, ..PLAIN });
    assert_eq!([0.0, 1e-20].map(with_range), [with_range(1.0); 2]);
    assert_ne!(with_range(1e-19), with_range(1.0));
}

#[test]
fn the_largest_magnitude_can_be_negative() {
    assert_eq!(largest_magnitude(&[2.0, -3.5, 0.0]), 3.5);
    assert_eq!(largest_magnitude(&[]), 0.0);
}
