//! Seeded operands that crowd around the edges of their types.

use rand::{RngExt, seq::IndexedRandom};
use rand_pcg::Pcg32;

pub fn pick<T: Copy>(random: &mut Pcg32, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}

/// An integer of `bits` bits: often small, or next to a power of two of either sign.
pub fn integer(random: &mut Pcg32, bits: usize) -> u32 {
    let near =
        |random: &mut Pcg32, value: u32| value.wrapping_add_signed(random.random_range(-1..=1));
    let power = 1_u32 << random.random_range(0..bits);
    let value = match random.random_range(0..8) {
        0 => near(random, 0),
        1 => near(random, 1 << (bits - 1)),
        2 => near(random, power),
        3 => near(random, power.wrapping_neg()),
        4 => random.random_range(0..40),
        _ => random.random(),
    };
    value & u32::MAX >> (32 - bits)
}

/// A floating-point number: often special, tiny, huge or near an integer limit, and often with so
/// few fraction bits set or clear that results tie or cancel.
pub fn float(random: &mut Pcg32, exponent_bits: i32, fraction_bits: u32) -> u32 {
    let top: i32 = (1 << exponent_bits) - 1;
    let bias = top / 2;
    let centre = pick(
        random,
        &[0, 0, top, top, bias, bias, bias, bias / 2, bias + bias / 2, bias + 15, bias + 31],
    );
    let spread = pick(random, &[0, 1, 1, 2, 26, top]);
    let exponent = (centre + random.random_range(-spread..=spread)).clamp(0, top) as u32;
    let fraction = match random.random_range(0..6) {
        0 => 0,
        1 => !0,
        _ => integer(random, fraction_bits as usize),
    };
    let sign = u32::from(random.random::<bool>());
    (sign << exponent_bits | exponent) << fraction_bits | fraction & ((1 << fraction_bits) - 1)
}

pub fn single(random: &mut Pcg32) -> u32 {
    float(random, 8, 23)
}
